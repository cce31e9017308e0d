//! One session of 10,000 turns. The time of a turn and the summary should stay flat, and the heap and
//! our entries grow no faster than the session.

use std::time::Duration;

use om_benches::{Agent, Timed};
use om_session::Body;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const TURNS: usize = 10_000;
const TURNS_PER_ROW: usize = 1_000;

fn main() {
    // The tokenizer and the patterns are loaded once a process.
    drop(Agent::with_entries(500));
    let loaded = HEAP.current_usage();
    let mut agent = Agent::with_entries(0);
    println!("loaded once: {:.1} MB", megabytes(loaded));
    println!("turns  median turn  compaction  summary  session  our entries     heap");
    for done in (TURNS_PER_ROW..=TURNS).step_by(TURNS_PER_ROW) {
        let turns: Vec<Timed> = (0..TURNS_PER_ROW).map(|_| agent.turn()).collect();
        let branch = agent.engine.branch();
        let mut session = 0;
        let mut ours = 0;
        for entry in (0..branch.len()).map(|pos| branch.entry(pos)) {
            let bytes = serde_json::to_string(entry).expect("entries serialise").len();
            session += bytes;
            ours += if matches!(entry.body, Body::Message(_)) { 0 } else { bytes };
        }
        let (at, _) = branch.compactions().next_back().expect("it has compacted");
        println!(
            "{done:5}  {:11.1?}  {:10.1?}  {:>7}  {:4.1} MB  {:8.1} MB  {:4.1} MB",
            median(&turns, false),
            median(&turns, true),
            branch.stored_tokens(at),
            megabytes(session),
            megabytes(ours),
            megabytes(HEAP.current_usage().saturating_sub(loaded)),
        );
    }
}

fn median(turns: &[Timed], compacted: bool) -> Duration {
    let mut times =
        Vec::from_iter(turns.iter().filter(|turn| turn.compacted == compacted).map(|turn| turn.time));
    times.sort_unstable();
    times.get(times.len() / 2).copied().unwrap_or_default()
}

fn megabytes(bytes: usize) -> f64 {
    bytes as f64 / 1e6
}
