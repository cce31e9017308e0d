//! The plain functions, without an engine. `om-engine` tests the summary over whole sessions.

mod decision;
mod meter;
mod progress;
mod properties;
mod summary;

use om_session::{Body, Branch, Timestamp};

fn branch_of(bodies: impl IntoIterator<Item = Body>) -> Branch {
    let mut branch = Branch::default();
    bodies.into_iter().for_each(|body| _ = branch.append(body, Timestamp::UNIX_EPOCH));
    branch
}

/// This many tokens.
fn words(tokens: u64) -> String {
    " the".repeat(tokens as usize)
}
