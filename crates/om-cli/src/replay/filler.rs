//! A replay calls no model: [`StandIn`] answers with filler text, which a report should not quote.

use om_display::counted;
use om_engine::StandIn;

/// `summary` with each run of filler as one line that says so.
pub fn without_filler(summary: &str) -> String {
    let is_filler = |line: &str| line.contains(StandIn::FILLER_LABEL);
    let lines: Vec<_> = summary.lines().collect();
    let shown = lines.chunk_by(|a, b| is_filler(a) && is_filler(b)).map(|run| {
        if is_filler(run[0]) {
            format!("[{} of filler, where a model would write]", counted(run.len() as u64, "line"))
        } else {
            run[0].to_owned()
        }
    });
    shown.collect::<Vec<_>>().join("\n")
}
