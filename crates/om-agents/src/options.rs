use std::fmt;

use jiff::tz::TimeZone;
use om_session::{Pos, Prices};
use om_tokens::Tokens;

/// What the workers may do now. Each has its options for each of its models, in the order that they are
/// tried.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The observer's.
    pub observer: Vec<Options>,
    /// The reflector's.
    pub reflector: Vec<Options>,
    /// The dropper's.
    pub dropper: Vec<Options>,
    /// A cut is near and its range is not observed yet, so the observer is due before `observe_after`
    /// is reached.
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
    /// The observer's cadence: it is due once this many source tokens follow its watermark.
    pub observe_after: Tokens,
    /// Whether `observe_after` holds for forks too. Otherwise they wait until a cut is near.
    pub fork_on_clock: bool,
    /// The reflector's cadence: it is due once this many source tokens follow its watermark.
    pub reflect_after: Tokens,
    /// The reflector first runs once the pool needs pruning. Until then the agent has every observation,
    /// and a reflection would only say one twice.
    pub reflect_when_full: bool,
    /// The size that the dropper brings the pool, which is the active observations, back to.
    pub pool_target: Tokens,
    /// The size above which the pool no longer fits a summary. The dropper may then also drop facts of
    /// reference, such as where things live and which commands work.
    pub pool_max: Tokens,
    /// The most source text in one request; a fifth of the window if unset.
    pub chunk_max: Option<Tokens>,
    /// The most requests in one job.
    pub max_turns: u32,
    /// The most output of one request.
    pub max_output: Tokens,
    /// Set under thrift: tools' calls and results are shortened, and each worker sees only the memory
    /// that it needs.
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
    /// No, so the observer is sent transcripts, every `observe_after` tokens.
    Impossible,
    /// Not the latest request. The observer is due when a fork would be, and is then sent a transcript.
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
    /// All three, in the order in which they run.
    pub const ALL: [Self; 3] = [Self::Observer, Self::Reflector, Self::Dropper];
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Observer => "observer",
            Self::Reflector => "reflector",
            Self::Dropper => "dropper",
        })
    }
}

impl fmt::Display for JobModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&om_text::one_line(&format!("{}/{}", self.provider, self.id), NAME_BYTES))
    }
}

/// A project's settings can name a model, so its name is bounded before it is shown.
const NAME_BYTES: usize = 120;
