//! What the shim is sent.

use std::collections::BTreeMap;

use om_app::Command;
use om_engine::{Body, Content, EntryId, Json, Level, Message, Role, Timestamp};
use om_recall::ImageRef;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

/// The answer to an event. The default passes the event through.
#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reply {
    pub(crate) actions: Vec<Action>,
    /// For `describe`.
    pub(crate) description: Option<Description>,
    /// For `start`: the models to look up for each `environment`.
    pub(crate) worker_models: Vec<ModelRef>,
    /// For `unrecognised`: it was a command of ours, and is not for the model.
    pub(crate) handled: bool,
    /// For `prompt` and `working`: the text to add to the system prompt.
    pub(crate) hint: Option<String>,
    /// For `context`: by `provider/id`, the time up to which that model's replies are sent without their
    /// thinking.
    #[ts(type = "Record<string, number>")]
    pub(crate) stale_thinking: BTreeMap<String, i64>,
    /// For `context`: the request ends in a hidden message of ours, which must not be billed as a prompt.
    pub(crate) is_follow_up: bool,
    /// For `warming`: stop, because the history has changed and no later request could read that cache.
    pub(crate) stop_warming: bool,
    /// For `message`, on Pi: send `turnEnd` when this turn is over.
    pub(crate) await_turn_end: bool,
    /// For `message`, on oh-my-pi: store it with this change.
    pub(crate) change: Option<Change>,
    /// For `turnEnd`, `overflow`, `cutOff` and `failed`, on Pi: the entries to append.
    #[ts(type = "SessionBoundaryDraft[]")]
    pub(crate) drafts: Vec<Body>,
    /// For `beforeCompact`.
    pub(crate) compaction: Option<CompactionAnswer>,
    /// For `complete`: the arguments that could follow the command.
    pub(crate) completions: Vec<&'static str>,
    /// For `recall`.
    pub(crate) recalled: Option<Recalled>,
    /// For `render`.
    pub(crate) lines: Vec<String>,
}

/// Something for the shim to do.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Action {
    Notify {
        #[ts(type = r#""info" | "warning""#)]
        level: Level,
        text: String,
        /// It is a command's answer, which must be seen even without an interface.
        is_answer: bool,
    },
    Status {
        text: Option<String>,
    },
    Copy {
        text: String,
    },
    Append {
        #[ts(type = "SessionBoundaryDraft & { tokensBefore: number }")]
        entry: Body,
    },
    /// A worker's request, for the host's own totals.
    Spend {
        #[ts(type = "{ kind: string; usage: Usage }")]
        entry: Body,
        model: ModelRef,
    },
    RunJob {
        model: ModelRef,
        #[ts(type = "ThinkingLevel | null")]
        thinking: Option<String>,
    },
    /// Send one request beside the agent's work, and report with `answered`.
    Ask {
        model: ModelRef,
        request: HostRequest,
        /// When to give it up.
        timeout_ms: u32,
        /// How long a closing session waits for the answer.
        closing_grace_ms: u32,
    },
    /// Have the host start a compaction, and wait for it.
    Compact,
    /// Lay these values over oh-my-pi's settings.
    Overlay {
        #[ts(type = "Record<string, object>")]
        settings: Value,
    },
    /// Change a message that oh-my-pi has stored.
    Rewrite {
        change: Change,
    },
    /// Queue a hidden message in oh-my-pi.
    Queue {
        #[ts(type = "object")]
        message: Body,
        deliver_as: DeliverAs,
    },
    Dashboard,
    /// Send the whole branch with the next event.
    Resync,
}

/// When oh-my-pi sends a queued message: with the next request of this run, or with the next prompt.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) enum DeliverAs {
    Aside,
    NextTurn,
}

/// A model in the host's registry.
#[derive(Clone, Debug, Serialize, TS)]
pub(crate) struct ModelRef {
    pub(crate) provider: String,
    pub(crate) id: String,
}

/// What to register with the host.
#[derive(Debug, Serialize, TS)]
pub(crate) struct Description {
    #[ts(type = "{ name: string; description: string }[]")]
    pub(crate) commands: &'static [Command],
    #[ts(type = "{ name: string; description: string; parameters: object }")]
    pub(crate) tool: Value,
    pub(crate) shortcut: Option<Shortcut>,
}

/// A key that runs a command.
#[derive(Debug, Serialize, TS)]
pub(crate) struct Shortcut {
    pub(crate) key: String,
    pub(crate) description: &'static str,
    pub(crate) command: &'static str,
    pub(crate) args: &'static str,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Recalled {
    pub(crate) text: String,
    pub(crate) is_error: bool,
    /// To send after the text: the block at this index in this entry, which is a message or an
    /// `om.original` record.
    #[ts(type = "{ entry: string; block: number }[]")]
    pub(crate) images: Vec<ImageRef>,
}

/// What the host should do about the compaction that it is about to make.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(crate) enum CompactionAnswer {
    Ours {
        #[ts(type = "object")]
        compaction: Body,
    },
    /// The host's own model writes the summary.
    Theirs {
        /// Facts for the summary to keep, added to the messages that are summarised.
        anchors: Option<String>,
    },
    Cancel,
}

/// Our change to a message in oh-my-pi. The shim stores it with the message's own content, as `original`.
#[derive(Debug, Serialize, TS)]
pub(crate) struct Change {
    #[ts(type = "{ entry?: string; call?: string; reply?: string }")]
    pub(crate) target: Target,
    /// A `kept` block stands for the message's own block at that index.
    #[ts(type = "{ type: string; index?: number }[]")]
    pub(crate) content: Content,
    /// Our note of what the change did, stored with it.
    #[ts(type = "unknown")]
    pub(crate) own: Option<Json>,
}

/// The message that a change is for. One that is not stored yet has no id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Target {
    /// The coming result of this call.
    Call(String),
    /// The coming reply to the request that was sent at this time.
    Reply(Timestamp),
    /// A stored message, which is rewritten in the file.
    Entry(EntryId),
}

impl Target {
    /// The target for a message that is not stored yet. Only results and replies can have one.
    pub(crate) fn of(message: &Message) -> Option<Self> {
        match &message.role {
            Role::ToolResult(outcome) => Some(Self::Call(outcome.call_id.clone())),
            Role::Assistant(reply) => reply.sent_at.map(Self::Reply),
            _ => None,
        }
    }
}

/// A request that a job asks the shim to make through the host.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ModelCall {
    Complete(HostRequest),
    Fork(ForkCall),
}

/// A request of our own, as the arguments that pi-ai, the hosts' model library, takes.
#[derive(Debug, Serialize, TS)]
pub(crate) struct HostRequest {
    #[ts(type = "Context")]
    pub(crate) context: Value,
    #[ts(type = "object")]
    pub(crate) options: Value,
}

/// The agent's latest request again, with one more message.
#[derive(Debug, Serialize, TS)]
pub(crate) struct ForkCall {
    pub(crate) prompt: String,
    /// On Pi: that message in the provider's own form.
    pub(crate) addition: Option<Addition>,
}

/// A message to add to a request's body, and where it goes.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Addition {
    /// The key under which the body holds its messages.
    pub(crate) list: &'static str,
    #[ts(type = "object")]
    pub(crate) message: Json,
    /// Messages of this role that end the request stay at its end.
    pub(crate) last_role: Option<&'static str>,
}
