use om_ledger::Ledger;
use om_session::{Branch, EntryId, Pos, Prices};
use tokio_util::sync::DropGuard;

use crate::budget::Budget;
use crate::dropper::{self, Dropper};
use crate::exchange::{Exchange, Tally};
use crate::forked::ForkedObserver;
use crate::model::Model;
use crate::observer::{self, Observer};
use crate::options::{JobModel, Worker};
use crate::reflector::{self, Reflector};
use crate::report::{Additions, Report};

/// One run of one worker. It owns what it needs, so the session can move on meanwhile.
/// Dropping it, or its [`Outcome`], lets the next job start.
#[derive(Debug)]
pub struct Job {
    pub(crate) task: Task,
    pub(crate) model: JobModel,
    pub(crate) prices: Prices,
    /// Its worker's models, in the order that they are tried.
    pub(crate) all_models: Vec<JobModel>,
    pub(crate) budget: Budget,
    pub(crate) run_id: u64,
    /// The position and id of the last entry that the job depends on. If that is on a branch, all the
    /// others are.
    pub(crate) anchor: (Pos, EntryId),
    /// The length of the branch when the job was made.
    pub(crate) read_at: Pos,
    pub(crate) cancel: DropGuard,
}

/// What came of a job, for [`Scheduler::finish`](crate::Scheduler::finish).
#[derive(Debug)]
pub struct Outcome {
    pub(crate) job: Job,
    pub(crate) tally: Tally,
}

#[derive(Debug)]
pub(crate) enum Task {
    Observe(Observer),
    Fork(ForkedObserver),
    Reflect(Reflector),
    Drop(Dropper),
}

impl Outcome {
    /// The model that its job was for.
    pub fn model(&self) -> &JobModel {
        &self.job.model
    }
}

impl Job {
    /// Whose job it is.
    pub fn worker(&self) -> Worker {
        match self.task {
            Task::Observe(_) | Task::Fork(_) => Worker::Observer,
            Task::Reflect(_) => Worker::Reflector,
            Task::Drop(_) => Worker::Dropper,
        }
    }

    /// The model to [`run`](Self::run) it on.
    pub fn model(&self) -> &JobModel {
        &self.model
    }

    /// Whether it calls [`Model::fork`]. If so, copy the agent's latest request now, before the next one.
    pub fn is_fork(&self) -> bool {
        matches!(self.task, Task::Fork(_))
    }

    /// Asks the model. It needs a tokio runtime with timers, and ends at once if it is cancelled.
    pub async fn run(mut self, model: &dyn Model) -> Outcome {
        let spec = match self.worker() {
            Worker::Observer => &observer::SPEC,
            Worker::Reflector => &reflector::SPEC,
            Worker::Dropper => &dropper::SPEC,
        };
        let mut exchange = Exchange {
            model,
            cancel: self.cancel.token(),
            spec,
            budget: self.budget,
            tally: Tally::default(),
            notes: None,
        };
        match &mut self.task {
            Task::Observe(observer) => observer.run(&mut exchange).await,
            Task::Fork(observer) => observer.run(&mut exchange).await,
            Task::Reflect(reflector) => reflector.run(&mut exchange).await,
            Task::Drop(dropper) => dropper.run(&mut exchange).await,
        }
        Outcome { tally: exchange.tally, job: self }
    }

    /// The records to append. `None` if its anchor is no longer on the branch, or its worker has nothing that
    /// can still be recorded. `finished` says that the job did not fail.
    pub(crate) fn additions(&self, branch: &Branch, ledger: &Ledger, finished: bool) -> Option<Additions> {
        let (pos, id) = &self.anchor;
        if branch.position(id.as_str()) != Some(*pos) {
            return None;
        }
        match &self.task {
            Task::Observe(observer) => observer.findings.additions(branch, ledger, self.read_at, finished),
            Task::Fork(observer) => observer.additions(branch, ledger, self.read_at, finished),
            Task::Reflect(reflector) => reflector.additions(branch, ledger, finished),
            Task::Drop(dropper) => dropper.additions(branch),
        }
    }

    pub(crate) fn report(&self, tally: &Tally, additions: Option<Additions>) -> Report {
        Report::new(self.worker(), self.is_fork(), self.run_id, self.prices, tally, additions)
    }
}
