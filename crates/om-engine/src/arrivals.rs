//! Replies and results as they arrive, in a host that cannot edit a message once it is stored.

use om_session::{Block, Message, Role, Timestamp, ToolOutcome};
use om_tokens::Tokens;
use pcn_shaping::Arrival;

use crate::state::OpenTurn;
use crate::turn::news_of_shaping;
use crate::{Action, Delivery, Engine, Notice};

impl Engine {
    pub(crate) fn on_arrival(&mut self, message: &Message, now: Timestamp) -> Vec<Action> {
        match &message.role {
            Role::Assistant(reply) => {
                self.withdraw_from_check();
                self.turn =
                    OpenTurn { calls: message.content.calls().cloned().collect(), results: Tokens::ZERO };
                if reply.stop.is_failure() { Vec::new() } else { self.repair_on_arrival(message) }
            }
            Role::ToolResult(outcome) => self.shape_on_arrival(message, outcome, now),
            _ => Vec::new(),
        }
    }

    fn repair_on_arrival(&self, reply: &Message) -> Vec<Action> {
        let Some(repaired) = self.repair(&reply.content) else { return Vec::new() };
        // A message that follows a final reply at once would start another turn.
        let delivery = if self.turn.calls.is_empty() { Delivery::NextPrompt } else { Delivery::NextRequest };
        let mut actions = vec![Action::Queue(Self::recovery_notice(), delivery)];
        let all_kept = (0..reply.content.0.len()).map(Block::Kept);
        if !repaired.content.0.iter().cloned().eq(all_kept) {
            actions.push(Action::Replace(repaired));
        }
        actions
    }

    fn shape_on_arrival(&mut self, result: &Message, outcome: &ToolOutcome, now: Timestamp) -> Vec<Action> {
        let call = self.turn.calls.iter().find(|call| call.id == outcome.call_id);
        let shaped = self.shape(Arrival { call, outcome, content: &result.content });
        let news = shaped.as_ref().and_then(|shaped| news_of_shaping(&outcome.tool, shaped));
        self.notices.extend(news.map(Notice::info));
        self.turn.results += shaped.as_ref().map_or(&result.content, |shaped| &shaped.content).tokens();
        if self.host.final_tool != Some(outcome.tool.as_str()) {
            self.forecast_compaction(now);
        }
        shaped.map(Action::Replace).into_iter().collect()
    }
}
