//! What a decision rests on. Sizes are in the provider's tokens unless they say otherwise.

use om_session::Usage;
use om_tokens::Tokens;

use crate::{Cache, Hold, Measure};

/// A session at the moment of a decision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Situation {
    /// The next request, without `incoming`.
    pub measure: Measure,
    /// The size of the messages in view, by our count: the "source tokens" of the settings.
    pub source: Tokens,
    /// What a compaction that a limit forces would free.
    pub removable: Tokens,
    /// The file reads in view that the agent may need together, on a pessimistic estimate.
    pub gathered: Tokens,
    /// The size of the turns since the first read that the agent has not yet acted on.
    pub work_in_hand: Tokens,
    /// The compaction that could be made with no limit to force it.
    pub optional: OptionalCut,
    /// What the session has cost so far, and how its compactions turned out.
    pub experience: Experience,
    /// The size of the summary now in view; zero before the first compaction.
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
    /// The file reads among that which the agent might fetch again, on a pessimistic estimate.
    pub at_risk: Tokens,
    /// The requests that it would take to fetch those.
    pub requests_at_risk: usize,
    /// The file reads that it would free, each weighted by the chance that the agent is still using its file.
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
    /// The tokens saved so far: what each compaction freed, times the requests from it to the next one.
    /// Requests that follow a refetch do not count.
    pub not_carried: Tokens,
    /// What had to be written to the cache again: the first request after each compaction, and refetches.
    pub written_again: Tokens,
    /// The context size to reach before cutting again, set once the agent has fetched much of a cut again.
    pub wait_until: Option<Tokens>,
}
