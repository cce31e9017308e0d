//! Turns that are too large, small windows, overflows, and compactions that others ask for.

use om_engine::{Answer, Block, Body, Content, Engine, Message, Reason, Role, Session, Settings, Tokens};
use om_session::Handle;
use om_tokens::count;

use crate::rig::{Call, Conduct, Rig, filler, model, note_in, settings, unguarded};

fn huge(name: &str, tokens: u64) -> String {
    format!("{name} starts\n{}\n{name} ends", filler(tokens))
}

#[test]
fn row_09_the_results_of_a_turn_that_is_too_large_become_excerpts_with_handles() {
    for window in [32_000, 64_000] {
        let mut rig = Rig::new(model(window)).started();
        let outputs = [huge("first", 40_000), "short and whole".into(), huge("third", 25_000)];
        rig.turn("", outputs.iter().map(|output| Call::read("dump.txt", &**output)).collect());

        assert!(rig.request_size() < Tokens(window));
        let request = rig.request_text();
        for part in ["first starts", "first ends", "short and whole", "third starts", "third ends"] {
            assert!(request.contains(part), "{part}");
        }
        let handle = Handle::of("call2", &outputs[2]).to_string();
        assert!(request.contains(&handle) && rig.recall(&handle).contains("third starts"));
    }
}

#[test]
fn row_09_a_message_after_the_results_does_not_hide_them() {
    let mut rig = Rig::new(model(32_000)).started();
    rig.exchange("", vec![Call::read("dump.txt", huge("dump", 40_000))]);
    rig.add(Body::Message(Message {
        role: Role::Injected { kind: "todo".into() },
        content: "3 left".into(),
    }));
    rig.end_turn();
    assert!(rig.request_size() < Tokens(32_000));
    assert!(rig.engine.branch().view().any(|item| item.content.text().contains("dump ends")));
}

#[test]
fn row_09_forty_screenshots_fit_too() {
    let mut rig = Rig::new(model(32_000)).started();
    rig.turn("", (0..40).map(|_| Call::read("shot.png", Content(vec![Block::Image]))).collect());
    assert!(rig.request_size() < Tokens(32_000));
}

#[test]
fn row_22_the_summary_does_not_quote_what_is_being_hidden_at_the_same_boundary() {
    let mut rig = Rig::with(unguarded(), model(16_000)).started();
    let secret = rig.call(Call::bash("cat .env", "db_password_1"));
    rig.exchange(&filler(20_000), vec![Call::bash("ls", "main_1.rs")]);
    let batch = rig.engine.turn_end(&[secret], rig.now);
    rig.apply(&batch);
    assert!(rig.summary().contains("main_1.rs") && !rig.summary().contains("db_password_1"));
}

#[test]
fn a_reply_too_large_for_the_window_is_cut_whole() {
    let mut rig = Rig::with(unguarded(), model(16_000)).started();
    let batch = rig.turn(&filler(20_000), vec![Call::read("a.txt", filler(500))]);
    assert!(matches!(&batch[..], [Body::Compaction(compaction)] if compaction.first_kept.is_none()));
    assert!(rig.summary().contains("Port the exporter to the new API."));
}

#[test]
fn row_10_in_a_small_window_the_summary_leaves_room_for_work() {
    for window in [16_000, 32_000] {
        let mut rig = Rig::new(model(window)).started();
        let mut compactions = 0;
        for turn in 0..150 {
            if turn % 3 == 0 {
                rig.add(Engine::pin(&format!("Pin {turn} {}", filler(100))));
                rig.add(Body::user(format!("Request {turn} {}", filler(150))));
                // Reads that nothing has come of would stay, as they do in the bare host.
                rig.exchange("", vec![Call::edit("src/exporter.rs", "a", "b")]);
            }
            rig.work(Conduct::Good);
            if rig.grow(500).is_some() {
                compactions += 1;
                assert!(rig.request_size() < Tokens(window).times(0.65), "{}", rig.request_size());
            }
            assert!(rig.request_size() < Tokens(window));
        }
        assert!((3..30).contains(&compactions), "{compactions}");
        assert!(count(rig.summary()) < Tokens(window).times(0.35));
    }
}

