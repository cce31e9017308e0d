use jiff::{SignedDuration, Timestamp};
use om_session::{Body, Branch, Pos, Reply};
use om_tokens::Tokens;

use crate::meter::{extends, reported};

/// No provider's cache is shorter, so a miss after a briefer pause had another cause.
const SHORTEST_LIFETIME: SignedDuration = SignedDuration::from_mins(1);
/// How many replies in a row without a hit show that there is no cache.
const MISSES_IN_A_ROW: usize = 4;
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
    /// The cache at `now`, for the model `model_id` with the `lifetime` that it declares.
    pub fn at(branch: &Branch, model_id: &str, lifetime: Option<SignedDuration>, now: Timestamp) -> Self {
        let recent: Vec<_> = reported(branch, MISSES_IN_A_ROW).collect();
        let Some(&last) = recent.last() else { return Self::Warm };
        let uncached =
            |(_, reply): &(Pos, &Reply)| reply.usage.cache_read + reply.usage.cache_write == Tokens::ZERO;
        if recent.len() == MISSES_IN_A_ROW && recent.iter().all(uncached) {
            return Self::Absent;
        }
        // A routed model answers under another name, so the name alone proves no change.
        let chosen_since =
            (last.0..branch.len()).any(|pos| matches!(branch.entry(pos).body, Body::ModelChange));
        let idle = now.duration_since(last_use(branch, last, branch.len()));
        let lifetime =
            || lifetime.or_else(|| (idle >= SHORTEST_LIFETIME).then(|| learned_lifetime(branch))?);
        if (chosen_since && last.1.model != model_id) || lifetime().is_some_and(|lifetime| idle > lifetime) {
            Self::Cold
        } else {
            Self::Warm
        }
    }
}

fn sent_at(branch: &Branch, (pos, reply): (Pos, &Reply)) -> Timestamp {
    reply.sent_at.unwrap_or(branch.entry(pos).at)
}

/// When the request of `reply` was last sent, by the agent or by the host's warming, before `end`.
fn last_use(branch: &Branch, reply: (Pos, &Reply), end: Pos) -> Timestamp {
    let mut since = (reply.0..end).rev().map(|pos| branch.entry(pos));
    let warmed = since.find(|entry| matches!(&entry.body, Body::Spend(spend) if spend.kind == CACHE_WARM));
    warmed.map_or(sent_at(branch, reply), |entry| entry.at)
}

/// The shortest pause that lost the cache, among those longer than any that kept it.
fn learned_lifetime(branch: &Branch) -> Option<SignedDuration> {
    let replies: Vec<_> = reported(branch, REPLIES_TO_LEARN_FROM).collect();
    let model = &replies.last()?.1.model;
    let (mut longest_hit, mut misses) = (SHORTEST_LIFETIME, Vec::new());
    for pair in
        replies.windows(2).filter(|pair| extends(branch, pair[0], pair[1]) && pair[1].1.model == *model)
    {
        let pause = sent_at(branch, pair[1]).duration_since(last_use(branch, pair[0], pair[1].0));
        if pair[1].1.usage.cache_read > pair[0].1.usage.prompt().times(0.5) {
            longest_hit = longest_hit.max(pause);
        } else {
            misses.push(pause);
        }
    }
    misses.into_iter().filter(|&pause| pause > longest_hit).min()
}
