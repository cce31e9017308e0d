//! The host's side of the engine's events and actions, by Pi's route or by oh-my-pi's.

use om_engine::{
    Action, Answer, Awaited, Body, Capabilities, CompactionRequest, Delivery, Event, Message, Starter,
};

use super::{Rig, Route, same_state};

impl Rig {
    /// As that host, which is also handed the workers' jobs and keeps requests for forks.
    pub fn on(mut self, route: Route) -> Self {
        let is_pi = route == Route::Pi;
        self.engine.host.can = Capabilities {
            append_at_turn_end: is_pi,
            append_compaction: is_pi,
            force_check: !is_pi,
            run_jobs: true,
        };
        self
    }

    pub fn route(&self) -> Route {
        if self.engine.host.can.append_at_turn_end { Route::Pi } else { Route::Omp }
    }

    /// Sends an event and does what the engine asks. Returns the entries that this stored.
    pub fn send(&mut self, event: impl Fn() -> Event) -> Vec<Body> {
        let actions = self.ask(event);
        self.carry_out(actions)
    }

    /// Sends an event, to a restarted engine too if there is a twin.
    pub fn ask(&mut self, event: impl Fn() -> Event) -> Vec<Action> {
        let may_compact = matches!(
            event(),
            Event::Prompt(_)
                | Event::TurnEnd(_)
                | Event::Overflow
                | Event::CompactNow
                | Event::CompactionRequest(_)
        );
        if !(self.twin && may_compact) {
            return self.engine.handle(event(), self.now);
        }
        let mut twin = self.restarted(self.engine.settings().clone());
        // Two things are not on the branch: a compaction that is under way, and whether the observer is failing.
        let knows_as_much = self.engine.awaited_compaction().is_none()
            && twin.can_wait_for_observer(self.now) == self.engine.can_wait_for_observer(self.now);
        let actions = self.engine.handle(event(), self.now);
        if knows_as_much {
            let twins = twin.handle(event(), self.now);
            assert_eq!(format!("{actions:?}"), format!("{twins:?}"), "a restarted engine answers otherwise");
        }
        same_state(&mut self.engine, &mut twin, self.now);
        actions
    }

    pub fn carry_out(&mut self, actions: Vec<Action>) -> Vec<Body> {
        let mut stored = Vec::new();
        let mut later = Vec::new();
        for action in actions {
            match action {
                Action::Append(body) => stored.push(body),
                Action::Spend(spend, _) => stored.push(Body::Spend(spend)),
                Action::Rewrite(edit) => stored.push(Body::Edit(edit)),
                Action::AwaitTurnEnd => self.pending.turn_end = true,
                Action::Replace(shaped) => self.pending.replacement = Some(shaped),
                Action::Queue(body, delivery) => self.pending.queued.push((body, delivery)),
                Action::RunJob(job) => self.pending.jobs.push_back(*job),
                Action::Answer(Answer::Theirs(anchors)) => self.pending.hosts_summary = Some(anchors),
                Action::Answer(Answer::Ours(compaction)) => {
                    stored.push(Body::Compaction(compaction));
                    later.push(Step::Redraw);
                }
                Action::StartCompaction => later.push(Step::Compact),
                Action::CancelCompaction | Action::Log(_) => {}
            }
        }
        self.apply(&stored);
        if !stored.is_empty() {
            later.push(Step::ConfirmStored);
        }
        for step in later {
            stored.extend(match step {
                Step::Redraw => self.send(|| Event::Compacted),
                Step::ConfirmStored => self.send(|| Event::Stored),
                Step::Compact => {
                    [self.request_compaction(Starter::Engine, false), self.send(|| Event::CompactionEnded)]
                        .concat()
                }
            });
        }
        stored
    }

    /// Stores a reply or a result, as the engine would have it. Returns the engine's entries.
    pub fn arrive(&mut self, message: Message) -> Vec<Body> {
        let mut stored = self.send(|| Event::Message(message.clone()));
        let id = self.add(Body::Message(message));
        let edit = Vec::from_iter(self.pending.replacement.take().map(|shaped| shaped.into_edit(id)));
        self.apply(&edit);
        stored.extend(edit);
        stored
    }

    /// The host's own check of the context's size, which finds it too large if the engine wants that.
    pub fn check(&mut self) -> Vec<Body> {
        match self.engine.awaited_compaction() {
            Some(awaited) => self.request_compaction(Starter::HostCheck, awaited == Awaited::Started),
            None => Vec::new(),
        }
    }

    pub fn request_compaction(&mut self, starter: Starter, overflow: bool) -> Vec<Body> {
        self.send(|| {
            Event::CompactionRequest(CompactionRequest { starter, overflow, has_instructions: false })
        })
    }

    /// Stores the hidden messages that were queued for this moment.
    pub fn deliver(&mut self, moment: Delivery) -> Vec<Body> {
        let due = self.pending.queued.extract_if(.., |(_, delivery)| *delivery == moment);
        let messages: Vec<_> = due.map(|(message, _)| message).collect();
        self.apply(&messages);
        messages
    }
}

/// What a host does once the entries of one answer are stored.
enum Step {
    Redraw,
    ConfirmStored,
    Compact,
}
