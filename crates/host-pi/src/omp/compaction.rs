//! When oh-my-pi is made to ask for a compaction, and what it is told.

use jiff::Timestamp;
use om_engine::{Body, CompactionNote, Due, Reason, Role, Tokens};
use om_session::{Compaction, Edit};

use super::originals::{Change, Target};
use crate::Extension;
use crate::protocol::Action;

/// Results that fill this share of the window may have to become excerpts.
const LARGE_TURN: f64 = 0.125;

/// Why oh-my-pi's next check will ask for a compaction.
#[derive(Clone, Copy)]
pub(crate) enum Armed {
    BeforePrompt(Due),
    BetweenTurns,
    Overflow,
}

impl Extension {
    pub(crate) fn arm_before_prompt(&mut self, due: Due) {
        self.omp.armed = self.omp_would_compact().then_some(Armed::BeforePrompt(due));
    }

    /// The last hook that oh-my-pi waits for comes before the turn's results are stored, so this is a
    /// forecast. The decision is taken when it asks.
    pub(super) fn arm_between_turns(&mut self, now: Timestamp) {
        let Ok(next) = self.engine.status(now).next else { return };
        let (results, distance) = (self.omp.results, next.distance());
        // Thrift can wait a turn. A limit that is already passed is due, or else no compaction helps.
        let is_firm = next.reason != Reason::Thrift && distance > Tokens::ZERO;
        let is_large = results > self.engine.model.window.times(LARGE_TURN);
        let is_due =
            (results >= distance && (is_firm || is_large)) || self.engine.due_between_turns(now).is_some();
        if is_due && self.omp_would_compact() {
            self.omp.armed = Some(Armed::BetweenTurns);
        }
    }

    pub(crate) fn arm_after_overflow(&mut self) {
        self.omp.armed = self.engine.triggers_paused().is_none().then_some(Armed::Overflow);
    }

    pub(crate) fn disarm(&mut self) {
        self.omp.armed = None;
    }

    pub(crate) fn is_armed(&self) -> bool {
        self.omp.armed.is_some()
    }

    /// Whether oh-my-pi will find a place to cut. If it does not, it never asks us, and
    /// rewrites large results in its own way.
    pub(crate) fn omp_would_compact(&self) -> bool {
        let branch = self.engine.branch();
        let starts = branch.view().filter(|item| matches!(item.role, Role::User | Role::Assistant(_)));
        let just_compacted = branch.tip().is_some_and(|tip| matches!(tip.body, Body::Compaction(_)));
        starts.take(2).count() == 2 && !just_compacted
    }

    /// The compaction that oh-my-pi was made to ask for, after the edits that go with it.
    pub(crate) fn armed_compaction(&mut self, now: Timestamp) -> Option<Compaction> {
        let entries = match self.omp.armed.take()? {
            Armed::BeforePrompt(due) => return self.engine.compact(due, now),
            Armed::BetweenTurns => self.engine.turn_end(&[], now),
            Armed::Overflow if self.just_overflowed() => return None,
            Armed::Overflow => self.engine.after_overflow(now),
        };
        let mut compaction = None;
        for entry in entries {
            match entry {
                Body::Compaction(ours) => compaction = Some(ours),
                Body::Edit(Edit { target, content: Some(content), own }) => {
                    let change = Change { target: Target::Entry(target), content, own };
                    self.actions.push(Action::Rewrite { change });
                }
                // oh-my-pi resumes the run by itself, and the recap follows its redraw.
                _ => {}
            }
        }
        compaction
    }

    /// Whether the request that was refused was itself the retry after an overflow.
    fn just_overflowed(&self) -> bool {
        let branch = self.engine.branch();
        branch.compactions().next_back().is_some_and(|(at, compaction)| {
            CompactionNote::of(compaction).is_some_and(|note| note.reason == Reason::Overflow)
                && (at..branch.len()).all(|pos| branch.shown(pos).is_none())
        })
    }
}
