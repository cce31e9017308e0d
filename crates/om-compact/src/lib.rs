//! When to compact a session, where to cut it, and what the summary says.
//!
//! A compaction is four plain steps. A [`View`] sizes the messages that the model is sent, and a
//! [`Meter`] turns that into the provider's tokens, while [`Progress`] follows what the agent is working
//! with. [`decide`] says whether to compact, and names its [`Reason`].
//! [`Room`] shares out the window and gives the [`Cut`]. [`summarize`] renders what
//! was cut.
//!
//! Sizes are in one of two units. "Our count" is what our tokenizer gives for text that we can read. "The
//! provider's tokens" are what its usage reports, and a [`Measure`]'s calibration converts between them.
//! Subtracting `Tokens` stops at zero, so `a - b` is often "the part of `a` beyond `b`, if any".
//!
//! The summary is rendered from the original entries every time, with no model. A summary of a
//! summary loses a little at each step, and a model's summary makes the agent wait.
//!
//! ```
//! use om_compact::{SummaryPlan, Cut, View, summarize};
//! use om_ledger::Ledger;
//! use om_session::{Body, Branch, Timestamp};
//! use om_tokens::Tokens;
//!
//! let mut branch = Branch::default();
//! for body in [Body::user("Never touch prod."), Body::reply("Understood."), Body::user("Go on.")] {
//!     branch.append(body, Timestamp::UNIX_EPOCH);
//! }
//! let cut = Cut::latest(&View::of(&branch)).unwrap();
//! let budget = Tokens(2_000);
//! let plan = SummaryPlan { cut, budget, task: Tokens::ZERO, room: budget, pool: Tokens(20_000), thrift: true };
//! let summary = summarize(&branch, &Ledger::default(), &plan, None);
//! assert!(summary.text.contains("Never touch prod."));
//! ```

mod cache;
mod counting;
mod cut;
mod decide;
mod meter;
mod progress;
mod prompt;
mod reason;
mod room;
mod situation;
mod summary;
mod thrift;
mod triggers;
mod usage;
mod view;

pub use cache::Cache;
pub use cut::Cut;
pub use decide::{Decision, Limit, decide, hold, next_limit};
pub use meter::{Measure, Meter};
pub use progress::{Progress, ReadsCut, Refetch};
pub use reason::{Hold, Reason};
pub use room::{Demands, HOST_KEEPS, Room};
pub use situation::{Experience, OptionalCut, Situation};
pub use summary::{
    Disk, Summary, SummaryPlan, anchors, late_memory_text, memory_text, pin_budget, preload, summarize,
};
pub use thrift::{can_observe_ahead_of_a_limit, can_observe_ahead_of_a_pause};
pub use triggers::Triggers;
pub use usage::is_false_report;
pub use view::View;
