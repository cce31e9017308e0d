//! What the provider reported of earlier requests.

use om_session::{Body, Branch, Message, Pos, Reply, Role, Usage};
use om_tokens::Tokens;

use crate::view::target;

/// No tokenizer counts more than this for each token of ours.
const MOST_TOKENS_FOR_ONE: f64 = 2.5;
/// A request up to this multiple of the one before is always believed.
const MOST_GROWTH: f64 = 2.0;
/// More than new tools or a new system prompt usually add to a request at once.
const LARGEST_JUMP: Tokens = Tokens(32_000);
/// More than any system prompt and tools.
const LARGEST_OVERHEAD: Tokens = Tokens(200_000);

/// A reply that came with usage.
#[derive(Clone, Copy)]
pub(crate) struct Reported<'a> {
    pub(crate) pos: Pos,
    pub(crate) reply: &'a Reply,
    pub(crate) usage: &'a Usage,
}

/// Those of `replies` that have usage, apart from [false reports](is_false_report).
pub(crate) fn reported<'a>(
    branch: &'a Branch,
    replies: &'a [Pos],
) -> impl DoubleEndedIterator<Item = Reported<'a>> {
    replies
        .iter()
        .filter_map(|&pos| report_at(branch, pos))
        .filter(|report| !is_false_report(branch, report.pos))
}

/// Whether the reply at `pos` claims a request far larger than the one before and all that came since.
/// Gateways sometimes add up retries, or a server-side tool's requests. If the size was true, the next
/// reply repeats it, and is believed.
pub fn is_false_report(branch: &Branch, pos: Pos) -> bool {
    let Some(report) = report_at(branch, pos) else { return false };
    // `allowed` is the largest request that is believable before counting the entries from `start` on.
    let earlier = &branch.replies()[..branch.turn_of(pos) - 1];
    let (start, allowed) = match earlier.iter().rev().find_map(|&pos| report_at(branch, pos)) {
        Some(last) => (last.pos, last.usage.prompt().times(MOST_GROWTH) + last.usage.output + LARGEST_JUMP),
        None => (0, LARGEST_OVERHEAD),
    };
    let claimed = report.usage.prompt();
    // Most reports pass here, which spares counting the entries' tokens.
    if claimed <= allowed {
        return false;
    }
    let added: Tokens = (start..pos).map(|pos| branch.stored_tokens(pos)).sum();
    claimed > allowed + added.times(MOST_TOKENS_FOR_ONE)
}

/// The reply at `pos`, if it succeeded and has usage. It is read as stored, since the usage stays true of its
/// request even if the reply is hidden later.
fn report_at(branch: &Branch, pos: Pos) -> Option<Reported<'_>> {
    match &branch.entry(pos).body {
        Body::Message(Message { role: Role::Assistant(reply), .. })
            if !reply.stop.is_failure() && reply.usage.prompt() > Tokens::ZERO =>
        {
            Some(Reported { pos, reply, usage: &reply.usage })
        }
        _ => None,
    }
}

/// Of the latest `count` replies, those with usage, oldest first.
pub(crate) fn latest(branch: &Branch, count: usize) -> Vec<Reported<'_>> {
    let replies = branch.replies();
    reported(branch, &replies[replies.len().saturating_sub(count)..]).collect()
}

/// Each two consecutive replies from one model whose second request only appended to the first.
pub(crate) fn extending_pairs<'a>(
    branch: &'a Branch,
    replies: &'a [Reported<'a>],
) -> impl Iterator<Item = (Reported<'a>, Reported<'a>)> {
    replies.windows(2).map(|pair| (pair[0], pair[1])).filter(|(earlier, later)| {
        earlier.reply.is_from(&later.reply.provider, &later.reply.model)
            && is_request_intact(branch, earlier.pos, later.pos)
    })
}

/// Whether the request that the reply at `reply` answered is still a prefix of the context at `end`: between
/// the two there is no compaction, and no edit of a message before `reply`.
pub(crate) fn is_request_intact(branch: &Branch, reply: Pos, end: Pos) -> bool {
    (reply + 1..end).map(|pos| &branch.entry(pos).body).all(|body| {
        !matches!(body, Body::Compaction(_)) && target(branch, body).is_none_or(|edited| edited >= reply)
    })
}
