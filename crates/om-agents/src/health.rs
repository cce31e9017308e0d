//! What earlier failures mean for the next job. Health is kept by model, and a spent quota by provider.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use om_tokens::Tokens;

use crate::budget::{LEAST_CHUNK, Size};
use crate::error::ErrorKind;
use crate::failure::Failure;
use crate::options::{JobModel, Worker};

/// The health of every model that has been asked.
#[derive(Debug, Default)]
pub(crate) struct Health {
    /// By provider and id.
    models: HashMap<(String, String), ModelHealth>,
    /// When each provider's spent quota resets.
    quotas: HashMap<String, Timestamp>,
    /// The pause on each provider that has refused the agent for a rate limit, which workers share with it.
    giving_way: HashMap<String, Backoff>,
}

#[derive(Debug, Default)]
struct ModelHealth {
    /// Indexed by [`Worker`].
    workers: [WorkerHealth; 3],
    /// The pause after a failed side request: a small request that is no part of any job.
    side_requests: Backoff,
    /// The end of a wait that the provider asked for.
    limited_until: Option<Timestamp>,
    /// Forks in a row that failed or mostly missed the cache.
    bad_forks: u32,
    /// Why there will be no more forks.
    forks_stopped: Option<String>,
}

/// One worker on one model.
#[derive(Debug)]
struct WorkerHealth {
    backoff: Backoff,
    /// Why it last failed, unless it has succeeded since.
    error: Option<String>,
    /// The most that its next request may take. Failures that a smaller request may avoid lower it.
    cap: Size,
    /// The factor by which `cap` grows with each success.
    recovery: f64,
}

/// A pause that doubles with each setback in a row.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    setbacks: u32,
    resumes: Option<Timestamp>,
}

const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(30);
/// Also the wait for a spent quota that names no reset.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(30);
/// A cap grows back fast after a model's bad answer or time-out, which may not recur, and slowly after a
/// provider's limit, which will.
const RECOVERY_FROM_LAPSE: f64 = 1.5;
const RECOVERY_FROM_LIMIT: f64 = 1.02;
/// Refusals shrink the reply's limit no further than this.
const LEAST_OUTPUT_CAP: Tokens = Tokens(1_024);
/// The share of the reply's limit that is left after the provider refuses it. The default is ten times a
/// usual answer, so it can fall fast.
const AFTER_OUTPUT_LIMIT: f64 = 0.25;
/// Forking stops after this many bad forks in a row. One can be chance, but each costs a request.
const MOST_BAD_FORKS: u32 = 3;

impl Health {
    /// When `worker` may next ask `model`; `None` if it may now. The other workers also wait out the
    /// observer's pause, since they would fail the same way.
    pub(crate) fn paused_until(&self, model: &JobModel, worker: Worker, now: Timestamp) -> Option<Timestamp> {
        let of_model = self.of(model).into_iter().flat_map(|health| {
            let resumes = |worker: Worker| health.workers[worker as usize].backoff.resumes;
            [health.limited_until, resumes(Worker::Observer), resumes(worker)]
        });
        let quota = self.quotas.get(&model.provider).copied();
        let giving_way = self.giving_way.get(&model.provider).and_then(|backoff| backoff.resumes);
        of_model.chain([quota, giving_way]).flatten().max().filter(|&end| end > now)
    }

    /// Pauses all of `provider`'s models for the agent's sake. The pause doubles only if a job `was_running`,
    /// since otherwise the workers are not the cause.
    pub(crate) fn give_way(&mut self, provider: &str, was_running: bool, now: Timestamp) {
        let backoff = self.giving_way.entry(provider.into()).or_default();
        if was_running {
            backoff.pause(now);
        } else {
            backoff.resumes = backoff.resumes.max(now.checked_add(FIRST_PAUSE).ok());
        }
    }

    /// Ends the pauses of [`give_way`](Self::give_way).
    pub(crate) fn stop_giving_way(&mut self) {
        self.giving_way.clear();
    }

    /// Why `worker` last failed on `model`, unless it has succeeded since.
    pub(crate) fn error(&self, model: &JobModel, worker: Worker) -> Option<&str> {
        self.of(model)?.workers[worker as usize].error.as_deref()
    }

    /// The most that the next request of `worker` to `model` may take, going by earlier failures.
    pub(crate) fn cap(&self, model: &JobModel, worker: Worker) -> Size {
        self.of(model).map_or(Size::UNLIMITED, |health| health.workers[worker as usize].cap)
    }

    /// Why `model` is sent no more forks, if that is so.
    pub(crate) fn forks_stopped(&self, model: &JobModel) -> Option<&str> {
        self.of(model)?.forks_stopped.as_deref()
    }

    /// Clears the error and the pause of `worker` on `model`, and raises its cap.
    pub(crate) fn succeed(&mut self, model: &JobModel, worker: Worker) {
        self.giving_way.remove(&model.provider);
        let health = &mut self.of_mut(model).workers[worker as usize];
        health.error = None;
        health.backoff = Backoff::default();
        health.cap.material = health.cap.material.times(health.recovery);
        health.cap.output = health.cap.output.times(health.recovery);
    }

