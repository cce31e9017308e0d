//! Replies and tool results, before oh-my-pi stores them.

use jiff::Timestamp;
use om_engine::{Arrival, Block, Engine, Json, Message, Role, Shaped, Tokens};

use super::originals::{Change, Target};
use crate::Extension;
use crate::protocol::{Action, Delivery};

/// The tool with which a subagent ends its run.
const YIELD: &str = "yield";

impl Extension {
    /// The change to make to `message`, if any.
    pub(crate) fn arrival(&mut self, message: &Message, now: Timestamp) -> Option<Change> {
        let Shaped { content, mark } = match message.role {
            Role::Assistant(_) => self.reply(message),
            _ => self.result(message, now),
        }?;
        Some(Change { target: Target::of(message)?, content, own: Some(Json::of(&mark)) })
    }

    fn reply(&mut self, reply: &Message) -> Option<Shaped> {
        self.disarm();
        self.omp.calls = reply.content.calls().cloned().collect();
        self.omp.results = Tokens::ZERO;
        if matches!(&reply.role, Role::Assistant(reply) if reply.stop.is_failure()) {
            return None;
        }
        let repaired = self.engine.repair(&reply.content)?;
        // An aside after a final reply would start another turn.
        let deliver_as = if self.omp.calls.is_empty() { Delivery::NextTurn } else { Delivery::Aside };
        self.actions.push(Action::Tell { message: Engine::recovery_notice(), deliver_as });
        let untouched = (0..reply.content.0.len()).map(Block::Kept);
        (!repaired.content.0.iter().cloned().eq(untouched)).then_some(repaired)
    }

    fn result(&mut self, result: &Message, now: Timestamp) -> Option<Shaped> {
        let Role::ToolResult(outcome) = &result.role else { return None };
        let call = self.omp.calls.iter().find(|call| call.id == outcome.call_id);
        let shaped = self.engine.shape(Arrival { call, outcome, content: &result.content });
        self.omp.results += shaped.as_ref().map_or(&result.content, |shaped| &shaped.content).tokens();
        if outcome.tool != YIELD {
            self.arm_between_turns(now);
        }
        shaped
    }
}
