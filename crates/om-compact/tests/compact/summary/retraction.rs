//! What the person retracted is in no summary, wherever else it was repeated.

use om_ledger::{Observation, Relevance};
use om_session::Body;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{did, exchange, ran, section, summary};

/// The ways in which a session repeats `text`.
fn echo(way: usize, text: &str) -> Vec<Body> {
    match way {
        0 => exchange("Remind me.", &format!("You said: \"{text}\"")),
        1 => exchange("List it.", &format!("1. {text}\n2. And so on")),
        2 => ran(&format!("notify '{text}'"), "sent", false),
        3 => ran("make check", &format!("error: {text}"), true),
        4 => ran("git commit -am x", &format!("[main 1a2b3c4] {text}"), false),
        5 => {
            did("write", json!({"path": "a.ts", "content": format!("const rule = \"{text}\";")}), "ok", false)
        }
        6 => did("todowrite", json!({"todos": [{"content": text}]}), "ok", false),
        7 => did("read", json!({"path": "AGENTS.md"}), text, false),
        8 => did("ask", json!({"question": format!("{text}?")}), "User selected: yes", false),
        9 => vec![om_ledger::noted(text, "00000001".into())],
        _ => vec![Body::user(format!("As I said: {text}"))],
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(73),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn row_73_a_retracted_text_is_in_no_later_summary(
        text in "[a-zé]{4,9}( [a-z0-9]{3,9}){1,6}",
        ways in prop::collection::vec(0..11_usize, 1..6),
        is_pin: bool,
    ) {
        let said = if is_pin { om_ledger::pin(&text) } else { Body::user(&text) };
        let id = if is_pin { om_ledger::Pin::new(&text).id.to_string() } else { "00000003".into() };
        let session = [exchange("Hello.", "Hello."), vec![said], ways.iter().flat_map(|&way| echo(way, &text)).collect()];
        prop_assert!(summary(session.clone()).contains(&text));
        let after = summary(session.into_iter().chain([vec![om_ledger::forget(&id)]]));
        prop_assert!(!after.contains(&text), "{after}");
    }
}

#[test]
fn what_is_said_again_after_a_retraction_stands() {
    let rule = || exchange("Always use tabs.", "Tabs it is.");
    let retracted = || [rule(), vec![om_ledger::forget("00000001")]].concat();
    assert!(!summary([retracted()]).to_lowercase().contains("tabs"));
    assert!(summary([retracted(), rule()]).contains("Always use tabs."));
}

#[test]
fn row_73_a_retracted_password_goes_from_the_command_that_used_it() {
    let session =
        [exchange("On staging, password: swordfish", "Noted."), ran("./login ada swordfish", "in", false)];
    assert!(summary(session.clone()).contains("ada swordfish"));
    let after = summary(session.into_iter().chain([vec![om_ledger::forget("00000001")]]));
    assert!(after.contains("ada [retracted]") && !after.contains("swordfish"), "{after}");
}

#[test]
fn row_73_a_retracted_text_goes_from_file_names_and_from_memory_that_cites_something_else() {
    let id = || "00000004".into();
    let seen = Observation::new("We call it bluefalcon.", "2026-01-05 09:30", Relevance::High, vec![id()]);
    let session = [
        exchange("bluefalcon", "Noted."),
        did("write", json!({"path": "docs/bluefalcon.md", "content": "Plans"}), "ok", false),
        vec![om_ledger::observed(vec![seen], id())],
    ];
    let before = summary(session.clone());
    assert!(section(&before, "State of the work").contains("bluefalcon.md") && before.contains("We call it"));
    let after = summary(session.into_iter().chain([vec![om_ledger::forget("00000001")]]));
    assert!(!after.contains("bluefalcon"), "{after}");
}
