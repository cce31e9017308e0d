use std::path::PathBuf;

/// What a host says of a session as it opens it.
#[derive(Clone, Debug, Default)]
pub struct SessionInfo {
    /// The host's id for it.
    pub id: String,
    /// Where it is stored, unless it lives only in memory.
    pub file: Option<String>,
    /// The folder that the agent works in.
    pub project: PathBuf,
    /// The project's own settings apply.
    pub trusted: bool,
    /// Another agent started it.
    pub subagent: bool,
    /// Someone can see notices and a status line.
    pub has_ui: bool,
    /// They see them in a terminal, which can show the overlay.
    pub has_terminal: bool,
    /// Other extensions that are loaded and do part of our job.
    pub rivals: Vec<String>,
    /// One of them keeps the same ledger.
    pub other_memory: bool,
}
