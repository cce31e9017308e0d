//! From the settings and the models to what each worker may do.

use om_agents::{Forking, JobModel, ModelError, Options, Plan, Worker};
use om_session::Timestamp;
use om_settings::{
    AGENT_MAX_TOKENS, ModelChoice, OBSERVE_AFTER, REFLECT_AFTER, WORKER_THINKING, WORKERS_MAX_SHARE,
    WorkerModel,
};
use om_tokens::Tokens;

use super::spending::Cap;
use crate::policy::known;
use crate::{Engine, ModelInfo, Pause};

/// Memory is first read at a compaction, so under thrift the observer runs about once between two.
const THRIFTY_OBSERVE_AFTER: Tokens = Tokens(40_000);
/// On a small window compactions come sooner, so the observer waits for at most this share of it.
const OBSERVE_AFTER_WINDOW_SHARE: f64 = 0.4;
const THRIFTY_REFLECT_AFTER: Tokens = Tokens(80_000);
/// A small window's summary cannot show the default pool, so under thrift it is pruned to this share.
const POOL_WINDOW_SHARE: f64 = 0.08;

/// A model that a worker may ask.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    info: &'a ModelInfo,
    /// The thinking level that the person set for it.
    thinking: Option<&'a str>,
}

impl ModelInfo {
    /// This model as a job names it, with how hard it should think; `None` is not at all.
    pub fn for_job(&self, thinking: Option<&str>) -> JobModel {
        JobModel {
            provider: self.provider.clone(),
            id: self.id.clone(),
            thinking: thinking.map(String::from),
        }
    }
}

impl Engine {
    /// Why no worker may start now, if none may.
    pub fn workers_paused(&self) -> Option<Pause> {
        self.switched_off().or_else(|| self.startable(Worker::Observer).err())
    }

    /// Whether the settings and the kind of session allow any request of ours.
    pub fn workers_are_on(&self) -> bool {
        self.switched_off().is_none()
    }

    /// The model for one small request beside the workers' jobs: the first of the observer's that may be
    /// asked now. Report how it went with [`end_side_request`](Self::end_side_request).
    pub fn side_model(&self, now: Timestamp) -> Option<&ModelInfo> {
        let memory = &self.settings.memory;
        let spending = &self.workers.spending;
        // The default share does not apply until the workers have spent a little: one request can be a fifth
        // of a short session's cost, and would hold back the second.
        let cap = |model| {
            if spending.is_negligible() {
                Cap { dollars: memory.workers_max_dollars, share: memory.workers_max_share }
            } else {
                self.cap(model)
            }
        };
        let is_healthy =
            |model: &ModelInfo| self.workers.scheduler.takes_side_request(&model.for_job(None), now);
        (self.candidates(Worker::Observer).into_iter().map(|candidate| candidate.info))
            .take_while(|model| self.workers_are_on() && !self.must_give_way(&model.provider))
            .find(|model| !spending.has_reached(cap(model), model) && is_healthy(model))
    }

    /// Takes note of a request to a [`side_model`](Self::side_model), and of its error if it failed.
    pub fn end_side_request(&mut self, model: &JobModel, error: Option<&ModelError>, now: Timestamp) {
        self.workers.scheduler.end_side_request(model, error, now);
    }

    /// What is wrong with the models that the settings name for the workers.
    pub fn worker_model_warnings(&self) -> Vec<String> {
        self.settings.memory.models.warnings(&self.model.provider, |model| self.look_up(model).is_some())
    }

    /// The size of the active observations above which the dropper has work.
    pub fn pool_target(&self) -> Tokens {
        let memory = &self.settings.memory;
        let target = memory.observations_pool_target_tokens;
        if self.is_thrifty() && !memory.pool_target_is_set {
            target.min(self.window().times(POOL_WINDOW_SHARE))
        } else {
            target
        }
    }

    /// The options that the status shows: those of the observer's first model, with `reflect_after` from the
    /// reflector's first.
    pub(crate) fn worker_options(&self) -> Options {
        let first = |worker| self.options(self.candidates(worker)[0], Forking::Impossible);
        Options { reflect_after: first(Worker::Reflector).reflect_after, ..first(Worker::Observer) }
    }

