use om_agents::LaneStatus;
use om_compact::{Cache, Limit, next_trigger};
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
    /// The trigger that is nearest, or why none will fire.
    pub next: Result<Limit, Pause>,
    /// The person's own threshold stands in place of our defaults and thrift.
    pub own_threshold: bool,
    /// Thrift decides when to compact.
    pub thrift: bool,
    /// The default percentage leaves the decision to the host.
    pub percentage_dormant: bool,
    /// The workers.
    pub lane: LaneStatus,
    /// Why they do not start.
    pub workers_paused: Option<Pause>,
    /// The source tokens at which the observer is due.
    pub observe_after: Tokens,
    /// The same for the reflector.
    pub reflect_after: Tokens,
}

impl Engine {
    /// Where the session stands at `now`.
    pub fn status(&mut self, now: Timestamp) -> Status {
        let (triggers, options) = (self.triggers(), self.worker_options());
        let view = self.view(&[]);
        let situation = self.survey(&triggers, &view, Tokens::ZERO, now).situation;
        Status {
            lane: self.worker_status(now),
            context: situation.measure.context,
            measured: situation.measure.first_request.is_some(),
            cache: situation.cache,
            next: self.triggers_paused().map_or_else(|| Ok(next_trigger(&triggers, &situation)), Err),
            own_threshold: self.has_own_threshold(),
            thrift: triggers.thrift.is_some(),
            percentage_dormant: self.host.compacts && triggers.percent.is_none(),
            workers_paused: self.workers_paused(),
            observe_after: options.observe_after,
            reflect_after: options.reflect_after,
        }
    }
}
