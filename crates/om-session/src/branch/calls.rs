//! A branch's tool calls, and what each did.

use std::ops::Range;

use om_tools::{Activity, Call};
use serde_json::Value;

use super::{Branch, Item, Pos};
use crate::{Body, Json, Message, Role, ToolCall, ToolOutcome};

impl Branch {
    /// The call that the tool result at `pos` answers.
    pub fn call_of(&self, pos: Pos) -> Option<&ToolCall> {
        let Body::Message(Message { role: Role::ToolResult(outcome), .. }) = &self.entry(pos).body else {
            return None;
        };
        let reply = self.turn_start(pos)?;
        self.source(reply)?.content.calls().find(|call| call.id == outcome.call_id)
    }

    /// What the call answered by the tool result at `pos` did, worked out once. `None` if no result is
    /// there, or if it or its call is hidden.
    pub fn activity(&self, pos: Pos) -> Option<&Activity> {
        let outcome = self.source(pos)?.outcome()?;
        let cached = &self.slots[pos].activity;
        if let Some(activity) = cached.get() {
            return Some(activity);
        }
        let call = self.call_of(pos)?;
        // Details may repeat the text that someone else's edit removed.
        let redacted = self.foreign_edit_of(pos).map(|_| ToolOutcome { details: None, ..outcome.clone() });
        let outcome = redacted.as_ref().unwrap_or(outcome);
        Some(cached.get_or_init(|| Box::new(self.describe(call, Some(outcome)))))
    }

    /// Each tool result in `range`, as its [`source`](Self::source), with its [`activity`](Self::activity).
    pub fn activities(&self, range: Range<Pos>) -> impl DoubleEndedIterator<Item = (Item<'_>, &Activity)> {
        range.filter_map(|pos| Some((self.source(pos)?, self.activity(pos)?)))
    }

    /// What `call` did, given its `outcome` if it has one. Unlike [`activity`](Self::activity) it needs
    /// no stored result, and is worked out each time.
    pub fn describe(&self, call: &ToolCall, outcome: Option<&ToolOutcome>) -> Activity {
        let value = |json: Option<&Json>| json.and_then(Json::read::<Value>).unwrap_or_default();
        let call = Call {
            name: &call.name,
            arguments: call.arguments(),
            failed: outcome.is_some_and(|outcome| outcome.is_error),
            details: &value(outcome.and_then(|outcome| outcome.details.as_ref())),
            nested_calls: &value(outcome.and_then(|outcome| outcome.nested_calls.as_ref())),
        };
        self.tools.describe(call, &self.cwd)
    }
}
