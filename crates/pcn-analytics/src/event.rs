use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use om_tokens::Tokens;
use serde::Serialize;

/// Something that saved or cost tokens or money. It holds names and numbers, never conversation text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    /// With `kind`, the event's identity across all sessions. It must stay the same in a resumed or forked one,
    /// and differ between unrelated sessions, which a host's short entry id alone does not ensure.
    pub key: String,
    /// The session's id. An event belongs to the first session that offers it.
    pub session: String,
    /// The project's path.
    pub project: String,
    /// When it happened.
    pub at: Timestamp,
    /// A strategy's name, `compaction`, `request` or `worker`.
    pub kind: String,
    /// The tool whose result was shaped.
    pub tool: Option<String>,
    /// Tokens kept out of the context.
    pub kept_out: Tokens,
    /// At API prices; negative for a cost.
    pub dollars_saved: f64,
}

/// Which events a question is about.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// Those first recorded by the session with this id.
    Session(&'a str),
    /// Those of the project with this path.
    Project(&'a str),
    /// All that the store has ever counted.
    Lifetime,
}

/// What some events add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sum {
    /// How many there were.
    pub events: u64,
    /// Tokens kept out of the context.
    pub kept_out: Tokens,
    /// Net, at API prices.
    pub dollars_saved: f64,
}

/// The sums of one [`Scope`]. Pruning does not lower them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    /// Over every kind.
    pub all: Sum,
    /// For each [`Event::kind`].
    pub by_kind: BTreeMap<String, Sum>,
}

/// The store as one project sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The store's file, once there is one.
    pub path: Option<PathBuf>,
    /// This project's totals.
    pub project: Totals,
    /// The whole store's totals.
    pub lifetime: Totals,
}
