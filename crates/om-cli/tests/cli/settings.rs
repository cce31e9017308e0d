use serde_json::json;

use crate::{Ran, Sandbox};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", sandbox.session("s").task(25).text());
    sandbox.write("../.pi/agent/compact.json", r#"{"thresholdTokens": 20000, "anchors": false}"#);
    sandbox
}

#[test]
fn your_own_files_apply_unless_you_ask_for_the_defaults() {
    let sandbox = sandbox();
    let own = sandbox.json(&["replay", "s.jsonl"]);
    assert_eq!(own["assumed"]["settings"], json!(["thresholdTokens=20000", "anchors=false"]));
    assert_eq!(own["sessions"][0]["compactions"][0]["reason"], "threshold");
    let defaults = sandbox.json(&["replay", "s.jsonl", "--defaults"]);
    assert_eq!(
        (&defaults["assumed"]["settings"], &defaults["sessions"][0]["compactions"]),
        (&json!([]), &json!([]))
    );
}

#[test]
fn set_changes_one_key_and_wins_over_a_variable() {
    let sandbox = sandbox();
    sandbox.write("../.pi/agent/pcn/config.yaml", "strategies:\n  truncation:\n    headLines: 7\n");
    let sets = ["maxTokens=15000", "workers=false", "strategies.truncation.tailLines=9"];
    let mut command = sandbox.command(&["replay", "s.jsonl", "--json"]);
    let report =
        Ran::of(command.args(sets.map(|set| format!("--set={set}"))).env("PIFY_COMPACT_MAX_TOKENS", "90000"))
            .json();
    let settings = report["assumed"]["settings"].to_string();
    assert!(
        sets.iter().chain(&["anchors=false", "headLines=7"]).all(|set| settings.contains(set)),
        "{settings}"
    );
    assert_eq!(report["sessions"][0]["compactions"][0]["reason"], "ceiling");
}

#[test]
fn a_given_file_takes_the_place_of_your_own_of_its_kind() {
    let sandbox = sandbox();
    sandbox.write("try.json", "\u{feff}{\"maxTokens\": 15000}\r\n");
    sandbox.write("OMP.YML", "observational-memory:\n  workers: false\n");
    let report = sandbox.json(&["replay", "s.jsonl", "--settings", "try.json", "--settings", "OMP.YML"]);
    assert_eq!(
        report["assumed"]["settings"],
        json!(["observational-memory.workers=false", "maxTokens=15000"])
    );
}

#[test]
fn a_setting_that_would_be_ignored_is_refused() {
    let sandbox = sandbox();
    let set = |assignment| sandbox.run(&["replay", "--set", assignment]);
    set("threshold=9").complains(2, "did you mean thresholdPercent or thresholdTokens?");
    set("thresholdTokens=lots").complains(2, "expected a whole number");
    set("thresholdPercent=140").complains(2, "from 1 to 99");
    set("compaction.enabled=maybe").complains(2, "true or false");
    set("workers=").complains(2, "expected a value");
    sandbox.write("bad.json", "{\n\"maxTokens\" 1}");
    sandbox
        .run(&["replay", "--settings", "bad.json"])
        .complains(1, "bad.json: not valid JSON: expected `:` at line 2");
}
