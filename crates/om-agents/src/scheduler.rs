use jiff::Timestamp;
use om_ledger::{Clock, Ledger};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::budget::Budget;
use crate::dropper::Dropper;
use crate::due::{Situation, Work};
use crate::error::{ErrorKind, ModelError};
use crate::exchange::Tally;
use crate::failure::Failure;
use crate::health::{Backoff, Health, limit_end};
use crate::job::{Job, Outcome};
use crate::options::{Forking, JobModel, Options, Plan, Worker};
use crate::report::{Additions, Report};

/// Runs the workers of one session, one job at a time. Dropping it cancels that job.
#[derive(Debug, Default)]
pub struct Scheduler {
    health: Health,
    /// Numbers the passes. See [`Report::run_id`].
    run_id: u64,
    state: BranchState,
}

/// What the scheduler knows of the current branch.
#[derive(Debug, Default)]
struct BranchState {
    running: Option<Running>,
    /// The latest job was dropped without an outcome.
    abandoned: bool,
    /// The worker that comes next in the current pass, if it turns out to be due.
    next_in_pass: Option<Worker>,
    /// The end of a failed fork's range. Until that is covered, the ordinary observer is due.
    failed_fork_end: Pos,
    /// Indexed by [`Worker`].
    unconfirmed: [Unconfirmed; 3],
    observer_clock: Clock,
    reflector_clock: Clock,
}

/// The job in flight.
#[derive(Debug)]
struct Running {
    worker: Worker,
    model: JobModel,
    /// Cancels the job when dropped. The job has a guard of its own on the same token.
    cancel: DropGuard,
}

impl Running {
    /// Whether the job, or its outcome, was dropped without being finished.
    fn is_abandoned(&self) -> bool {
        self.cancel.token().is_cancelled()
    }
}

/// Records that were handed out and are not on the branch yet. A host can discard them, so their worker
/// backs off meanwhile; otherwise the same chunk would be paid for again and again.
#[derive(Debug, Default)]
struct Unconfirmed {
    /// The position that the worker's coverage will reach once they are on the branch.
    covers_to: Option<Pos>,
    backoff: Backoff,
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
    /// If a worker has no model that it may ask, when it will have one again.
    pub paused_until: Option<Timestamp>,
    /// Why each failing worker last failed. If it has several models, the text names the model.
    pub last_errors: Vec<(Worker, String)>,
    /// The model that each worker would ask now.
    pub models: Vec<(Worker, JobModel)>,
    /// The observer forks the agent's request.
    pub forks: bool,
    /// It does so only ahead of a cut, and not every `observe_after` tokens.
    pub waits_for_cut: bool,
    /// Why it has stopped forking for the rest of the session.
    pub forks_stopped: Option<String>,
    /// What the dropper is doing or waiting for.
    pub dropper: String,
}

/// The status counts no further than this many cadences, so that a long backlog is never tokenised.
const STATUS_CADENCES: f64 = 10.0;

impl Scheduler {
    /// Starts the job that is due, unless one is running. A pass is the observer, then the reflector if it
    /// is due, then the dropper if there are new reflections and too many observations.
    pub fn next_job(&mut self, branch: &Branch, ledger: &Ledger, plan: &Plan, now: Timestamp) -> Option<Job> {
        self.settle(ledger);
        if self.state.running.is_some() {
            return None;
        }
        // The next worker of a pass needs the records of the one before it, so it keeps its place until
        // they are on the branch or the wait for them is over.
        let wait_is_over = self.state.unconfirmed.iter().all(|records| records.backoff.is_over(now));
        let next_in_pass = if wait_is_over { self.state.next_in_pass.take() } else { None };
        let mut candidates = next_in_pass.into_iter().chain([Worker::Observer, Worker::Reflector]);
        let (worker, situation, Work { task, anchor }) = candidates.find_map(|worker| {
            let options = self.usable(plan, worker, now)?;
            let budget = Budget::new(options, self.health.cap(&options.model, worker));
            let situation = Situation { branch, ledger, options, budget };
            let work = self.work(worker, &situation, plan.cut_is_near, now)?;
            Some((worker, situation, work))
        })?;
        let starts_pass = next_in_pass != Some(worker);
        if starts_pass {
            self.run_id += 1;
        }
        let Situation { options, budget, .. } = situation;
        let token = CancellationToken::new();
        self.state.running =
            Some(Running { worker, model: options.model.clone(), cancel: token.clone().drop_guard() });
        Some(Job {
            task,
            model: options.model.clone(),
            prices: options.prices,
            all_models: plan.of(worker).iter().map(|options| options.model.clone()).collect(),
            budget,
            run_id: self.run_id,
            anchor: (anchor, branch.entry(anchor).id.clone()),
            read_at: branch.len(),
            cancel: token.drop_guard(),
        })
    }

