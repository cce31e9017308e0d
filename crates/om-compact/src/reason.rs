//! Why a compaction happens, and why one does not.

use std::fmt;

use om_tokens::Tokens;
use serde::{Deserialize, Serialize};

/// Why a compaction happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// The context reached its ceiling.
    Ceiling,
    /// Too little of the window is left for the reply.
    Reserve,
    /// The window is nearly full.
    Window,
    /// The messages in view reached their limit.
    SourceTokens,
    /// The context reached the fixed threshold.
    Threshold,
    /// The window is as full as allowed.
    Percentage,
    /// The incoming prompt would pass a limit.
    Preflight,
    /// Carrying the old turns costs more than replacing them.
    Thrift,
    /// The cache is gone, so a smaller context costs nothing to start.
    ColdCache,
    /// The provider refused a request as too large.
    Overflow,
    /// The person asked us, with one of our commands.
    Manual,
    /// The host asked, by its own size check or for the person.
    Requested,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ceiling => "token ceiling",
            Self::Reserve => "reply reserve",
            Self::Window => "full window",
            Self::SourceTokens => "source tokens",
            Self::Threshold => "token threshold",
            Self::Percentage => "window percentage",
            Self::Preflight => "preflight",
            Self::Thrift => "thrift",
            Self::ColdCache => "cold cache",
            Self::Overflow => "overflow",
            Self::Manual => "on request",
            Self::Requested => "asked by the host",
        })
    }
}

/// Why a compaction that could wait is not made yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The provider has not reported a size since the last compaction.
    Unmeasured,
    /// The agent fetched much of an earlier cut again.
    Refetched {
        /// The context size below which no other cut is tried.
        until: Tokens,
    },
    /// The conversation is short.
    Short {
        /// The context size from which it counts as long enough.
        until: Tokens,
    },
    /// The agent has not yet acted on its latest reads.
    WorkInHand,
    /// The latest turns are most of the conversation.
    RecentTurns,
    /// Carrying the old turns has not yet cost as much as a compaction would.
    NotWorthIt,
    /// If the agent needed its files again, the loss would be large beside the session's bill.
    Risk,
    /// The observer has not covered the range yet.
    Observer,
    /// The default limit on source tokens is passed, but the agent is at work.
    MidRun,
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmeasured => f.write_str("the provider has not reported the context's size yet"),
            Self::Refetched { until } => {
                write!(f, "the agent fetched much of an earlier cut again, so not before {until} tokens")
            }
            Self::Short { until } => {
                write!(f, "the conversation is short, so not before {until} tokens while the cache is warm")
            }
            Self::WorkInHand => f.write_str("the agent has not yet acted on what it read"),
            Self::RecentTurns => f.write_str("the latest turns are most of the context, and they stay"),
            Self::NotWorthIt => f.write_str("a compaction would not pay yet"),
            Self::Risk => f.write_str("it would cost too much if the agent had to read its files again"),
            Self::Observer => f.write_str("the observer has yet to record what would be cut"),
            Self::MidRun => f.write_str("source tokens count only between runs"),
        }
    }
}
