use std::fmt;

use jiff::tz::TimeZone;
use om_tokens::Tokens;

/// When the workers run and how much they are sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The model that is asked.
    pub model: JobModel,
    /// The source tokens since its watermark at which the observer is due.
    pub observe_after: Tokens,
    /// The same for the reflector.
    pub reflect_after: Tokens,
    /// The size that the dropper brings the active observations back to.
    pub pool_target: Tokens,
    /// The most source text in one request; a fifth of the window if unset.
    pub chunk_max: Option<Tokens>,
    /// The most requests in one job.
    pub max_turns: u32,
    /// The most output of one request.
    pub max_output: Tokens,
    /// The context window of the workers' model.
    pub window: Option<Tokens>,
    /// Thrift: tool traffic is clipped, and each worker sees only the memory that it needs.
    pub clip: bool,
    /// The zone of observations' timestamps.
    pub time_zone: TimeZone,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            model: JobModel::default(),
            observe_after: Tokens(10_000),
            reflect_after: Tokens(20_000),
            pool_target: Tokens(10_000),
            chunk_max: None,
            max_turns: 16,
            max_output: Tokens(32_000),
            window: None,
            clip: true,
            time_zone: TimeZone::UTC,
        }
    }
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

impl Worker {
    pub(crate) const ALL: [Self; 3] = [Self::Observer, Self::Reflector, Self::Dropper];
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["observer", "reflector", "dropper"][*self as usize])
    }
}
