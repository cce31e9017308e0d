use std::fmt;

use jiff::tz::TimeZone;
use om_session::{Pos, Prices};
use om_tokens::Tokens;

/// What the workers may do now. Each has its options for each of its models, in the order that they are tried.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The observer's.
    pub observer: Vec<Options>,
    /// The reflector's.
    pub reflector: Vec<Options>,
    /// The dropper's.
    pub dropper: Vec<Options>,
    /// A cut is near and its range is not observed yet, so the observer is due whatever its clock says.
    pub cut_is_near: bool,
}

/// When a worker runs on one model, and how much it is sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The model that is asked.
    pub model: JobModel,
    /// What it charges.
    pub prices: Prices,
    /// Its context window.
    pub window: Option<Tokens>,
    /// Whether the observer can fork the agent's request on it.
    pub fork: Forking,
    /// The source tokens since its watermark at which the observer is due.
    pub observe_after: Tokens,
    /// That cadence holds for forks too. Otherwise they wait until a cut is near.
    pub fork_on_clock: bool,
    /// The source tokens since its watermark at which the reflector is due.
    pub reflect_after: Tokens,
    /// The reflector first runs once the pool needs pruning. Until then the agent has every observation,
    /// and a reflection would only say one twice.
    pub reflect_when_full: bool,
    /// The size that the dropper brings the active observations back to.
    pub pool_target: Tokens,
    /// The size above which they no longer fit a summary, so that facts of reference may be dropped too.
    pub pool_max: Tokens,
    /// The most source text in one request; a fifth of the window if unset.
    pub chunk_max: Option<Tokens>,
    /// The most requests in one job.
    pub max_turns: u32,
    /// The most output of one request.
    pub max_output: Tokens,
    /// Thrift: tool traffic is clipped, and each worker sees only the memory that it needs.
    pub clip: bool,
    /// The zone of observations' timestamps.
    pub time_zone: TimeZone,
}

/// The model that a job is for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobModel {
    /// Its provider.
    pub provider: String,
    /// Its id.
    pub id: String,
    /// How hard it should think; `None` is not at all. A fork keeps the agent's own level instead.
    pub thinking: Option<String>,
}

/// Whether the agent's latest request can be sent again at the cached price.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forking {
    /// No, so the observer is sent transcripts, on its clock.
    Impossible,
    /// Not this one. The observer still waits until a cut is near, and is then sent a transcript.
    NotThisTime,
    /// Once the agent's next reply has ended, which is worth waiting for.
    Soon,
    /// Yes.
    Ready {
        /// The first position that the request does not hold.
        end: Pos,
        /// The request's size, as the provider reported it.
        prompt: Tokens,
    },
}

/// One of the three workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Worker {
    /// Records what happened.
    Observer,
    /// Records what stays true.
    Reflector,
    /// Retires observations.
    Dropper,
}

impl Plan {
    /// The plan in which every worker has the same one model.
    pub fn uniform(options: &Options) -> Self {
        let only = || vec![options.clone()];
        Self { observer: only(), reflector: only(), dropper: only(), cut_is_near: false }
    }

    pub(crate) fn of(&self, worker: Worker) -> &[Options] {
        match worker {
            Worker::Observer => &self.observer,
            Worker::Reflector => &self.reflector,
            Worker::Dropper => &self.dropper,
        }
    }
}

impl Worker {
    /// In the order of a pass.
    pub const ALL: [Self; 3] = [Self::Observer, Self::Reflector, Self::Dropper];
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["observer", "reflector", "dropper"][*self as usize])
    }
}

impl fmt::Display for JobModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&om_text::one_line(&format!("{}/{}", self.provider, self.id), NAME_BYTES))
    }
}

/// A project's settings can name a model, so its name is bounded before it is shown.
const NAME_BYTES: usize = 120;
