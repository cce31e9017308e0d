//! `memory`, `recall`, `stats` and `doctor`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use om_ledger::{Observation, Relevance};
use om_session::{Body, Timestamp};
use om_tokens::Tokens;
use pcn_analytics::{Event, ProjectFolder, Store};
use serde_json::json;

use crate::{Ran, Recording, Sandbox};

const PI_SESSION: &str = "../.pi/agent/sessions/project/1.jsonl";

fn remembering(sandbox: &Sandbox, note: &str) -> Recording {
    let observation = Observation::new(note, "2027-01-15 08:00", Relevance::High, vec!["00000001".into()]);
    sandbox.session("s").task(2).add(om_ledger::observed(vec![observation], "00000003".into()))
}

fn age(path: &Path, minutes: u64) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_mins(minutes)).unwrap();
}

fn record(sandbox: &Sandbox) {
    let event = |session: &str, kind: &str, kept_out, dollars_saved| Event {
        key: session.into(),
        session: session.into(),
        project: sandbox.path("").display().to_string(),
        at: Timestamp::now(),
        kind: kind.into(),
        tool: Some("ba\x1b[2Jsh".into()),
        kept_out: Tokens(kept_out),
        dollars_saved,
    };
    let events = [
        event("s", "truncation", 4_200, 0.0),
        event("old", "request", 0, 1.5),
        event("old", "worker", 0, -0.25),
    ];
    let mut store = Store::open(&ProjectFolder::new(&sandbox.path(""), ".pi").store(None), 0).unwrap();
    store.record(&events, Timestamp::now()).unwrap();
}

#[test]
fn memory_shows_what_is_visible_or_all() {
    let sandbox = Sandbox::new();
    sandbox.write(PI_SESSION, remembering(&sandbox, "Tables stay").text());
    let visible = sandbox.run(&["memory"]).out;
    assert!(!visible.contains("Tables stay") && visible.contains("--full"));
    assert!(sandbox.run(&["memory", "--full"]).out.contains("[high] Tables stay"));
    let id = sandbox.json(&["memory", "--full"])["observations"][0]["id"].take();
    assert!(sandbox.run(&["recall", id.as_str().unwrap()]).out.contains("Never drop one."));
}

#[test]
fn the_latest_session_of_the_project_is_found_in_either_host() {
    let sandbox = Sandbox::new();
    sandbox.run(&["memory"]).complains(1, "no session of");
    let store = |path, note, minutes| age(&sandbox.write(path, remembering(&sandbox, note).text()), minutes);
    store("../.pi/agent/sessions/project/9.jsonl", "older", 30);
    store(PI_SESSION, "pi", 20);
    store("../.omp/agent/sessions/-project/1.jsonl", "omp", 10);
    store("../.omp/agent/sessions/-project/1/helper.jsonl", "subagent", 1);
    store("../.omp/profiles/work/agent/sessions/-project/1.jsonl", "profile", 5);
    store("../data/omp/sessions/-project/1.jsonl", "migrated", 5);
    store("../moved/sessions/project/1.jsonl", "moved", 5);
    store("../flat/1.jsonl", "flat", 5);
    sandbox.write("../.pi/agent/sessions/other/1.jsonl", sandbox.session("s").text().replace("my café", ""));

    let found = |args: &[&str], variables: &[(&str, PathBuf)]| {
        let mut command = sandbox.command(&["memory", "--full", "--json"]);
        Ran::of(command.args(args).envs(variables.iter().cloned())).json()["observations"][0]["content"]
            .take()
    };
    assert_eq!(found(&[], &[]), "omp");
    assert_eq!(found(&["--host", "pi"], &[]), "pi");
    assert_eq!(found(&[], &[("OMP_PROFILE", "work".into())]), "profile");
    assert_eq!(found(&[], &[("XDG_DATA_HOME", sandbox.path("../data"))]), "migrated");
    assert_eq!(found(&[], &[("PI_CODING_AGENT_DIR", "~/moved".into())]), "moved");
    assert_eq!(found(&["--agent-dir", "../moved"], &[]), "moved");
    assert_eq!(found(&[], &[("PI_CODING_AGENT_SESSION_DIR", "~/flat".into())]), "flat");
}

#[test]
fn recall_searches_all_of_a_session_and_fails_on_no_match() {
    let sandbox = Sandbox::new();
    sandbox.write(PI_SESSION, sandbox.session("s").task(2).text());
    let found = sandbox.run(&["recall", "never", "drop"]).out;
    assert!(found.contains("Never drop one.") && !found.contains("has that id"), "{found}");
    assert!(
        sandbox.run(&["recall", "row", "77", "--within", "00000003"]).out.contains("step 1 checked row 77")
    );
    sandbox.run(&["recall", "zeppelin"]).complains(1, "matches \"zeppelin\"");
    sandbox.run(&["recall", "00000001", "--page", "9"]).complains(1, "no page 9");
}

#[test]
fn row_86_a_session_is_named_by_its_id_or_a_folder() {
    let sandbox = Sandbox::new();
    let store = |path, id, said: &str, minutes| {
        age(&sandbox.write(path, sandbox.session(id).add(Body::user(said)).text()), minutes);
    };
    store(PI_SESSION, "019b-aa11", "said in Pi", 20);
    store("../.omp/agent/sessions/-project/1.jsonl", "019b-bb22", "said in omp", 10);
    let recall = |session| sandbox.run(&["recall", "00000001", "-s", session]);
    for (session, said) in
        [("019b-aa11", "in Pi"), ("019b-b", "in omp"), ("../.pi/agent/sessions", "in Pi"), (".", "in omp")]
    {
        assert!(recall(session).out.contains(said), "{session}");
    }
    recall("019b").complains(1, "the ids of 2 sessions");
    recall("77").complains(1, "no session has this id");
    sandbox.write("empty/notes.txt", "");
    recall("empty").complains(1, "no session in or of this folder");
}

