//! When the background workers run, and what becomes of their results.

mod forking;
mod options;
mod spending;
mod state;

use om_agents::{ErrorKind, Job, JobModel, LaneStatus, ModelError, Outcome, Plan};
use om_session::{Body, Reply, Spend, Tariff, Timestamp};
use serde_json::Value;

pub(crate) use self::spending::WORKER_SPEND;
pub(crate) use self::state::Workers;
use crate::engine::Derived;
use crate::{Engine, Notice};

/// The result of a finished job.
#[derive(Debug)]
pub struct Finished {
    /// What its requests cost, then its records. Append them and ask for the next job.
    pub entries: Vec<Body>,
    /// The model that the costs among them are for.
    pub model: JobModel,
    /// The same for each job of one pass.
    pub run_id: u64,
    /// For a debug log: counts and ids, no content.
    pub events: Vec<(&'static str, Value)>,
}

impl Engine {
    /// The job that is due, if any and none is running. Run it in the background.
    pub fn next_job(&mut self, now: Timestamp) -> Option<Job> {
        self.workers.host_asks_for_jobs = true;
        if self.switched_off().is_some() || self.workers.scheduler.running().is_some() {
            return None;
        }
        let mut plan = self.startable_plan(now);
        plan.cut_is_near = !plan.observer.is_empty() && self.cut_needs_observer(now);
        self.workers.scheduler.next_job(&self.derived.branch, &self.derived.ledger, &plan, now)
    }

    /// Takes a job's outcome. It yields records only if the job's range is still on the branch.
    pub fn finish_job(&mut self, outcome: Outcome, now: Timestamp) -> Finished {
        let Derived { branch, ledger, .. } = &self.derived;
        let model = outcome.model().clone();
        let report = self.workers.scheduler.finish(outcome, branch, ledger, now);
        let progress = report.progress.filter(|_| self.settings.memory.show_worker_notifications);
        self.notices.extend(progress.map(|text| Notice::info(format!("Throughline: {text}"))));
        self.notices.extend(report.warning.map(|text| Notice::warning(format!("Throughline: {text}"))));
        // Receipts and price tiers are known only for the agent's model.
        let is_the_agents = model.provider == self.model.provider
            && model.id == self.model.id
            && report.prices == self.model.prices;
        let tariff = if is_the_agents { self.tariff() } else { Tariff::new(report.prices, &[]) };
        let kind = format!("{WORKER_SPEND}{}", report.worker);
        let spend = |usage| Body::Spend(Spend { kind: kind.clone(), usage, dollars: tariff.of(&usage) });
        let spent = report.usage.into_iter().map(spend);
        Finished {
            entries: spent.chain(report.records).collect(),
            model,
            run_id: report.run_id,
            events: report.events,
        }
    }

    /// Whether a cut may count on the observer: it is on, not failing and not capped, and its jobs are run.
    pub fn can_wait_for_observer(&self, now: Timestamp) -> bool {
        (self.host.can.run_jobs || self.workers.host_asks_for_jobs)
            && self.switched_off().is_none()
            && self.workers.scheduler.observer_is_healthy(&self.startable_plan(now), now)
    }

    /// The workers' state, for display. A worker that may not start now is shown with all its models.
    pub(crate) fn worker_status(&mut self, now: Timestamp) -> LaneStatus {
        let plan =
            self.plan(|worker| self.startable(worker).unwrap_or_else(|_| self.candidates(worker)), now);
        self.workers.scheduler.status(&self.derived.branch, &self.derived.ledger, &plan, now)
    }

    /// The plan with only the models on which each worker may start now.
    fn startable_plan(&self, now: Timestamp) -> Plan {
        self.plan(|worker| self.startable(worker).unwrap_or_default(), now)
    }

    /// Has the workers give way if the agent's `reply` is a refusal for a rate limit. Some providers call
    /// that a quota.
    pub(crate) fn heed_rate_limit(&mut self, reply: &Reply, now: Timestamp) {
        let kind = reply.error.as_ref().map(|error| ModelError::new(error).kind());
        if matches!(kind, Some(ErrorKind::RateLimit | ErrorKind::Quota)) {
            self.workers.scheduler.give_way(&self.model.provider, now);
        }
    }

    /// Whether the agent is at work.
    pub fn is_running(&self) -> bool {
        self.running
    }

    /// Says whether the agent is at work. Workers that share its local server give way to it.
    pub fn set_running(&mut self, running: bool) {
        self.running = running;
        if !running {
            self.workers.scheduler.stop_giving_way();
        }
        let is_in_the_way =
            self.workers.scheduler.running().is_some_and(|model| self.must_give_way(&model.provider));
        if is_in_the_way || self.switched_off().is_some() {
            self.workers.scheduler.cancel();
        }
    }
}
