//! The next compaction and the latest one, in words for someone who has read no manual.

use om_display::{LastCompaction, counted};
use om_engine::{Branch, CompactionNote, Engine, Pos, Status, Timestamp, Tokens};

/// A sentence that says when the next compaction comes, or why there is none now.
pub(crate) fn outlook(status: &Status) -> String {
    let limit = match status.next {
        Err(pause) => return format!("Throughline is not compacting ({pause})."),
        Ok(limit) => status.context + limit.distance(),
    };
    match status.hold {
        Some(hold) => format!("No compaction now: {hold}."),
        None if limit <= status.context || status.thrift => {
            "Old turns will be replaced by a summary at the next chance.".into()
        }
        None => format!("Old turns will be replaced by a summary at {limit} tokens."),
    }
}

/// What the latest compaction on the branch cut and kept.
pub(crate) fn latest(engine: &Engine, now: Timestamp) -> Option<LastCompaction> {
    let branch = engine.branch();
    let (pos, compaction) = branch.compactions().next_back()?;
    let (_, first_cut) = branch.view_before(pos);
    let first_kept = branch.view_start().min(pos);
    let memory = engine.ledger().visible();
    let memories = match memory.observations.len() + memory.reflections.len() {
        0 => String::new(),
        1 => " with 1 memory".into(),
        many => format!(" with {many} memories"),
    };
    Some(LastCompaction {
        age: now.duration_since(branch.entry(pos).at).try_into().ok(),
        reason: CompactionNote::of(compaction)
            .map_or("not by Throughline".into(), |note| note.reason.to_string()),
        cut: format!("{}; recall finds them", messages(branch, first_cut..first_kept)),
        kept: format!(
            "{} word for word, and a summary of {} tokens{memories}",
            messages(branch, first_kept..pos),
            branch.stored_tokens(pos),
        ),
    })
}

/// The number and size of the messages in `range`, as in `84 messages (35.6k tokens)`.
fn messages(branch: &Branch, range: std::ops::Range<Pos>) -> String {
    let count = range.clone().filter_map(|pos| branch.shown(pos)).count();
    let tokens: Tokens = range.map(|pos| branch.shown_tokens(pos)).sum();
    format!("{} ({tokens} tokens)", counted(count as u64, "message"))
}
