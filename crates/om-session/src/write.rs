//! From our types to Pi's JSON. A [`Json`](crate::Json) is written as it stands, never by way of a
//! `Value`, which could not hold one that is nested too deep.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::json;

use crate::{Block, Body, Content, Entry, EntryId, Json, Message, Role, Timestamp};

/// Writes each `"key": value` to `map`, and returns early on an error.
macro_rules! fields {
    ($map:ident, $($key:literal: $value:expr),*) => {{ $($map.serialize_entry($key, &$value)?;)* }};
}

/// One line of a session file, which [`Entry::from_json`] reads back.
impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Line<'a> {
            #[serde(flatten)]
            body: &'a Body,
            id: &'a EntryId,
            parent_id: &'a Option<EntryId>,
            timestamp: Timestamp,
        }
        Line { body: &self.body, id: &self.id, parent_id: &self.parent, timestamp: self.at }
            .serialize(serializer)
    }
}

/// An entry without its id: what Pi takes as a draft at a turn boundary.
impl Serialize for Body {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Replacement<'a> {
            content: &'a Content,
            throughline: &'a Option<Json>,
        }
        let mut map = serializer.serialize_map(None)?;
        match self {
            Self::Message(Message { role: Role::Injected { kind }, content }) => {
                fields!(map, "type": "custom_message", "customType": kind, "content": content, "display": false);
            }
            Self::Message(message) => fields!(map, "type": "message", "message": message),
            Self::Compaction(cut) => fields!(
                map, "type": "compaction", "summary": cut.summary, "firstKeptEntryId": cut.first_kept,
                "tokensBefore": cut.tokens_before, "details": cut.details
            ),
            Self::Edit(edit) => {
                let replacement =
                    edit.content.as_ref().map(|content| Replacement { content, throughline: &edit.own });
                fields!(map, "type": "context_edit", "targetId": edit.target, "replacement": replacement);
            }
            Self::Record(record) => {
                fields!(map, "type": "custom", "customType": record.kind, "data": record.data);
            }
            Self::Spend(spend) => {
                let mut usage = json!(spend.usage);
                usage["totalTokens"] = json!(spend.usage.prompt() + spend.usage.output);
                // The hosts add up every field, but show only the total.
                usage["cost"] =
                    json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": spend.dollars});
                fields!(map, "type": "usage", "kind": spend.kind, "usage": usage);
            }
            Self::ModelChange => fields!(map, "type": "model_change"),
            Self::Reset => fields!(map, "type": "reset_boundary"),
            Self::Other => fields!(map, "type": "other"),
        }
        map.end()
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let content = &self.content;
        match &self.role {
            Role::User => fields!(map, "role": "user", "content": content),
            Role::Assistant(reply) => fields!(
                map, "role": "assistant", "content": content, "provider": reply.provider, "model": reply.model,
                "usage": reply.usage, "stopReason": reply.stop, "errorMessage": reply.error,
                "timestamp": reply.sent_at.map(Timestamp::as_millisecond)
            ),
            Role::ToolResult(outcome) => {
                // The host stores when it pruned a result. We keep only whether, so any time will do.
                let pruned_at = outcome.pruned.then_some(Timestamp::UNIX_EPOCH.as_millisecond());
                fields!(
                    map, "role": "toolResult", "toolCallId": outcome.call_id, "toolName": outcome.tool,
                    "content": content, "isError": outcome.is_error, "prunedAt": pruned_at
                );
                if let Some(details) = &outcome.details {
                    fields!(map, "details": details);
                }
                if let Some(calls) = &outcome.nested_calls {
                    fields!(map, "nestedCalls": calls);
                }
            }
            Role::Shell { failed, hidden } => {
                // Pi stores the command and its output apart. Reading joined them as `$ command\noutput`.
                let text = content.text();
                let (command, output) = text.split_once('\n').unwrap_or((&text, ""));
                fields!(
                    map, "role": "bashExecution", "command": command.strip_prefix("$ ").unwrap_or(command),
                    "output": output, "exitCode": u8::from(*failed), "excludeFromContext": hidden
                );
            }
            Role::Injected { kind } => fields!(map, "role": "custom", "customType": kind, "content": content),
            Role::BranchSummary => fields!(map, "role": "branchSummary", "summary": content.text()),
        }
        map.end()
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match self {
            Self::Text { text, .. } => fields!(map, "type": "text", "text": text),
            Self::Thinking { text, .. } => fields!(map, "type": "thinking", "thinking": text),
            Self::Call(call) => fields!(
                map, "type": "toolCall", "id": call.id, "name": call.name, "arguments": call.raw_arguments()
            ),
            Self::Image => fields!(map, "type": "image"),
            Self::Native(native) => fields!(map, "type": "native", "native": native),
            Self::Kept(index) => fields!(map, "type": "kept", "index": index),
            Self::Other => fields!(map, "type": "other"),
        }
        if let Self::Text { signed: true, .. } | Self::Thinking { signed: true, .. } = self {
            fields!(map, "signed": true);
        }
        map.end()
    }
}
