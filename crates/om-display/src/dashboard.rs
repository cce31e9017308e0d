use std::time::Duration;

use om_tokens::Tokens;

use crate::Sample;

/// All that the overlay shows. Its texts need no cleaning: escape codes and line breaks are removed on
/// drawing.
#[derive(Clone, Debug, Default)]
pub struct Dashboard {
    /// What is going on, in a sentence.
    pub outlook: String,
    /// The latest compaction, if there has been one.
    pub last_compaction: Option<LastCompaction>,
    /// The options for how often to compact.
    pub choices: Vec<Choice>,
    /// The context now.
    pub context: Tokens,
    /// The model's window, if known.
    pub window: Option<Tokens>,
    /// The size of context at which a compaction is due at the latest, if a trigger is on.
    pub trigger: Option<Tokens>,
    /// The context at each request, oldest first.
    pub history: Vec<Sample>,
    /// The share of input tokens read from the provider's cache, from 0 to 1, once there is usage.
    pub cache_hit_rate: Option<f64>,
    /// What the memory workers are doing.
    pub workers: Workers,
    /// Tokens kept out of the context in this session. It needs no analytics store.
    pub kept_out: Tokens,
    /// The totals that need a store.
    pub stored: Stored,
    /// This session's tokens kept out by each strategy, in any order.
    pub strategies: Vec<(String, Tokens)>,
    /// The latest times that something was kept out, newest first.
    pub recent: Vec<Impact>,
    /// This session's savings; `None` if the model has no prices.
    pub money: Option<Money>,
    /// The switches in force, such as `passive`.
    pub switches: Vec<String>,
}

/// What a compaction did.
#[derive(Clone, Debug, Default)]
pub struct LastCompaction {
    /// How long ago, if known.
    pub age: Option<Duration>,
    /// Why it happened.
    pub reason: String,
    /// What left the context.
    pub cut: String,
    /// What stayed, or took its place.
    pub kept: String,
}

/// An option that the person picks by pressing a key.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// The key.
    pub key: &'static str,
    /// What it chooses.
    pub label: &'static str,
    /// It is the one in force.
    pub is_chosen: bool,
}

/// The memory workers.
#[derive(Clone, Debug, Default)]
pub struct Workers {
    /// A few words, such as `idle`, `observing` or `paused until 14:05`.
    pub state: String,
    /// Whether the state is a fault, to be drawn as a warning.
    pub troubled: bool,
    /// The model requests that they have made in this session.
    pub requests: u64,
}

/// What the analytics store has to say.
#[derive(Clone, Debug, Default)]
pub enum Stored {
    /// Its first answer has not come yet.
    #[default]
    Loading,
    /// Tokens kept out.
    Totals {
        /// In this project.
        project: Tokens,
        /// In all that the store has counted.
        lifetime: Tokens,
    },
    /// There is no store, for this reason.
    Unavailable(String),
}

/// One time that something was kept out.
#[derive(Clone, Debug, Default)]
pub struct Impact {
    /// The strategy's name, or `compaction`.
    pub kind: String,
    /// The tool whose result was shaped.
    pub tool: Option<String>,
    /// The tokens that it kept out.
    pub kept_out: Tokens,
    /// How long ago, if known.
    pub age: Option<Duration>,
}

/// Dollars at API prices. The three costs are positive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Money {
    /// Saved by sending less.
    pub gross: f64,
    /// Spent on the workers.
    pub workers: f64,
    /// Spent on filling the cache again after our compactions.
    pub lost_cache: f64,
    /// Spent on what the agent fetched again after our compactions.
    pub refetched: f64,
}

impl Money {
    /// What is left of the saving; negative for a loss.
    pub fn net(self) -> f64 {
        self.gross - self.workers - self.lost_cache - self.refetched
    }
}
