//! Random sessions, on a clock that the test owns. `THROUGHLINE_SIM_STEPS` sets how many steps to take.

mod audit;
mod marks;
mod reacting;
mod steps;
mod world;

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::rig::{Rig, Route, model, priced, settings};
use om_engine::Tokens;
use steps::Step;
use world::World;

const DEFAULT_STEPS: u32 = 1_500;
const MEAN_STEPS: u32 = 40;

fn steps_wanted() -> u32 {
    std::env::var("THROUGHLINE_SIM_STEPS").map_or(DEFAULT_STEPS, |steps| steps.parse().unwrap())
}

/// Plays `cases` sessions, and returns how often each thing happened.
fn play(cases: u32, sessions: impl Strategy<Value = (Setup, Vec<Step>)>) -> BTreeMap<String, usize> {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let seen = RefCell::new(BTreeMap::new());
    let result = TestRunner::new(config).run(&sessions, |(setup, steps)| {
        let mut world = World::new(setup.rig(), setup.recalls_all);
        steps.into_iter().for_each(|step| world.take(step));
        world.seen.into_iter().for_each(|event| *seen.borrow_mut().entry(event).or_default() += 1);
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    println!("{:#?}", seen.borrow());
    seen.into_inner()
}

fn route() -> impl Strategy<Value = Route> {
    select(vec![Route::Pi, Route::Omp])
}

#[derive(Clone, Debug)]
struct Setup {
    route: Route,
    window: u64,
    priced: bool,
    overhead: u64,
    ratio: f64,
    recalls_all: bool,
}

impl Setup {
    fn rig(&self) -> Rig {
        let model = if self.priced { priced(self.window) } else { model(self.window) };
        let mut rig = Rig::with(settings(world::eager), model).on(self.route);
        rig.provider.overhead = Tokens(self.overhead);
        rig.provider.ratio = self.ratio;
        rig.twin = !self.recalls_all;
        rig
    }
}

#[test]
fn the_promises_hold_whatever_happens_in_whatever_order() {
    let setup = (route(), steps::window(), any::<bool>(), 0..6_000_u64, select(vec![1.0, 1.0, 0.8, 1.3]))
        .prop_map(|(route, window, priced, overhead, ratio)| Setup {
            route,
            window,
            priced,
            overhead,
            ratio,
            recalls_all: false,
        });
    let lengths = 1..MEAN_STEPS as usize * 2;
    let seen = play(steps_wanted().div_ceil(MEAN_STEPS), (setup, vec(steps::anything(), lengths)));
    for event in ["compaction", "edit", "records", "failed job", "overflow", "fit", "recall", "open failure"]
    {
        assert!(seen.contains_key(event), "no {event} happened");
    }
}

#[test]
fn at_any_window_what_is_cut_can_be_recalled_and_the_next_request_fits() {
    let window = prop_oneof![3 => 16_000..40_000_u64, 2 => 40_000..=1_000_000_u64, 1 => Just(1_000_000)];
    let setup =
        (route(), window, any::<bool>(), 0..8_000_u64).prop_map(|(route, window, priced, overhead)| Setup {
            route,
            window,
            priced,
            overhead,
            ratio: 1.0,
            recalls_all: true,
        });
    let seen = play(24, (setup, vec(steps::ordinary(), 20..50)));
    assert!(["compaction", "failed job", "recall"].iter().all(|event| seen.contains_key(*event)));
}

/// Short sessions seldom reach thrift, whose moment `needs_turn_end` must foresee.
#[test]
fn the_promises_hold_under_thrift() {
    let setup = (route(), select(vec![0.8, 1.0, 1.3])).prop_map(|(route, ratio)| Setup {
        route,
        window: 200_000,
        priced: true,
        overhead: 2_000,
        ratio,
        recalls_all: false,
    });
    let seen = play(4, (setup, vec(steps::ordinary(), 150)));
    assert!(seen.keys().any(|event| event.ends_with("thrift") || event.ends_with("cold cache")));
}
