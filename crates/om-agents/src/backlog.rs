//! Which part of the unobserved conversation the observer takes on.

use std::ops::Range;

use om_session::{Block, Body, Branch, Item, Pos, Role};
use om_tokens::Tokens;

/// A backlog is too long once it exceeds both this many times the observer's cadence and this many chunks.
const MOST_RUNS: f64 = 4.0;
/// The most that those chunks count for, however large the window makes them.
const MOST_CHUNKED: Tokens = Tokens(200_000);
/// Near enough for a limit on spend, and it spares the tokenizer.
const BYTES_PER_TOKEN: u64 = 4;
/// One entry counts for at most the limit divided by this, since the observer gets only an excerpt of it.
const LEAST_ENTRIES: u64 = 8;

/// The entries of `range` that are ready to observe, ending on a message; `None` if there are none.
/// Of a backlog over the limit only the newest part, half the limit in size, is taken, which leaves room to
/// catch up. `cadence` is the tokens between the observer's runs, and `chunk` the most in one request.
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
    let limit_bytes = limit.0.saturating_mul(BYTES_PER_TOKEN);
    let mut total_bytes = 0;
    // Where the newest part starts. Never at a tool's result, which belongs with its call.
    let mut newest_start = None;
    for item in branch.sources(from..end).rev() {
        total_bytes += bytes(item).min(limit_bytes / LEAST_ENTRIES);
        if item.outcome().is_none() && (total_bytes <= limit_bytes / 2 || newest_start.is_none()) {
            newest_start = Some(item.pos);
        }
        if total_bytes > limit_bytes
            && let Some(start) = newest_start
        {
            return Some(start..end);
        }
    }
    Some(from..end)
}

/// Where the finished turns end: the branch's length, or the position of the last reply if it still waits
/// for a result. A prompt after that reply means that none will come.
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

/// Roughly the size of `item` in a transcript: its id, text, thinking and arguments.
fn bytes(item: Item<'_>) -> u64 {
    let size = |block: &Block| match block {
        Block::Text { text, .. } | Block::Thinking { text, .. } => text.len(),
        Block::Call(call) => call.raw_arguments().as_str().len(),
        _ => 0,
    };
    (item.id.as_str().len() + item.content.0.iter().map(size).sum::<usize>()) as u64
}
