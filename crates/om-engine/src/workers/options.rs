//! From the settings and the models to the workers' options.

use om_agents::{JobModel, Options};
use om_settings::{OBSERVE_AFTER, REFLECT_AFTER};
use om_tokens::Tokens;

use crate::policy::known;
use crate::{Engine, Pause};

/// Memory is first read at a compaction, so under thrift the observer runs about once between two.
const THRIFTY_OBSERVE_AFTER: Tokens = Tokens(40_000);
const THRIFTY_REFLECT_AFTER: Tokens = Tokens(80_000);
/// Each observation is paid for on every request, so under thrift the dropper is asked sooner.
const THRIFTY_POOL_TARGET: f64 = 0.25;

impl Engine {
    /// Why no worker may start now, if none may.
    pub fn workers_paused(&self) -> Option<Pause> {
        let memory = &self.settings.memory;
        match memory.workers {
            _ if memory.passive => Some(Pause::Passive),
            Some(false) => Some(Pause::WorkersOff),
            _ if self.host.other_memory => Some(Pause::OtherMemory),
            None if self.host.ephemeral => Some(Pause::Ephemeral),
            None if self.running && self.shares_a_local_server() => Some(Pause::SharedServer),
            _ => None,
        }
    }

    /// Such a server often has one slot, and a worker's request would evict the agent's cache.
    fn shares_a_local_server(&self) -> bool {
        let shared = self.worker_model.as_ref().is_none_or(|worker| worker.provider == self.model.provider);
        shared && self.model.loopback && !self.model.prices.are_known()
    }

    /// The size of the active observations above which the dropper has work.
    pub fn pool_target(&self) -> Tokens {
        let memory = &self.settings.memory;
        match self.is_thrifty() && !memory.pool_target_is_set {
            true => memory.observations_pool_max_tokens.times(THRIFTY_POOL_TARGET),
            false => memory.observations_pool_target_tokens,
        }
    }

    pub(crate) fn worker_options(&self) -> Options {
        let memory = &self.settings.memory;
        let model = self.worker_model.as_ref().unwrap_or(&self.model);
        let (observe_after, reflect_after) = match self.is_thrifty() {
            true => (
                THRIFTY_OBSERVE_AFTER.min(self.window().times(0.4)).max(OBSERVE_AFTER),
                THRIFTY_REFLECT_AFTER,
            ),
            false => (OBSERVE_AFTER, REFLECT_AFTER),
        };
        let thinking = memory.model.as_ref().and_then(|model| model.thinking.as_deref()).unwrap_or("low");
        Options {
            model: JobModel {
                provider: model.provider.clone(),
                id: model.id.clone(),
                thinking: (thinking != "off").then(|| thinking.into()),
            },
            observe_after: memory.observe_after_tokens.unwrap_or(observe_after),
            reflect_after: memory.reflect_after_tokens.unwrap_or(reflect_after),
            pool_target: self.pool_target(),
            chunk_max: memory.observer_chunk_max_tokens,
            max_turns: memory.agent_max_turns,
            max_output: memory
                .agent_max_tokens
                .min(known(model.max_output).unwrap_or(memory.agent_max_tokens)),
            window: known(model.window),
            clip: self.is_thrifty(),
            time_zone: self.host.time_zone.clone(),
        }
    }
}
