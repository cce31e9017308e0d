//! The ledger's fold. A turn and a projection should cost the same at any length of session.

use std::time::{Duration, Instant};

use criterion::criterion_main;
use om_benches::criterion;
use om_ledger::{Ledger, MemoryId, Observation, Reflection, Relevance};
use om_session::{Body, Branch, Timestamp};
use serde_json::json;

const LENGTHS: [usize; 2] = [1_000, 100_000];
/// The dropper keeps this many observations active.
const POOL: usize = 150;
const TURNS_PER_REFLECTION: usize = 100;
const TURNS_PER_COPY: u64 = 500;

#[derive(Clone, Default)]
struct Session {
    branch: Branch,
    recorded: Vec<MemoryId>,
}

impl Session {
    fn of(entries: usize) -> Self {
        let mut session = Self::default();
        while session.branch.len() < entries {
            session.turn();
        }
        session
    }

    /// A call and its result, observed at once: far more records than a real session has.
    fn turn(&mut self) {
        let turn = self.recorded.len();
        let now = Timestamp::UNIX_EPOCH;
        self.branch.append(Body::call("c", "read", json!({"path": format!("src/file_{turn}.rs")})), now);
        let result =
            self.branch.append(Body::result("c", "read", "let x = \"y\";\n".repeat(100), false), now);
        let id = self.branch.entry(result).id.clone();
        let content = format!("Read src/file_{turn}.rs, which parses the dates of the export");
        let observation = Observation::new(&content, "2026-01-05 09:30", Relevance::Medium, vec![id.clone()]);
        self.recorded.push(observation.id);
        if turn.is_multiple_of(TURNS_PER_REFLECTION) {
            let reflection = Reflection::new(&content, vec![observation.id]);
            self.branch.append(om_ledger::reflected(vec![reflection], id.clone()), now);
        }
        self.branch.append(om_ledger::observed(vec![observation], id.clone()), now);
        if let Some(oldest) = turn.checked_sub(POOL) {
            self.branch.append(om_ledger::dropped(vec![self.recorded[oldest]], id), now);
        }
    }
}

fn folded(branch: &Branch) -> Ledger {
    let mut ledger = Ledger::default();
    ledger.advance(branch);
    ledger
}

/// The time to fold `turns` more turns, a few at a time on copies, so that the session keeps its length.
fn turns_time(session: &Session, ledger: &Ledger, turns: u64) -> Duration {
    let mut total = Duration::ZERO;
    for first in (0..turns).step_by(TURNS_PER_COPY as usize) {
        let mut session = session.clone();
        let mut ledger = ledger.clone();
        // A copy's vectors are full, and growing them is not what an ordinary turn costs.
        session.turn();
        ledger.advance(&session.branch);
        for _ in first..turns.min(first + TURNS_PER_COPY) {
            session.turn();
            let start = Instant::now();
            ledger.advance(&session.branch);
            total += start.elapsed();
        }
    }
    total
}

fn fold() {
    let mut criterion = criterion();
    for length in LENGTHS {
        let session = Session::of(length);
        let branch = &session.branch;
        let ledger = folded(&session.branch);
        criterion.bench_function(&format!("fold/turn/{length}"), |bencher| {
            bencher.iter_custom(|turns| turns_time(&session, &ledger, turns));
        });
        criterion
            .bench_function(&format!("fold/full/{length}"), |bencher| bencher.iter(|| ledger.full(branch)));
    }
}

criterion_main!(fold);
