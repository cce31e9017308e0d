//! Replies and results as they arrive, in a host that cannot edit a message once it is stored.

use om_session::{Block, Message, Role, Stop, Timestamp, ToolOutcome};
use om_tokens::Tokens;
use pcn_shaping::Arrival;

use crate::state::OpenTurn;
use crate::turn::news_of_shaping;
use crate::{Action, Delivery, Engine, Notice};

impl Engine {
    /// Repairs a reply or shapes a tool result, before the host stores it.
    pub(crate) fn on_arrival(&mut self, message: &Message, now: Timestamp) -> Vec<Action> {
        match &message.role {
            Role::Assistant(reply) => {
                // A new reply means that the host's check of the context's size is over.
                self.withdraw_from_check();
                self.turn =
                    OpenTurn { calls: message.content.calls().cloned().collect(), ..OpenTurn::default() };
                if reply.stop == Stop::Length {
                    self.await_retry();
                }
                if reply.stop.is_failure() { Vec::new() } else { self.repair_on_arrival(message) }
            }
            Role::ToolResult(outcome) => self.shape_on_arrival(message, outcome, now),
            _ => Vec::new(),
        }
    }

    /// The size of the results that have arrived and are not on the branch yet. A host may store them only
    /// once its next request has gone out.
    pub(crate) fn unstored_results(&self) -> Tokens {
        let branch = self.branch();
        let after_reply = branch.replies().last().map_or(0, |pos| pos + 1);
        self.turn.results - (after_reply..branch.len()).map(|pos| branch.shown_tokens(pos)).sum()
    }

    /// If `reply` has degenerated: the actions that tell the model so, and store the repaired content.
    fn repair_on_arrival(&self, reply: &Message) -> Vec<Action> {
        let Some(repaired) = self.repair(&reply.content) else { return Vec::new() };
        // A message that follows a final reply at once would start another turn.
        let delivery = if self.turn.calls.is_empty() { Delivery::NextPrompt } else { Delivery::NextRequest };
        let mut actions = vec![Action::Queue(Self::recovery_notice(), delivery)];
        let all_kept = (0..reply.content.0.len()).map(Block::Kept);
        let is_unchanged = repaired.content.0.iter().cloned().eq(all_kept);
        if !is_unchanged {
            actions.push(Action::Replace(repaired));
        }
        actions
    }

    /// The action that replaces `result` with its shaped form, if it has one. Also notes whether the host
    /// should ask for a compaction after this turn, and queues memory that came too late for the last one.
    fn shape_on_arrival(&mut self, result: &Message, outcome: &ToolOutcome, now: Timestamp) -> Vec<Action> {
        let call = self.turn.calls.iter().find(|call| call.id == outcome.call_id);
        let shaped = self.shape(Arrival { call, outcome, content: &result.content });
        let is_last_result = call.is_some() && self.turn.answered + 1 == self.turn.calls.len();
        self.turn.answered += usize::from(call.is_some());
        let news = shaped.as_ref().and_then(|shaped| news_of_shaping(&outcome.tool, shaped));
        self.notices.extend(news.map(Notice::info));
        self.turn.results += shaped.as_ref().map_or(&result.content, |shaped| &shaped.content).tokens();
        let ends_the_run = self.host.final_tool == Some(outcome.tool.as_str());
        let mut actions = Vec::from_iter(shaped.map(Action::Replace));
        if ends_the_run {
            return actions;
        }
        self.forecast_compaction(now);
        // Only with the last result, since a memory may be forgotten while a slow call runs. Not ahead of a
        // compaction, whose summary has all the memory.
        if is_last_result && self.expected.is_none() {
            actions.extend(self.late_memory().map(|memory| Action::Queue(memory, Delivery::NextRequest)));
        }
        actions
    }
}
