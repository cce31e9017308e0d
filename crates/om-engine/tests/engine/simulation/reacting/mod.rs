//! Never worse than the bare host: each agent works with Throughline and without, and the two are compared.

mod agent;
mod session;

use om_engine::{Engine, Tokens};
use om_settings::THRESHOLD_TOKENS;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::route;
use crate::rig::{Route, prose};
use agent::{Agent, Job};
use session::{Score, play};

/// The most that a session may cost, as a multiple of the bare host's bill.
const MOST_BILL: f64 = 1.15;
/// How many agents are played, unless `THROUGHLINE_SIM_AGENTS` says otherwise.
const DEFAULT_AGENTS: usize = 12;
/// About one agent in a thousand costs more: it fits the bare host's window with less to spare than our summary
/// takes, or loses by the moment at which one cut falls. One in this many may, so in a usual run none may.
const ONE_TOO_DEAR_IN: usize = 500;
const JOBS: [Job; 6] =
    [Job::Read, Job::ReadWithNotes, Job::BuildThenRead, Job::Build, Job::Refactor, Job::ReviewThenFix];

/// The scores with Throughline and without.
fn compare(agent: Agent, window: u64, route: Route) -> (Score, Score) {
    (play(agent, window, Some(route)).0, play(agent, window, None).0)
}

/// What is wrong with `ours`, if anything.
fn fault(agent: Agent, ours: Score, bare: Score) -> Option<&'static str> {
    let lost_at_most_a_pass = bare.peak > THRESHOLD_TOKENS && ours.fetches <= bare.fetches + agent.files;
    if bare.finished && !ours.finished {
        Some("it does not finish")
    } else if bare.finished && ours.bill > MOST_BILL * bare.bill && !lost_at_most_a_pass {
        Some("it costs too much")
    } else {
        None
    }
}

/// An agent whose files fill up to nine tenths of the window, or 240k tokens, and that window.
fn agents(job: Job) -> impl Strategy<Value = (Agent, u64)> {
    let window = select(vec![32_000_u64, 64_000, 128_000, 200_000, 400_000, 1_000_000]);
    // Many small steps, or few large ones.
    let pace = prop_oneof![
        (800..2_500_u64, 1..3_usize, 20..120_usize),
        (3_000..6_000_u64, 4..12_usize, 4..20_usize)
    ];
    (window, 0.15..0.9, pace, any::<bool>()).prop_map(move |(window, share, pace, uses_the_shell)| {
        let (file_tokens, batch, changes) = pace;
        let files = ((window.min(266_000) as f64 * share) as u64 / file_tokens).max(4) as usize;
        (Agent { job, files, file_tokens, batch, uses_the_shell, changes }, window)
    })
}

#[test]
fn an_agent_that_finishes_in_the_bare_host_finishes_with_us_at_about_its_bill_or_less() {
    let mut runner = TestRunner::deterministic();
    let mut faults = Vec::new();
    let mut finished = 0;
    let wanted =
        std::env::var("THROUGHLINE_SIM_AGENTS").map_or(DEFAULT_AGENTS, |count| count.parse().unwrap());
    for job in JOBS.into_iter().cycle().take(wanted) {
        let ((agent, window), route) = (agents(job), route()).new_tree(&mut runner).unwrap().current();
        let (ours, bare) = compare(agent, window, route);
        let row = format!(
            "{:.2}x on {window} by {route:?}: {agent:?}\n    {ours:?}\n    {bare:?}",
            ours.bill / bare.bill
        );
        println!("{row}");
        finished += usize::from(bare.finished);
        assert!(ours.finished || !bare.finished, "it does not finish, {row}");
        faults.extend(fault(agent, ours, bare).map(|fault| format!("{fault}, {row}")));
    }
    println!("{} of the {finished} that finish in the bare host cost too much", faults.len());
    assert!(faults.len() <= finished / ONE_TOO_DEAR_IN, "{}", faults.join("\n"));
    assert!(finished >= JOBS.len(), "too few agents finish in the bare host to show anything");
}

