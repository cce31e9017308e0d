//! What comes of each kind of answer.

use om_agents::{Turn, Worker};
use om_ledger::Relevance;
use om_session::{Body, Json, Stop};
use om_tokens::Tokens;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_valid_answer_ends_the_job_and_is_dated_by_its_sources() {
    let (mut session, mut ids) = Session::with_prompts(1, 0);
    session.options.time_zone = jiff::tz::offset(9).to_time_zone();
    session.wait(120);
    ids.push(session.add(Body::reply("Done")));
    session.wait(3_600);
    let report = session.step([observations(json!([note("It is\ndone", [&ids[1], &ids[0]])]))]).await;

    let observation = &session.ledger.observations()[0];
    assert_eq!(observation.line(), format!("[{}] 2026-01-05 18:32 [medium] It is done", observation.id));
    assert_eq!(observation.source_entry_ids, ids);
    assert_eq!((report.requests, report.usage[0].input), (1, size(&session.last_request())));
    assert_eq!(report.progress.unwrap(), "The observer recorded 1 observation.");
    assert!(!format!("{:?}", report.events).contains("done"));
    assert!(session.job().is_none());
}

#[tokio::test]
async fn an_empty_list_covers_its_range() {
    let (mut session, _) = Session::with_prompts(2, 0);
    let report = session.step([observations(json!([]))]).await;
    assert_eq!(report.progress.unwrap(), "The observer found nothing to record.");
    assert!(session.ledger.uncovered(3).is_empty());

    session.options.reflect_after = Tokens(1);
    session.observed("Something", Relevance::Low);
    session.step([call("record_reflections", json!({"reflections": []}))]).await;
    assert_eq!(session.ledger.reflected_to(), session.ledger.observed_to());
    session.wait(86_400);
    assert!(session.job().is_none());
}

#[tokio::test]
async fn harmless_sloppiness_is_accepted() {
    let item = note("Seen", ["00000002"]);
    for arguments in [
        json!({"observations": json!([item]).to_string()}),
        json!(json!({"observations": [item]}).to_string()),
        json!({"observations": item}),
        json!([item]),
        item.clone(),
        json!({"observations": [item, item]}),
        json!({"observations": [note("Seen", ["[00000002]"])]}),
        json!({"observations": [note("Seen", ["[Source entry id: 00000002]"])]}),
        json!({"observations": [note("Seen", "00000002, 00000002")]}),
        json!({"observations": [note("Seen", "[\"00000002\"]")]}),
        json!({"observations": [{"content": "Seen", "relevance": "High", "sourceEntryIds": ["00000002"], "timestamp": 1}]}),
    ] {
        let (mut session, _) = Session::with_prompts(1, 0);
        let report = session.step([call("record_observations", arguments.clone())]).await;
        assert_eq!(
            (report.requests, report.warning, session.contents()),
            (1, None, vec!["Seen"]),
            "{arguments}"
        );
    }
}

