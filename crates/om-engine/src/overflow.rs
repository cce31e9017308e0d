//! Getting a run going again after its request, or its reply, did not fit the window.
//!
//! The hosts compact and retry by themselves, but only if they find old turns to cut. One of our compactions
//! may have left none, beside a summary or a latest turn that could still shrink.

use om_compact::Reason;
use om_session::{Body, Reply, Timestamp};

use crate::carried::is_of_kind;
use crate::state::Expected;
use crate::turn::hidden;
use crate::{CompactionNote, Engine};

/// The kind of the hidden message that resumes a run after an overflow.
const CONTINUE: &str = "om.continue";
const CONTINUE_TEXT: &str =
    "The context overflowed and was compacted. Carry on with the task from where it stopped.";

impl Engine {
    /// After the provider refused a request as too large: a compaction and a hidden message that
    /// resumes the run. Nothing if that was just tried, or our triggers are off.
    pub fn after_overflow(&mut self, now: Timestamp) -> Vec<Body> {
        let mut entries = Vec::new();
        if !self.ends_in_continue() {
            self.compact_at_boundary(&mut entries, Some(Reason::Overflow.into()), &[], now);
        }
        if !entries.is_empty() {
            entries.push(hidden(CONTINUE, CONTINUE_TEXT));
        }
        entries
    }

    /// The same after a reply was cut off, if the host has hidden it in order to retry, and then did not.
    pub(crate) fn after_cut_off(&mut self, now: Timestamp) -> Vec<Body> {
        let branch = self.branch();
        let is_hidden = branch.replies().last().is_some_and(|&pos| branch.shown(pos).is_none());
        if is_hidden && self.has_compacted() { self.after_overflow(now) } else { Vec::new() }
    }

    /// After an overflow, expects the host to ask for a compaction, unless our triggers are paused.
    pub(crate) fn await_recovery(&mut self) {
        if self.triggers_paused().is_none() {
            self.expect_from_check(Expected::Overflow);
        }
    }

    /// The same after `reply` was cut off, if the host will want to retry and may find nothing to cut. Only a
    /// reply that stopped short of the model's own limit shows that the window was too small.
    pub(crate) fn await_retry(&mut self, reply: &Reply) {
        if reply.usage.output < self.model.max_output && self.host.compacts && self.has_compacted() {
            self.await_recovery();
        }
    }

    /// A hidden message, before which a host that is recovering can cut, if it would find no other place.
    pub(crate) fn place_to_cut(&self) -> Option<Body> {
        let is_recovering = matches!(self.expected, Some(Expected::Overflow)) && !self.just_recovered();
        (is_recovering && self.has_compacted() && !self.host_finds_a_cut())
            .then(|| hidden(CONTINUE, CONTINUE_TEXT))
    }

    /// The compaction, with its edits, for a host that is recovering and will resume the run by itself. Nothing
    /// if the retry has overflowed too, since compacting again could loop.
    pub(crate) fn make_room(&mut self, now: Timestamp) -> Vec<Body> {
        let mut entries = Vec::new();
        if !self.just_recovered() {
            self.compact_at_boundary(&mut entries, Some(Reason::Overflow.into()), &[], now);
        }
        entries
    }

    fn has_compacted(&self) -> bool {
        self.branch().compactions().next().is_some()
    }

    /// Whether the newest message is the hidden one that resumes a run.
    pub(crate) fn ends_in_continue(&self) -> bool {
        self.branch().view().next_back().is_some_and(|item| is_of_kind(item.role, CONTINUE))
    }

    /// Whether the request that failed was itself the retry after an overflow.
    fn just_recovered(&self) -> bool {
        let branch = self.branch();
        branch.compactions().next_back().is_some_and(|(at, compaction)| {
            CompactionNote::of(compaction).is_some_and(|note| note.reason == Reason::Overflow)
                && (at..branch.len()).all(|pos| branch.shown(pos).is_none())
        })
    }
}
