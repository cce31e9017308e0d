use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use om_tokens::Tokens;
use serde::{Deserialize, Serialize};

use crate::{Block, Content, Json, Message, Reply, Role, Stop, ToolCall, ToolOutcome, Usage};

/// One line of a session.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Minted by the host.
    pub id: EntryId,
    /// The entry that it follows.
    pub parent: Option<EntryId>,
    /// When it was stored.
    pub at: Timestamp,
    /// What it is.
    pub body: Body,
}

/// What an entry is. Without an id, it is also what we ask a host to append.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// Part of the conversation.
    Message(Message),
    /// A summary in place of older entries.
    Compaction(Compaction),
    /// A change to what the model is sent of one message.
    Edit(Edit),
    /// An extension's data, never sent to the model.
    Record(Record),
    /// A request that was not a turn of the agent.
    Spend(Spend),
    /// The person chose a model.
    ModelChange,
    /// The person cleared the conversation; nothing before it counts.
    Reset,
    /// Anything else, system prompts included. It only holds its place on the branch.
    Other,
}

/// A summary that stands in for the entries before `first_kept`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compaction {
    /// What the model is sent; empty if the host keeps it in a form that is not text.
    pub summary: String,
    /// The oldest entry still sent. If it is absent or not on the branch, nothing older is kept.
    pub first_kept: Option<EntryId>,
    /// The size of the context that it replaced.
    pub tokens_before: Tokens,
    /// Its author's data.
    pub details: Json,
}

/// A change to what the model is sent of one message. The latest edit of a message wins.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    /// The message.
    pub target: EntryId,
    /// What is sent instead; `None` hides the message.
    pub content: Option<Content>,
    /// Present on Throughline's own edits, and says what they did.
    pub own: Option<Json>,
}

/// An extension's data.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its `customType`.
    pub kind: String,
    /// Its `data`.
    pub data: Json,
}

/// A request that was not a turn of the agent, such as a worker's or a cache warming.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spend {
    /// What it was for.
    pub kind: String,
    /// What the provider reported.
    pub usage: Usage,
    /// What the host says it cost.
    pub dollars: f64,
}

impl Body {
    /// A message from the person.
    pub fn user(text: impl Into<String>) -> Self {
        Self::Message(Message { role: Role::User, content: text.into().into() })
    }

    /// A reply with these blocks, for which the provider reported `usage`.
    pub fn assistant(content: impl Into<Content>, usage: Usage) -> Self {
        let content = content.into();
        let stop = if content.calls().next().is_some() { Stop::ToolUse } else { Stop::Stop };
        Self::Message(Message { role: Role::Assistant(Reply { usage, stop, ..Reply::default() }), content })
    }

    /// A reply that is only text.
    pub fn reply(text: impl Into<String>) -> Self {
        Self::assistant(text.into(), Usage::default())
    }

    /// A reply that is only a tool call.
    pub fn call(id: &str, tool: &str, arguments: impl Serialize) -> Self {
        let call = ToolCall::new(id, tool, Json::of(&arguments));
        Self::assistant(Content(vec![Block::Call(call)]), Usage::default())
    }

    /// A tool's result.
    pub fn result(call_id: &str, tool: &str, content: impl Into<Content>, is_error: bool) -> Self {
        let outcome =
            ToolOutcome { call_id: call_id.into(), tool: tool.into(), is_error, ..ToolOutcome::default() };
        Self::Message(Message { role: Role::ToolResult(outcome), content: content.into() })
    }

    /// An extension's data.
    pub fn record(kind: &str, data: &impl Serialize) -> Self {
        Self::Record(Record { kind: kind.into(), data: Json::of(data) })
    }
}

/// The id of an entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EntryId(Arc<str>);

impl EntryId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// An id for an entry that no host has named.
    pub(crate) fn numbered(number: usize) -> Self {
        format!("{number:08x}").as_str().into()
    }
}

impl From<&str> for EntryId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl Borrow<str> for EntryId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
