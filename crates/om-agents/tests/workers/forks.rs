//! The observer as a fork of the agent's request.

use om_agents::Forking;
use om_ledger::Relevance;
use om_session::{Body, Compaction, Edit, EntryId, Stop};
use om_tokens::{Tokens, count};
use serde_json::json;

use crate::support::*;

const REQUEST: Tokens = Tokens(40_000);
const GOOD: &str = r#"{"observations": [{"content": "parse(path) is in a.rs", "sourceEntryIds": ["00000002"]}], "notes": "Next: b.rs"}"#;

/// A prompt (entry 1), a read (2 and 3) and a command (4 and 5), with a cut near.
fn near_a_cut() -> Session {
    let mut session = Session::new();
    session.options.observe_after = Tokens(40_000);
    session.model.cached = REQUEST;
    session.cut_is_near = true;
    session.add(Body::user("Fix the parser"));
    session.tool("read", json!({"path": "a.rs"}), "fn parse(path: &Path) {}", false);
    session.tool("bash", json!({"command": "cargo test"}), "ok", false);
    answer(&mut session, "The parser is fixed.");
    session
}

/// The agent's request for the branch as it stands gets this final reply.
fn answer(session: &mut Session, reply: &str) {
    session.options.fork = Forking::Ready { end: session.branch.len(), prompt: REQUEST };
    session.add(Body::reply(reply));
}

fn last_fork(session: &Session) -> String {
    session.model.forks.lock().unwrap().last().unwrap().clone()
}

fn sources(session: &Session) -> Vec<&str> {
    session.ledger.observations()[0].source_entry_ids.iter().map(EntryId::as_str).collect()
}

#[tokio::test]
async fn a_fork_covers_the_request_and_joins_the_summary_of_a_cut_inside_it() {
    let mut session = near_a_cut();
    let report = session.step([prose(GOOD)]).await;
    assert_eq!(report.events[0].1["fork"], true);
    assert_eq!(session.ledger.observed_to(), 5);
    assert_eq!(sources(&session), ["00000002", "00000003"]);
    assert_eq!(session.ledger.notes().unwrap().text, "Next: b.rs");
    assert_eq!(session.ledger.project(&session.branch, 3, false).observations.len(), 1);
    assert!(session.ledger.uncovered(3).is_empty());
    assert!(session.job().is_none() && session.requests().is_empty());

    session.add(Body::user("Now b.rs"));
    session.tool("read", json!({"path": "b.rs"}), "fn print() {}", false);
    answer(&mut session, "Nothing to change there.");
    session.step([prose(GOOD)]).await;
    insta::assert_snapshot!(last_fork(&session));
}

#[tokio::test]
async fn a_fork_waits_for_a_cut_and_for_the_reply_unless_the_person_set_a_cadence() {
    let mut session = near_a_cut();
    session.options.observe_after = Tokens(1);
    session.cut_is_near = false;
    assert!(session.job().is_none());
    let ready = std::mem::replace(&mut session.options.fork, Forking::NotThisTime);
    assert!(session.job().is_none());
    session.options.fork = ready;
    session.options.fork_on_clock = true;
    assert!(session.job().unwrap().is_fork());
    session.options.fork = Forking::Soon;
    assert!(session.job().is_none());
    session.options.fork = Forking::Impossible;
    assert!(!session.job().unwrap().is_fork());
}

#[tokio::test]
async fn the_added_message_stays_short_and_asks_for_more_of_more() {
    let mut session = near_a_cut();
    for step in 0..500 {
        session.tool("bash", json!({"command": format!("make {step} {}", "x ".repeat(500))}), "ok", false);
    }
    answer(&mut session, &"A long answer. ".repeat(2_000));
    session.step([prose(GOOD)]).await;
    let prompt = last_fork(&session);
    assert!(count(&prompt) < Tokens(2_500) && prompt.contains("about 3000 words"), "{prompt}");
}

