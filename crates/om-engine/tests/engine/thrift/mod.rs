//! Thrift is judged by the bill, never by where exactly it compacts.

mod holding;

use jiff::SignedDuration;
use om_engine::{Body, Cache, ModelInfo, Prices, Reason, Settings, Tokens};
use om_session::Spend;

use crate::rig::{Call, PRICES, Rig, filler, model, priced, settings};

const FLOOR: Tokens = Tokens(40_000);
const VERBATIM: Tokens = Tokens(8_000);
const NO_DISCOUNT: Prices = Prices { cache_read: 0.0, cache_write: 0.0, ..PRICES };

/// The dollars and the compactions of one long run.
fn bill(model: &ModelInfo, thrift: bool) -> (f64, usize) {
    let mut rig = Rig::with(settings(|settings| settings.memory.thrift = thrift), model.clone()).started();
    rig.provider.lifetime.take_if(|_| model.prices.cache_read == 0.0);
    let compactions = (0..300).filter_map(|_| rig.grow(1_000)).count();
    (model.prices.of(&rig.engine.savings().usage), compactions)
}

/// A finished task, too short to be compacted while its cache is warm.
fn paused(model: ModelInfo) -> Rig {
    let mut rig = Rig::new(model).started();
    rig.grow_to(38_000, 1_000);
    rig.answer("Done.");
    rig
}

#[test]
fn it_lowers_the_bill_with_any_window_and_without_a_discount() {
    for model in [priced(200_000), priced(1_000_000), ModelInfo { prices: NO_DISCOUNT, ..priced(200_000) }] {
        let ((thrifty, compactions), (fixed, _)) = (bill(&model, true), bill(&model, false));
        assert!(thrifty < fixed && compactions <= 12, "{thrifty} {fixed} {compactions}");
    }
}

#[test]
fn a_larger_window_changes_nothing() {
    assert_eq!(bill(&priced(200_000), true), bill(&priced(1_000_000), true));
}

#[test]
fn row_79_a_subscription_gets_thrift_and_a_local_server_does_not() {
    let first_compaction = |loopback| {
        let mut rig = Rig::exactly(Settings::default(), ModelInfo { loopback, ..model(200_000) }).started();
        assert_eq!(rig.engine.status(rig.now).thrift, !loopback);
        let note = rig.grow_until_compacted(1_000);
        assert_eq!(rig.engine.savings().gross, 0.0, "a model with no prices shows no dollars");
        note
    };
    assert_eq!(first_compaction(false), Rig::new(priced(200_000)).started().grow_until_compacted(1_000));
    assert_eq!(first_compaction(true).reason, Reason::Threshold);
}

#[test]
fn a_warm_conversation_is_left_alone_under_the_floor_and_its_newest_part_stays() {
    for (prices, step) in [(PRICES, 150), (PRICES, 3_000), (NO_DISCOUNT, 700)] {
        let mut rig = Rig::new(ModelInfo { prices, ..priced(200_000) }).started();
        rig.provider.overhead = Tokens(16_000);
        for _ in 0..2 {
            let note = rig.grow_until_compacted(step);
            assert!(note.before - rig.provider.overhead >= FLOOR, "{}", note.before);
            let branch = rig.engine.branch();
            assert!(branch.view().map(|item| branch.source_tokens(item.pos)).sum::<Tokens>() >= VERBATIM);
        }
    }
}

#[test]
fn an_expired_cache_is_the_moment_to_compact() {
    let mut warm = paused(priced(200_000));
    warm.wait(240);
    assert_eq!(warm.prompt("Next."), None);
    let mut cold = paused(priced(200_000));
    cold.wait(360);
    assert_eq!(cold.prompt("Next."), Some(Reason::ColdCache));
}

#[test]
fn work_on_one_file_does_not_put_a_compaction_off_for_ever() {
    let mut rig = Rig::new(priced(1_000_000)).started();
    for _ in 0..100 {
        rig.call(Call::read("src/one.rs", filler(2_000)));
        assert!(rig.request_size() < om_settings::THRESHOLD_TOKENS);
    }
}

#[test]
fn an_expired_cache_is_no_reason_to_cut_a_short_session() {
    let mut rig = Rig::new(priced(200_000)).started();
    rig.grow_to(12_000, 1_000);
    rig.answer("Done.");
    rig.wait(3_600);
    assert_eq!(rig.prompt("Next."), None);
}

#[test]
fn row_44_a_warmed_cache_is_not_taken_for_cold() {
    let mut rig = paused(priced(200_000));
    let boundaries = rig.boundaries;
    for _ in 0..5 {
        rig.wait(270);
        rig.add(Body::Spend(Spend { kind: "cache_warm".into(), ..Spend::default() }));
    }
    rig.wait(200);
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Warm);
    assert_eq!(rig.prompt("Next."), None);
    // A listener at the boundary of a final reply would stop the warming.
    assert_eq!(boundaries, 0);
    rig.wait(200);
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Cold);
}

#[test]
fn a_workers_request_does_not_warm_the_cache() {
    let mut rig = paused(priced(200_000));
    rig.wait(270);
    rig.add(Body::Spend(Spend { kind: "om.observer".into(), ..Spend::default() }));
    rig.wait(60);
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Cold);
}

#[test]
fn a_changed_model_has_a_cold_cache_but_a_routed_one_has_not() {
    let mut rig = paused(priced(200_000));
    rig.engine.model.id = "m2".into();
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Warm);
    rig.add(Body::ModelChange);
    assert_eq!(rig.prompt("Next."), Some(Reason::ColdCache));
}

#[test]
fn what_one_model_showed_of_its_cache_says_nothing_of_the_next() {
    let mut rig = Rig::new(priced(200_000)).started();
    rig.provider.lifetime = None;
    rig.grow_to(10_000, 1_000);
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Absent);
    rig.engine.model.id = "m2".into();
    rig.add(Body::ModelChange);
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Cold);
    rig.grow(100);
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Warm);
}

#[test]
fn an_undeclared_lifetime_is_learned_from_the_usage() {
    let mut rig = Rig::new(ModelInfo { cache_lifetime: None, ..priced(200_000) }).started();
    rig.provider.lifetime = Some(SignedDuration::from_mins(10));
    rig.grow_to(10_000, 1_000);
    let mut cache_after = |minutes: i64| {
        rig.wait(minutes * 60);
        let cache = rig.engine.status(rig.now).cache;
        rig.grow(100);
        cache
    };
    assert_eq!([60, 8, 61, 20, 25, 9].map(&mut cache_after), {
        use Cache::{Cold, Warm};
        [Warm, Warm, Cold, Warm, Cold, Warm]
    });
}

#[test]
fn a_miss_that_an_edit_caused_teaches_no_lifetime() {
    let mut rig = Rig::new(ModelInfo { cache_lifetime: None, ..priced(200_000) }).started();
    let task = rig.tip();
    rig.grow_to(10_000, 1_000);
    rig.foreign_edit(task, Some("Port the importer."));
    rig.wait(90);
    rig.grow(100);
    rig.wait(200);
    assert_eq!(rig.engine.status(rig.now).cache, Cache::Warm);
}

#[test]
fn a_cadence_that_the_person_set_is_obeyed() {
    let cadence = |own: Option<Tokens>, model| {
        let mut rig = Rig::with(settings(|settings| settings.memory.observe_after_tokens = own), model);
        rig.engine.status(rig.now).observe_after
    };
    assert_eq!(cadence(Some(Tokens(5_000)), priced(200_000)), Tokens(5_000));
    assert_eq!(cadence(None, model(200_000)), om_settings::OBSERVE_AFTER);
}
