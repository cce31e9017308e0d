use om_agents::LaneStatus;
use om_compact::{Cache, Hold, Limit, hold, next_limit};
use om_session::Timestamp;
use om_tokens::Tokens;

use crate::{Engine, Pause};

/// Where a session stands.
#[derive(Clone, Debug)]
pub struct Status {
    /// The size of the next request.
    pub context: Tokens,
    /// Whether the provider has reported a size since the last compaction.
    pub measured: bool,
    /// The provider's cache.
    pub cache: Cache,
    /// The nearest of the limits that force a compaction, or why none will fire. Thrift may compact sooner.
    pub next: Result<Limit, Pause>,
    /// Why no compaction happens now although thrift is on, or a default limit is passed.
    pub hold: Option<Hold>,
    /// The person's own threshold stands in place of our defaults and thrift.
    pub own_threshold: bool,
    /// Thrift decides when to compact.
    pub thrift: bool,
    /// The default trigger on a percentage of the window is off, because the host compacts by itself.
    pub percentage_dormant: bool,
    /// What the workers are doing, and how far behind they are.
    pub lane: LaneStatus,
    /// Why they do not start.
    pub workers_paused: Option<Pause>,
    /// The tokens of new messages at which the observer is due.
    pub observe_after: Tokens,
    /// The same for the reflector.
    pub reflect_after: Tokens,
}

impl Engine {
    /// Where the session stands at `now`.
    pub fn status(&mut self, now: Timestamp) -> Status {
        let triggers = self.triggers();
        let options = self.worker_options();
        let view = self.view(&[]);
        // While the agent is idle, the next decision is the one before a prompt.
        let incoming = (!self.is_running()).then_some(Tokens::ZERO);
        let outlook = self.outlook(&triggers, &view, incoming, now);
        let situation = outlook.situation;
        let held = if outlook.waits_for_observer(&triggers) {
            Some(Hold::Observer)
        } else {
            hold(&triggers, &outlook.once_observed.unwrap_or(situation))
        };
        Status {
            lane: self.worker_status(now),
            context: situation.measure.context,
            measured: situation.measure.first_request.is_some(),
            cache: situation.cache,
            next: self.triggers_paused().map_or_else(|| Ok(next_limit(&triggers, &situation)), Err),
            hold: held.filter(|_| self.triggers_paused().is_none()),
            own_threshold: self.has_own_threshold(),
            thrift: triggers.thrift.is_some(),
            percentage_dormant: self.host.compacts && triggers.percent.is_none(),
            workers_paused: self.workers_paused(),
            observe_after: options.observe_after,
            reflect_after: options.reflect_after,
        }
    }
}