#[test]
fn an_agent_that_takes_many_small_steps_pays_much_less() {
    let builder = Agent {
        job: Job::Build,
        files: 50,
        file_tokens: 1_500,
        batch: 1,
        uses_the_shell: false,
        changes: 150,
    };
    let (ours, bare) = compare(builder, 200_000, Route::Pi);
    assert!(ours.finished && ours.bill < 0.65 * bare.bill, "{ours:?} {bare:?}");
}

#[test]
fn a_reviewer_that_takes_few_large_steps_keeps_its_files_for_the_fixes() {
    let reviewer = Agent {
        job: Job::ReviewThenFix,
        files: 25,
        file_tokens: 5_000,
        batch: 5,
        uses_the_shell: true,
        changes: 12,
    };
    let (ours, bare) = compare(reviewer, 200_000, Route::Pi);
    assert!(ours.requests == bare.requests && ours.bill <= 1.1 * bare.bill, "{ours:?} {bare:?}");
}

#[test]
fn row_46_above_the_threshold_a_reader_loses_at_most_one_pass() {
    let reader =
        Agent { job: Job::Read, files: 50, file_tokens: 5_000, batch: 4, uses_the_shell: false, changes: 0 };
    let (ours, mut rig) = play(reader, 1_000_000, Some(Route::Omp));
    assert!(ours.finished && ours.compactions > 0 && ours.fetches <= 2 * reader.files, "{ours:?}");

    // What it has learned is on the branch.
    rig.engine = rig.restarted(rig.engine.settings().clone());
    rig.prompt("Now read the tests too.");
    rig.grow(100);
    assert!(rig.request_size() > Tokens(250_000), "{}", rig.request_size());
}

#[test]
fn work_in_hand_that_nearly_fills_a_small_window_leaves_room_for_the_reply() {
    let agent = Agent {
        job: Job::BuildThenRead,
        files: 7,
        file_tokens: 3_008,
        batch: 6,
        uses_the_shell: true,
        changes: 10,
    };
    let (ours, _) = play(agent, 32_000, Some(Route::Omp));
    assert!(ours.finished, "{ours:?}");
}

#[test]
fn a_turn_that_fits_beside_the_smallest_summary_stays_whole() {
    let agent = Agent {
        job: Job::Refactor,
        files: 4,
        file_tokens: 5_548,
        batch: 4,
        uses_the_shell: true,
        changes: 12,
    };
    let (ours, bare) = compare(agent, 32_000, Route::Pi);
    assert!(bare.finished);
    assert_eq!(fault(agent, ours, bare), None, "{ours:?} {bare:?}");
}

#[test]
fn on_a_small_window_the_hosts_own_check_is_seen_coming() {
    let refactoring = Agent {
        job: Job::Refactor,
        files: 15,
        file_tokens: 1_619,
        batch: 2,
        uses_the_shell: false,
        changes: 99,
    };
    let reading = Agent {
        job: Job::BuildThenRead,
        files: 30,
        file_tokens: 1_329,
        batch: 1,
        changes: 47,
        ..refactoring
    };
    for (agent, route) in
        [refactoring, reading].into_iter().flat_map(|agent| [(agent, Route::Pi), (agent, Route::Omp)])
    {
        let (ours, bare) = compare(agent, 64_000, route);
        assert_eq!(fault(agent, ours, bare), None, "{route:?} {ours:?} {bare:?}");
    }
}

#[test]
fn the_summary_gives_way_to_files_that_the_agent_keeps_fetching_but_keeps_the_pins() {
    let agent = Agent {
        job: Job::Refactor,
        files: 16,
        file_tokens: 2_497,
        batch: 1,
        uses_the_shell: true,
        changes: 100,
    };
    let (ours, mut rig) = play(agent, 64_000, Some(Route::Pi));
    let (bare, _) = play(agent, 64_000, None);
    assert!(bare.finished);
    assert_eq!(fault(agent, ours, bare), None, "{ours:?} {bare:?}");

    let pin = prose(1_500, 7);
    rig.add(Engine::pin(&pin));
    rig.prompt("Go on.");
    rig.grow_until_compacted(2_000);
    assert!(rig.summary().contains(pin.trim()));
}
