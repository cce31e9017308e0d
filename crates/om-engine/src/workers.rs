//! When the background workers run, and what becomes of their results.

use om_agents::{Job, Lane, Outcome};
use om_session::{Body, Spend, Timestamp};
use serde_json::Value;

use crate::engine::Derived;
use crate::{Engine, Notice};

/// How the kind of each worker's [`Spend`] begins.
pub(crate) const WORKER_SPEND: &str = "om.";

/// What a job came to.
#[derive(Debug)]
pub struct Finished {
    /// What its requests cost, then its records. Append them and ask for the next job.
    pub entries: Vec<Body>,
    /// The same for each job of one pass.
    pub run_id: u64,
    /// For a debug log: counts and ids, no content.
    pub events: Vec<(&'static str, Value)>,
}

impl Engine {
    /// The job that is due, if any and none is running. Run it in the background.
    pub fn next_job(&mut self, now: Timestamp) -> Option<Job> {
        let options = self.workers_paused().is_none().then(|| self.worker_options())?;
        let model = self.worker_model.as_ref().unwrap_or(&self.model);
        if self.lane_model != *model {
            // One model's failures and quota say nothing of another's.
            (self.lane, self.lane_model) = (Lane::default(), model.clone());
        }
        self.lane.next_job(&self.derived.branch, &self.derived.ledger, &options, now)
    }

    /// Takes a job's outcome. It yields records only if the job's range is still on the branch.
    pub fn finish_job(&mut self, outcome: Outcome, now: Timestamp) -> Finished {
        let Derived { branch, ledger, .. } = &self.derived;
        let report = self.lane.finish(outcome, branch, ledger, now);
        let progress = report.progress.filter(|_| self.settings.memory.show_worker_notifications);
        self.notices.extend(progress.map(|text| Notice::info(format!("Throughline: {text}"))));
        self.notices.extend(report.warning.map(|text| Notice::warning(format!("Throughline: {text}"))));
        let prices = self.lane_model.prices;
        let kind = format!("{WORKER_SPEND}{}", report.worker);
        let spend = |usage| Body::Spend(Spend { kind: kind.clone(), usage, dollars: prices.of(&usage) });
        let spent = report.usage.into_iter().map(spend);
        Finished {
            entries: spent.chain(report.records).collect(),
            run_id: report.run_id,
            events: report.events,
        }
    }

    /// Cancels the running job, as on shutdown.
    pub fn cancel_job(&mut self) {
        self.lane.cancel();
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
