use jiff::Timestamp;
use om_ledger::{Clock, Ledger};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::budget::Budget;
use crate::dropper::Dropper;
use crate::exchange::Tally;
use crate::failure::Failure;
use crate::health::{Health, LONGEST_PAUSE};
use crate::job::Task;
use crate::observer::Observer;
use crate::reflector::Reflector;
use crate::{Job, Options, Outcome, Report, Worker, backlog};

/// Runs the workers of one session, one job at a time. Dropping it cancels that job.
#[derive(Debug, Default)]
pub struct Lane {
    running: Option<(Worker, DropGuard)>,
    /// The worker whose turn it is in the current pass, if it is due.
    follower: Option<Worker>,
    run_id: u64,
    health: [Health; 3],
    /// The workers share a model, so its provider's limit stops them all.
    limited_until: Option<Timestamp>,
    observer_clock: Clock,
    reflector_clock: Clock,
}

/// What the workers are doing and waiting for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaneStatus {
    /// The worker in flight.
    pub running: Option<Worker>,
    /// Source tokens since the observer's watermark, counted up to ten times its cadence.
    pub to_observe: Tokens,
    /// The same for the reflector.
    pub to_reflect: Tokens,
    /// The end of the provider's limit, or else of the first failing worker's pause.
    pub paused_until: Option<Timestamp>,
    /// Why each failing worker last failed.
    pub last_errors: Vec<(Worker, String)>,
    /// What the dropper is doing or waiting for.
    pub dropper: String,
}

const STATUS_CADENCES: f64 = 10.0;

impl Lane {
    /// The job that is due, if any. A pass is the observer, then the reflector if it is due, then the
    /// dropper if there are new reflections and too many observations.
    pub fn next_job(
        &mut self,
        branch: &Branch,
        ledger: &Ledger,
        options: &Options,
        now: Timestamp,
    ) -> Option<Job> {
        self.settle(ledger);
        if self.running.is_some() || self.limited_until.is_some_and(|until| now < until) {
            return None;
        }
        // A follower needs the records of the worker before it.
        let landed = self.health.iter().all(|health| health.awaits.is_none() || health.is_ready(now));
        let follower = self.follower.take_if(|_| landed);
        let (worker, budget, (task, anchor)) =
            follower.into_iter().chain([Worker::Observer, Worker::Reflector]).find_map(|worker| {
                let budget = Budget::new(options, self.health[worker as usize].cap);
                let due = self
                    .may_run(worker, now)
                    .then(|| self.due(worker, branch, ledger, options, &budget))??;
                Some((worker, budget, due))
            })?;
        self.run_id += u64::from(follower != Some(worker));
        let token = CancellationToken::new();
        self.running = Some((worker, token.clone().drop_guard()));
        let anchor = (anchor, branch.entry(anchor).id.clone());
        Some(Job {
            task,
            model: options.model.clone(),
            budget,
            run_id: self.run_id,
            anchor,
            read_at: branch.len(),
            cancel: token.drop_guard(),
        })
    }

    /// Ends a job. The caller appends the report's records, advances the ledger, and asks for the next.
    pub fn finish(&mut self, outcome: Outcome, branch: &Branch, ledger: &Ledger, now: Timestamp) -> Report {
        let Outcome { job, mut tally } = outcome;
        let (worker, run_id) = (job.worker(), job.run_id);
        if job.cancel.token().is_cancelled() {
            tally.failure = Some(Failure::Cancelled);
            return Report::new(worker, run_id, &tally, None);
        }
        self.running = None;
        let harvest = job.harvest(branch, ledger, tally.failure.is_none());
        let warning = self.note_failure(worker, &tally, now);
        if let Some(harvest) = harvest.as_ref().filter(|_| tally.failure.is_none()) {
            let awaits = (worker != Worker::Dropper).then_some(harvest.covers_to);
            self.health[worker as usize].succeed(awaits, now);
            self.follower = match worker {
                Worker::Observer => Some(Worker::Reflector),
                Worker::Reflector if !harvest.ids.is_empty() => Some(Worker::Dropper),
                _ => None,
            };
        }
        Report { warning, ..Report::new(worker, run_id, &tally, harvest) }
    }

    /// Cancels the running job. Its outcome will yield no records, and does not count as a failure.
    pub fn cancel(&mut self) {
        self.running = None;
    }

    /// Whether the observer's latest job failed.
    pub fn observer_is_failing(&self) -> bool {
        self.health[Worker::Observer as usize].error.is_some()
    }

