//! Whether the provider's prompt cache still holds the conversation, judged from usage and idle time.

use jiff::{SignedDuration, Timestamp};
use om_session::{Body, Branch, Pos};
use om_tokens::Tokens;

use crate::usage::{Reported, extending_pairs, latest};

/// No provider's cache expires sooner, so a miss after a briefer pause had another cause.
const SHORTEST_LIFETIME: SignedDuration = SignedDuration::from_mins(1);
/// How many replies in a row without a hit show that there is no cache.
const MISSES_IN_A_ROW: usize = 4;
/// Providers do not cache a shorter request, so a miss on one says nothing of the lifetime.
const LEAST_CACHED: Tokens = Tokens(4_096);
/// How far back the usage is read to learn an undeclared lifetime.
const REPLIES_TO_LEARN_FROM: usize = 400;
/// The kind of usage entry that Pi stores when it keeps a cache warm.
const CACHE_WARM: &str = "cache_warm";

/// What the provider's prompt cache will hold of the next request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cache {
    /// All of the last request.
    #[default]
    Warm,
    /// Nothing, this once: it expired, or the model changed.
    Cold,
    /// Nothing, ever: the provider reports no hits.
    Absent,
}

impl Cache {
    /// The state of the cache at `now`, for `model` at `provider`. `lifetime` is how long the model declares
    /// that its cache lasts; without one it is learned from earlier pauses. In doubt the cache is warm.
    pub fn at(
        branch: &Branch,
        provider: &str,
        model: &str,
        lifetime: Option<SignedDuration>,
        now: Timestamp,
    ) -> Self {
        let recent = latest(branch, MISSES_IN_A_ROW);
        let Some(&last) = recent.last() else { return Self::Warm };
        // A router answers under the name of the model that it picked, so a new name alone proves no change.
        let is_model_change = |pos| matches!(branch.entry(pos).body, Body::ModelChange);
        if !last.reply.is_from(provider, model) && (last.pos..branch.len()).any(is_model_change) {
            return Self::Cold;
        }
        let uncached = |one: &Reported| {
            one.reply.is_from(&last.reply.provider, &last.reply.model)
                && one.usage.cache_read + one.usage.cache_write == Tokens::ZERO
        };
        if recent.len() == MISSES_IN_A_ROW && recent.iter().all(uncached) {
            return Self::Absent;
        }
        let idle = now.duration_since(last_use(branch, last, branch.len()));
        let last_write = recent.iter().rfind(|one| one.usage.cache_write > Tokens::ZERO);
        let receipt = last_write.and_then(|one| branch.receipt(one.pos));
        let lifetime = if receipt.is_some_and(|receipt| receipt.cached_for_an_hour) {
            Some(SignedDuration::from_hours(1))
        } else if lifetime.is_none() && idle >= SHORTEST_LIFETIME {
            // No learned lifetime is shorter than that, so a briefer pause needs no search.
            learned_lifetime(branch, last)
        } else {
            lifetime
        };
        if lifetime.is_some_and(|lifetime| idle > lifetime) { Self::Cold } else { Self::Warm }
    }
}

/// When `request` was sent, or failing that when its reply was stored.
fn sent_at(branch: &Branch, request: Reported) -> Timestamp {
    request.reply.sent_at.unwrap_or(branch.entry(request.pos).at)
}

/// When `request` was last sent, by the agent or by the host's warming, before `end`.
fn last_use(branch: &Branch, request: Reported, end: Pos) -> Timestamp {
    let mut since = (request.pos..end).rev().map(|pos| branch.entry(pos));
    let warmed = since.find(|entry| matches!(&entry.body, Body::Spend(spend) if spend.kind == CACHE_WARM));
    warmed.map_or(sent_at(branch, request), |entry| entry.at)
}

/// An estimate of the cache's lifetime for the model of `last`: the shortest pause that lost the cache, among
/// those longer than any that kept it. `None` if no pause has lost it.
fn learned_lifetime(branch: &Branch, last: Reported) -> Option<SignedDuration> {
    let replies = latest(branch, REPLIES_TO_LEARN_FROM);
    let mut longest_hit = SHORTEST_LIFETIME;
    let mut misses = Vec::new();
    for (earlier, later) in extending_pairs(branch, &replies)
        .filter(|(_, later)| later.reply.is_from(&last.reply.provider, &last.reply.model))
    {
        let pause = sent_at(branch, later).duration_since(last_use(branch, earlier, later.pos));
        if later.usage.is_cache_hit(earlier.usage.prompt()) {
            longest_hit = longest_hit.max(pause);
        } else if earlier.usage.prompt() >= LEAST_CACHED {
            misses.push(pause);
        }
    }
    misses.into_iter().filter(|&pause| pause > longest_hit).min()
}
