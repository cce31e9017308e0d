//! The texts that the simulation plants in a session, and how to look for them.

use om_engine::{Body, Engine};
use om_session::Pos;

/// The line in each output that failed.
pub const FAILURE: &str = "error: the build failed";
/// A command that fails each time that it is run.
pub const FAILING_CHECK: &str = "cargo test";

/// Nothing that was hidden, replaced or forgotten is in `text`.
pub fn assert_nothing_withheld(engine: &Engine, text: &str) {
    let withheld = (0..engine.branch().len()).filter(|&pos| is_withheld(engine, pos));
    for mark in withheld.filter_map(|pos| mark_of(engine, pos)) {
        assert!(!text.contains(&mark), "{mark} was withheld, but stands in:\n{text}");
    }
}

pub fn is_withheld(engine: &Engine, pos: Pos) -> bool {
    let branch = engine.branch();
    branch.source(pos).is_none()
        || branch.foreign_edit_of(pos).is_some()
        || engine.ledger().is_forgotten(branch.entry(pos).id.as_str())
}

/// The word that stands only in the message at `pos`.
pub fn mark_of(engine: &Engine, pos: Pos) -> Option<String> {
    let Body::Message(message) = &engine.branch().entry(pos).body else { return None };
    message.content.text().split_whitespace().take(3).find(|word| word.starts_with("mark")).map(Into::into)
}
