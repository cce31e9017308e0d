//! What a decision rests on. Sizes are in the provider's tokens unless they say otherwise.

use om_session::Usage;
use om_tokens::Tokens;

use crate::{Cache, Hold, Measure};

/// A session at the moment of a decision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Situation {
    /// The next request, without `incoming`.
    pub measure: Measure,
    /// The messages in view, by our count.
    pub source: Tokens,
    /// What a compaction that a limit forces would free.
    pub removable: Tokens,
    /// The turns from the first read that nothing has come of yet.
    pub work_in_hand: Tokens,
    /// The compaction that could be made with no limit to force it.
    pub optional: OptionalCut,
    /// What the session has shown so far.
    pub experience: Experience,
    /// The summary now in view.
    pub summary: Tokens,
    /// A prompt that is about to be sent, with its images.
    pub incoming: Tokens,
    /// The agent has finished, and a new prompt is arriving.
    pub between_runs: bool,
    /// The provider's cache.
    pub cache: Cache,
}

/// A cut that keeps the whole tail: the latest tokens, the latest turns and the work in hand.
#[derive(Clone, Copy, Debug, Default)]
pub struct OptionalCut {
    /// What it would free.
    pub removable: Tokens,
    /// The reads among that which the agent might fetch again, on a gloomy estimate.
    pub at_risk: Tokens,
    /// The requests that it would take to fetch those.
    pub requests_at_risk: usize,
    /// The reads among it, each weighed by the chance that the agent is still using its file.
    pub in_use: Tokens,
    /// The observer runs before it, which is part of its price.
    pub is_observed: bool,
    /// What keeps it from freeing most of the conversation, if anything does.
    pub narrowed_by: Option<Hold>,
}

/// What the branch shows of the session's cost, and of how its compactions turned out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Experience {
    /// The agent's requests, added up.
    pub usage: Usage,
    /// What the agent fetched again after a compaction, on average.
    pub refetched_per_cut: Tokens,
    /// The requests since the latest compaction that found the cache gone, apart from the first.
    pub cache_misses: usize,
    /// What the requests after each compaction did not have to carry, counted only until the next one.
    pub not_carried: Tokens,
    /// What had to be written to the cache again: the first request after each compaction, and refetches.
    pub written_again: Tokens,
    /// After a compaction that the agent largely undid: the context to wait for from then on.
    pub wait_until: Option<Tokens>,
}
