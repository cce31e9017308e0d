//! What our compactions store beside their summary.

use om_compact::Reason;
use om_ledger::Folded;
use om_session::Compaction;
use om_tokens::Tokens;
use serde::{Deserialize, Serialize};

/// What we note of a compaction in its details, under `throughline`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompactionNote {
    /// Why it happened.
    pub reason: Reason,
    /// The size that the next request would have had without the compaction.
    pub before: Tokens,
    /// The size that we expected it to have with the compaction.
    pub after: Tokens,
}

/// The `details` of one of our compactions.
#[derive(Serialize)]
pub(crate) struct Details {
    #[serde(flatten)]
    pub(crate) folded: Folded,
    pub(crate) throughline: CompactionNote,
}

impl CompactionNote {
    /// The note in `compaction`, if it is ours.
    pub fn of(compaction: &Compaction) -> Option<Self> {
        #[derive(Deserialize)]
        struct Noted {
            throughline: CompactionNote,
        }
        compaction.details.read::<Noted>().map(|noted| noted.throughline)
    }
}
