//! Whether the agent's latest request can be sent again for the observer, at the cached price.

use jiff::SignedDuration;
use om_agents::{Forking, last_to_fork};
use om_compact::Cache;
use om_session::{Pos, Timestamp};
use om_tokens::Tokens;

use super::state::KeptRequest;
use crate::Engine;

/// What the window must have left for the added message, the model's thinking and its answer.
const ROOM_FOR_A_FORK: Tokens = Tokens(10_000);
/// How long a cache is trusted if its model declares no lifetime: the shortest that is usual.
const UNDECLARED_LIFETIME: SignedDuration = SignedDuration::from_mins(5);

impl Engine {
    /// Says that a request for the branch as it stands has just been sent, and that a copy was kept for
    /// [`Model::fork`](crate::Model::fork). Without this call no job is a fork.
    pub fn request_sent(&mut self, now: Timestamp) {
        self.workers.kept = Some(KeptRequest {
            end: self.branch().len(),
            sent_at: now,
            provider: self.model.provider.clone(),
            model: self.model.id.clone(),
        });
    }

    /// Whether an observer on the agent's own model can fork its latest request: now, soon or not at all.
    pub(super) fn forking(&self, now: Timestamp) -> Forking {
        let Some(kept) = &self.workers.kept else { return Forking::Impossible };
        let branch = self.branch();
        // A fork would show the observer what the person had forgotten, which may be in the summary or in any
        // message up to the record of the forgetting.
        if self.ledger().last_forgetting().is_some_and(|at| at >= branch.view_start()) {
            return Forking::NotThisTime;
        }
        // Whatever is amiss with this request, a working agent is about to send another.
        let not_this_one = if self.is_running() { Forking::Soon } else { Forking::NotThisTime };
        let latest = branch.replies().last().and_then(|&pos| branch.source(pos));
        let Some((replied_at, reply)) = latest.and_then(|item| Some((item.pos, item.reply()?))) else {
            return not_this_one;
        };
        if reply.stop.is_failure() {
            return not_this_one;
        }
        // The provider reports no caching, so a fork would pay in full for the whole context.
        if reply.usage.cache_read + reply.usage.cache_write == Tokens::ZERO {
            return Forking::Impossible;
        }
        let prompt = reply.usage.prompt();
        // After a compaction this reply's size says nothing of the room that is left.
        let is_current = branch.compactions().next_back().is_none_or(|(at, _)| at < replied_at);
        if is_current && prompt + ROOM_FOR_A_FORK > self.window() {
            return Forking::NotThisTime;
        }
        // A host may store a request's last messages after it has gone out, so its reply marks its end.
        let has_unobserved = last_to_fork(branch, self.ledger(), replied_at).is_some();
        if has_unobserved && self.is_still_valid(kept, replied_at) && self.is_warm(kept, now) {
            Forking::Ready { end: replied_at, prompt }
        } else {
            not_this_one
        }
    }

    /// Whether the latest reply is the answer to `kept`, with no compaction, retraction or change of model
    /// since it was sent.
    fn is_still_valid(&self, kept: &KeptRequest, replied_at: Pos) -> bool {
        let branch = self.branch();
        let replies_since = branch.replies().iter().rev().take_while(|&&pos| pos >= kept.end).count();
        replies_since == 1
            && branch.compactions().next_back().is_none_or(|(at, _)| at < kept.end)
            && !self.ledger().has_retraction(kept.end, replied_at)
            && kept.provider == self.model.provider
            && kept.model == self.model.id
    }

    /// Whether the provider's cache probably still holds `kept`.
    fn is_warm(&self, kept: &KeptRequest, now: Timestamp) -> bool {
        let lifetime = self.model.cache_lifetime;
        Cache::at(self.branch(), &self.model.provider, &self.model.id, lifetime, now) == Cache::Warm
            && (lifetime.is_some() || now.duration_since(kept.sent_at) <= UNDECLARED_LIFETIME)
    }
}
