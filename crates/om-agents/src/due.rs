//! Whether a worker has work, and which.

use om_ledger::{Clock, Ledger};
use om_session::{Branch, Pos};
use om_tokens::Tokens;

use crate::backlog;
use crate::budget::Budget;
use crate::dropper::Dropper;
use crate::forked::ForkedObserver;
use crate::job::Task;
use crate::legend::Legend;
use crate::observer::Observer;
use crate::options::{Forking, Options};
use crate::reflector::Reflector;

/// The session, and the options of the model that would be asked.
pub(crate) struct Situation<'a> {
    pub(crate) branch: &'a Branch,
    pub(crate) ledger: &'a Ledger,
    pub(crate) options: &'a Options,
    pub(crate) budget: Budget,
}

/// A task that is due.
pub(crate) struct Work {
    pub(crate) task: Task,
    /// The last position that it depends on.
    pub(crate) anchor: Pos,
}

/// The last message before `end` that a fork would observe. `None` if it would have nothing to do.
pub fn last_to_fork(branch: &Branch, ledger: &Ledger, end: Pos) -> Option<Pos> {
    (ledger.observed_to()..end).rfind(|&pos| Legend::citable_at(branch, pos).is_some())
}

impl Situation<'_> {
    /// The observer's task, as a fork or on a transcript, if it is due. It is `urgent` when the engine
    /// sees a cut coming, and then due however few tokens `clock` has counted since its watermark.
    pub(crate) fn observe(&self, fork: Forking, urgent: bool, clock: &mut Clock) -> Option<Work> {
        let Self { branch, ledger, options, .. } = *self;
        let from = ledger.observed_to();
        let can_fork = fork != Forking::Impossible;
        // A fork cannot see what has already been cut, so that is read from a transcript first.
        if can_fork && let Some(work) = self.observe_transcript(branch.view_start()) {
            return Some(work);
        }
        let on_clock = options.fork_on_clock || !can_fork;
        let is_due = urgent
            || (on_clock && self.has_passed(clock, from, options.observe_after + self.results_after(fork)));
        match fork {
            _ if !is_due => None,
            Forking::Impossible | Forking::NotThisTime => self.observe_transcript(branch.len()),
            Forking::Soon => None,
            Forking::Ready { end, prompt } => {
                let last = last_to_fork(branch, ledger, end)?;
                let observer = ForkedObserver::new(branch, ledger, options, from..last + 1, prompt);
                Some(Work { task: Task::Fork(observer), anchor: last })
            }
        }
    }

    /// The tokens of the tool results that a fork would not see. They do not count towards its cadence, or a
    /// large one would bring on two forks: one before it and one after.
    fn results_after(&self, fork: Forking) -> Tokens {
        let Forking::Ready { end, .. } = fork else { return Tokens::ZERO };
        let results = self.branch.sources(end..self.branch.len()).filter(|item| item.outcome().is_some());
        results.map(|result| self.branch.source_tokens(result.pos)).sum()
    }

    /// The task of observing a transcript of the unobserved messages before `end`, if any are ready.
    fn observe_transcript(&self, end: Pos) -> Option<Work> {
        let Self { branch, ledger, options, budget } = *self;
        let range = backlog::pending(branch, ledger.observed_to()..end, options.observe_after, budget.chunk)?;
        let anchor = range.end - 1;
        Some(Work { task: Task::Observe(Observer::new(branch, ledger, options, range)), anchor })
    }

    /// The reflector's task, if it has new observations, reflections are of use, and its cadence has passed.
    pub(crate) fn reflect(&self, clock: &mut Clock) -> Option<Work> {
        let Self { branch, ledger, options, budget } = *self;
        let tip = branch.len().checked_sub(1)?;
        // Once there are reflections, new observations may put them out of date.
        let has_use = || {
            !options.reflect_when_full
                || ledger.counts().reflections > 0
                || Dropper::pool_tokens(branch, ledger) > Dropper::threshold(options)
        };
        let is_due = Reflector::has_material(branch, ledger, options)
            && has_use()
            && self.has_passed(clock, ledger.reflected_to(), options.reflect_after);
        is_due.then(|| Work {
            task: Task::Reflect(Reflector::new(branch, ledger, options, &budget)),
            anchor: tip,
        })
    }

    /// The dropper's task, if the active observations are over its threshold.
    pub(crate) fn prune(&self) -> Option<Work> {
        let dropper = Dropper::new(self.branch, self.ledger, self.options, &self.budget)?;
        let tip = self.branch.len().checked_sub(1)?;
        Some(Work { task: Task::Drop(dropper), anchor: tip })
    }

    /// Whether at least `cadence` source tokens follow `from`.
    fn has_passed(&self, clock: &mut Clock, from: Pos, cadence: Tokens) -> bool {
        clock.reading(self.branch, from, cadence) >= cadence
    }
}
