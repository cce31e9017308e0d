use om_session::Prices;
use om_tokens::Tokens;

use crate::Reason;

/// The limits in force. `None` is off.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Triggers {
    /// The model's window.
    pub window: Tokens,
    /// A hard limit on the context, which does not wait for `min_growth`.
    pub ceiling: Option<Tokens>,
    /// Room to leave for the reply.
    pub reserve: Option<Tokens>,
    /// A limit on the messages in view, by our count.
    pub source: Option<Tokens>,
    /// The same, but only tried between runs, and only if the cut need not shorten the tail.
    pub source_between_runs: Option<Tokens>,
    /// A limit on the context that the provider reports.
    pub threshold: Option<Tokens>,
    /// A limit on how full the window is.
    pub percent: Option<u8>,
    /// The threshold and the percentage are our defaults, so they give way to an agent that needs more.
    pub are_defaults: bool,
    /// The percentage waits until the context has grown by this much since the last compaction.
    pub min_growth: Option<Tokens>,
    /// The prices that thrift weighs.
    pub thrift: Option<Prices>,
    /// Thrift waits for this many times as much to free as it otherwise would.
    pub patience: Option<f64>,
}

impl Triggers {
    /// Our counts are estimates, so the last twentieth of a window is never planned for.
    const USABLE: f64 = 0.95;
    /// Pi caps a reply at 4,096 tokens short of the window, so a request must leave this much for any reply.
    const LEAST_REPLY: Tokens = Tokens(4_600);

    /// The smallest window in which `context` and a short reply fit.
    pub fn window_for(context: Tokens) -> Tokens {
        context.times(1.0 / Self::USABLE).max(context + Self::LEAST_REPLY)
    }

    /// The context at which a request may no longer fit.
    pub fn usable_window(&self) -> Tokens {
        self.window.times(Self::USABLE)
    }

    /// Whether a compaction for this reason could have waited. Such a one keeps the whole tail.
    pub fn is_optional(&self, reason: Reason) -> bool {
        matches!(reason, Reason::Thrift | Reason::ColdCache)
            || (reason == Reason::SourceTokens && self.source.is_none())
    }

    /// The context at which the reply may no longer fit.
    pub fn reserve_line(&self) -> Option<Tokens> {
        self.reserve.map(|reserve| self.window - reserve)
    }

    /// The context at which the window forces a compaction: the reserve's line, or else the usable window.
    pub fn end_of_window(&self) -> Tokens {
        self.reserve_line().unwrap_or(self.usable_window())
    }

    /// The context at which not even a short reply fits.
    pub fn reply_line(&self) -> Tokens {
        self.window - Self::LEAST_REPLY
    }

    /// The context at which the percentage is reached.
    pub fn percent_line(&self) -> Option<Tokens> {
        self.percent.map(|percent| self.window.times(f64::from(percent) / 100.0))
    }
}