    /// Ends a job. The caller appends the report's records, advances the ledger, and asks for the next.
    pub fn finish(&mut self, outcome: Outcome, branch: &Branch, ledger: &Ledger, now: Timestamp) -> Report {
        let Outcome { job, mut tally } = outcome;
        if job.cancel.token().is_cancelled() {
            tally.failure = Some(Failure::Cancelled);
            return job.report(&tally, None);
        }
        self.state.running = None;
        self.state.abandoned = false;
        let additions = job.additions(branch, ledger, tally.failure.is_none());
        let warning = if job.is_fork() {
            self.note_fork(&job, &tally, now)
        } else {
            self.note_failure(&job, &tally, now)
        };
        if let Some(additions) = additions.as_ref().filter(|_| tally.failure.is_none()) {
            self.note_success(&job, additions, now);
        }
        Report { warning, ..job.report(&tally, additions) }
    }

    /// The model of the job in flight.
    pub fn running(&self) -> Option<&JobModel> {
        let running = self.state.running.as_ref().filter(|running| !running.is_abandoned());
        running.map(|running| &running.model)
    }

    /// Cancels the running job. Its outcome will yield no records, and does not count as a failure.
    pub fn cancel(&mut self) {
        self.state.running = None;
    }

    /// Leaves `provider` to the agent, which it has refused for a rate limit: cancels a job that runs there,
    /// and starts none for a while. Some keys allow one request at a time, and a job outlasts a host's retries.
    pub fn give_way(&mut self, provider: &str, now: Timestamp) {
        let is_running = self.running().is_some_and(|model| model.provider == provider);
        if is_running {
            self.cancel();
        }
        self.health.give_way(provider, is_running, now);
    }

    /// Ends the pauses of [`give_way`](Self::give_way), for when the agent has stopped.
    pub fn stop_giving_way(&mut self) {
        self.health.stop_giving_way();
    }

    /// Cancels the running job and forgets the branch. What is known of models and quotas stays.
    pub fn leave_branch(&mut self) {
        self.state = BranchState::default();
    }

    /// Whether an observer's job can be expected to end in records: one of its models is not failing,
    /// and the host neither drops its jobs nor discards their records.
    pub fn observer_is_healthy(&self, plan: &Plan, now: Timestamp) -> bool {
        let works = |Options { model, .. }: &Options| {
            self.health.error(model, Worker::Observer).is_none()
                && self.health.paused_until(model, Worker::Observer, now).is_none()
        };
        let discarded = self.state.unconfirmed[Worker::Observer as usize].backoff.is_repeated();
        plan.observer.iter().any(works) && !self.state.abandoned && !discarded
    }

    /// Whether `model` may be sent a side request: one that is no worker's job, such as project memory's
    /// search for rules. It may unless it is paused for the observer, or such a request has failed lately.
    pub fn takes_side_request(&self, model: &JobModel, now: Timestamp) -> bool {
        self.health.takes_side_request(model, now)
    }

    /// Records how a [side request](Self::takes_side_request) ended. An `error` pauses further side
    /// requests, and a rate limit or a spent quota pauses the workers too.
    pub fn end_side_request(&mut self, model: &JobModel, error: Option<&ModelError>, now: Timestamp) {
        self.health.end_side_request(model, error.cloned().map(Failure::from).as_ref(), now);
    }

    /// What each worker is doing and waiting for, for the status command.
    pub fn status(&mut self, branch: &Branch, ledger: &Ledger, plan: &Plan, now: Timestamp) -> LaneStatus {
        self.settle(ledger);
        let running = self.state.running.as_ref().map(|running| running.worker);
        let mut status = LaneStatus { running, ..LaneStatus::default() };
        for worker in Worker::ALL {
            let all = plan.of(worker);
            let Some(options) = self.usable(plan, worker, now).or(all.first()) else { continue };
            status.models.push((worker, options.model.clone()));
            for Options { model, .. } in all {
                let Some(error) = self.health.error(model, worker) else { continue };
                let named = if all.len() > 1 { format!("{model}: {error}") } else { error.into() };
                status.last_errors.push((worker, named));
            }
            let pauses = all.iter().map(|options| self.health.paused_until(&options.model, worker, now));
            // `None` is the least, so a worker with any model that it may ask has no pause.
            status.paused_until = status.paused_until.or(pauses.min().flatten());
            match worker {
                Worker::Observer => {
                    let limit = options.observe_after.times(STATUS_CADENCES);
                    status.to_observe =
                        self.state.observer_clock.reading(branch, ledger.observed_to(), limit);
                    status.forks_stopped = self.health.forks_stopped(&options.model).map(String::from);
                    status.forks = options.fork != Forking::Impossible && status.forks_stopped.is_none();
                    status.waits_for_cut = status.forks && !options.fork_on_clock;
                }
                Worker::Reflector => {
                    let limit = options.reflect_after.times(STATUS_CADENCES);
                    status.to_reflect =
                        self.state.reflector_clock.reading(branch, ledger.reflected_to(), limit);
                }
                Worker::Dropper if running == Some(worker) => status.dropper = "running".into(),
                Worker::Dropper => status.dropper = Dropper::waiting_for(branch, ledger, options),
            }
        }
        status
    }

