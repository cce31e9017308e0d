//! What the shim sends.

use std::path::PathBuf;

use om_app::Palette;
use om_engine::{EntryId, Json, Message, Query};
use serde::Deserialize;
use ts_rs::TS;

use crate::environment::{Environment, HostModel};
use crate::internals::Internal;
use crate::rivals::Neighbours;

/// What the shim reports: one of the host's hooks, or a request of its own.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Event {
    /// Asks what to register with the host.
    Describe,
    Start(Start),
    Environment(Environment),
    /// An input, before the host expands it: what the person typed, or null if an extension sent it.
    Input(Option<String>),
    /// The person sent this line, and Pi found no command in it.
    Unrecognised(String),
    /// The person sent a prompt while the agent was idle.
    Prompt {
        text: String,
        images: usize,
    },
    /// A run starts, or the agent is about to send a request.
    Working,
    /// Pi is putting a request together.
    Context,
    /// Pi is about to send its last request again, to keep the cache warm.
    Warming,
    /// The agent's request is going out, and the shim has kept it for a fork.
    RequestKept,
    /// A reply or a result is complete, and about to be stored.
    Message(#[ts(type = "object")] Message),
    /// What other extensions are appending at this turn's end.
    TurnEnd(Vec<Draft>),
    /// The provider refused a request as too large.
    Overflow,
    /// On Pi, a run is about to end in an error other than an overflow.
    Failed,
    /// On Pi, a run is about to end in a reply that was cut off at its length.
    CutOff,
    /// oh-my-pi has begun an automatic compaction, and will now look for a place to cut.
    SeekingCut,
    RunEnd,
    BeforeCompact {
        /// The host's word for why, such as `threshold` or `overflow`. For a command Pi says `manual`, and
        /// oh-my-pi gives none.
        #[ts(optional)]
        reason: Option<String>,
        has_instructions: bool,
        /// The shim started it, because we asked.
        ours: bool,
    },
    Compacted {
        from_extension: bool,
    },
    /// A compaction that we asked for is over, one way or another.
    CompactionEnded,
    JobEnded,
    /// The model's message for an `ask`. A request that threw is reported as a message that failed.
    Answered(#[ts(type = "object")] Json),
    /// The models in the host's registry that declare no price, and so may be local. Sent before the first
    /// `recall`.
    Unpriced(Vec<HostModel>),
    /// Nothing happened, except that the entries sent with this event were stored.
    Sync,
    Command {
        name: String,
        args: String,
    },
    Complete {
        name: String,
        prefix: String,
    },
    Recall(#[ts(type = "unknown")] Query),
    Render {
        width: usize,
        height: usize,
        #[ts(type = "Record<string, string>")]
        palette: Palette,
    },
    /// This key was pressed in the overlay.
    Key(String),
    /// The shim caught this error.
    Fault(String),
    Shutdown,
}

/// A session was opened.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub(crate) struct Start {
    pub(crate) cwd: PathBuf,
    pub(crate) session_id: String,
    pub(crate) session_file: Option<String>,
    pub(crate) subagent: bool,
    pub(crate) trusted: bool,
    pub(crate) has_ui: bool,
    /// `tui`, `rpc`, `print` or `json`.
    pub(crate) mode: String,
    pub(crate) neighbours: Neighbours,
    pub(crate) missing: Vec<Internal>,
}

/// An entry that another extension is appending.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Draft {
    pub(crate) r#type: String,
    #[ts(optional, type = "string")]
    pub(crate) target_id: Option<EntryId>,
}
