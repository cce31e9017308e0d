//! What the provider reported of earlier requests.

use om_session::{Body, Branch, Message, Pos, Reply, Role, Usage};
use om_tokens::Tokens;

use crate::view::target;

/// A reply that came with usage.
#[derive(Clone, Copy)]
pub(crate) struct Reported<'a> {
    pub(crate) pos: Pos,
    pub(crate) reply: &'a Reply,
    pub(crate) usage: &'a Usage,
}

/// Those of `replies` that have usage. It stays true of its request even if the reply is hidden later.
pub(crate) fn reported<'a>(
    branch: &'a Branch,
    replies: &'a [Pos],
) -> impl DoubleEndedIterator<Item = Reported<'a>> {
    replies.iter().filter_map(|&pos| match &branch.entry(pos).body {
        Body::Message(Message { role: Role::Assistant(reply), .. })
            if !reply.stop.is_failure() && reply.usage.prompt() > Tokens::ZERO =>
        {
            Some(Reported { pos, reply, usage: &reply.usage })
        }
        _ => None,
    })
}

/// Of the latest `count` replies, those with usage, oldest first.
pub(crate) fn latest(branch: &Branch, count: usize) -> Vec<Reported<'_>> {
    let replies = branch.replies();
    reported(branch, &replies[replies.len().saturating_sub(count)..]).collect()
}

/// Each two neighbours whose second request extends the first, on the same model.
pub(crate) fn extensions<'a>(
    branch: &'a Branch,
    replies: &'a [Reported<'a>],
) -> impl Iterator<Item = (Reported<'a>, Reported<'a>)> {
    replies.windows(2).map(|pair| (pair[0], pair[1])).filter(|(earlier, later)| {
        earlier.reply.model == later.reply.model && stands(branch, earlier.pos, later.pos)
    })
}

/// Whether no entry before `end` has changed the request that the reply at `reply` answered.
pub(crate) fn stands(branch: &Branch, reply: Pos, end: Pos) -> bool {
    (reply + 1..end).map(|pos| &branch.entry(pos).body).all(|body| {
        !matches!(body, Body::Compaction(_)) && target(branch, body).is_none_or(|edited| edited >= reply)
    })
}
