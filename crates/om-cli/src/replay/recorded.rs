//! What the host says that a session cost: every request on every branch, at the prices of its day.

use om_engine::Timestamp;
use om_session::Receipt;
use serde::Deserialize;

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    timestamp: Timestamp,
}

/// The time and the dollars of each line in the text of a `session` that records a cost.
pub fn charges(session: &str) -> Vec<(Timestamp, f64)> {
    let charge = |line: &str| {
        let receipt = Receipt::find(line).filter(|receipt| receipt.dollars > 0.0)?;
        Some((serde_json::from_str::<Line>(line).ok()?.timestamp, receipt.dollars))
    };
    session.lines().filter_map(charge).collect()
}