#[test]
fn what_the_person_wants_kept_is_kept() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.engine.host.keep_recent = Some(Tokens(30_000));
    assert!(rig.grow_until_compacted(2_000).after > Tokens(30_000));
}

#[test]
fn an_overflow_is_compacted_and_resumed_once() {
    let mut rig = Rig::new(model(200_000)).started();
    rig.grow_to(60_000, 4_000);
    let batch = rig.overflow();
    assert_eq!(note_in(&batch).unwrap().reason, Reason::Overflow);
    assert!(matches!(batch.last(), Some(Body::Message(Message { role: Role::Injected { .. }, .. }))));
    assert!(rig.request_size() < Tokens(30_000));

    assert_eq!(rig.overflow(), []);
    rig.grow_to(60_000, 4_000);
    assert_ne!(rig.overflow(), []);
}

#[test]
fn excerpts_after_an_overflow_leave_the_summary_its_room() {
    let mut rig = Rig::new(model(200_000)).started();
    rig.call(Call::bash("cargo test", "").failing("error: the build failed"));
    rig.exchange("", vec![Call::read("scan.pdf", Content(vec![Block::Image; 150]))]);
    rig.overflow();
    let request = rig.request_text();
    assert!(request.contains("Port the exporter") && request.contains("the build failed"), "{request}");
}

#[test]
fn a_task_that_already_fills_its_room_does_not_hold_back_a_cut() {
    let images = |count| Content(vec![Block::Image; count]);
    let mut rig = Rig::new(model(32_000));
    rig.provider.overhead = Tokens(2_240);
    rig.prompt(filler(27_000));
    rig.call(Call::read("scan.pdf", images(9)));
    rig.prompt(images(4));
    rig.call(Call::read("plan.pdf", images(5)));
    assert!(rig.request_size() < Tokens(27_400), "no room for a reply: {}", rig.request_size());
}

#[test]
fn the_host_summarises_only_with_instructions_or_with_no_memory() {
    let answer = |change: fn(&mut Settings), conduct, has_instructions| {
        let mut rig = Rig::with(settings(change), model(200_000)).started();
        for _ in 0..10 {
            rig.grow(4_000);
            rig.work(conduct);
        }
        match rig.engine.answer(Reason::Requested, has_instructions, rig.now) {
            Answer::Ours(_) => "ours",
            Answer::Theirs(Some(anchors)) if anchors.contains("Port the exporter") => "theirs, with anchors",
            Answer::Theirs(_) => "theirs",
        }
    };
    assert_eq!(answer(|_| {}, Conduct::Good, false), "ours");
    assert_eq!(answer(|settings| settings.compact.enabled = false, Conduct::Good, false), "ours");
    assert_eq!(answer(|settings| settings.memory.workers = Some(false), Conduct::Good, false), "ours");
    assert_eq!(answer(|_| {}, Conduct::Good, true), "theirs, with anchors");
    assert_eq!(answer(|_| {}, Conduct::Unavailable, false), "theirs, with anchors");
    assert_eq!(answer(|settings| settings.compact.anchors = false, Conduct::Unavailable, false), "theirs");
}

#[test]
fn an_old_error_is_purged_with_the_compaction_and_not_before() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.grow_to(146_000, 2_000);
    rig.call(Call::bash("make", "").failing(&format!("error: no linker\n{}the end", filler(600))));
    for _ in 0..5 {
        rig.grow(10);
    }
    assert!(rig.request_text().contains("the end"));
    rig.grow_until_compacted(1_000);
    let view: String = rig.engine.branch().view().map(|item| item.content.text()).collect();
    assert!(view.contains("error: no linker") && !view.contains("the end"));
}

#[test]
fn a_session_recovers_from_an_overflow_by_itself() {
    let (mut session, now) = (Session::new(Settings::default(), model(200_000)), Rig::new(model(0)).now);
    session.prompt("Read it all.", now);
    session.push(Body::call("c", "read", serde_json::json!({"path": "a.txt"})), now);
    session.push(Body::result("c", "read", huge("file", 50_000), false), now);
    session.end_turn(now);
    assert!(session.overflowed(now) && !session.overflowed(now));
    let size: Tokens = session.messages().iter().map(|message| message.content.tokens()).sum();
    assert!(size < Tokens(35_000));
}