    /// The options of each worker on the models that `models` gives it.
    pub(super) fn plan<'a>(&'a self, models: impl Fn(Worker) -> Vec<Candidate<'a>>, now: Timestamp) -> Plan {
        let of = |worker: Worker| {
            let options = |candidate: Candidate| {
                let may_fork = worker == Worker::Observer && self.may_fork(candidate);
                self.options(candidate, if may_fork { self.forking(now) } else { Forking::Impossible })
            };
            models(worker).into_iter().map(options).collect()
        };
        Plan {
            observer: of(Worker::Observer),
            reflector: of(Worker::Reflector),
            dropper: of(Worker::Dropper),
            cut_is_near: false,
        }
    }

    /// Why the settings or the kind of session allow no worker, if they allow none.
    pub(super) fn switched_off(&self) -> Option<Pause> {
        let memory = &self.settings.memory;
        match memory.workers {
            _ if memory.passive => Some(Pause::Passive),
            Some(false) => Some(Pause::WorkersOff),
            _ if !self.host.allows_workers => Some(Pause::Host),
            _ if self.host.other_memory => Some(Pause::OtherMemory),
            None if self.host.ephemeral => Some(Pause::Ephemeral),
            _ => None,
        }
    }

    /// A worker's models, in the order that they are tried. There is at least one.
    pub(super) fn candidates(&self, worker: Worker) -> Vec<Candidate<'_>> {
        let models = &self.settings.memory.models;
        let chosen =
            models.choose(worker as usize, &self.model.provider, |model| self.look_up(model).is_some());
        // The settings name no model that can be called: use the default `worker_model`, or else the agent's.
        if chosen.is_empty() {
            return vec![Candidate {
                info: self.worker_model.as_ref().unwrap_or(&self.model),
                thinking: None,
            }];
        }
        let candidates = chosen.into_iter().filter_map(|choice| match choice {
            ModelChoice::Session => Some(Candidate { info: &self.model, thinking: None }),
            ModelChoice::Named(model) => {
                Some(Candidate { info: self.look_up(model)?, thinking: model.thinking.as_deref() })
            }
        });
        candidates.collect()
    }

    /// Those of its models on which a worker may start now, or why there are none.
    pub(super) fn startable(&self, worker: Worker) -> Result<Vec<Candidate<'_>>, Pause> {
        let mut candidates = self.candidates(worker);
        // Stop at the first model that must give way to the agent. It has not failed, so the conversation is
        // not sent to the fallbacks after it.
        let before_busy =
            candidates.iter().take_while(|model| !self.must_give_way(&model.info.provider)).count();
        candidates.truncate(before_busy);
        if candidates.is_empty() {
            return Err(Pause::SharedServer);
        }
        candidates.retain(|model| !self.workers.spending.has_reached(self.cap(model.info), model.info));
        if candidates.is_empty() { Err(Pause::SpendingCap) } else { Ok(candidates) }
    }

    /// Whether a worker on `provider` must wait for the agent. A local server often has one slot, and a
    /// worker's request would evict the working agent's cache. Setting `workers` explicitly turns this off.
    pub(super) fn must_give_way(&self, provider: &str) -> bool {
        self.settings.memory.workers.is_none()
            && self.is_running()
            && self.model.is_free()
            && provider == self.model.provider
    }

    /// The spending cap for workers on `model`. The default share applies only if the person has not chosen
    /// what to spend, by turning thrift off or by setting a cadence or a sum.
    fn cap(&self, model: &ModelInfo) -> Cap {
        let memory = &self.settings.memory;
        let has_chosen = !memory.thrift
            || memory.observe_after_tokens.is_some()
            || memory.reflect_after_tokens.is_some()
            || (memory.workers_max_dollars.is_some() && model.prices.are_known());
        Cap {
            dollars: memory.workers_max_dollars,
            share: memory.workers_max_share.or((!has_chosen).then_some(WORKERS_MAX_SHARE)),
        }
    }

    /// The details of a model that the settings name, if it can be called: it is the agent's, one of
    /// `worker_models` (those that the host found for the settings), or `worker_model` (the workers'
    /// default).
    fn look_up(&self, model: &WorkerModel) -> Option<&ModelInfo> {
        let mut callable = [&self.model].into_iter().chain(&self.worker_models).chain(&self.worker_model);
        callable.find(|info| info.provider == model.provider && info.id == model.id)
    }

    /// Whether the observer may fork on `candidate`, which must be the agent's model. A fork reads the whole
    /// context with the agent's thinking level and output limit, so by default a setting for any of these
    /// three rules it out.
    fn may_fork(&self, candidate: Candidate) -> bool {
        let memory = &self.settings.memory;
        let by_default = candidate.thinking.is_none()
            && memory.observer_chunk_max_tokens.is_none()
            && memory.agent_max_tokens >= AGENT_MAX_TOKENS;
        *candidate.info == self.model && memory.fork.unwrap_or(by_default)
    }

    /// A worker's options on one model: the person's settings, and for the rest defaults that depend on
    /// whether thrift applies.
    fn options(&self, Candidate { info, thinking }: Candidate, fork: Forking) -> Options {
        let memory = &self.settings.memory;
        let is_thrifty = memory.thrift && !info.is_free();
        let (observe_after, reflect_after) = if is_thrifty {
            let observe_after = THRIFTY_OBSERVE_AFTER.min(self.window().times(OBSERVE_AFTER_WINDOW_SHARE));
            (observe_after.max(OBSERVE_AFTER), THRIFTY_REFLECT_AFTER)
        } else {
            (OBSERVE_AFTER, REFLECT_AFTER)
        };
        let thinking = Some(thinking.unwrap_or(WORKER_THINKING)).filter(|&level| level != "off");
        let pool_target = self.pool_target();
        // If the window lowered the target, it lowers the maximum in step.
        let pool_scale = pool_target.as_f64() / memory.observations_pool_target_tokens.as_f64().max(1.0);
        Options {
            model: info.for_job(thinking),
            prices: info.prices,
            window: known(info.window),
            fork,
            observe_after: memory.observe_after_tokens.unwrap_or(observe_after),
            // Under thrift a fork waits until a cut is near, but with our triggers off no cut is seen coming.
            fork_on_clock: !is_thrifty
                || memory.observe_after_tokens.is_some()
                || self.triggers_paused().is_some(),
            reflect_after: memory.reflect_after_tokens.unwrap_or(reflect_after),
            reflect_when_full: is_thrifty && memory.reflect_after_tokens.is_none(),
            pool_target,
            pool_max: memory.observations_pool_max_tokens.times(pool_scale),
            chunk_max: memory.observer_chunk_max_tokens,
            max_turns: memory.agent_max_turns,
            max_output: known(info.max_output)
                .map_or(memory.agent_max_tokens, |most| most.min(memory.agent_max_tokens)),
            clip: is_thrifty,
            time_zone: self.host.time_zone.clone(),
        }
    }
}