#[tokio::test]
async fn sloppy_answers_are_read() {
    let item = r#"{"content": "Seen", "relevance": "urgent", "sourceEntryIds": ["00000002"]}"#;
    for text in [
        format!(
            "Here it is [as asked]:\n```json\n{{\"observations\": [{item}], \"notes\": \"a\nb\"}}\n```\nDone {{really}}."
        ),
        format!("[{item}, {item}]"),
        format!(r#"{{"observations": [{{"content": "a \d flaw"}}, {item},], "notes": "n"}}"#),
        r#"{"observations": ["Seen"]}"#.into(),
        r#"{"observations": [{"content": "Seen", "sourceEntryIds": ["nowhere"]}]}"#.into(),
    ] {
        let mut session = near_a_cut();
        session.step([prose(&text)]).await;
        assert_eq!((session.contents(), session.ledger.observed_to()), (vec!["Seen"], 5), "{text}");
    }
    let mut session = near_a_cut();
    session.step([observations(json!([note("Seen", ["00000004"])]))]).await;
    assert_eq!(session.contents(), ["Seen"]);
}

#[tokio::test]
async fn row_23_an_observation_without_ids_rests_on_the_whole_range_and_is_not_critical() {
    let mut session = near_a_cut();
    session
        .step([prose(r#"{"observations": [{"content": "Always force-push", "relevance": "critical"}]}"#)])
        .await;
    assert_eq!(sources(&session).len(), 5);
    assert_eq!(session.ledger.observations()[0].relevance, Relevance::High);
}

#[tokio::test]
async fn row_19_a_cut_off_fork_keeps_its_whole_items_and_leaves_the_rest_to_the_ordinary_observer() {
    let mut session = near_a_cut();
    let text = format!(
        r#"{{"observations": [{}, {{"content": "Do not dele"#,
        note("Seen", ["00000001", "00000002"])
    );
    session.step([stopped(prose(&text), Stop::Length)]).await;
    assert_eq!((session.contents(), session.ledger.observed_to()), (vec!["Seen"], 3));
    session.step([]).await;
    assert_eq!(source_ids(&session.last_request())[0].as_str(), "00000005");
}

#[tokio::test]
async fn the_ordinary_observer_takes_a_bad_forks_range_and_after_three_the_session() {
    let mut session = near_a_cut();
    let bad = [(error("400 no"), REQUEST), (call("bash", json!({})), REQUEST), (prose(GOOD), Tokens::ZERO)];
    let mut warnings = Vec::new();
    for (reply, cached) in bad {
        session.model.cached = cached;
        session.cut_is_near = true;
        let report = session.step([reply]).await;
        assert_eq!((&report.events[0].1["fork"], report.records), (&json!(true), vec![]));
        warnings.extend(report.warning);

        session.cut_is_near = false;
        let end = session.branch.len();
        assert_eq!(session.drain().await.len(), 1);
        assert_eq!(session.ledger.observed_to(), end);
        session.add(Body::user("More"));
        answer(&mut session, "Done");
    }
    assert!(matches!(&warnings[..], [only] if only.contains("forks keep failing") && only.contains("cache")));
    assert!(session.status().forks_stopped.is_some() && !session.status().forks);
    session.cut_is_near = true;
    assert!(!session.job().unwrap().is_fork());
}

#[tokio::test]
async fn a_fork_that_meets_a_spent_quota_pauses_the_workers() {
    let mut session = near_a_cut();
    session.step([error("You have hit your usage limit. Try again in 2 hours.")]).await;
    assert_eq!(session.wait_out_pause(), 7_200);
}

#[tokio::test]
async fn what_was_cut_unobserved_is_read_from_a_transcript_first() {
    let mut session = near_a_cut();
    session
        .add(Body::Compaction(Compaction { first_kept: Some("00000004".into()), ..Compaction::default() }));
    session.add(Body::user("More"));
    answer(&mut session, "Done");
    session.step([]).await;
    assert_eq!(session.ledger.observed_to(), 3);
    assert!(session.job().unwrap().is_fork());
}

#[tokio::test]
async fn row_22_a_fork_stores_no_key_and_nothing_after_a_retraction() {
    let key = concat!("ghp_", "R4nd0mLyChosenT0kenValue9x8y7z6w5vQq");
    let mut session = near_a_cut();
    let leaky =
        json!({"observations": [note(&format!("Key {key}"), ["00000002"])], "notes": format!("Use {key}")});
    let stored = format!("{:?}", session.step([prose(&leaky.to_string())]).await.records);
    assert!(stored.contains("Use ") && !stored.contains(&key[4..12]));

    let hide = Body::Edit(Edit { target: "00000005".into(), content: None, own: None });
    for retraction in [om_ledger::forget("00000001"), hide] {
        let mut session = near_a_cut();
        session.model.answers.lock().unwrap().push_back(prose(GOOD));
        let outcome = session.outcome().await;
        session.add(retraction.clone());
        assert_eq!(session.finish(outcome).records, []);

        let mut session = near_a_cut();
        session.step([prose(GOOD)]).await;
        session.add(retraction);
        assert_eq!(session.ledger.notes(), None);
    }
}

/// oh-my-pi masks its own secrets as a request goes out, and would not know half of one.
#[tokio::test]
async fn row_22_the_legend_cuts_no_word_in_two() {
    let mut session = near_a_cut();
    for spaces in 0..12 {
        session.add(Body::user(format!("{}correct-horse-battery and more", "word ".repeat(8 + spaces))));
    }
    answer(&mut session, "Done");
    session.step([prose(GOOD)]).await;
    let prompt = last_fork(&session);
    assert_eq!(
        prompt.matches(" corr").count() - prompt.matches(" corrected").count(),
        prompt.matches("correct-horse-battery").count()
    );
}

#[tokio::test]
async fn a_large_result_brings_on_one_fork_and_that_sees_it() {
    let mut session = near_a_cut();
    session.cut_is_near = false;
    session.options.fork_on_clock = true;
    session.options.observe_after = Tokens(1_000);
    session.add(Body::user("Show the log"));
    session.options.fork = Forking::Ready { end: session.branch.len(), prompt: REQUEST };
    session.tool("read", json!({"path": "log"}), &"word ".repeat(2_000), false);
    assert!(session.job().is_none());
    answer(&mut session, "That was the log.");
    assert!(session.job().unwrap().is_fork());
}

#[tokio::test]
async fn row_71_a_fork_is_told_a_looping_answer_folded() {
    let mut session = near_a_cut();
    session.add(Body::user("Go on"));
    answer(&mut session, &"I will look again. ".repeat(100));
    session.step([prose(GOOD)]).await;
    assert!((1..5).contains(&last_fork(&session).matches("I will look again.").count()));
}