#[tokio::test]
async fn errors_are_fed_back_and_the_rest_is_kept() {
    let (mut session, ids) = Session::with_prompts(2, 0);
    let first = json!([
        note("Good", [&ids[0]]),
        note("Outside", ["00000001"]),
        note("", [&ids[1]]),
        note("Bare", [""; 0])
    ]);
    let answers =
        [observations(first), call("bash", json!({})), observations(json!([note("Mended", [&ids[1]])]))];
    let report = session.step(answers).await;

    assert_eq!((report.requests, report.warning, session.contents()), (3, None, vec!["Good", "Mended"]));
    assert_eq!(session.ledger.observed_to(), 3);
    let messages = session.last_request().messages;
    let [_, Turn::Assistant(reply), Turn::Result { text, is_error: true, .. }, _, _] = &messages[..] else {
        panic!("{messages:?}")
    };
    assert_eq!(reply.native, Some(Json::of(&"signed")));
    insta::assert_snapshot!(text, @r#"
    3 refused; any others are accepted. Call again with the refused ones corrected.
    item 2: "00000001" is not one of the ids shown
    item 3: "content" must be text
    item 4: "sourceEntryIds" must list at least one id
    "#);
}

#[tokio::test]
async fn prose_is_nudged_once() {
    let (mut session, _) = Session::with_prompts(1, 0);
    let report = session.step([prose("The user said hello.")]).await;
    assert_eq!((report.requests, session.contents().len()), (2, 1));
}

#[tokio::test]
async fn row_19_coverage_does_not_pass_what_was_not_observed() {
    let (one, two, four) = (note("One", ["00000002"]), note("Two", ["00000003"]), note("Four", ["00000005"]));
    let invalid = || observations(json!([note("Lost", ["nowhere"])]));
    let cut = |list: Value| stopped(observations(list), Stop::Length);
    let half_written = json!({"sourceEntryIds": ["00000003"], "content": "Do not dele"});
    let broken = format!("[{one}, {two}, {{\"content\": \"Thr");
    let babble = note(&"again and ".repeat(300), ["00000003"]);
    // The answers; then what is kept, how many prompts are covered, and the requests made.
    let cases = [
        (vec![cut(json!([one, two, {"content": "Thr"}]))], vec!["One", "Two"], 2, 1),
        (vec![cut(json!([one, half_written]))], vec!["One"], 1, 1),
        (vec![cut(json!([one, four]))], vec!["One", "Four"], 1, 1),
        (vec![cut(json!([four]))], vec!["Four"], 0, 1),
        (vec![cut(json!([]))], vec![], 0, 1),
        (vec![observations(json!(broken)), prose("Sorry")], vec!["One", "Two"], 2, 2),
        (vec![call("record_observations", json!({})), prose("Done")], vec![], 0, 2),
        (vec![prose("Nothing to record."), prose("Really.")], vec![], 0, 2),
        (vec![prose("")], vec![], 0, 1),
        (vec![observations(json!([one, one, one, one, two]))], vec!["One"], 1, 1),
        (vec![observations(json!([one, babble])), prose("Done")], vec!["One"], 1, 2),
        (vec![invalid(), observations(json!([]))], vec![], 0, 2),
        (vec![invalid(), invalid(), invalid()], vec![], 0, 3),
    ];
    for (case, (answers, kept, covered, requests)) in cases.into_iter().enumerate() {
        let (mut session, ids) = Session::with_prompts(4, 0);
        let report = session.step(answers).await;
        let observed = session.ledger.observed_to().saturating_sub(1);
        assert_eq!((session.contents(), observed, report.requests), (kept, covered, requests), "case {case}");
        assert!(report.warning.is_some() && report.progress.is_none(), "case {case}");

        session.wait_out_pause();
        session.step([]).await;
        assert_eq!(source_ids(&session.last_request()), ids[covered..], "case {case}");
    }
}

#[tokio::test]
async fn row_19_the_turn_cap_ends_a_job_that_never_gets_it_all_right() {
    let (mut session, ids) = Session::with_prompts(9, 0);
    session.options.max_turns = 5;
    let answers =
        ids.iter().map(|id| observations(json!([note(id.as_str(), [id]), note("Lost", ["nowhere"])])));
    let report = session.step(answers).await;
    assert_eq!((report.requests, session.contents().len(), session.ledger.observed_to()), (5, 5, 6));
}

#[tokio::test]
async fn row_19_an_unfinished_reflector_keeps_its_watermark() {
    let mut session = Session::new();
    session.options.reflect_after = Tokens(1);
    let old = session.observed("Old", Relevance::Low);
    session.reflected("Known", &[old]);
    let new = session.observed("New", Relevance::Low);
    let reflect = |content, id| json!({"content": content, "supportingObservationIds": [id]});
    let list = json!({"reflections": [reflect("Kept", new), reflect("Not shown", old)]});
    session.step([stopped(call("record_reflections", list), Stop::Length)]).await;
    assert_eq!((session.ledger.counts().reflections, session.ledger.reflected_to()), (2, 1));
}

#[tokio::test]
async fn over_the_limit_the_best_covered_then_least_relevant_then_oldest_are_dropped() {
    use Relevance::*;
    for (limit, left) in [(1, "a b c d"), (2, "a b c"), (3, "a c"), (4, "a")] {
        let mut session = Session::new();
        let pool = [("a", High), ("b", Low), ("c", Low), ("d", Low), ("e", Critical)];
        let ids = pool.map(|(content, relevance)| session.observed(content, relevance));
        let tokens = session.ledger.full(&session.branch).observation_tokens();
        session.options.pool_target = tokens.times((5.5 - limit as f64) / 5.0);
        (session.options.clip, session.options.reflect_after) = (false, Tokens(1));
        let reflections = json!([
            {"content": "x", "supportingObservationIds": [ids[3], ids[4]]},
            {"content": "y", "supportingObservationIds": [ids[4]]},
        ]);
        session.step([call("record_reflections", json!({"reflections": reflections}))]).await;
        assert_eq!(session.step([]).await.worker, Worker::Dropper);
        assert_eq!(session.contents().join(" "), left);
    }
}

/// SmolLM2-1.7B, asked to drop at most two of these, named all three.
#[tokio::test]
async fn a_dropper_that_ignores_its_limit_does_not_take_the_users_rule() {
    let mut session = Session::new();
    (session.options.reflect_after, session.options.pool_target) = (Tokens(1), Tokens(40));
    let rule = session.observed("User: never touch prod", Relevance::Critical);
    let step = session.observed("Ran npm test; date.test.ts failed", Relevance::Low);
    let fix = session.observed("Fixed parseDate in src/date.ts to use UTC", Relevance::High);
    session.step([]).await;
    let report = session.step([call("drop_observations", json!({"ids": [rule, step, fix]}))]).await;
    assert_eq!((report.requests, session.contents()), (1, vec!["User: never touch prod"]));
}

#[tokio::test]
async fn notes_replace_the_last_ones_which_the_observer_is_shown() {
    let (mut session, _) = Session::with_prompts(1, 0);
    let noting = |notes: Value| call("record_observations", json!({"observations": [], "notes": notes}));
    session.step([noting(json!("Step 1 is done.\nOpen: the docs."))]).await;
    for (notes, kept) in
        [(json!(" "), "Step 1 is done.\nOpen: the docs."), (json!(["All", "done"]), "All\ndone")]
    {
        session.add(Body::user("More"));
        session.step([noting(notes)]).await;
        assert!(
            material(&session.last_request())
                .contains("Earlier notes:\n> Step 1 is done.\n> Open: the docs.\n")
        );
        assert_eq!(session.ledger.notes().unwrap().text, kept);
    }
}

#[tokio::test]
async fn a_reflection_replaces_an_earlier_one_and_can_be_changed_back() {
    let mut session = Session::new();
    session.options.reflect_after = Tokens(1);
    let first = session.observed("User chose tabs", Relevance::High);
    session.reflected("Indent with tabs", &[first]);
    for content in ["Indent with spaces", "Indent with tabs"] {
        let old = session.ledger.newest_reflections(&session.branch).next().unwrap().id;
        let change = session.observed(&format!("User: {content}"), Relevance::High);
        let reflection = json!({"content": content, "supportingObservationIds": [change], "replaces": [old]});
        session.step([call("record_reflections", json!({"reflections": [reflection]}))]).await;
        assert!(material(&session.last_request()).contains(old.as_str()));
        let memory = session.ledger.full(&session.branch);
        assert_eq!(Vec::from_iter(memory.reflections.iter().map(|shown| &*shown.content)), [content]);
    }
    // It may repeat what it replaced, so it goes with that one's evidence.
    session.add(om_ledger::forget(first.as_str()));
    assert!(session.ledger.full(&session.branch).reflections.is_empty());
}
