//! What the person retracted in a session stays out of the reports on it.

use om_session::Body;
use serde_json::json;

use crate::Sandbox;

#[test]
fn row_73_a_replay_shows_nothing_that_was_forgotten() {
    let sandbox = Sandbox::new();
    let said = sandbox
        .session("s")
        .add(Body::user("the door code is 4471"))
        .tool("bash", json!({"command": "echo the door code is 4471"}), "the door code is 4471")
        .add(Body::reply("I will remember that the door code is 4471."))
        .tool("bash", json!({"command": "git switch door-9902"}), "open")
        .task(30);
    let reports = |session: &crate::Recording| {
        sandbox.write("s.jsonl", session.text());
        let options = ["replay", "s.jsonl", "--full", "--set", "thresholdTokens=20000"];
        let text = sandbox.run(&[&options[..], &["--html", "page.html"]].concat()).out;
        [
            text,
            std::fs::read_to_string(sandbox.path("page.html")).unwrap(),
            sandbox.json(&options).to_string(),
        ]
    };
    assert!(reports(&said).iter().all(|report| report.contains("is 4471")));
    assert!(reports(&said).iter().any(|report| report.contains("door-9902")));
    let forgotten = said.add(om_ledger::forget("00000001")).add(om_ledger::forget("00000005"));
    assert!(
        reports(&forgotten).iter().all(|report| !report.contains("is 4471") && !report.contains("door-9902"))
    );
}
