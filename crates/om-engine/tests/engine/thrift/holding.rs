//! What holds a compaction back, and what the status says of it.

use om_engine::{Hold, Reason, Tokens};
use om_settings::Frequency;
use om_settings::THRESHOLD_TOKENS;
use serde_json::json;

use crate::rig::{Call, Conduct, Rig, Route, model, note_in, priced, prose, settings};

fn hold(rig: &mut Rig) -> Option<Hold> {
    rig.engine.status(rig.now).hold
}

fn read(file: u32, tokens: u64) -> Call {
    Call::read(&format!("src/file{file}.rs"), prose(tokens, file))
}

/// A turn that neither reads nor changes anything. Says whether it compacted.
fn think(rig: &mut Rig) -> bool {
    let serial = rig.stored.len();
    note_in(&rig.turn(&prose(700, serial as u32), vec![Call::bash(&format!("ls d{serial}"), "a")])).is_some()
}

#[test]
fn a_read_by_any_means_stays_until_the_project_changes_and_a_note_is_no_change() {
    let recall = Call::new("recall", json!({"id": "e0000001"}), prose(500, 1));
    let diff = Call::bash("git diff main", prose(500, 1));
    for fetch in [read(1, 500), Call::bash("sed -n 1,80p src/a.rs", prose(500, 1)), recall, diff] {
        let mut rig = Rig::new(priced(200_000)).started();
        rig.call(fetch);
        rig.call(Call::new("write", json!({"path": "docs/what-i-found.md", "content": "So far"}), "Done."));
        rig.call(Call::bash("echo x > /tmp/probe.py", ""));
        assert!(!(0..90).any(|_| think(&mut rig)));
        assert_eq!(hold(&mut rig), Some(Hold::WorkInHand));
        rig.call(Call::edit("src/other.rs", "a", "b"));
        assert!(think(&mut rig));
    }
}

#[test]
fn the_threshold_takes_the_work_in_hand_only_if_that_alone_reaches_it() {
    let mut rig = Rig::new(model(1_000_000)).started();
    (0..60).for_each(|_| assert!(!think(&mut rig)));
    let work_began = rig.request_size();
    let mut files = 0..;
    while rig.request_size() < THRESHOLD_TOKENS {
        assert_eq!(note_in(&rig.turn("", vec![read(files.next().unwrap(), 8_000)])), None);
    }
    assert_eq!(hold(&mut rig), Some(Hold::WorkInHand));
    let forecast = rig.engine.status(rig.now).next.unwrap().at;
    let note = files.find_map(|file| note_in(&rig.turn("", vec![read(file, 8_000)]))).unwrap();
    assert!((forecast..forecast + Tokens(8_100)).contains(&note.before), "{note:?}, not at {forecast}");
    assert!(note.before + rig.provider.overhead >= work_began + THRESHOLD_TOKENS);
}

#[test]
fn a_limit_of_the_persons_own_gives_way_to_nothing() {
    let own = settings(|settings| settings.compact.threshold_tokens = Some(Tokens(40_000)));
    let mut rig = Rig::with(own, priced(200_000)).started();
    for turn in 0..60 {
        rig.call(read(turn % 15, 3_000));
        assert!(rig.request_size() < Tokens(44_000), "{}", rig.request_size());
    }
}

#[test]
fn a_cut_that_the_agent_undoes_doubles_the_wait_but_one_that_has_paid_does_not() {
    for (turns_before_it_rereads, is_undone) in [(0, true), (20, false)] {
        let mut rig = Rig::new(priced(200_000)).started();
        let note = (0..).find_map(|file| {
            note_in(&rig.turn("", vec![read(file, 700), Call::edit(&format!("src/file{file}.rs"), "a", "b")]))
        });
        (0..turns_before_it_rereads).for_each(|_| assert_eq!(rig.grow(50), None));
        rig.turn("", (0..40).map(|file| read(file, 700)).collect());

        rig.engine = rig.restarted(rig.engine.settings().clone());
        let expected = Hold::Refetched { until: note.unwrap().before.times(2.0) };
        assert_eq!(hold(&mut rig) == Some(expected), is_undone);

        rig.wait(3_600);
        assert_ne!(hold(&mut rig), Some(expected), "a cold cache makes every text cost the same");
    }
}

#[test]
fn row_87_no_compaction_comes_before_the_status_says_and_it_always_says_why() {
    for step in [200, 1_500, 6_000] {
        let mut rig = Rig::new(priced(200_000)).started();
        let mut compactions = 0;
        while compactions < 2 {
            let status = rig.engine.status(rig.now);
            let hold = status.hold.expect("thrift is waiting, and nothing says why");
            let limit = status.next.unwrap();
            let Some(note) = rig.grow(step) else {
                assert!(rig.request_size() < limit.at);
                continue;
            };
            compactions += 1;
            assert!(note.reason == Reason::Thrift || note.before >= limit.at);
            assert!(!matches!(hold, Hold::Short { until } if note.before < until), "{hold} {note:?}");
        }
    }
}

#[test]
fn thrift_waits_for_the_observer_while_the_agent_works_on() {
    for route in [Route::Pi, Route::Omp] {
        let mut rig = Rig::new(priced(200_000)).on(route).started();
        while rig.pending.jobs.is_empty() {
            assert_eq!(rig.grow(1_000), None);
        }
        (0..4).for_each(|_| assert_eq!(rig.grow(1_000), None));
        assert_eq!(hold(&mut rig), Some(Hold::Observer));

        rig.work(Conduct::Good);
        assert_eq!(rig.grow(1_000).map(|note| note.reason), Some(Reason::Thrift));
        assert!(rig.engine.ledger().uncovered(rig.engine.branch().view_start()).is_empty());
    }
}