    /// The first of the worker's models that is not paused.
    fn usable<'a>(&self, plan: &'a Plan, worker: Worker, now: Timestamp) -> Option<&'a Options> {
        plan.of(worker).iter().find(|options| self.health.paused_until(&options.model, worker, now).is_none())
    }

    /// Takes note of records that have arrived, and of a job that was dropped.
    fn settle(&mut self, ledger: &Ledger) {
        let state = &mut self.state;
        if state.running.as_ref().is_some_and(Running::is_abandoned) {
            state.running = None;
            state.abandoned = true;
        }
        // The observer's and the reflector's. The dropper's records are not waited for.
        for (records, covered_to) in
            state.unconfirmed.iter_mut().zip([ledger.observed_to(), ledger.reflected_to()])
        {
            if records.covers_to.is_some_and(|awaited| covered_to >= awaited) {
                *records = Unconfirmed::default();
            }
        }
    }

    /// The task of `worker`, if it is due and is not waiting for earlier records to reach the branch.
    fn work(
        &mut self,
        worker: Worker,
        situation: &Situation,
        cut_is_near: bool,
        now: Timestamp,
    ) -> Option<Work> {
        let state = &mut self.state;
        let may_run = |worker: Worker| state.unconfirmed[worker as usize].backoff.is_over(now);
        match worker {
            _ if !may_run(Worker::Observer) || !may_run(worker) => None,
            Worker::Observer => {
                let after_failed_fork = situation.ledger.observed_to() < state.failed_fork_end;
                let stopped = self.health.forks_stopped(&situation.options.model).is_some();
                let fork =
                    if after_failed_fork || stopped { Forking::Impossible } else { situation.options.fork };
                situation.observe(fork, cut_is_near || after_failed_fork, &mut state.observer_clock)
            }
            Worker::Reflector => situation.reflect(&mut state.reflector_clock),
            // What it may drop depends on the new reflections, which are not on the branch yet.
            Worker::Dropper if state.unconfirmed[Worker::Reflector as usize].covers_to.is_some() => None,
            Worker::Dropper => situation.prune(),
        }
    }

    /// Clears the worker's failures, starts the wait for its records, and picks the next worker of the pass.
    fn note_success(&mut self, job: &Job, additions: &Additions, now: Timestamp) {
        let worker = job.worker();
        self.health.succeed(&job.model, worker);
        if worker != Worker::Dropper {
            let records = &mut self.state.unconfirmed[worker as usize];
            records.covers_to = Some(additions.covers_to);
            records.backoff.pause(now);
        }
        self.state.next_in_pass = match worker {
            Worker::Observer => Some(Worker::Reflector),
            Worker::Reflector if !additions.ids.is_empty() => Some(Worker::Dropper),
            _ => None,
        };
    }

    /// Counts a fork as good or bad, and leaves a failed one's range to the ordinary observer. Returns
    /// a warning if forking now stops, or the provider's limit is news.
    fn note_fork(&mut self, job: &Job, tally: &Tally, now: Timestamp) -> Option<String> {
        if let Some(failure) = &tally.failure {
            let (last, _) = job.anchor;
            self.state.failed_fork_end = last + 1;
            // A limit is no fault of forking, and would stop the ordinary observer too.
            if limit_end(failure, now).is_some() {
                return self.note_failure(job, tally, now);
            }
        }
        let fault = tally.failure.as_ref().or(tally.mostly_uncached.then_some(&Failure::CacheMiss));
        self.health.count_fork(&job.model, fault).then(|| {
            let cause = self.health.forks_stopped(&job.model).unwrap_or_default().trim_end_matches('.');
            format!("The observer's forks keep failing: {cause}. It reads transcripts for the rest of this session.")
        })
    }

    /// Backs off if the job failed. Returns a warning if the person has not been told of the cause.
    fn note_failure(&mut self, job: &Job, tally: &Tally, now: Timestamp) -> Option<String> {
        let failure = tally.failure.as_ref()?;
        let worker = job.worker();
        let model = &job.model;
        let cause = failure.to_string();
        let already_told = self.health.error(model, worker).is_some()
            || Worker::ALL.iter().any(|&other| self.health.error(model, other) == Some(&cause));
        self.health.fail(model, worker, failure, tally.sent, now);
        if already_told {
            return None;
        }
        let fallback =
            job.all_models.iter().find(|other| self.health.paused_until(other, worker, now).is_none());
        let next = match fallback {
            Some(fallback) => format!("It uses {fallback} meanwhile"),
            None if limit_end(failure, now).is_some() => "Workers pause until the limit resets".into(),
            None if failure.kind() == Some(ErrorKind::Auth) => {
                "Check the key or the login; it will try again later".into()
            }
            None => "It will try again later".into(),
        };
        let on_model = if job.all_models.len() > 1 { format!(" on {model}") } else { String::new() };
        Some(format!("The {worker} failed{on_model}: {}. {next}.", cause.trim_end_matches('.')))
    }
}
