//! The model of the provider, the host and the agent, against sums worked out here.

use om_session::{Body, Compaction, Edit, Usage};
use om_tokens::Tokens;
use serde_json::{Value, json};

use crate::{Recording, Sandbox, assert_near, number};

fn replay(sandbox: &Sandbox, session: &Recording, args: &[&str]) -> Value {
    sandbox.write("s.jsonl", session.text());
    sandbox.json(&[&["replay", "s.jsonl"], args].concat())["sessions"][0].take()
}

#[test]
fn the_cache_follows_the_recorded_clock() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("s").task(1).wait(600).task(0);
    let requests = |args| {
        let requests = replay(&sandbox, &session, args)["requests"].take();
        [0, 1, 2].map(|index| ["context", "input"].map(|field| number(&requests[index]["bare"][field])))
    };
    let [first, warm, cold] = requests(&[]);
    assert_near(first[1], first[0] * 3.75e-6);
    assert_near(warm[1], first[0] * 0.3e-6 + (warm[0] - first[0]) * 3.75e-6);
    assert_near(cold[1], cold[0] * 3.75e-6);
    assert_near(
        requests(&["--cache-lifetime", "1h"])[2][1],
        warm[0] * 0.3e-6 + (cold[0] - warm[0]) * 3.75e-6,
    );
    assert_near(requests(&["--prices", "2,8,0,0"])[1][1], warm[0] * 2e-6);
}

#[test]
fn a_session_too_short_to_help_is_shown_as_a_loss() {
    let sandbox = Sandbox::new();
    let totals = replay(&sandbox, &sandbox.session("s").task(1), &[])["totals"].take();
    assert!(number(&totals["billRatio"]) > 1.0);
    assert!(sandbox.run(&["replay", "s.jsonl"]).out.contains("% more"));
}

#[test]
fn the_bare_host_compacts_at_the_window_less_its_reserve() {
    let sandbox = Sandbox::new();
    let args = ["--window", "64k", "--set", "compaction.reserveTokens=14000"];
    let bare = replay(&sandbox, &sandbox.session("s").task(60), &args)["totals"]["bare"].take();
    assert!((48_500.0..=50_000.0).contains(&number(&bare["peakContext"])), "{bare}");
    assert_eq!((&bare["compactions"], &bare["helperRequests"]), (&json!(1), &json!(1)));
    assert!(number(&bare["helpers"]) > 2_500.0 * 15e-6);
}

#[test]
fn when_passive_the_host_compacts_for_us_too() {
    let sandbox = Sandbox::new();
    let replay =
        replay(&sandbox, &sandbox.session("s").task(60), &["--window", "64k", "--set", "passive=true"]);
    assert_eq!(replay["compactions"][0]["reason"], "requested");
    assert!((0.98..1.05).contains(&number(&replay["totals"]["billRatio"])), "{}", replay["totals"]);
    assert_eq!(replay["lastSummary"], "[1 line of filler, where a model would write]");
}

#[test]
fn requests_over_the_window_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", sandbox.session("s").task(25).text());
    assert!(sandbox.run(&["replay", "s.jsonl", "--window", "16k"]).out.contains("Over the window"));
}

#[test]
fn workers_are_paid_for_at_their_own_prices() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("s").task(12);
    let helpers = |args: &[&str]| {
        let args = [&["--set", "observeAfterTokens=5000", "--set", "forkObserver=false"], args].concat();
        number(&replay(&sandbox, &session, &args)["totals"]["throughline"]["helpers"])
    };
    assert!(helpers(&[]) > 0.0);
    assert_near(helpers(&["--worker-prices", "1,5,0.1,1.25"]) * 3.0, helpers(&[]));
    assert_eq!(helpers(&["--set", "workers=false"]), 0.0);
}

#[test]
fn an_edit_of_lines_out_of_sight_costs_a_read() {
    let sandbox = Sandbox::new();
    let line = "const retryLimitForUploads = 3;";
    let edit = json!({"path": "a.ts", "edits": [{"oldText": line, "newText": "x"}]});
    let start = sandbox.session("s").add(Body::user("Go")).tool(
        "search",
        json!({}),
        &format!("{}{line}", "a\n".repeat(99)),
    );
    let rereads = |turns| {
        let session = start.clone().work(turns).tool("edit", edit.clone(), "Done");
        let totals = replay(&sandbox, &session, &["--set", "thresholdTokens=20000"])["totals"].take();
        ["bare", "throughline"].map(|side| number(&totals[side]["rereads"]))
    };
    assert_eq!([rereads(2), rereads(40)], [[0.0, 0.0], [0.0, 1.0]]);
}

#[test]
fn compactions_edits_and_records_in_the_file_change_nothing() {
    let sandbox = Sandbox::new();
    let start = sandbox.session("s").task(3);
    let edit = |own| Body::Edit(Edit { target: "00000003".into(), content: Some("short".into()), own });
    let touched = (start.clone().add(edit(None)).add(edit(Some(om_session::Json::of(&json!({}))))))
        .add(om_ledger::pin("a pin"))
        .add(Body::Compaction(Compaction { summary: "All of it".into(), ..Compaction::default() }));
    assert_eq!(
        replay(&sandbox, &touched.task(2), &[])["totals"],
        replay(&sandbox, &start.task(2), &[])["totals"]
    );
}

#[test]
fn row_22_hidden_text_stays_out_of_the_summary() {
    let sandbox = Sandbox::new();
    let start = sandbox.session("s").add(Body::user("The word is swordfish")).add(Body::reply("Noted"));
    let hidden = start.clone().add(Body::Edit(Edit { target: "00000001".into(), content: None, own: None }));
    let shows = |session: Recording| {
        replay(&sandbox, &session.task(30), &["--set", "thresholdTokens=20000"])
            .to_string()
            .contains("swordfish")
    };
    assert_eq!([shows(start), shows(hidden)], [true, false]);
}

#[test]
fn recorded_usage_gives_the_system_prompt_and_the_recorded_cost() {
    let sandbox = Sandbox::new();
    let usage = Usage { input: Tokens(9_000), output: Tokens(1_000), ..Usage::default() };
    let session = sandbox.session("s").add(Body::user("Hello")).add(Body::assistant("Hi", usage));
    sandbox.write("s.jsonl", session.text().replace("\"usage\":{", "\"usage\":{\"cost\":{\"total\":0.25},"));
    let totals = sandbox.json(&["replay", "s.jsonl"])["totals"].take();
    assert_eq!((&totals["bare"]["peakContext"], &totals["recorded"]), (&json!(9_000), &json!(0.25)));
    assert_near(number(&totals["output"]), 0.015);
}

#[test]
fn what_a_fork_copied_is_counted_once() {
    let sandbox = Sandbox::new();
    let parent = sandbox.session("parent").task(3);
    let fork = Recording { header: sandbox.session("fork").header, ..parent.clone() }.task(1);
    sandbox.write("1.jsonl", parent.text());
    sandbox.write("2.jsonl", fork.text());
    let both = sandbox.json(&["replay", "."]);
    let alone = sandbox.json(&["replay", "2.jsonl"]);
    assert_eq!((&both["totals"]["requests"], &both["sessions"][1]["inherited"]), (&json!(6), &json!(4)));
    assert_near(number(&both["totals"]["bare"]["total"]), number(&alone["totals"]["bare"]["total"]));
}
