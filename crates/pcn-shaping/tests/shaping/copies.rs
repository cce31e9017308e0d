use om_session::{Block, Body, Compaction, Content, Edit, Json, ToolCall, ToolOutcome, Usage};
use pcn_shaping::Arrival;
use serde_json::json;

use crate::{Session, log};

const POINTER: &str = "[Same output as the last time you made this call";

fn after_two_copies(text: &str) -> Session {
    let mut session = Session::new();
    (0..2).for_each(|_| assert_eq!(session.run("status", text), text));
    session
}

#[test]
fn a_third_copy_becomes_a_pointer_that_still_tells_of_failure() {
    let text = log(0..40) + "3 failed, 12 passed";
    let shown = after_two_copies(&text).run("status", &text);
    assert!(shown.starts_with(&format!("{POINTER}, including: 3 failed, 12 passed] [Shortened.")), "{shown}");
}

#[test]
fn row_67_only_the_latest_output_is_pointed_to() {
    let [down, up] = ["crashing", "running"].map(|state| log(0..40) + state);
    let last_of = |texts: [&String; 5]| {
        let mut session = Session::new();
        texts.map(|text| session.run("status", text))[4].clone()
    };
    assert_eq!(last_of([&down, &down, &up, &up, &down]), down);
    assert!(last_of([&down, &down, &up, &up, &up]).starts_with(POINTER));
}

#[test]
fn row_67_a_result_that_is_still_to_come_between_rules_out_a_pointer() {
    let text = log(0..40);
    let mut session = after_two_copies(&text);
    let calls = ["a", "b"].map(|id| ToolCall::new(id, "bash", Json::of(&json!({"command": "status"}))));
    session.append(Body::assistant(Content(calls.clone().map(Block::Call).into()), Usage::default()));
    let is_shaped = calls.map(|call| {
        let outcome = ToolOutcome { call_id: call.id.clone(), tool: "bash".into(), ..ToolOutcome::default() };
        let arrival = Arrival { call: Some(&call), outcome: &outcome, content: &text.as_str().into() };
        session.shaper.shape(&session.branch, arrival, session.branch.len()).is_some()
    });
    assert_eq!(is_shaped, [true, false]);
}

#[test]
fn row_27_only_colour_and_the_hosts_timing_are_ignored() {
    let text = |hash: &str, seconds: &str| format!("{}{hash}\n\nWall time: {seconds} seconds", log(0..40));
    let is_copy = |command, later: &str| {
        after_two_copies(&text("9fceb02", "0.10")).run(command, later).starts_with(POINTER)
    };
    assert!(is_copy("status", &text("\x1b[33m9fceb02\x1b[0m", "0.25")));
    assert!(!is_copy("status", &text("9fceb03", "0.10")));
    assert!(!is_copy("status", &text("9fceb02 ", "0.10")));
    assert!(!is_copy("status --all", &text("9fceb02", "0.10")));
}

#[test]
fn row_28_a_copy_that_the_model_cannot_read_does_not_count() {
    let text = log(0..40);
    let mut compacted = after_two_copies(&text);
    let first_kept = Some(compacted.branch.entry(2).id.clone());
    compacted.append(Body::Compaction(Compaction { first_kept, ..Compaction::default() }));
    let mut edited = after_two_copies(&text);
    edited.append(Body::Edit(Edit { target: edited.branch.entry(1).id.clone(), content: None, own: None }));
    let mut shrunk = after_two_copies(&text);
    shrunk.append(pcn_shaping::shrink(&shrunk.branch, 1, om_tokens::Tokens(80)).unwrap());
    for mut session in [compacted, edited, shrunk] {
        assert_eq!(session.run("status", &text), text);
        assert!(session.run("status", &text).starts_with(POINTER));
    }
}

#[test]
fn row_28_asking_again_after_a_notice_gets_the_content() {
    let text = log(0..40);
    let mut session = after_two_copies(&text);
    assert!(session.run("status", &text).starts_with(POINTER));
    assert_eq!(session.run("status", &text), text);

    let long = log(0..400);
    assert_ne!(session.run("make", &long), long);
    session.append(Body::reply("It was cut short."));
    session.append(Body::user("Run it again"));
    assert_eq!(session.run("make", &long), long);
}

#[test]
fn other_work_in_between_is_not_asking_again() {
    let (mut session, long) = (Session::new(), log(0..400));
    for _ in 0..4 {
        assert!(session.run("make", &long).contains("lines omitted"));
        session.run("ls", "a");
    }
}

#[test]
fn row_28_recall_is_never_shaped() {
    let (mut session, text) = (Session::new(), log(0..400));
    for _ in 0..3 {
        let pos = session.turn("recall", json!({"id": "r0123456789"}), text.as_str(), false);
        assert_eq!(session.shown(pos), text);
    }
}

#[test]
fn parallel_copies_count_only_if_they_stay_whole() {
    for (text, is_copy) in [(log(0..40), true), (log(0..400), false)] {
        let mut session = Session::new();
        let calls = ["a", "b", "c"]
            .map(|id| Block::Call(ToolCall::new(id, "bash", Json::of(&json!({"command": "x"})))));
        session.append(Body::assistant(Content(calls.into()), Usage::default()));
        let [.., last] =
            ["a", "b", "c"].map(|id| session.append(Body::result(id, "bash", text.as_str(), false)));
        session.shape(last);
        assert_eq!(session.shown(last).starts_with(POINTER), is_copy);
    }
}

#[test]
fn a_result_that_is_not_stored_yet_is_shaped_alike() {
    let text = log(0..40);
    let mut session = after_two_copies(&text);
    let call =
        ToolCall::new("new", "bash", Json::of(&json!({"i": "Checking once more", "command": "status"})));
    let outcome = ToolOutcome { call_id: "new".into(), tool: "bash".into(), ..ToolOutcome::default() };
    let content = Content::from(text.as_str());
    let arrival = Arrival { call: Some(&call), outcome: &outcome, content: &content };
    let shape = |session: &Session| session.shaper.shape(&session.branch, arrival, session.branch.len());
    assert!(shape(&session).unwrap().content.text().starts_with(POINTER));
    session.run("status", &text);
    assert_eq!(shape(&session), None);
}
