//! The ledger of observations and reflections, folded from a session.
//!
//! Memory is a list of records among the session's own entries, in the V3 format of
//! pi-observational-memory. An [`Observation`] says what happened and cites entries; a [`Reflection`]
//! says what holds and cites observations; a drop retires observations. [`Notes`] on the work in hand
//! are our own addition, and each replaces the last. Each record carries a
//! *watermark*: the last entry that its author had read. A store beside the session would have to be
//! told of every resume, fork and jump in the tree; records on the branch follow by themselves.
//!
//! A [`Ledger`] folds the records as they come. A [`Projection`] is the memory at one point: at the
//! tip, as the agent last saw it, or for a compaction. A [`Clock`] measures the conversation since a
//! watermark.
//!
//! ```
//! use om_ledger::{Ledger, Observation, Relevance};
//! use om_session::{Body, Branch, Timestamp};
//!
//! let mut branch = Branch::default();
//! let now = Timestamp::UNIX_EPOCH;
//! let rule = branch.append(Body::user("Never touch prod"), now);
//! let id = branch.entry(rule).id.clone();
//! let note = Observation::new("User: never touch prod", "2026-01-05 09:30", Relevance::Critical, vec![id.clone()]);
//! branch.append(om_ledger::observed(vec![note], id), now);
//! branch.append(Body::reply("Understood."), now);
//! let cut = branch.append(Body::user("Now the tests"), now);
//!
//! let mut ledger = Ledger::default();
//! ledger.advance(&branch);
//! assert_eq!(ledger.project(&branch, cut, false).observations.len(), 1);
//! assert_eq!(ledger.uncovered(cut), [rule + 1..cut]);
//! ```

mod clock;
mod coverage;
mod fold;
mod id;
mod ledger;
mod memories;
mod memory;
mod projection;
mod record;
mod retracted;
mod retry;

pub use clock::Clock;
pub use id::MemoryId;
pub use ledger::{Counts, Ledger, Standing};
pub use memory::{MAX_CONTENT_CHARS, Notes, Observation, Pin, Reflection, Relevance};
pub use projection::{Folded, Projection};
pub use record::{Pass, covered, dropped, forget, noted, observed, observed_range, pin, reflected};
pub use retracted::{RETRACTED, Retracted};
