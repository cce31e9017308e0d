//! Chunks, windows and backlogs.

use om_agents::Scheduler;
use om_ledger::Relevance;
use om_session::Body;
use om_tokens::{Tokens, count};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn chunks_end_on_whole_turns() {
    let mut session = Session::new();
    (session.options.clip, session.options.observe_after) = (false, Tokens(400));
    session.options.chunk_max = Some(Tokens(600));
    for _ in 0..5 {
        session.tool("bash", json!({"command": "make"}), &"word ".repeat(200), false);
    }
    session.drain().await;
    assert_eq!(Vec::from_iter(session.requests().iter().map(|request| source_ids(request).len())), [4, 4]);
}

#[tokio::test]
async fn an_entry_over_the_chunk_limit_is_sent_as_an_excerpt() {
    let mut session = Session::new();
    (session.options.clip, session.options.chunk_max) = (false, Some(Tokens(1)));
    session.add(Body::user(format!("First. {} Last.", "금요일 전에는 ".repeat(20_000))));
    session.step([]).await;
    let request = session.last_request();
    assert!(["First.", "omitted]", "Last."].iter().all(|part| material(&request).contains(part)));
    assert!((200..260).contains(&count(material(&request).split_once("Entries:").unwrap().1).0));
    assert_eq!(session.ledger.observed_to(), 1);
}

#[tokio::test]
async fn row_17_the_spend_on_a_backlog_is_bounded_across_restarts() {
    let mut spends = Vec::new();
    for prompts in [1_000, 10_000] {
        let (mut session, ids) = Session::with_prompts(prompts, 200);
        (session.options.observe_after, session.options.window) = (Tokens(2_000), Some(Tokens(16_000)));
        assert_eq!(session.step([error("503")]).await.records, []);
        session.scheduler = Scheduler::default();
        assert!(session.step([]).await.progress.unwrap().contains("backlog"));
        let first_seen = session.branch.position(source_ids(&session.last_request())[0].as_str()).unwrap();
        session.scheduler = Scheduler::default();
        session.drain().await;

        assert_eq!(session.ledger.uncovered(ids.len())[0], 0..first_seen);
        assert!(session.status().to_observe < Tokens(2_000));
        spends.push(session.requests().len());
    }
    assert!(spends[0] == spends[1] && spends[0] <= 4, "{spends:?}");
}

#[tokio::test]
async fn one_huge_result_is_not_a_backlog() {
    let (mut session, ids) = Session::with_prompts(1, 0);
    session.tool("bash", json!({}), &"line\n".repeat(200_000), false);
    session.add(Body::reply("Done"));
    session.step([]).await;
    assert_eq!(source_ids(&session.last_request())[0], ids[0]);
}

#[tokio::test]
async fn row_20_reflections_do_not_grow_without_bound_in_what_workers_are_sent() {
    for (clip, most) in [(true, 5_000), (false, 21_000)] {
        let mut session = Session::new();
        (session.options.clip, session.options.window) = (clip, Some(Tokens(1_000_000)));
        (session.options.reflect_after, session.options.pool_target) = (Tokens(1), Tokens(1));
        let old = session.observed("Old", Relevance::Low);
        for n in 0..400 {
            session.reflected(&format!("Lesson {n}:{}", " word".repeat(100)), &[old]);
        }
        session.add(Body::user("More"));
        assert_eq!(session.drain().await.len(), 3);
        assert!(session.requests().iter().all(|request| size(request) < Tokens(most)));
        let newest_only = |text: &str| text.contains("Lesson 399:") && !text.contains("Lesson 0:");
        assert!(newest_only(material(&session.requests()[1])));
    }
}

#[tokio::test]
async fn a_window_too_small_for_any_request_is_named() {
    let (mut session, _) = Session::with_prompts(1, 0);
    session.options.window = Some(Tokens(512));
    let report = session.step([]).await;
    assert!(report.requests == 0 && report.warning.unwrap().contains("window is too small"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn row_17_every_request_fits_the_window_and_every_prompt_is_observed_or_listed(
        window in prop::sample::select(&[4_096, 8_192, 32_000, 1_000_000][..]),
        clip: bool,
        chunk_max in prop::option::of(1..100_000_u64),
        memories in 0..60_usize,
        entries in prop::collection::vec((0..3, "\\PC{1,12}[ \n]", 1..300_usize), 1..12),
    ) {
        let mut session = Session::new();
        (session.options.window, session.options.chunk_max) = (Some(Tokens(window)), chunk_max.map(Tokens));
        (session.options.clip, session.options.reflect_after, session.options.pool_target) = (clip, Tokens(1), Tokens(500));
        for n in 0..memories {
            let id = session.observed(&format!("Note {n}:{}", " word".repeat(80)), Relevance::Low);
            session.reflected(&format!("Lesson {n}:{}", " word".repeat(80)), &[id]);
        }
        let mut prompts = Vec::new();
        for (kind, piece, repeats) in entries {
            let text = format!("x{}", piece.repeat(repeats));
            match kind {
                0 => prompts.push(session.add(Body::user(text))),
                1 => drop(session.add(Body::reply(text))),
                _ => drop(session.tool("bash", json!({"command": text}), &text, true)),
            }
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(session.drain());

        for request in session.requests() {
            prop_assert!(size(&request).times(1.3) + request.max_tokens <= Tokens(window));
            prop_assert!((Tokens(900)..=session.options.max_output).contains(&request.max_tokens));
        }
        let seen: Vec<_> = session.requests().iter().flat_map(source_ids).collect();
        let uncovered = session.ledger.uncovered(session.branch.len());
        for id in prompts {
            let pos = session.branch.position(id.as_str()).unwrap();
            let listed = uncovered.iter().any(|range| range.contains(&pos));
            prop_assert_eq!(seen.iter().filter(|&seen| *seen == id).count(), usize::from(!listed));
        }
    }
}
