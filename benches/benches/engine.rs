//! The engine as a host drives it. A turn should cost the same at any length of session, and opening
//! a session no more than parsing it into `serde_json::Value`.

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use criterion::SamplingMode;
use om_benches::{Agent, criterion, file_of};
use om_session::SessionFile;
use serde_json::Value;

const LENGTHS: [usize; 2] = [1_000, 100_000];
const FILE_BYTES: usize = 50_000_000;

fn main() {
    let criterion = &mut criterion();
    let agents = LENGTHS.map(|length| LazyCell::new(move || Agent::with_entries(length)));
    let mut group = criterion.benchmark_group("engine");
    group.sampling_mode(SamplingMode::Flat);
    for (name, compacted) in [("turn", false), ("compaction", true)] {
        for (length, start) in LENGTHS.iter().zip(&agents) {
            let mut agent = LazyCell::new(|| settled(start));
            // Criterion sizes its samples by the clock, which must not include making the session.
            group.bench_function(format!("{name}/{length}"), |bencher| {
                let agent = &mut *agent;
                bencher.iter_custom(|turns| (0..turns).map(|_| next(agent, start, compacted)).sum());
            });
        }
    }

    let file = LazyCell::new(|| {
        let mut file = file_of(agents[1].engine.branch());
        file.truncate(file[..FILE_BYTES].rfind('\n').expect("it has many lines"));
        file
    });
    group.bench_function("open/50MB", |bencher| {
        let file = &*file;
        bencher.iter_with_large_drop(|| {
            let mut engine = Agent::new_engine();
            engine.append(SessionFile::parse(black_box(file)).expect("it is a session").branch);
            black_box(engine.savings());
            engine
        });
    });
    group.bench_function("parse_as_value/50MB", |bencher| {
        let file = &*file;
        bencher.iter_with_large_drop(|| Vec::from_iter(file.lines().map(serde_json::from_str::<Value>)));
    });
    group.finish();
    criterion.final_summary();
}

/// The time of the next turn that ends in a compaction, or of the next that does not.
fn next(agent: &mut Agent, start: &Agent, compacted: bool) -> Duration {
    loop {
        if agent.engine.branch().len() > start.engine.branch().len() * 2 {
            *agent = settled(start);
        }
        let timed = agent.turn();
        if timed.compacted == compacted {
            return timed.time;
        }
    }
}

/// A copy of `start` that has paid what a restart costs once: counting its view, and a first summary.
fn settled(start: &Agent) -> Agent {
    let mut agent = start.restarted();
    while !agent.turn().compacted {}
    agent
}
