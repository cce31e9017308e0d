//! An oh-my-pi branch reads as the originals and edits that Pi would have stored.

use host_pi::with_originals;
use om_session::{Branch, Entry};
use serde_json::{Value, json};

fn text(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

fn record(id: &str, target: Value, original: &str, content: &str) -> Value {
    let data = json!({"target": target, "original": text(original), "content": text(content), "own": {}});
    json!({"type": "custom", "id": id, "customType": "om.original", "data": data})
}

fn result(stored: &str) -> Value {
    let message = json!({"role": "toolResult", "toolCallId": "c", "content": text(stored)});
    json!({"type": "message", "id": "m", "message": message})
}

/// What happened, and what the model is sent.
fn readings(lines: &[Value]) -> [String; 2] {
    let entries = lines.iter().map(|line| Entry::from_json(&line.to_string()).unwrap()).collect();
    let branch: Branch = with_originals(entries).into_iter().collect();
    let pos = branch.position("m").unwrap();
    [branch.source(pos), branch.shown(pos)].map(|item| item.unwrap().content.text().into())
}

#[test]
fn a_result_that_was_shaped_and_then_rewritten_twice_keeps_its_first_text() {
    let lines = [
        record("a", json!({"call": "c"}), "whole", "shaped"),
        result("purged"),
        record("b", json!({"entry": "m"}), "shaped", "excerpt"),
        record("c", json!({"entry": "m"}), "excerpt", "purged"),
    ];
    assert_eq!(readings(&lines), ["whole", "purged"]);
}

#[test]
fn a_shaped_result_outlives_the_hosts_pruning() {
    let mut pruned = result("[Superseded]");
    pruned["message"]["prunedAt"] = 1.into();
    let lines = [record("a", json!({"call": "c"}), "whole", "shaped"), pruned];
    assert_eq!(readings(&lines), ["whole", "[Superseded]"]);
}

#[test]
fn a_record_whose_result_was_never_stored_is_not_taken_for_anothers() {
    let lines = [record("a", json!({"call": "c"}), "whole", "shaped"), result("another")];
    assert_eq!(readings(&lines), ["another", "another"]);
}