#[test]
fn recall_and_memory_reach_the_whole_project_in_both_hosts() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "");
    sandbox.write("src/lib.rs", "");
    let yesterday = sandbox.session("yesterday").add(Body::user("The cause was a zeppelin"));
    age(&sandbox.write("../.omp/agent/sessions/-project/1.jsonl", yesterday.text()), 1_000);
    sandbox.write(PI_SESSION, sandbox.session("today").wait(9_000).task(1).text());
    let project = om_project::Project::at(&sandbox.path(""), sandbox.0.path());
    om_project::Memory::of(&project).remember("Use pnpm", Timestamp::UNIX_EPOCH).unwrap();
    for folder in [".", "src"] {
        let hit = sandbox.json(&["recall", "zeppelin", "-C", folder])["earlierHits"][0].take();
        assert!(hit["description"].as_str().unwrap().starts_with("2027-01-15"), "{hit}");
        assert!(
            sandbox.run(&["recall", hit["id"].as_str().unwrap(), "-C", folder]).out.contains("a zeppelin")
        );
        assert!(sandbox.run(&["memory", "-C", folder]).out.contains("] Use pnpm (1970-01-01)"));
    }
    assert_eq!(sandbox.json(&["doctor"])["found"]["earlier sessions"], "1, of which 0 are indexed");
}

#[test]
fn on_omp_the_original_of_a_shaped_result_is_read() {
    let sandbox = Sandbox::new();
    let change =
        json!({"target": {"call": "c"}, "content": "short", "own": {}, "original": "the whole zeppelin"});
    let session = sandbox.session("s").add(Body::user("Go")).add(Body::call("c", "bash", json!({})));
    let session =
        session.add(Body::record("om.original", &change)).add(Body::result("c", "bash", "short", false));
    sandbox.write("s.jsonl", session.text());
    assert!(sandbox.run(&["recall", "00000004", "-s", "s.jsonl"]).out.contains("the whole zeppelin"));
}

#[test]
fn stats_gives_the_stores_totals() {
    let sandbox = Sandbox::new();
    sandbox.run(&["stats"]).complains(1, "no analytics store yet");
    sandbox.write(PI_SESSION, sandbox.session("s").text());
    record(&sandbox);
    let stats = sandbox.json(&["stats"]);
    assert_eq!(stats["latestSession"]["all"], json!({"events": 1, "keptOut": 4_200, "dollarsSaved": 0.0}));
    assert_eq!(stats["project"]["all"]["dollarsSaved"], 1.25);
    let text = sandbox.run(&["stats"]).out;
    assert!(["$1.25", "$0.25", "4.2k", "bash"].iter().all(|figure| text.contains(figure)), "{text}");
}

#[test]
fn row_34_the_doctor_names_each_problem() {
    let sandbox = Sandbox::new();
    let healthy = sandbox.run(&["doctor"]);
    assert!(healthy.code == 0 && healthy.out.contains("No problems found."));
    sandbox.write("../.pi/agent/compact.json", r#"{"anchors": "no", "enabled": false}"#);
    sandbox.write(".pi/pcn/analytics.sqlite", "not a database");
    let invalid = Body::record("om.observations.recorded", &json!({"observations": 1}));
    sandbox.write(PI_SESSION, sandbox.session("s").add(invalid).text() + "{\"half");
    let ran = sandbox.run(&["doctor"]);
    assert_eq!(ran.code, 1);
    for part in [
        "compact.json: anchors: expected true",
        "corrupt",
        "1.jsonl: line 3",
        "1 invalid",
        "off (enabled: false",
    ] {
        assert!(ran.out.contains(part), "{part}: {}", ran.out);
    }
    assert_eq!(sandbox.run(&["doctor", "--json"]).json()["problems"].as_array().unwrap().len(), 4);
}

#[test]
fn a_projects_settings_apply_once_pi_trusts_it() {
    let sandbox = Sandbox::new();
    sandbox.write(".pi/settings.json", r#"{"observational-memory": {"workers": false}}"#);
    assert_eq!(sandbox.json(&["doctor"])["found"]["workers"], "on");
    let parent = sandbox.path("").parent().unwrap().display().to_string();
    sandbox.write("../.pi/agent/trust.json", json!({parent: true}).to_string());
    assert_eq!(sandbox.json(&["doctor"])["found"]["workers"], "off (workers: false)");
}

#[test]
fn nothing_is_written_or_created() {
    let sandbox = Sandbox::new();
    let snapshot = || {
        let entries = walkdir::WalkDir::new(sandbox.0.path()).sort_by_file_name().into_iter().flatten();
        entries.map(|entry| (std::fs::read(entry.path()).ok(), entry.into_path())).collect::<Vec<_>>()
    };
    let check = || {
        let before = snapshot();
        for args in [&["memory"][..], &["recall", "tables"], &["stats"], &["doctor"], &["replay", ".."]] {
            sandbox.run(args);
        }
        assert_eq!(snapshot(), before);
    };
    check();
    sandbox.write(PI_SESSION, remembering(&sandbox, "Tables stay").text());
    record(&sandbox);
    check();
}
