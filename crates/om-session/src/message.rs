use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Content, Json, Usage};

/// Something that is sent to the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// What it holds.
    pub content: Content,
}

/// Who a message is from, with what only that sender has.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// The person. A skill that the host expanded arrives this way too.
    User,
    /// The agent.
    Assistant(Reply),
    /// A tool.
    ToolResult(ToolOutcome),
    /// A command that the person ran; the content is `$ command` and its output.
    Shell {
        /// It was cancelled, or exited with a code other than zero.
        failed: bool,
        /// It was run with `!!`, and no model may see it.
        hidden: bool,
    },
    /// An extension or the host, in the user's turn but not in the user's words.
    Injected {
        /// Its `customType`, or the host's name for the role.
        kind: String,
    },
    /// A model's summary of a branch that the person left.
    BranchSummary,
}

impl Role {
    /// Whether this is one of Throughline's own hidden messages, whose kinds all start with `om.`.
    pub fn is_ours(&self) -> bool {
        matches!(self, Self::Injected { kind } if kind.starts_with("om."))
    }
}

/// What the host records about a reply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// The provider that answered.
    pub provider: String,
    /// The model that answered.
    pub model: String,
    /// What the provider reported; all zero if it reported nothing.
    pub usage: Usage,
    /// Why it ended.
    pub stop: Stop,
    /// The provider's error.
    pub error: Option<String>,
    /// When its request went out.
    pub sent_at: Option<Timestamp>,
}

impl Reply {
    /// Whether that model answered. One id at two providers is two models, each with its own cache and
    /// prices. A reply that names no provider matches any.
    pub fn is_from(&self, provider: &str, model: &str) -> bool {
        self.model == model && (self.provider == provider || self.provider.is_empty())
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stop {
    /// The model called tools.
    ToolUse,
    /// It reached the output limit.
    Length,
    /// The request failed.
    Error,
    /// Someone cancelled it.
    Aborted,
    /// The model finished.
    #[default]
    #[serde(other)]
    Stop,
}

impl Stop {
    /// Hosts store a failed or cancelled reply, but never send it back to the model.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Error | Self::Aborted)
    }

    /// The reply failed, was cancelled or was cut off, so the model had not said all that it meant to.
    pub fn is_unfinished(self) -> bool {
        self.is_failure() || self == Self::Length
    }
}

/// What the host records about a tool's result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutcome {
    /// The call that it answers.
    pub call_id: String,
    /// The tool.
    pub tool: String,
    /// The tool failed.
    pub is_error: bool,
    /// The host has replaced its text with a notice.
    pub pruned: bool,
    /// What the tool recorded beside its text, such as answers or a todo list. It is sent to no model.
    /// We do not keep long details that only repeat the text.
    pub details: Option<Json>,
    /// Pi's record of the calls that the tool made to other tools.
    pub nested_calls: Option<Json>,
}
