//! Compacts when that is cheaper than not to.
//!
//! Each request pays to carry what a compaction would free, and a compaction pays once: it writes the
//! new context to the cache, and the agent reads some of the old again. This is the economic order
//! quantity: the mean cost per request is least when a cycle's carrying has cost as much as a compaction.
//! The context grew from nothing to `freed` over the cycle, so on average half of that was carried.

use om_session::Prices;
use om_tokens::Tokens;

use crate::{Cache, Reason, Situation};

/// While the cache is warm, a shorter conversation is left alone whatever the prices say.
const WARM_FLOOR: Tokens = Tokens(40_000);
/// What we expect a first summary to take.
const FIRST_SUMMARY: Tokens = Tokens(5_000);
/// Each compaction clears the person's screen, so it must free at least this.
const LEAST_FREED: Tokens = Tokens(4_000);
/// What we expect the agent to fetch again after any cut in the middle of a task.
const REREAD: Tokens = Tokens(3_000);
/// A finished task leaves less to fetch again.
const REREAD_BETWEEN_RUNS: Tokens = Tokens(1_500);
/// Text in use costs more than its tokens to lose: a request to fetch it, carrying it once more, and
/// the agent's time. So a cut waits for a lull in the work on a file.
const IN_USE_WEIGHT: f64 = 6.0;

pub(crate) fn reason(prices: &Prices, situation: &Situation) -> Option<Reason> {
    situation.measure.first_request?;
    let reason = if situation.cache == Cache::Cold { Reason::ColdCache } else { Reason::Thrift };
    (distance(prices, situation) == Tokens::ZERO).then_some(reason)
}

/// How much more the context must hold before a compaction pays.
pub(crate) fn distance(prices: &Prices, situation: &Situation) -> Tokens {
    let Situation { measure, cache, .. } = situation;
    let summary_growth = FIRST_SUMMARY - situation.summary;
    let reread = if situation.between_runs { REREAD_BETWEEN_RUNS } else { REREAD }
        + situation.in_use.times(IN_USE_WEIGHT);
    let must_free = if *cache == Cache::Cold {
        // The whole request is written anyway, so what is freed is saved at once, and again in carrying.
        reread.times(0.5)
    } else {
        let carry =
            |tokens| if *cache == Cache::Absent { prices.send(tokens) } else { prices.resend(tokens) };
        let rewritten = measure.conversation() - situation.removable + summary_growth;
        let cost = prices.send(rewritten) - carry(rewritten) + prices.send(reread);
        Tokens((2.0 * cost / (carry(Tokens(1)) * measure.requests.max(1) as f64)) as u64).max(reread)
    };
    let floor = if *cache == Cache::Cold { Tokens::ZERO } else { WARM_FLOOR };
    (must_free.max(LEAST_FREED) + summary_growth - situation.removable).max(floor - measure.conversation())
}
