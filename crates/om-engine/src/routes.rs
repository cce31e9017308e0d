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
        // A worker must see the records that are on their way to the session.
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

    fn on_prompt(&mut self, prompt: &Content, now: Timestamp) -> Vec<Action> {
        let Some(due) = self.before_prompt(prompt, now) else { return Vec::new() };
        if self.host.can.force_check {
            self.await_check_before_prompt(due);
            return Vec::new();
        }
        // A compaction that the host starts may be refused with an error, so this one waits for the turn's end.
        if self.host.can.append_compaction { self.compact_while_idle(due, now) } else { Vec::new() }
    }

    /// A run that another extension starts has no prompt to compact before, so this does not wait for one.
    fn retract_while_idle(&mut self, now: Timestamp) -> Vec<Action> {
        let can_store = self.host.can.append_compaction && !self.is_running();
        let due = can_store.then(|| self.due_to_retraction()).flatten();
        due.map(|due| self.compact_while_idle(due, now)).unwrap_or_default()
    }

    fn on_message(&mut self, message: &Message, now: Timestamp) -> Vec<Action> {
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

    fn on_job_ended(&mut self, outcome: Outcome, now: Timestamp) -> Vec<Action> {
        let Finished { entries, model, run_id, events } = self.finish_job(outcome, now);
        let log = |(event, data): (&str, _)| LogEvent { event: event.into(), run_id: Some(run_id), data };
        let store = |entry| match entry {
            Body::Spend(spend) => Action::Spend(spend, model.clone()),
            other => Action::Append(other),
        };
        events.into_iter().map(log).map(Action::Log).chain(entries.into_iter().map(store)).collect()
    }

    /// Merely looking at a session spends nothing: workers start only when the conversation moves.
    fn may_start_job(&self, event: &Event) -> bool {
        let is_a_moment_for_it = match event {
            Event::Message(Message { role: Role::ToolResult(_), .. }) => !self.awaits_turn_end(),
            Event::Working | Event::Message(_) | Event::RunEnd => true,
            Event::JobEnded(_) | Event::Stored => !self.awaits_turn_end(),
            _ => false,
        };
        self.host.can.run_jobs && is_a_moment_for_it
    }

    /// Until the turn's end is over, another extension may yet hide a new result from every model.
    fn awaits_turn_end(&self) -> bool {
        let ends_in_a_result = self.branch().view().next_back().is_some_and(|item| item.outcome().is_some());
        self.host.can.append_at_turn_end && self.is_running() && ends_in_a_result
    }
}

fn appended(entries: Vec<Body>) -> Vec<Action> {
    entries.into_iter().map(Action::Append).collect()
}
