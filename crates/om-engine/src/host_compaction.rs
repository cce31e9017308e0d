//! Compactions that go through the host: the engine has it ask for one, and answers when it does.
//!
//! "The check" is the host's own check of the context's size. A host with `force_check` makes that check find
//! the context too large while `Engine::expected` is set.

use om_compact::Reason;
use om_session::{Body, Role, Timestamp};
use om_tokens::Tokens;

use crate::state::Expected;
use crate::{Action, Answer, Awaited, CompactionRequest, Due, Engine, Pause, Starter};

/// Results that fill this share of the window may have to become excerpts, which cannot wait a turn.
const LARGE_TURN: f64 = 0.125;

impl Engine {
    /// The compaction that the host should ask for next. Read it after each event, and set the host's own
    /// compaction up to match.
    pub fn awaited_compaction(&self) -> Option<Awaited> {
        Some(match self.expected? {
            Expected::Started(_) | Expected::Overflow => Awaited::Started,
            Expected::BeforePrompt(_) | Expected::BetweenTurns => Awaited::AtNextCheck,
        })
    }

    /// Compacts between runs: appends the compaction if the host allows that, and otherwise has the host
    /// start one. Returns no actions if there is nothing to compact, or one has been started already.
    pub(crate) fn compact_while_idle(&mut self, due: Due, now: Timestamp) -> Vec<Action> {
        if self.host.can.append_compaction {
            let Some(compaction) = self.compact(due, now) else { return Vec::new() };
            let images = self.images_cut_by(&compaction);
            return [Body::Compaction(compaction)].into_iter().chain(images).map(Action::Append).collect();
        }
        if self.has_started_compaction() || !self.host_finds_a_cut() {
            return Vec::new();
        }
        self.expected = Some(Expected::Started(due));
        vec![Action::StartCompaction]
    }

    /// Has the host's check, which runs before the prompt is sent, ask for the compaction that is `due`.
    pub(crate) fn await_check_before_prompt(&mut self, due: Due) {
        if self.host_finds_a_cut() {
            self.expect_from_check(Expected::BeforePrompt(due));
        }
    }

    /// Has the host's next check ask for a compaction if this turn's results will probably make one due. The
    /// check follows the last result with no event between, so this must guess before they are stored. The
    /// decision itself is taken when the host asks.
    pub(crate) fn forecast_compaction(&mut self, now: Timestamp) {
        // Only limits are forecast, since thrift can wait a turn.
        let status = self.status(now);
        let is_urgent = self.turn.results > self.model.window.times(LARGE_TURN)
            || status.context + self.turn.results >= self.triggers().reply_line();
        let will_be_due = status.next.is_ok_and(|next| {
            let was_passed = next.distance() == Tokens::ZERO;
            // For a limit that was passed before this turn, `due_between_turns` says whether a compaction
            // helps. Only results that are large, or leave no room for a reply, can change that.
            if was_passed { is_urgent } else { self.turn.results >= next.distance() }
        });
        if (will_be_due || self.due_between_turns(now).is_some()) && self.host_finds_a_cut() {
            self.expect_from_check(Expected::BetweenTurns);
        }
    }

    /// Stops expecting a compaction from the host's check, whose moment has passed. One that the engine
    /// started is still expected.
    pub(crate) fn withdraw_from_check(&mut self) {
        if !self.has_started_compaction() {
            self.expected = None;
        }
    }

    /// Stops expecting the compaction that the engine started, which has ended or been abandoned.
    pub(crate) fn forget_started_compaction(&mut self) {
        if self.has_started_compaction() {
            self.expected = None;
        }
    }

    /// Answers a host that is about to compact: with our compaction, by cancelling, or by leaving the summary
    /// to its model.
    pub(crate) fn on_compaction_request(
        &mut self,
        request: CompactionRequest,
        now: Timestamp,
    ) -> Vec<Action> {
        if request.starter != Starter::HostCheck {
            self.withdraw_from_check();
        }
        let entries = match self.expected.take() {
            Some(Expected::Started(due) | Expected::BeforePrompt(due)) => {
                self.compact(due, now).map(Body::Compaction).into_iter().collect()
            }
            Some(Expected::BetweenTurns) => self.turn_end(&[], now),
            Some(Expected::Overflow) => self.make_room(now),
            // The engine was rebuilt since it started this one.
            None if request.starter == Starter::Engine => Vec::new(),
            None => {
                let reason = if request.overflow { Reason::Overflow } else { Reason::Requested };
                // The host's check merely fired before one of our own limits did, so it gets what they get:
                // our summary, with no model called.
                let is_automatic = request.starter == Starter::HostCheck
                    && matches!(self.triggers_paused(), None | Some(Pause::Host));
                let ours = is_automatic.then(|| self.compact(reason.into(), now)).flatten().map(Answer::Ours);
                let answer = ours.unwrap_or_else(|| self.answer(reason, request.has_instructions, now));
                return self.carry_and_answer(answer);
            }
        };
        self.answer_with(entries)
    }

    /// Turns the entries of a turn's end into actions for a host that cannot append them: edits become
    /// rewrites, and the compaction becomes the answer. With no compaction, the host's is cancelled. Other
    /// entries are dropped, since such a host resumes the run by itself.
    fn answer_with(&mut self, entries: Vec<Body>) -> Vec<Action> {
        let mut answer = vec![Action::CancelCompaction];
        let mut actions = Vec::new();
        for entry in entries {
            match entry {
                Body::Compaction(compaction) => answer = self.carry_and_answer(Answer::Ours(compaction)),
                Body::Edit(edit) => actions.push(Action::Rewrite(edit)),
                _ => {}
            }
        }
        actions.into_iter().chain(answer).collect()
    }

    /// The actions that give `answer`, after storing the hidden messages (images, memory) that must outlive
    /// the compaction. Stored first, they are the newest of the tail. Afterwards would be too late: once a
    /// host has compacted, it does not wait for us before its next request.
    fn carry_and_answer(&mut self, answer: Answer) -> Vec<Action> {
        let carried = match &answer {
            // A compaction that keeps no tail would cut them too. The next one brings the images back.
            Answer::Ours(compaction) if compaction.first_kept.is_none() => Vec::new(),
            Answer::Ours(compaction) => Vec::from_iter(self.images_cut_by(compaction)),
            Answer::Theirs(_) => self.carried_past_the_host(),
        };
        carried.into_iter().map(Action::Append).chain([Action::Answer(answer)]).collect()
    }

    /// Sets what the host's next check is to ask for, if that check can be forced and no compaction has been
    /// started.
    pub(crate) fn expect_from_check(&mut self, expected: Expected) {
        if self.host.can.force_check && !self.has_started_compaction() {
            self.expected = Some(expected);
        }
    }

    fn has_started_compaction(&self) -> bool {
        matches!(self.expected, Some(Expected::Started(_)))
    }

    /// Whether the host will see a place to cut: the view has two prompts or replies, and the tip is not a
    /// compaction. Otherwise it never asks the engine, and may shorten large results in its own way.
    pub(crate) fn host_finds_a_cut(&self) -> bool {
        let branch = self.branch();
        let mut places = branch.view().filter(|item| matches!(item.role, Role::User | Role::Assistant(_)));
        let just_compacted = branch.tip().is_some_and(|tip| matches!(tip.body, Body::Compaction(_)));
        places.nth(1).is_some() && !just_compacted
    }
}
