use std::sync::Arc;

use jiff::SignedDuration;
use jiff::tz::TimeZone;
use om_compact::Disk;
use om_session::{Prices, Vocabulary};
use om_tokens::Tokens;

/// What Pi leaves free of the window by default.
pub const HOST_RESERVE: Tokens = Tokens(16_384);
/// The usual size of a summary that a model writes in Pi's own compaction.
pub const HOST_SUMMARY: Tokens = Tokens(2_500);

/// What the engine must know of the program that it runs in.
#[derive(Clone, Debug)]
pub struct Host {
    /// What the host lets the engine do.
    pub can: Capabilities,
    /// The features that are off because of the host's version, in words for the person.
    pub limits: Vec<String>,
    /// The tool whose call ends a run, if it has one. No request follows that result, so no compaction does.
    pub final_tool: Option<&'static str>,
    /// The host compacts by itself near the end of the window.
    pub compacts: bool,
    /// The context size at which it compacts, if that is not the window less the reserve.
    pub compacts_above: Option<Tokens>,
    /// The room that the person wants left for a reply.
    pub reserve: Option<Tokens>,
    /// How much of the latest conversation the person wants a compaction to keep word for word.
    pub keep_recent: Option<Tokens>,
    /// The session is a subagent's or is not stored, so it is too short-lived to benefit from memory.
    pub ephemeral: bool,
    /// Workers may be sent the conversation.
    pub allows_workers: bool,
    /// Another extension keeps the ledger.
    pub other_memory: bool,
    /// New tool results are shaped.
    pub shaping: bool,
    /// The folder that the agent works in, so that a file's two paths count as one.
    pub cwd: String,
    /// What its tools do. Define any that do not have the usual names and arguments.
    pub tools: Vocabulary,
    /// The files that the agent's tools work on. With it, a summary checks the excerpts that it carries.
    pub disk: Option<Arc<dyn Disk>>,
    /// The zone of the times in observations.
    pub time_zone: TimeZone,
}

/// What a host lets the engine do, from which the engine chooses its routes.
///
/// The default is an agent that stores whatever it is given, and asks for jobs itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// It takes edits and a compaction at a turn's end. Otherwise messages are changed as they arrive.
    pub append_at_turn_end: bool,
    /// It takes a compaction while the agent is idle. Otherwise it is told to start one.
    pub append_compaction: bool,
    /// Its own check of the context's size, before a prompt and between turns, can be made to ask for a
    /// compaction.
    pub force_check: bool,
    /// It runs the jobs that it is handed. Otherwise it asks for them, if it runs any.
    pub run_jobs: bool,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self { append_at_turn_end: true, append_compaction: true, force_check: false, run_jobs: false }
    }
}

impl Default for Host {
    fn default() -> Self {
        Self {
            can: Capabilities::default(),
            limits: Vec::new(),
            final_tool: None,
            compacts: false,
            compacts_above: None,
            reserve: None,
            keep_recent: None,
            ephemeral: false,
            allows_workers: true,
            other_memory: false,
            shaping: true,
            cwd: String::new(),
            tools: Vocabulary::default(),
            disk: None,
            time_zone: TimeZone::UTC,
        }
    }
}

/// What a model declares about itself. Zero is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    /// Its provider.
    pub provider: String,
    /// Its id, as its replies give it.
    pub id: String,
    /// Its context window.
    pub window: Tokens,
    /// Its longest reply.
    pub max_output: Tokens,
    /// Its prices. Without them, thrift goes by the usual ones, unless the model is `loopback`.
    pub prices: Prices,
    /// How long its prompt cache lasts unused.
    pub cache_lifetime: Option<SignedDuration>,
    /// It is served from the local machine.
    pub loopback: bool,
}
