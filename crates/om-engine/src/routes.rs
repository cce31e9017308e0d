//! The state machine: for each event, the route that this host allows.
//!
//! A host that takes entries at a turn's end gets edits and compactions there. Any other gets each
//! message changed as it arrives, and a compaction when its own check, which the engine forces, asks for one.

use om_agents::Outcome;
use om_compact::Reason;
use om_session::{Body, Content, Message, Role, Timestamp};

use crate::{Action, Engine, Event, Finished, LogEvent, TurnEnd};

impl Engine {
    /// Takes in one event, and says what the host should do.
    pub fn handle(&mut self, event: Event, now: Timestamp) -> Vec<Action> {
        let may_start_job = self.may_start_job(&event);
        let mut actions = self.route(event, now);
        // A worker must see the entries that are on their way to the session, so it waits for `Event::Stored`.
        let appends = actions.iter().any(|action| matches!(action, Action::Append(_) | Action::Spend(..)));
        if may_start_job && !appends {
            actions.extend(self.next_job(now).map(|job| Action::RunJob(Box::new(job))));
        }
        actions
    }

    fn route(&mut self, event: Event, now: Timestamp) -> Vec<Action> {
        match event {
            Event::Prompt(prompt) => return self.on_prompt(&prompt, now),
            Event::Working => {
                self.withdraw_from_check();
                self.set_running(true);
            }
            Event::RequestKept => self.request_sent(now),
            Event::Message(message) => return self.on_message(&message, now),
            Event::TurnEnd(others) => return self.on_turn_end(&others, now),
            Event::Overflow if self.host.can.append_at_turn_end => return appended(self.after_overflow(now)),
            Event::Overflow => self.await_recovery(),
            Event::CutOff => return appended(self.after_cut_off(now)),
            Event::SeekingCut => return appended(Vec::from_iter(self.place_to_cut())),
            Event::RunEnd => {
                self.withdraw_from_check();
                self.set_running(false);
                return self.retract_while_idle(now);
            }
            Event::CompactNow => return self.compact_while_idle(Reason::Manual.into(), now),
            Event::CompactionRequest(request) => return self.on_compaction_request(request, now),
            Event::Compacted => {}
            Event::CompactionEnded => self.forget_started_compaction(),
            Event::JobEnded(outcome) => return self.on_job_ended(*outcome, now),
            Event::Stored => return self.retract_while_idle(now),
        }
        Vec::new()
    }

    /// If a compaction is due before `prompt`: has the host's own check ask for it, or else appends it now.
    fn on_prompt(&mut self, prompt: &Content, now: Timestamp) -> Vec<Action> {
        self.cut_off = None;
        let Some(due) = self.before_prompt(prompt, now) else { return Vec::new() };
        if self.host.can.force_check {
            self.await_check_before_prompt(due);
            return Vec::new();
        }
        // A host that has to start the compaction itself may refuse with an error. There it waits for the
        // turn's end.
        if self.host.can.append_compaction { self.compact_while_idle(due, now) } else { Vec::new() }
    }

    /// Compacts now if the agent is idle and something retracted is in view. It does not wait for the next
    /// prompt, because a run that another extension starts has none.
    fn retract_while_idle(&mut self, now: Timestamp) -> Vec<Action> {
        let can_store = self.host.can.append_compaction && !self.is_running();
        if can_store && let Some(due) = self.due_to_retraction() {
            return self.compact_while_idle(due, now);
        }
        Vec::new()
    }

    fn on_message(&mut self, message: &Message, now: Timestamp) -> Vec<Action> {
        if let Role::Assistant(reply) = &message.role {
            self.note_cut_off(reply);
            self.heed_rate_limit(reply, now);
        }
        if !self.host.can.append_at_turn_end {
            return self.on_arrival(message, now);
        }
        self.needs_turn_end(message, now).then_some(Action::AwaitTurnEnd).into_iter().collect()
    }

    fn on_turn_end(&mut self, others: &TurnEnd, now: Timestamp) -> Vec<Action> {
        let mut entries = self.turn_end(&others.edited, now);
        if others.compacts {
            entries.retain(|entry| !matches!(entry, Body::Compaction(_)));
        }
        appended(entries)
    }

    /// The actions that log a finished job, and store its records and its cost.
    fn on_job_ended(&mut self, outcome: Outcome, now: Timestamp) -> Vec<Action> {
        let Finished { entries, model, run_id, events } = self.finish_job(outcome, now);
        let log = |(event, data): (&str, _)| LogEvent { event: event.into(), run_id: Some(run_id), data };
        let store = |entry| match entry {
            Body::Spend(spend) => Action::Spend(spend, model.clone()),
            other => Action::Append(other),
        };
        events.into_iter().map(log).map(Action::Log).chain(entries.into_iter().map(store)).collect()
    }

    /// Whether a worker may start after `event`. Workers start only when the conversation moves, so merely
    /// opening a session spends nothing.
    fn may_start_job(&self, event: &Event) -> bool {
        let event_allows_it = match event {
            Event::Message(Message { role: Role::ToolResult(_), .. }) => !self.awaits_turn_end(),
            Event::Working | Event::Message(_) | Event::RunEnd => true,
            Event::JobEnded(_) | Event::Stored => !self.awaits_turn_end(),
            _ => false,
        };
        self.host.can.run_jobs && event_allows_it
    }

    /// Whether a tool's result is the newest message, and its turn has not ended. Until it has, another
    /// extension may yet hide that result from every model, so no worker may read it.
    fn awaits_turn_end(&self) -> bool {
        let ends_in_a_result = self.branch().view().next_back().is_some_and(|item| item.outcome().is_some());
        self.host.can.append_at_turn_end && self.is_running() && ends_in_a_result
    }
}

fn appended(entries: Vec<Body>) -> Vec<Action> {
    entries.into_iter().map(Action::Append).collect()
}
