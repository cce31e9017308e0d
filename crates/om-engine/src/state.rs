//! What the engine knows between two events, beyond the branch.

use om_compact::Reason;
use om_session::ToolCall;
use om_tokens::Tokens;

/// A compaction that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    /// Why.
    pub reason: Reason,
    /// The size of a prompt that is about to be sent, and must fit beside what the compaction leaves.
    pub(crate) incoming: Tokens,
}

impl From<Reason> for Due {
    fn from(reason: Reason) -> Self {
        Self { reason, incoming: Tokens::ZERO }
    }
}

/// The turn in progress, whose messages the host may not have stored yet.
#[derive(Debug, Default)]
pub(crate) struct OpenTurn {
    /// The calls of the latest reply.
    pub(crate) calls: Vec<ToolCall>,
    /// How many of them have a result. Results may arrive in any order.
    pub(crate) answered: usize,
    /// The size of its results so far, as the model will get them.
    pub(crate) results: Tokens,
}

/// The latest reply, which was cut off at its length limit. A host may drop such a reply from the branch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CutOff {
    /// How long it had become.
    pub(crate) output: Tokens,
    /// How many replies in a row were cut off since the latest prompt, with this one.
    pub(crate) in_a_row: usize,
}

/// Why the engine expects the host to ask for a compaction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Expected {
    /// The engine told the host to start this compaction.
    Started(Due),
    /// This compaction is due before the prompt that is on its way.
    BeforePrompt(Due),
    /// A compaction will probably be due once this turn's results are stored.
    BetweenTurns,
    /// The provider refused a request as too large.
    Overflow,
}
