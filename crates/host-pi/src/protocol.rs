//! What the shim and the adapter say to each other. `extension/protocol.ts` has the other side.

use std::path::PathBuf;

use om_display::Palette;
use om_engine::{Body, EntryId, Json, Message, Notice, Query};
use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::omp::{Change, Steering};
use crate::rivals::Neighbours;

/// A hook, or another reason to call.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Event {
    /// What to register with the host.
    Describe {},
    Start(Start),
    Environment(Environment),
    /// The person sent a prompt while the agent was idle.
    Prompt {
        text: String,
        images: usize,
    },
    RunStart {},
    /// oh-my-pi is about to send a request.
    Request {},
    /// oh-my-pi will store this message as we leave it.
    Arrival {
        message: Message,
    },
    /// A message is complete, and about to be stored.
    Message {
        message: Message,
    },
    TurnEnd {
        drafts: Vec<Draft>,
    },
    /// The run is about to end because the provider refused a request as too large.
    Overflow {},
    RunEnd {},
    BeforeCompact {
        overflow: bool,
        has_instructions: bool,
        /// oh-my-pi's own check asks, not a command.
        #[serde(default)]
        automatic: bool,
        /// The shim started it, because we asked.
        ours: bool,
    },
    Compacted {
        from_extension: bool,
    },
    /// A compaction that we asked for is over, one way or another.
    CompactionEnded {},
    JobEnded {},
    /// Only the new entries.
    Sync {},
    Command {
        name: String,
        args: String,
    },
    Complete {
        name: String,
        prefix: String,
    },
    Recall(Query),
    Render {
        width: usize,
        height: usize,
        palette: Palette,
    },
    /// The shim caught an error.
    Fault {
        message: String,
    },
    Shutdown {},
}

/// A session was opened.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Start {
    pub(crate) cwd: PathBuf,
    pub(crate) session_id: String,
    pub(crate) session_file: Option<String>,
    pub(crate) subagent: bool,
    pub(crate) trusted: bool,
    pub(crate) has_ui: bool,
    pub(crate) mode: String,
    pub(crate) neighbours: Neighbours,
}

/// What another extension is appending at the same turn boundary.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Draft {
    pub(crate) r#type: String,
    pub(crate) target_id: Option<EntryId>,
}

/// The answer to an event.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Reply {
    /// Its shape depends on the event; `null` passes the event through.
    pub(crate) result: Json,
    pub(crate) actions: Vec<Action>,
}

/// Something for the shim to do.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Action {
    Notify(Notice),
    /// A command's answer, which must be seen even without a UI.
    Show(Notice),
    Status {
        text: Option<String>,
    },
    Copy {
        text: String,
    },
    Append {
        entry: Body,
    },
    /// A worker's request, for the host's own totals.
    Spend {
        entry: Body,
        model: ModelRef,
    },
    RunJob {
        model: ModelRef,
        thinking: Option<String>,
    },
    /// Have the host start a compaction, and wait for it.
    Compact,
    /// Lay these values over oh-my-pi's settings.
    Steer {
        settings: Steering,
    },
    /// Change a message that oh-my-pi has stored.
    Rewrite {
        change: Change,
    },
    /// Queue a hidden message in oh-my-pi.
    Tell {
        message: Body,
        deliver_as: Delivery,
    },
    Dashboard,
    /// Send the whole branch with the next event.
    Resync,
}

/// When oh-my-pi sends a queued message.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Delivery {
    /// With the next request of this run.
    Aside,
    /// With the next prompt.
    NextTurn,
}

/// A model in the host's registry.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ModelRef {
    pub(crate) provider: String,
    pub(crate) id: String,
}

impl Event {
    pub(crate) fn moves_the_screen(&self) -> bool {
        matches!(
            self,
            Self::Message { .. } | Self::Arrival { .. } | Self::Prompt { .. } | Self::BeforeCompact { .. }
        )
    }
}
