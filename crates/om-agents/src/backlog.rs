//! Which part of the unobserved conversation the observer takes on.

use std::ops::Range;

use om_session::{Block, Body, Branch, Item, Pos, Role};
use om_tokens::Tokens;

/// A backlog is too long once it exceeds this many cadences and this many chunks.
const MOST_RUNS: f64 = 4.0;
/// A large window does not raise the limit above this.
const MOST_CHUNKED: Tokens = Tokens(200_000);
/// Near enough for a limit on spend, and it spares the tokenizer.
const BYTES_PER_TOKEN: u64 = 4;
/// One entry weighs at most this share of the limit, since the observer gets only an excerpt of it.
const ENTRY_SHARE: u64 = 8;

/// The entries of `range` that are ready to observe, ending on a message; `None` if there are none.
/// Of a backlog over the limit only the newest half-limit is taken, which leaves room to catch up.
pub(crate) fn pending(
    branch: &Branch,
    range: Range<Pos>,
    cadence: Tokens,
    chunk: Tokens,
) -> Option<Range<Pos>> {
    let is_message = |&pos: &Pos| matches!(branch.entry(pos).body, Body::Message(_));
    let from = range.start;
    let end = (from..range.end.min(settled_end(branch))).rfind(is_message)? + 1;
    let limit = cadence.times(MOST_RUNS).max(chunk.times(MOST_RUNS).min(MOST_CHUNKED));
    let limit = limit.0.saturating_mul(BYTES_PER_TOKEN);
    let mut weight = 0;
    let mut newest = None;
    for item in branch.sources(from..end).rev() {
        weight += bytes(item).min(limit / ENTRY_SHARE);
        if item.outcome().is_none() && (weight <= limit / 2 || newest.is_none()) {
            newest = Some(item.pos);
        }
        if let Some(start) = newest.filter(|_| weight > limit) {
            return Some(start..end);
        }
    }
    Some(from..end)
}

/// The tip, or the last reply if it still waits for a result. A prompt after it means that none will come.
fn settled_end(branch: &Branch) -> Pos {
    let Some(reply) = branch.replies().last().and_then(|&pos| branch.shown(pos)) else { return branch.len() };
    let mut waiting = reply.content.calls().count();
    for pos in reply.pos + 1..branch.len() {
        match &branch.entry(pos).body {
            Body::Message(message) if message.role == Role::User => waiting = 0,
            Body::Message(message) if matches!(message.role, Role::ToolResult(_)) => {
                waiting = waiting.saturating_sub(1);
            }
            _ => {}
        }
    }
    if waiting == 0 { branch.len() } else { reply.pos }
}

fn bytes(item: Item<'_>) -> u64 {
    let size = |block: &Block| match block {
        Block::Text { text, .. } | Block::Thinking { text, .. } => text.len(),
        Block::Call(call) => call.raw_arguments().as_str().len(),
        _ => 0,
    };
    (item.id.as_str().len() + item.content.0.iter().map(size).sum::<usize>()) as u64
}