    /// Records `failure`, pauses `worker` on `model`, and lowers its cap if a request smaller than
    /// `sent` may help.
    pub(crate) fn fail(
        &mut self,
        model: &JobModel,
        worker: Worker,
        failure: &Failure,
        sent: Option<Size>,
        now: Timestamp,
    ) {
        let health = &mut self.of_mut(model).workers[worker as usize];
        health.error = Some(failure.to_string());
        health.backoff.pause(now);
        if let Some(sent) = sent {
            health.shrink(failure, sent);
        }
        self.note_limit(model, failure, now);
    }

    /// Whether `model` may be sent a small request beside the workers' jobs.
    pub(crate) fn takes_side_request(&self, model: &JobModel, now: Timestamp) -> bool {
        self.paused_until(model, Worker::Observer, now).is_none()
            && self.of(model).is_none_or(|health| health.side_requests.is_over(now))
    }

    /// Records how a side request ended. A failure pauses only side requests, unless it is a provider's
    /// limit.
    pub(crate) fn end_side_request(&mut self, model: &JobModel, failure: Option<&Failure>, now: Timestamp) {
        let backoff = &mut self.of_mut(model).side_requests;
        let Some(failure) = failure else {
            *backoff = Backoff::default();
            return;
        };
        backoff.pause(now);
        self.note_limit(model, failure, now);
    }

    /// Records when the limit behind `failure` ends: a quota's for the whole provider, any other for
    /// `model` alone.
    fn note_limit(&mut self, model: &JobModel, failure: &Failure, now: Timestamp) {
        let Some(end) = limit_end(failure, now) else { return };
        if failure.kind() == Some(ErrorKind::Quota) {
            self.quotas.insert(model.provider.clone(), end);
        } else {
            self.of_mut(model).limited_until = Some(end);
        }
    }

    /// Counts a fork as good, or as bad for the reason `fault`. Returns whether forking now stops on `model`.
    pub(crate) fn count_fork(&mut self, model: &JobModel, fault: Option<&Failure>) -> bool {
        let health = self.of_mut(model);
        health.bad_forks = if fault.is_some() { health.bad_forks + 1 } else { 0 };
        health.forks_stopped = fault.filter(|_| health.bad_forks >= MOST_BAD_FORKS).map(Failure::to_string);
        health.forks_stopped.is_some()
    }

    fn of(&self, model: &JobModel) -> Option<&ModelHealth> {
        self.models.get(&(model.provider.clone(), model.id.clone()))
    }

    fn of_mut(&mut self, model: &JobModel) -> &mut ModelHealth {
        self.models.entry((model.provider.clone(), model.id.clone())).or_default()
    }
}

/// When the provider will answer again: the time that its error names, or [`LONGEST_PAUSE`] from `now` for a
/// spent quota that names none. `None` for any other failure.
pub(crate) fn limit_end(failure: &Failure, now: Timestamp) -> Option<Timestamp> {
    let Failure::Provider(error) = failure else { return None };
    let unnamed = || now.checked_add(LONGEST_PAUSE).ok().filter(|_| error.kind() == ErrorKind::Quota);
    error.resets_at(now).or_else(unnamed)
}

impl WorkerHealth {
    /// Lowers the cap to a share of `sent`, down to a floor, if a smaller request may avoid `failure`.
    fn shrink(&mut self, failure: &Failure, sent: Size) {
        let half_the_material = sent.material.times(0.5).max(LEAST_CHUNK);
        let output = |share: f64| sent.output.times(share).max(LEAST_OUTPUT_CAP);
        match failure.kind() {
            Some(ErrorKind::Overflow | ErrorKind::TooLargeForRate) => {
                self.cap = Size { material: half_the_material, output: output(0.5) };
                self.recovery = RECOVERY_FROM_LIMIT;
            }
            Some(ErrorKind::OutputLimit) => {
                self.cap.output = output(AFTER_OUTPUT_LIMIT);
                self.recovery = RECOVERY_FROM_LIMIT;
            }
            // A model that loses its way in a long chunk, or is too slow for it, may manage a shorter one.
            None if failure.is_misbehaviour() || *failure == Failure::TimedOut => {
                self.cap.material = half_the_material;
                self.recovery = RECOVERY_FROM_LAPSE;
            }
            _ => {}
        }
    }
}

impl Default for WorkerHealth {
    fn default() -> Self {
        Self { backoff: Backoff::default(), error: None, cap: Size::UNLIMITED, recovery: 1.0 }
    }
}

impl Backoff {
    pub(crate) fn pause(&mut self, now: Timestamp) {
        let pause = FIRST_PAUSE.saturating_mul(2_i32.saturating_pow(self.setbacks)).min(LONGEST_PAUSE);
        self.resumes = now.checked_add(pause).ok();
        self.setbacks += 1;
    }

    pub(crate) fn is_over(&self, now: Timestamp) -> bool {
        self.resumes.is_none_or(|at| at <= now)
    }

    /// Whether it has paused more than once in a row.
    pub(crate) fn is_repeated(&self) -> bool {
        self.setbacks > 1
    }
}
