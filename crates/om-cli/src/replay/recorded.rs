//! What the host says that a session cost: every request on every branch, at the prices of its day.

use om_engine::Timestamp;
use serde::Deserialize;

/// An entry, or the message in it.
#[derive(Deserialize)]
struct Spender {
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Line {
    timestamp: Option<Timestamp>,
    usage: Option<Usage>,
    message: Option<Spender>,
}

#[derive(Deserialize)]
struct Usage {
    cost: Cost,
}

#[derive(Deserialize)]
struct Cost {
    total: f64,
}

/// When each request was stored, and its dollars.
pub fn charges(session: &str) -> Vec<(Timestamp, f64)> {
    let charge = |line: &str| {
        let Line { timestamp, usage, message } = serde_json::from_str(line).ok()?;
        let dollars = usage.or_else(|| message?.usage)?.cost.total;
        (dollars > 0.0).then_some((timestamp.unwrap_or_default(), dollars))
    };
    session.lines().filter(|line| line.contains("\"cost\"")).filter_map(charge).collect()
}