    /// For the status command.
    pub fn status(
        &mut self,
        branch: &Branch,
        ledger: &Ledger,
        options: &Options,
        now: Timestamp,
    ) -> LaneStatus {
        self.settle(ledger);
        let running = self.running.as_ref().map(|(worker, _)| *worker);
        let failing =
            || Worker::ALL.into_iter().zip(&self.health).filter(|(_, health)| health.error.is_some());
        let mut pauses =
            self.limited_until.into_iter().chain(failing().filter_map(|(_, health)| health.resumes));
        let pool: Tokens =
            ledger.newest_observations(branch, 0).map(|observation| observation.token_count).sum();
        let dropper = match Dropper::threshold(options) {
            _ if running == Some(Worker::Dropper) => "running".into(),
            threshold if pool <= threshold => format!("idle until the observations pass {threshold} tokens"),
            _ => "over target; runs after the next new reflections".into(),
        };
        let [observe_limit, reflect_limit] =
            [options.observe_after, options.reflect_after].map(|cadence| cadence.times(STATUS_CADENCES));
        LaneStatus {
            running,
            paused_until: pauses.find(|&until| until > now),
            last_errors: failing()
                .filter_map(|(worker, health)| Some((worker, health.error.clone()?)))
                .collect(),
            dropper,
            to_observe: self.observer_clock.reading(branch, ledger.observed_to(), observe_limit),
            to_reflect: self.reflector_clock.reading(branch, ledger.reflected_to(), reflect_limit),
        }
    }

    /// Takes note of records that have arrived, and of a job that was dropped.
    fn settle(&mut self, ledger: &Ledger) {
        self.running.take_if(|(_, cancel)| cancel.token().is_cancelled());
        self.health[Worker::Observer as usize].settle(ledger.observed_to());
        self.health[Worker::Reflector as usize].settle(ledger.reflected_to());
    }

    /// The others wait for a failing observer, since they would fail the same way. It waits for nobody.
    fn may_run(&self, worker: Worker, now: Timestamp) -> bool {
        [Worker::Observer, worker].iter().all(|&worker| self.health[worker as usize].is_ready(now))
    }

    /// The worker's task and the last position that it depends on, if it is due.
    fn due(
        &mut self,
        worker: Worker,
        branch: &Branch,
        ledger: &Ledger,
        options: &Options,
        budget: &Budget,
    ) -> Option<(Task, Pos)> {
        let tip = branch.len().checked_sub(1)?;
        let has_passed =
            |clock: &mut Clock, from: Pos, cadence: Tokens| clock.reading(branch, from, cadence) >= cadence;
        match worker {
            Worker::Observer
                if has_passed(&mut self.observer_clock, ledger.observed_to(), options.observe_after) =>
            {
                let range =
                    backlog::pending(branch, ledger.observed_to(), options.observe_after, budget.chunk)?;
                let last = range.end - 1;
                Some((Task::Observe(Observer::new(branch, ledger, options, range)), last))
            }
            Worker::Reflector
                if Reflector::has_material(branch, ledger, options)
                    && has_passed(
                        &mut self.reflector_clock,
                        ledger.reflected_to(),
                        options.reflect_after,
                    ) =>
            {
                Some((Task::Reflect(Reflector::new(branch, ledger, options, budget)), tip))
            }
            Worker::Dropper if self.health[Worker::Reflector as usize].awaits.is_none() => {
                Some((Task::Drop(Dropper::new(branch, ledger, options, budget)?), tip))
            }
            _ => None,
        }
    }

    /// Backs off if the job failed. Returns a warning if the person has not been told of the cause.
    fn note_failure(&mut self, worker: Worker, tally: &Tally, now: Timestamp) -> Option<String> {
        let failure = tally.failure.as_ref()?;
        let cause = failure.to_string();
        let told = self.health[worker as usize].error.is_some()
            || self.health.iter().any(|health| health.error.as_ref() == Some(&cause));
        self.health[worker as usize].fail(failure, tally.sent, now);
        self.limited_until =
            failure.reset(now).or(now.checked_add(LONGEST_PAUSE).ok().filter(|_| failure.is_quota()));
        let next = if self.limited_until.is_some() {
            "Workers pause until the limit resets"
        } else {
            "It will try again later"
        };
        (!told).then(|| format!("The {worker} failed: {}. {next}.", cause.trim_end_matches('.')))
    }
}
