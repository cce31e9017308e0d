//! From the settings, the host and the model to the compaction that happens.

use om_engine::{Block, Body, Content, Engine, Hold, Level, ModelInfo, Pause, Reason, Settings, Tokens};
use om_settings::{COMPACT_AFTER, Source, Sources, THRESHOLD_PERCENT, THRESHOLD_TOKENS};

use crate::rig::{Call, Rig, filler, model, note_in, priced, settings};

const STEP: u64 = 4_000;

/// The first compaction is for `reason`, in the turn that takes the context past `line`.
#[track_caller]
fn assert_fires(rig: Rig, reason: Reason, line: Tokens) {
    let note = rig.started().grow_until_compacted(STEP);
    assert_eq!(note.reason, reason);
    assert!((line..line + Tokens(STEP + 100)).contains(&note.before), "at {}, not {line}", note.before);
}

#[test]
fn in_the_middle_of_a_run_the_default_is_the_threshold() {
    let without_thrift = || settings(|settings| settings.memory.thrift = false);
    for model in [model(400_000), priced(400_000)] {
        assert_fires(Rig::with(without_thrift(), model), Reason::Threshold, THRESHOLD_TOKENS);
    }
}

#[test]
fn row_08_the_threshold_follows_the_provider_not_our_estimate() {
    let mut rig = Rig::new(model(400_000));
    rig.provider.ratio = 174.0 / 89.0;
    let mut rig = rig.started();
    let note = rig.grow_until_compacted(1_000);
    assert_eq!(note.reason, Reason::Threshold);
    assert!(note.before.0.abs_diff(THRESHOLD_TOKENS.0) < 2_500, "{}", note.before);
    assert!(note.after.0.abs_diff(rig.request_size().0) < 3_000, "{} {}", note.after, rig.request_size());
}

#[test]
fn row_08_a_limit_that_cannot_be_met_warns_once_and_does_not_compact_each_turn() {
    let limit = settings(|settings| settings.compact.threshold_tokens = Some(Tokens(20_000)));
    let mut rig = Rig::with(limit, model(200_000)).started();
    rig.provider.overhead = Tokens(30_000);
    let compactions = (0..60).filter_map(|_| rig.grow(500)).count();
    assert!((1..=3).contains(&compactions), "{compactions}");
    assert_eq!(Vec::from_iter(rig.engine.take_notices().iter().map(|notice| notice.level)), [Level::Warning]);
    assert!(rig.boundaries <= compactions + 1, "{}", rig.boundaries);
}

#[test]
fn an_own_threshold_replaces_the_defaults_and_thrift() {
    let cases: [(fn(&mut Settings), _, _); 5] = [
        (
            |settings| settings.memory.compact_after_tokens = Some(Tokens(200_000)),
            Reason::SourceTokens,
            201_500,
        ),
        (|settings| settings.memory.compact_after_ratio = Some(0.5), Reason::SourceTokens, 201_500),
        (|settings| settings.compact.threshold_tokens = Some(Tokens(200_000)), Reason::Threshold, 200_000),
        (|settings| settings.compact.max_tokens = Some(Tokens(200_000)), Reason::Ceiling, 200_000),
        (|settings| settings.compact.threshold_percent = Some(90), Reason::Percentage, 360_000),
    ];
    for (change, reason, line) in cases {
        let mut rig = Rig::with(settings(change), priced(400_000));
        let status = rig.engine.status(rig.now);
        assert!(status.own_threshold && !status.thrift);
        assert_fires(rig, reason, Tokens(line));
    }
}

#[test]
fn window_safety_acts_before_an_own_threshold() {
    let beyond = |reserve_aware| {
        settings(|settings| {
            settings.compact.threshold_tokens = Some(Tokens(500_000));
            settings.compact.reserve_aware = reserve_aware;
        })
    };
    let mut rig = Rig::with(beyond(true), model(100_000));
    rig.engine.host.reserve = Some(Tokens(30_000));
    assert_fires(rig, Reason::Reserve, Tokens(70_000));
    let note = Rig::with(beyond(false), model(100_000)).started().grow_until_compacted(STEP);
    assert!(note.reason == Reason::Window && (85_000..100_000).contains(&note.before.0));
}

#[test]
fn ratio_mode_with_an_unknown_window_takes_the_fixed_count() {
    let mut rig = Rig::with(settings(|settings| settings.memory.compact_after_ratio = Some(0.5)), model(0));
    let next = rig.engine.status(rig.now).next.unwrap();
    assert_eq!((next.reason, next.at), (Reason::SourceTokens, COMPACT_AFTER));
}

#[test]
fn only_the_default_percentage_is_dormant_while_the_host_compacts() {
    let rig = |percent, compacts| {
        let mut rig =
            Rig::with(settings(|settings| settings.compact.threshold_percent = percent), model(80_000));
        (rig.engine.host.compacts, rig.engine.host.reserve) = (compacts, Some(Tokens(8_000)));
        assert_eq!(rig.engine.status(rig.now).percentage_dormant, compacts && percent.is_none());
        rig
    };
    assert_fires(rig(None, false), Reason::Percentage, Tokens(800 * u64::from(THRESHOLD_PERCENT)));
    assert_fires(rig(None, true), Reason::Reserve, Tokens(72_000));
    assert_fires(rig(Some(50), true), Reason::Percentage, Tokens(40_000));
}

#[test]
fn with_no_usage_only_the_window_is_guarded() {
    let mut rig =
        Rig::with(settings(|settings| settings.compact.threshold_percent = Some(30)), model(100_000));
    rig.provider.reports_usage = false;
    assert_eq!(rig.started().grow_until_compacted(STEP).reason, Reason::Reserve);
}

