//! From our types to Pi's JSON.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Value, json};

use crate::{Block, Body, Content, Entry, EntryId, Message, Role, Timestamp};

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
        let mut map = serializer.serialize_map(None)?;
        macro_rules! fields {
            ($($key:literal: $value:expr),*) => {{ $(map.serialize_entry($key, &$value)?;)* }};
        }
        match self {
            Self::Message(Message { role: Role::Injected { kind }, content }) => {
                fields!("type": "custom_message", "customType": kind, "content": content, "display": false);
            }
            Self::Message(message) => fields!("type": "message", "message": message_json(message)),
            Self::Compaction(cut) => fields!(
                "type": "compaction", "summary": cut.summary, "firstKeptEntryId": cut.first_kept,
                "tokensBefore": cut.tokens_before, "details": cut.details
            ),
            Self::Edit(edit) => {
                let replacement =
                    edit.content.as_ref().map(|content| json!({"content": content, "throughline": edit.own}));
                fields!("type": "context_edit", "targetId": edit.target, "replacement": replacement);
            }
            Self::Record(record) => fields!("type": "custom", "customType": record.kind, "data": record.data),
            Self::Spend(spend) => {
                let mut usage = json!(spend.usage);
                usage["totalTokens"] = json!(spend.usage.prompt() + spend.usage.output);
                // The hosts add up every field, but show only the total.
                usage["cost"] =
                    json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": spend.dollars});
                fields!("type": "usage", "kind": spend.kind, "usage": usage);
            }
            Self::ModelChange => fields!("type": "model_change"),
            Self::Reset => fields!("type": "reset_boundary"),
            Self::Other => fields!("type": "other"),
        }
        map.end()
    }
}

fn message_json(Message { role, content }: &Message) -> Value {
    match role {
        Role::User => json!({"role": "user", "content": content}),
        Role::Assistant(reply) => json!({
            "role": "assistant", "content": content, "provider": reply.provider, "model": reply.model,
            "usage": reply.usage, "stopReason": reply.stop, "errorMessage": reply.error,
            "timestamp": reply.sent_at.map(Timestamp::as_millisecond),
        }),
        Role::ToolResult(outcome) => json!({
            "role": "toolResult", "toolCallId": outcome.call_id, "toolName": outcome.tool, "content": content,
            "isError": outcome.is_error, "prunedAt": outcome.pruned.then_some(0),
        }),
        Role::Shell { failed, hidden } => {
            let text = content.text();
            let (command, output) = text.split_once('\n').unwrap_or((&text, ""));
            json!({
                "role": "bashExecution", "command": command.strip_prefix("$ ").unwrap_or(command), "output": output,
                "exitCode": u8::from(*failed), "excludeFromContext": hidden,
            })
        }
        Role::Injected { kind } => json!({"role": "custom", "customType": kind, "content": content}),
        Role::BranchSummary => json!({"role": "branchSummary", "summary": content.text()}),
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|block| match block {
            Block::Text { text, .. } => json!({"type": "text", "text": text}),
            Block::Thinking { text, .. } => json!({"type": "thinking", "thinking": text}),
            Block::Call(call) => {
                json!({"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.arguments()})
            }
            Block::Image => json!({"type": "image"}),
            Block::Kept(index) => json!({"type": "kept", "index": index}),
            Block::Other => json!({"type": "other"}),
        }))
    }
}
