//! Shapes tool results once, as they arrive.
//!
//! A [`Shaper`] follows a [`Branch`](om_session::Branch). Given an [`Arrival`], it answers with a
//! [`Shaped`] result, or with nothing. The result is stored as an edit, so the original stays on
//! the branch, and each notice names the handle that brings it back. The edit's [`Mark`] holds the
//! [`Credits`]: which [`Strategy`] kept how many tokens out. No state lives in the text.
//!
//! Shaping saves a few percent of a bill, and a hidden line can cost the task. So what goes is what
//! says nothing new: a copy, a frame of a progress bar, a line that is like many others.
//!
//! The alternative is to rewrite the whole history before each request. That gives a smaller
//! context and a larger bill, because each change to an old message discards the provider's prompt
//! cache from there on. So the two edits of older results, [`Shaper::purge_errors`] and [`shrink()`],
//! are meant to go with a compaction. [`repair`] mends a reply that fell into repetition.
//!
//! ```
//! use om_session::{Body, Branch, Timestamp};
//! use pcn_shaping::{Arrival, Config, Shaper};
//!
//! let (mut branch, now) = (Branch::default(), Timestamp::UNIX_EPOCH);
//! let log: String = (0..1_000).map(|step| format!("building step {step}\n")).collect();
//! branch.append(Body::call("c1", "bash", serde_json::json!({"command": "make"})), now);
//! let pos = branch.append(Body::result("c1", "bash", log.as_str(), false), now);
//!
//! let mut shaper = Shaper::new(Config::default());
//! shaper.advance(&branch);
//! let shaped = shaper.shape(&branch, Arrival::at(&branch, pos).unwrap(), pos).unwrap();
//! let kept_out = shaped.mark.credits.total();
//! branch.append(shaped.into_edit(branch.entry(pos).id.clone()), now);
//!
//! assert!(branch.shown(pos).unwrap().content.text().contains("[850 lines omitted]"));
//! assert_eq!(branch.source(pos).unwrap().content.text(), log);
//! assert_eq!(kept_out, branch.source_tokens(pos) - branch.shown_tokens(pos));
//! ```

mod arrival;
mod cleanup;
#[cfg(feature = "code-filter")]
mod code_filter;
mod config;
mod copies;
mod credits;
mod draft;
mod guard;
mod likeness;
mod long_line;
mod omitted_files;
mod purge;
mod purpose;
mod ranking;
mod shaper;
mod short_circuit;
mod shrink;
mod truncation;

pub use arrival::Arrival;
pub use config::{
    Cleanup, CodeFilter, Config, Deduplication, ErrorPurge, ShortCircuit, Strategies, Truncation,
};
pub use credits::{Credits, Mark, Strategy};
pub use draft::Shaped;
pub use guard::{RECOVERY_NOTICE, repair};
pub use shaper::Shaper;
pub use shrink::shrink;

/// Compiles the patterns, [`om_text`]'s too, on the calling thread. Call it from a spare one, so
/// that the first result does not pay.
pub fn preload() {
    arrival::HASHLINE_HEADER.preload();
    omitted_files::FILE.preload();
    ranking::preload();
    short_circuit::preload();
    om_text::preload();
}
