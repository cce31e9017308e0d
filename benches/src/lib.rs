//! Inputs shared by the benchmarks. Run them with `cargo bench -p om-benches`, and compare figures
//! only within one run.

mod agent;

use std::time::Duration;

use criterion::Criterion;
use om_session::Branch;

pub use agent::{Agent, Timed};

/// Brief runs, unless the command line asks for longer ones.
pub fn criterion() -> Criterion {
    let brief = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200));
    brief.measurement_time(Duration::from_secs(2)).configure_from_args()
}

/// `line` this many times, each with its number in place of `§`.
pub fn lines(count: usize, line: &str) -> String {
    (0..count).map(|number| line.replace('§', &number.to_string())).collect()
}

/// A source file that defines `parseRecord` and `number`, with `length` lines of about 64 bytes.
pub fn source(number: usize, length: usize) -> String {
    let body = lines(length, "  const value§ = await lookUp(table, \"key_§\") ?? fallback;\n");
    format!("// Reads the record, or gives an empty one.\nfunction parseRecord{number}(table) {{\n{body}}}\n")
}

/// The session file of `branch`.
pub fn file_of(branch: &Branch) -> String {
    let line = |pos| serde_json::to_string(branch.entry(pos)).expect("entries serialise") + "\n";
    (0..branch.len()).map(line).collect()
}
