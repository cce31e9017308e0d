//! The savings, against the same session really played without Throughline.

use om_engine::{Body, ModelInfo, Saving, Savings, Tokens};

use crate::rig::{Call, Conduct, PRICES, Rig, filler, model, priced, settings};

/// `script` with Throughline, and with all of it off.
fn both_ways(script: impl Fn(&mut Rig)) -> [Rig; 2] {
    let mut bare = Rig::with(settings(|settings| settings.memory.passive = true), priced(1_000_000));
    bare.engine.host.shaping = false;
    let cadence = settings(|settings| settings.memory.observe_after_tokens = Some(Tokens(10_000)));
    [Rig::with(cadence, priced(1_000_000)), bare].map(|rig| {
        let mut rig = rig.started();
        script(&mut rig);
        rig.answer("Done.");
        rig
    })
}

fn net(savings: &Savings) -> f64 {
    savings.gross - savings.lost_cache - savings.workers
}

/// The totals agree with the two bills and the two contexts. Returns the net saving.
#[track_caller]
fn assert_true([mut ours, mut bare]: [Rig; 2]) -> f64 {
    let (savings, none) = (ours.engine.savings().clone(), bare.engine.savings().clone());
    assert_eq!((net(&none), none.total_kept_out()), (0.0, Tokens::ZERO));
    let truth = PRICES.of(&none.usage) - PRICES.of(&savings.usage) - savings.workers;
    assert!((net(&savings) - truth).abs() <= 0.03 * truth.abs(), "{} is really {truth}", net(&savings));
    assert!((savings.events.iter().map(|event| event.dollars).sum::<f64>() - net(&savings)).abs() < 1e-9);

    let close =
        |one: Tokens, other: Tokens| assert!(one.0.abs_diff(other.0) < 150, "{one:?} is really {other:?}");
    close(savings.total_kept_out(), bare.request_size() - ours.request_size());
    let last = |savings: &Savings| savings.events.iter().rev().find_map(|event| event.context).unwrap();
    close(last(&savings).1, last(&none).0);
    net(&savings)
}

fn log(turn: usize) -> String {
    (0..1_000).map(|line| format!("{turn}.{line} ok\n")).collect()
}

fn manual(rig: &mut Rig) {
    if !rig.engine.settings().memory.passive {
        rig.compact();
    }
}

#[test]
fn shaping_purges_and_compactions_are_each_counted_once() {
    let rigs = both_ways(|rig| {
        for turn in 0..150 {
            rig.grow(800);
            match turn % 15 {
                0 => drop(rig.call(Call::bash("make", log(turn)))),
                3 | 8 | 12 => drop(rig.call(Call::bash("make", "").failing(&filler(900)))),
                _ => {}
            }
        }
    });
    let kinds = rigs[0].restarted(Default::default()).savings().kept_out.len();
    assert!(assert_true(rigs) > 0.0 && kinds >= 3);
}

#[test]
fn a_compaction_just_before_the_end_is_a_loss() {
    let rigs = both_ways(|rig| {
        rig.grow_to(30_000, 1_000);
        manual(rig);
    });
    assert!(assert_true(rigs) < 0.0);
}

#[test]
fn workers_that_nothing_used_are_a_loss() {
    let mut rigs = both_ways(|rig| {
        rig.grow_to(38_000, 1_000);
        rig.work(Conduct::Good);
    });
    let savings = rigs[0].engine.savings();
    let requests = savings.events.iter().filter(|event| event.kind == Saving::WORKER).count() as u64;
    assert_eq!(savings.worker_requests, requests);
    assert!(requests > 0 && assert_true(rigs) < 0.0);
}

#[test]
fn two_compactions_in_a_row_and_a_long_prompt_lose_nothing() {
    assert_true(both_ways(|rig| {
        rig.grow_to(30_000, 1_000);
        manual(rig);
        manual(rig);
        for _ in 0..25 {
            rig.grow(1_200);
        }
        rig.answer("Done.");
        rig.wait(3_600);
        rig.prompt(filler(6_000));
    }));
}

#[test]
fn the_hosts_compaction_is_not_ours_to_claim() {
    let mut rig = Rig::new(priced(200_000)).started();
    rig.grow_to(30_000, 1_000);
    rig.host_compacts("A summary.");
    rig.grow_to(10_000, 1_000);
    let savings = rig.engine.savings();
    assert_eq!((net(savings), savings.total_kept_out()), (0.0, Tokens::ZERO));
}

#[test]
fn without_us_the_host_would_have_compacted_too() {
    let mut rig = Rig::new(priced(128_000)).started();
    (0..150).for_each(|_| _ = rig.grow(4_000));
    let contexts = rig.engine.savings().events.iter().filter_map(|event| event.context);
    assert!((100_000..128_000).contains(&contexts.map(|(_, bare)| bare.0).max().unwrap()));
}

#[test]
fn the_figures_do_not_depend_on_when_the_model_became_known() {
    let mut rig = Rig::new(model(200_000)).started();
    rig.grow_until_compacted(4_000);
    rig.grow_to(40_000, 1_000);
    assert_eq!(net(rig.engine.savings()), 0.0);
    rig.engine.model = ModelInfo { id: "m2".into(), ..priced(200_000) };
    rig.add(Body::ModelChange);
    let mut restarted = rig.restarted(Default::default());
    assert!(net(restarted.savings()) > 0.0);
    assert_eq!(rig.engine.savings(), restarted.savings());
}