#[test]
fn thrift_does_not_wait_for_an_observer_that_fails_or_is_never_run() {
    let mut failing = Rig::new(priced(200_000)).on(Route::Pi).started();
    let note = (0..100).find_map(|_| {
        failing.work(Conduct::Unavailable);
        failing.grow(1_000)
    });
    assert_eq!(note.unwrap().reason, Reason::Thrift);
    assert_eq!(Rig::new(priced(200_000)).started().grow_until_compacted(1_000).reason, Reason::Thrift);
}

#[test]
fn a_limit_is_seen_coming_and_does_not_wait() {
    let limits = [(400_000, Reason::Threshold, 154_000), (200_000, Reason::Reserve, 188_000)];
    for ((window, reason, most), observer_answers) in
        limits.into_iter().flat_map(|limit| [(limit, true), (limit, false)])
    {
        let mut rig = Rig::new(priced(window)).on(Route::Pi).started();
        let note = (0..).find_map(|file| {
            if observer_answers {
                rig.work(Conduct::Good);
            }
            note_in(&rig.turn("", vec![read(file, 3_000)]))
        });
        assert!(note.is_some_and(|note| note.reason == reason && note.before < Tokens(most)));
        let uncovered = rig.engine.ledger().uncovered(rig.engine.branch().view_start());
        assert_eq!(uncovered.is_empty(), observer_answers);
    }
}

#[test]
fn near_the_end_of_the_window_the_default_threshold_leaves_a_reviewer_its_files() {
    let review = |window, route| {
        let mut rig = Rig::new(priced(window)).on(route).started();
        for batch in 0..5 {
            rig.turn("", (0..6).map(|file| read(batch * 6 + file, 4_500)).collect());
        }
        // The first fix spends the reads, but the next ones need them too.
        rig.call(Call::edit("src/file0.rs", "a", "b"));
        let notes: Vec<_> =
            (30..34).filter_map(|file| note_in(&rig.turn("", vec![read(file, 6_000)]))).collect();
        (notes.first().map(|note| note.reason), rig)
    };
    for route in [Route::Pi, Route::Omp] {
        let (reason, mut rig) = review(200_000, route);
        assert!(reason.is_none() && rig.request_size() > THRESHOLD_TOKENS);
        assert_eq!(hold(&mut rig), Some(Hold::Risk));
        // Reading its files again, here after they shrank, does not end the wait.
        for file in 1..30 {
            assert!(note_in(&rig.turn("", vec![read(file, 100)])).is_none());
            rig.call(Call::edit(&format!("src/file{file}.rs"), "a", "b"));
        }
        assert_eq!(review(400_000, route).0, Some(Reason::Threshold));
    }
}

#[test]
fn after_a_final_reply_the_observer_runs_while_the_cache_is_warm_if_a_pause_would_bring_a_cut() {
    for (turns, is_worth_it) in [(20, false), (130, true)] {
        let mut rig = Rig::new(priced(200_000)).on(Route::Pi).started();
        (0..turns).for_each(|_| assert_eq!(rig.grow(230), None));
        assert!(rig.pending.jobs.is_empty());
        rig.answer("Done.");
        assert_eq!(rig.pending.jobs.front().is_some_and(|job| job.is_fork()), is_worth_it);
        rig.work(Conduct::Good);
        rig.wait(3_600);
        assert_eq!(rig.prompt("Next."), is_worth_it.then_some(Reason::ColdCache));
    }
}

#[test]
fn row_47_a_turn_that_fits_the_window_stays_whole_whatever_the_threshold() {
    let own = settings(|settings| settings.compact.threshold_tokens = Some(Tokens(30_000)));
    for (settings, window) in [(own, 200_000), (settings(|_| {}), 128_000)] {
        let mut rig = Rig::with(settings, priced(window)).started();
        (0..30).for_each(|_| assert!(!think(&mut rig)));
        let batch = rig.turn("", (0..30).map(|file| read(file, 3_500)).collect());
        assert!(note_in(&batch).is_some() || window == 200_000);
        let request = rig.request_text();
        assert!((0..30).all(|file| request.contains(&prose(3_500, file))));
    }
}

#[test]
fn row_48_the_running_task_and_what_steers_it_stay_whole_until_it_is_answered() {
    let specification = prose(20_000, 1);
    let paste = prose(9_000, 2);
    let mut rig = Rig::new(model(64_000));
    rig.prompt(specification.as_str());
    rig.grow_to(45_000, 2_000);
    rig.exchange("", vec![read(3, 2_000)]);
    rig.add(om_engine::Body::user(paste.as_str()));
    let batch = rig.send(|| om_engine::Event::TurnEnd(Default::default()));
    assert!(note_in(&batch).is_some() && rig.request_text().contains(&prose(2_000, 3)));
    for _ in 0..3 {
        let request = rig.request_text();
        assert!(request.contains(specification.trim()) && request.contains(paste.trim()));
        rig.grow_until_compacted(2_000);
    }
    rig.answer("Done.");
    rig.prompt("Now the importer.");
    rig.grow_until_compacted(2_000);
    assert!(!rig.request_text().contains(specification.trim()));
}

#[test]
fn the_chosen_frequency_orders_the_number_of_compactions() {
    let compactions = |frequency| {
        let chosen = crate::rig::settings(|settings| {
            settings.compact.frequency = frequency;
            settings.memory.workers = Some(false);
        });
        let mut rig = Rig::with(chosen, priced(200_000)).started();
        (0..300).filter_map(|_| rig.grow(1_000)).count()
    };
    let counts = [Frequency::More, Frequency::Usual, Frequency::Less].map(compactions);
    assert!(counts[0] > counts[1] && counts[1] > counts[2] && counts[2] > 0, "{counts:?}");
}
