//! When the background workers run, and what becomes of their results.

mod options;

use om_agents::{Job, JobModel, Lane, LaneStatus, Outcome};
use om_session::{Body, Spend, Timestamp};
use serde_json::Value;

use crate::engine::Derived;
use crate::{Engine, ModelInfo, Notice};

/// How the kind of each worker's [`Spend`] begins.
pub(crate) const WORKER_SPEND: &str = "om.";

/// What the engine knows of its workers beyond the branch.
#[derive(Default)]
pub(crate) struct Workers {
    lane: Lane,
    lane_model: ModelInfo,
    /// The host has asked for a job, so it may be expected to run one.
    host_runs_jobs: bool,
}

impl Workers {
    pub(crate) fn leave_branch(&mut self) {
        self.lane = Lane::default();
    }
}

/// What a job came to.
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
        self.workers.host_runs_jobs = true;
        let options = self.workers_paused().is_none().then(|| self.worker_options())?;
        let model = self.worker_model.as_ref().unwrap_or(&self.model);
        if self.workers.lane_model != *model {
            // One model's failures and quota say nothing of another's.
            (self.workers.lane, self.workers.lane_model) = (Lane::default(), model.clone());
        }
        self.workers.lane.next_job(&self.derived.branch, &self.derived.ledger, &options, now)
    }

    /// Takes a job's outcome. It yields records only if the job's range is still on the branch.
    pub fn finish_job(&mut self, outcome: Outcome, now: Timestamp) -> Finished {
        let Derived { branch, ledger, .. } = &self.derived;
        let model = outcome.model().clone();
        let report = self.workers.lane.finish(outcome, branch, ledger, now);
        let progress = report.progress.filter(|_| self.settings.memory.show_worker_notifications);
        self.notices.extend(progress.map(|text| Notice::info(format!("Throughline: {text}"))));
        self.notices.extend(report.warning.map(|text| Notice::warning(format!("Throughline: {text}"))));
        let prices = self.workers.lane_model.prices;
        let kind = format!("{WORKER_SPEND}{}", report.worker);
        let spend = |usage| Body::Spend(Spend { kind: kind.clone(), usage, dollars: prices.of(&usage) });
        let spent = report.usage.into_iter().map(spend);
        Finished {
            entries: spent.chain(report.records).collect(),
            model,
            run_id: report.run_id,
            events: report.events,
        }
    }

    /// Says that a request for the branch as it stands has just been sent, and that a copy was kept for
    /// [`Model::fork`](crate::Model::fork). Without this call no job is a fork.
    pub fn request_sent(&mut self, _now: Timestamp) {}

    /// Whether a cut may count on the observer: it is on, not failing and not capped, and its jobs are run.
    pub fn can_wait_for_observer(&self, _now: Timestamp) -> bool {
        self.workers.host_runs_jobs
            && self.workers_paused().is_none()
            && !self.workers.lane.observer_is_failing()
    }

    pub(crate) fn worker_status(&mut self, now: Timestamp) -> LaneStatus {
        let options = self.worker_options();
        self.workers.lane.status(&self.derived.branch, &self.derived.ledger, &options, now)
    }

    /// Cancels the running job, as on shutdown.
    pub fn cancel_job(&mut self) {
        self.workers.lane.cancel();
    }

    /// Whether the agent is at work.
    pub fn is_running(&self) -> bool {
        self.running
    }

    /// Says whether the agent is at work. Workers that share its local server give way to it.
    pub fn set_running(&mut self, running: bool) {
        self.running = running;
        if self.workers_paused().is_some() {
            self.cancel_job();
        }
    }
}
