//! Compacts when that is cheaper than carrying on, and when the session can afford to be wrong.
//!
//! To "carry" text is to send it again with each request. Every request pays to carry what a compaction
//! would free, while a compaction pays once: it runs the observer and writes the new context to the cache,
//! and the agent reads some of the old again. This is the economic order quantity: the mean cost per
//! request is least when the carrying since the last compaction has cost as much as a compaction. The
//! removable text grew from nothing over that time, so on average half of it was carried.
//!
//! That holds on average, but the session may end at once, or the agent may need its files again. So a
//! compaction also waits until that worst case is small beside what the session has cost so far.

use om_session::{Prices, Usage};
use om_tokens::Tokens;

use crate::{Cache, Experience, Hold, Situation};

/// While the cache is warm, a shorter conversation is left alone whatever the prices say.
const WARM_FLOOR: Tokens = Tokens(40_000);
/// What we expect a first summary to take.
const FIRST_SUMMARY: Tokens = Tokens(5_000);
/// Each compaction loses detail, so it must free at least this share of the conversation, and `LEAST_FREED`.
const LEAST_FREED_SHARE: f64 = 0.45;
const LEAST_FREED: Tokens = Tokens(8_000);
/// What we expect the agent to fetch again after a cut in the middle of a task, until it shows more.
const REREAD: Tokens = Tokens(3_000);
/// A finished task leaves less to fetch again.
const REREAD_BETWEEN_RUNS: Tokens = Tokens(1_500);
/// Each token of a file in use counts as this many to read again: losing it also costs a request to fetch it,
/// carrying it once more, and the agent's time. So a cut waits for a lull in the work on a file.
const IN_USE_WEIGHT: f64 = 12.0;
/// The usual length of the observer's answer.
const OBSERVER_OUTPUT: Tokens = Tokens(1_500);
/// The most that one compaction may lose, as a share of the session's bill so far, beyond what earlier
/// ones have saved.
const MOST_AT_RISK: f64 = 0.15;
/// The share of the bill so far that the observer may cost, run early for a limit that may never be reached.
const MOST_AHEAD_OF_A_LIMIT: f64 = 0.1;
/// The same for a pause that may never come. It is lower, since this may be paid after every run.
const MOST_AHEAD_OF_A_PAUSE: f64 = 0.05;

/// `Ok` if the optional cut is expected to lower the bill, and otherwise the reason to wait.
///
/// `patience` multiplies both the tokens that the cut must free and `WARM_FLOOR`.
pub(crate) fn pays(prices: &Prices, patience: f64, situation: &Situation) -> Result<(), Hold> {
    let Situation { measure, optional: cut, cache, .. } = situation;
    if measure.first_request.is_none() {
        return Err(Hold::Unmeasured);
    }
    let usual_reread = if situation.between_runs { REREAD_BETWEEN_RUNS } else { REREAD };
    let reread = usual_reread.max(situation.experience.refetched_per_cut) + cut.in_use.times(IN_USE_WEIGHT);
    let floor = WARM_FLOOR.times(patience);
    let must_free = if *cache == Cache::Cold {
        // The whole request is written anyway, so what is freed is saved at once, and again in carrying.
        // Counted twice, it need only be half of what the agent will read again.
        reread.times(0.5)
    } else if measure.conversation() < floor {
        return Err(Hold::Short { until: measure.overhead + floor });
    } else {
        let cost = fixed_cost(prices, situation) + prices.send(reread);
        let price_on_a_hit = carry(prices, *cache, Tokens(1));
        let extra_on_a_miss = prices.send(Tokens(1)) - price_on_a_hit;
        // What one token has cost if it was in every request since the last compaction.
        let carrying_a_token = price_on_a_hit * measure.requests.max(1) as f64
            + extra_on_a_miss * situation.experience.cache_misses as f64;
        // On average half of the freed tokens were carried, so this solves `freed / 2 × carrying = cost`.
        Tokens((2.0 * cost / carrying_a_token) as u64).max(reread)
    };
    let least = LEAST_FREED.max(measure.conversation().times(LEAST_FREED_SHARE));
    if cut.removable >= must_free.max(least).times(patience) + summary_growth(situation) {
        Ok(())
    } else {
        Err(cut.narrowed_by.unwrap_or(Hold::NotWorthIt))
    }
}

/// Whether the session can afford the worst case: the agent fetches the files that are at risk as
/// slowly as it first did, and the session ends there.
pub(crate) fn is_affordable(prices: &Prices, situation: &Situation) -> bool {
    let Situation { measure, optional: cut, cache, .. } = situation;
    // Halfway through fetching the files again.
    let mean_request = measure.context - cut.removable + cut.at_risk.times(0.5);
    let extra_requests = carry(prices, *cache, mean_request) * cut.requests_at_risk as f64;
    let loss = if *cache == Cache::Cold {
        // Without the cut, all that it frees would have been written now.
        observing(prices, situation) + extra_requests + prices.send(cut.at_risk) - prices.send(cut.removable)
    } else {
        fixed_cost(prices, situation) + extra_requests + prices.send(cut.at_risk)
    };
    let Experience { not_carried, written_again, .. } = situation.experience;
    let saved_so_far = carry(prices, *cache, not_carried) - prices.send(written_again);
    loss <= MOST_AT_RISK * bill(prices, situation) + saved_so_far.max(0.0)
}

/// Whether the session can afford to run the observer now, in case the person pauses and the cache expires.
pub fn can_observe_ahead_of_a_pause(prices: &Prices, situation: &Situation) -> bool {
    observing(prices, situation) <= MOST_AHEAD_OF_A_PAUSE * bill(prices, situation)
}

/// Whether the session can afford to run the observer now, for a limit that it may never reach. A session
/// that has a summary already is taken to be long enough to reach it.
pub fn can_observe_ahead_of_a_limit(prices: &Prices, situation: &Situation) -> bool {
    situation.summary > Tokens::ZERO
        || observing(prices, situation) <= MOST_AHEAD_OF_A_LIMIT * bill(prices, situation)
}

/// Dollars for the agent's input so far. Output is left out, since compacting does not change its cost.
fn bill(prices: &Prices, situation: &Situation) -> f64 {
    prices.of(&Usage { output: Tokens::ZERO, ..situation.experience.usage })
}

/// Dollars that a compaction costs whatever the agent does next: the observer, and writing what stays to the
/// cache instead of reading it from there. Not for a cold cache, where all is written anyway.
fn fixed_cost(prices: &Prices, situation: &Situation) -> f64 {
    let rewritten =
        situation.measure.conversation() - situation.optional.removable + summary_growth(situation);
    prices.send(rewritten) - carry(prices, situation.cache, rewritten) + observing(prices, situation)
}

/// Dollars for the observer, which reads the agent's own request once more.
fn observing(prices: &Prices, situation: &Situation) -> f64 {
    if !situation.optional.is_observed {
        return 0.0;
    }
    let answer = Usage { output: OBSERVER_OUTPUT, ..Usage::default() };
    carry(prices, situation.cache, situation.measure.context) + prices.of(&answer)
}

/// Dollars to send `tokens` in one more request.
fn carry(prices: &Prices, cache: Cache, tokens: Tokens) -> f64 {
    if cache == Cache::Absent { prices.send(tokens) } else { prices.resend(tokens) }
}

/// How much a compaction is expected to add to the summary: nothing once that has reached `FIRST_SUMMARY`.
fn summary_growth(situation: &Situation) -> Tokens {
    FIRST_SUMMARY - situation.summary
}
