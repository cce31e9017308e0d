//! Compactions that go through the host: the engine has it ask for one, and answers when it does.

use om_compact::Reason;
use om_session::{Body, Role, Timestamp};
use om_tokens::Tokens;

use crate::state::Expected;
use crate::{Action, Answer, Awaited, CompactionNote, CompactionRequest, Due, Engine, Pause, Starter};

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

    /// No actions means that there is nothing to compact.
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

    pub(crate) fn await_check_before_prompt(&mut self, due: Due) {
        if self.host_finds_a_cut() {
            self.expect_from_check(Expected::BeforePrompt(due));
        }
    }

    /// The host's check follows the turn's last result with no event between, so this must guess before
    /// the results are stored. The decision itself is taken when the host asks.
    pub(crate) fn forecast_compaction(&mut self, now: Timestamp) {
        // Thrift can wait a turn. A limit that is already passed is due anyway, or else no compaction helps
        // until the results are large or leave no room for a reply.
        let status = self.status(now);
        let is_urgent = self.turn.results > self.model.window.times(LARGE_TURN)
            || status.context + self.turn.results >= self.triggers().reply_line();
        let will_be_due = status.next.is_ok_and(|next| {
            self.turn.results >= next.distance() && (next.distance() > Tokens::ZERO || is_urgent)
        });
        if (will_be_due || self.due_between_turns(now).is_some()) && self.host_finds_a_cut() {
            self.expect_from_check(Expected::BetweenTurns);
        }
    }

    pub(crate) fn await_recovery(&mut self) {
        if self.triggers_paused().is_none() {
            self.expect_from_check(Expected::Overflow);
        }
    }

    /// The moment for the host's check has passed.
    pub(crate) fn withdraw_from_check(&mut self) {
        if !self.has_started_compaction() {
            self.expected = None;
        }
    }

    pub(crate) fn forget_started_compaction(&mut self) {
        if self.has_started_compaction() {
            self.expected = None;
        }
    }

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
            Some(Expected::Overflow) if self.just_recovered() => Vec::new(),
            Some(Expected::Overflow) => self.after_overflow(now),
            // The engine was rebuilt since it started this one.
            None if request.starter == Starter::Engine => Vec::new(),
            None => {
                let reason = if request.overflow { Reason::Overflow } else { Reason::Requested };
                // The host's check only came before one of our own limits, and no model is called for those.
                let is_automatic = request.starter == Starter::HostCheck
                    && matches!(self.triggers_paused(), None | Some(Pause::Host));
                let ours = is_automatic.then(|| self.compact(reason.into(), now)).flatten().map(Answer::Ours);
                let answer = ours.unwrap_or_else(|| self.answer(reason, request.has_instructions, now));
                return self.with_carried(answer);
            }
        };
        self.answer_with(entries)
    }

    /// The entries of a turn's end, for a host that takes only a compaction. It resumes the run by itself.
    fn answer_with(&mut self, entries: Vec<Body>) -> Vec<Action> {
        let mut answer = vec![Action::CancelCompaction];
        let mut actions = Vec::new();
        for entry in entries {
            match entry {
                Body::Compaction(compaction) => answer = self.with_carried(Answer::Ours(compaction)),
                Body::Edit(edit) => actions.push(Action::Rewrite(edit)),
                _ => {}
            }
        }
        actions.into_iter().chain(answer).collect()
    }

    /// `answer`, after the messages that must outlive the compaction. They are stored ahead of it, where they
    /// end the part that it keeps: once a host has compacted, it does not wait for us before its next request.
    fn with_carried(&mut self, answer: Answer) -> Vec<Action> {
        let carried = match &answer {
            // One that keeps nothing would cut them too. The next compaction brings the images back.
            Answer::Ours(compaction) if compaction.first_kept.is_none() => Vec::new(),
            Answer::Ours(compaction) => Vec::from_iter(self.images_cut_by(compaction)),
            Answer::Theirs(_) => self.carried_past_the_host(),
        };
        carried.into_iter().map(Action::Append).chain([Action::Answer(answer)]).collect()
    }

    fn expect_from_check(&mut self, expected: Expected) {
        if self.host.can.force_check && !self.has_started_compaction() {
            self.expected = Some(expected);
        }
    }

    fn has_started_compaction(&self) -> bool {
        matches!(self.expected, Some(Expected::Started(_)))
    }

    /// A host with no place to cut never asks the engine, and may shorten large results in its own way.
    fn host_finds_a_cut(&self) -> bool {
        let branch = self.branch();
        let mut places = branch.view().filter(|item| matches!(item.role, Role::User | Role::Assistant(_)));
        let just_compacted = branch.tip().is_some_and(|tip| matches!(tip.body, Body::Compaction(_)));
        places.nth(1).is_some() && !just_compacted
    }

    /// Whether the request that was refused was itself the retry after an overflow.
    fn just_recovered(&self) -> bool {
        let branch = self.branch();
        branch.compactions().next_back().is_some_and(|(at, compaction)| {
            CompactionNote::of(compaction).is_some_and(|note| note.reason == Reason::Overflow)
                && (at..branch.len()).all(|pos| branch.shown(pos).is_none())
        })
    }
}