#[test]
fn preflight_counts_text_and_images() {
    let prompt = |preflight, prompt: Content| {
        let mut rig =
            Rig::with(settings(|settings| settings.compact.preflight = preflight), model(64_000)).started();
        rig.grow_to(40_000, STEP);
        rig.answer("Done.");
        rig.prompt(prompt)
    };
    assert_eq!(prompt(true, "Thanks.".into()), None);
    assert_eq!(prompt(true, filler(16_000).into()), Some(Reason::Preflight));
    assert_eq!(prompt(true, Content(vec![Block::Image; 10])), Some(Reason::Preflight));
    assert_eq!(prompt(false, Content(vec![Block::Image; 10])), None);
}

#[test]
fn a_prompt_that_nearly_fills_the_window_is_made_room_for() {
    let mut rig = Rig::new(model(32_000)).started();
    rig.grow_to(5_000, 200);
    rig.answer("Done.");
    assert_eq!(rig.prompt(filler(28_000)), Some(Reason::Preflight));
    assert!(rig.request_size() <= Tokens(32_000), "{}", rig.request_size());
}

#[test]
fn the_default_source_tokens_wait_for_the_next_prompt_and_keep_twelve_turns() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.grow_to(COMPACT_AFTER.0 - STEP, STEP);
    rig.answer("Half done.");
    assert_eq!(rig.prompt("Go on."), None);
    rig.grow_to(COMPACT_AFTER.0 + 5 * STEP, STEP);
    assert_eq!(rig.engine.status(rig.now).hold, Some(Hold::MidRun));
    rig.answer("Done.");
    assert_eq!(rig.prompt("Go on."), Some(Reason::SourceTokens));
    assert_eq!(rig.engine.branch().view().filter(|item| item.reply().is_some()).count(), 12);
}

#[test]
fn each_switch_stops_every_trigger_and_is_named() {
    let cases: [(fn(&mut Settings), _); 3] = [
        (|settings| settings.memory.passive = true, Pause::Passive),
        (|settings| settings.compact.enabled = false, Pause::Disabled),
        (|_| {}, Pause::AutocompactOff),
    ];
    for (change, pause) in cases {
        let mut rig = Rig::with(settings(change), priced(16_000)).started();
        if pause == Pause::AutocompactOff {
            rig.add(Engine::autocompact(false));
        }
        rig.grow_to(30_000, STEP);
        assert_eq!(rig.engine.status(rig.now).next, Err(pause));
        assert_eq!(rig.engine.after_overflow(rig.now), []);
        assert_eq!(rig.prompt("Go on."), None);
        assert_eq!(rig.engine.next_job(rig.now).is_none(), pause == Pause::Passive);

        // The guard and a compaction on request outlive them all.
        assert!(matches!(rig.turn(&"【".repeat(4_000), Vec::new())[..], [Body::Edit(_), Body::Message(_)]));
        assert!(rig.engine.compact(Reason::Manual.into(), rig.now).is_some());

        rig.add(Engine::autocompact(true));
        assert_eq!(rig.grow(100).is_none(), pause == Pause::Passive);
    }
}

#[test]
fn shaping_can_be_turned_off() {
    let log: String = (0..2_000).map(|line| format!("step {line}\n")).collect();
    for shaping in [true, false] {
        let mut rig = Rig::new(model(200_000)).started();
        rig.engine.host.shaping = shaping;
        assert_eq!(rig.turn("", vec![Call::bash("make", &*log)]).len(), usize::from(shaping));
    }
}

#[test]
fn the_boundary_is_asked_for_only_when_there_is_something_to_append() {
    let at_once = settings(|settings| settings.pcn.shaping.strategies.error_purge.immediate = true);
    for (settings, model) in [(Settings::default(), priced(200_000)), (at_once, model(32_000))] {
        let mut rig = Rig::with(settings, model).started();
        let mut useful = 0;
        for turn in 0..200 {
            let call = Call::bash(&format!("step {turn}"), filler(50 + turn * 37 % 45));
            let call = if turn % 50 == 0 { call.failing(&filler(500)) } else { call };
            let read = Call::read("a.rs", filler(turn * 131 % 1_500));
            useful += usize::from(!rig.turn("", vec![read, call]).is_empty());
        }
        assert!(
            useful > 0 && rig.boundaries <= useful + 2 && rig.boundaries < 40,
            "{useful} {}",
            rig.boundaries
        );
    }
}

#[test]
fn a_smaller_model_gets_a_smaller_summary_even_with_nothing_to_cut() {
    let mut rig = Rig::new(model(1_000_000)).started();
    for number in 0..40 {
        rig.add(Engine::pin(&format!("{number} {}", filler(150))));
        rig.prompt(format!("{number} {}", filler(150)));
    }
    rig.grow_to(60_000, STEP);
    rig.host_compacts(&filler(20_000));
    rig.engine.model = ModelInfo { id: "small".into(), ..model(16_000) };
    rig.add(Body::ModelChange);
    assert!(rig.prompt("Go on.").is_some());
    assert!(rig.request_size() < Tokens(8_000));
    assert_eq!(note_in(&rig.turn("", vec![Call::bash("ls", "a")])), None);
}

#[test]
fn a_model_can_have_thresholds_of_its_own() {
    let text = r#"{"models": {"mock/m?": {"thresholdTokens": 60000}}}"#.to_owned();
    let global_compact = Some(Source { name: "compact.json".into(), text });
    let settings = om_settings::load(&Sources { global_compact, ..Sources::default() }).settings;
    let mut other = Rig::with(settings.clone(), ModelInfo { id: "large".into(), ..priced(400_000) });
    assert!(other.engine.status(other.now).thrift);
    assert_fires(Rig::with(settings, priced(400_000)), Reason::Threshold, Tokens(60_000));
}
