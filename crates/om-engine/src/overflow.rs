//! Getting a run going again after its request was refused as too large, or its reply was cut off.
//!
//! The hosts compact and retry by themselves, but only if they find old turns to cut. Our compactions and
//! shaping may have left none, beside a summary or a latest turn that could still shrink.

use om_compact::{Cut, Measure, Reason, Room, Triggers, View};
use om_session::{Body, Edit, Pos, Reply, Stop, Timestamp};
use om_tokens::Tokens;

use crate::carried::is_of_kind;
use crate::engine::Derived;
use crate::state::{CutOff, Expected};
use crate::turn::hidden;
use crate::{CompactionNote, Engine, HOST_SUMMARY, HostRule};

/// The kind of the hidden messages below, which come before a retry.
const CONTINUE: &str = "om.continue";
const OVERFLOW_TEXT: &str =
    "The context overflowed and was compacted. Carry on with the task from where it stopped.";
const CUT_OFF_TEXT: &str =
    "Your last reply was cut off at its length limit, and was discarded. Carry on with the task.";
/// This one asks for nothing, since it stays in the session even if the person stops the retry.
const PLACE_TO_CUT_TEXT: &str = "The context before this point may have been shortened to make room.";
/// After an overflow the real window is unknown, but smaller than the refused request. It is taken to hold
/// this share of that request's conversation.
const AFTER_OVERFLOW: f64 = 0.7;
/// How often we retry while the agent adds too little to give the bare host a new place to cut. That host
/// would stop at once, but it counts tokens in its own way, so the place that we work out is only close.
const MOST_RETRIES: usize = 3;

impl Engine {
    /// After the provider refused a request as too large: a compaction and a hidden message that
    /// resumes the run. Nothing if that was just tried, or our triggers are off.
    pub fn after_overflow(&mut self, now: Timestamp) -> Vec<Body> {
        if self.ends_in_continue() {
            return Vec::new();
        }
        let mut entries = self.compact_for_retry(now);
        if !entries.is_empty() {
            entries.push(hidden(CONTINUE, OVERFLOW_TEXT));
        }
        entries
    }

    /// After the host gave up on a cut-off reply where the bare host would have got further: a hidden message
    /// that resumes the run. A compaction comes first if the context is too large for the retry.
    pub(crate) fn after_cut_off(&mut self, now: Timestamp) -> Vec<Body> {
        let branch = self.branch();
        let Some(&reply) = branch.replies().last() else { return Vec::new() };
        if self.ends_in_continue() || !self.may_retry() {
            return Vec::new();
        }
        // The host hides a reply that it means to retry, and does so only once in a row.
        let still_shown = branch.shown(reply).map(|reply| reply.id.clone());
        let hide = still_shown.map(|target| Body::Edit(Edit { target, content: None, own: None }));
        let host_meant_to_retry = hide.is_none();
        let mut entries = Vec::from_iter(hide);
        if (host_meant_to_retry || self.is_second_cut_off()) && self.is_too_large_to_retry(&entries) {
            self.compact_at_boundary(&mut entries, Some(Reason::Overflow.into()), &[], now);
        }
        if !host_meant_to_retry && !entries.iter().any(|entry| matches!(entry, Body::Compaction(_))) {
            return Vec::new();
        }
        entries.push(hidden(CONTINUE, CUT_OFF_TEXT));
        entries
    }

    /// Keeps count of the replies in a row that were cut off.
    pub(crate) fn note_cut_off(&mut self, reply: &Reply) {
        let in_a_row = self.cut_off.map_or(1, |earlier| earlier.in_a_row + 1);
        self.cut_off =
            (reply.stop == Stop::Length).then_some(CutOff { output: reply.usage.output, in_a_row });
    }

    /// After an overflow, expects the host to ask for a compaction, unless our triggers are paused.
    pub(crate) fn await_recovery(&mut self) {
        if self.triggers_paused().is_none() {
            self.expect_from_check(Expected::Overflow);
        }
    }

    /// After a reply was cut off, expects the host to ask for a compaction before it retries. Until there has
    /// been a compaction the host finds its own cut, and we answer it as we would any other request.
    pub(crate) fn await_retry(&mut self) {
        if self.host.compacts && self.has_compacted() {
            self.await_recovery();
        }
    }

    /// A hidden message, before which a host that is recovering can cut, if it would find no other place.
    pub(crate) fn place_to_cut(&mut self) -> Option<Body> {
        let is_recovering = matches!(self.expected, Some(Expected::Overflow)) && !self.has_tried_all();
        (is_recovering && self.has_compacted() && !self.host_finds_a_cut())
            .then(|| hidden(CONTINUE, PLACE_TO_CUT_TEXT))
    }

    /// The compaction, with its edits, for a host that is recovering and will resume the run by itself. Nothing
    /// if the retry has overflowed too, since compacting again could loop.
    pub(crate) fn make_room(&mut self, now: Timestamp) -> Vec<Body> {
        if self.has_tried_all() { Vec::new() } else { self.compact_for_retry(now) }
    }

    /// The triggers to plan the compaction before a retry with: the usual ones, but with a smaller window if
    /// the declared one may be wrong.
    pub(crate) fn triggers_for_retry(&self, view: &View) -> Triggers {
        let triggers = self.triggers();
        let longest = self.model.max_output;
        if longest > Tokens::ZERO && self.cut_off.is_some_and(|reply| reply.output >= longest) {
            // The reply had all the room that it could use.
            return triggers;
        }
        let Derived { branch, meter, progress, .. } = &self.derived;
        let Measure { context, overhead, calibration, .. } = meter.measure(view);
        // Our count was too low, so the declared window is no safer a guide than the request.
        let conversation = context.min(triggers.usable_window()) - overhead;
        let shrunk = overhead + conversation.times(AFTER_OVERFLOW);

        let task = progress.task_tokens(branch, 0..branch.len());
        let left_by_host = self.context_left_by_host(view);
        let with_task = left_by_host + calibration.to_provider(task);
        let line = triggers.end_of_window();
        let window = match self.cut_off.map(|reply| reply.in_a_row) {
            // The cause may be a provider's own limit on replies, and not the window. So the first retry gives
            // up no more than the host would, and none of the task, if the declared window has room for that.
            Some(1) if with_task <= line => {
                let for_task = overhead + calibration.to_provider(Room::needed_for(task));
                Triggers::window_for(with_task.max(for_task)).max(shrunk)
            }
            // The next gets the room that the host would have made, which summarises the task too.
            Some(2..) if left_by_host <= line => Triggers::window_for(left_by_host),
            _ => shrunk,
        };
        Triggers { window: window.min(triggers.window), reserve: None, ..triggers }
    }

    /// Whether the newest message is one of the hidden ones that come before a retry.
    pub(crate) fn ends_in_continue(&self) -> bool {
        self.branch().view().next_back().is_some_and(|item| is_of_kind(item.role, CONTINUE))
    }

    fn compact_for_retry(&mut self, now: Timestamp) -> Vec<Body> {
        let mut entries = Vec::new();
        self.compact_at_boundary(&mut entries, Some(Reason::Overflow.into()), &[], now);
        entries
    }

    /// The most that the host's own compaction would leave in the context.
    fn context_left_by_host(&self, view: &View) -> Tokens {
        let Measure { overhead, calibration, .. } = self.derived.meter.measure(view);
        let tail = Cut::keeping_from(view, view.start_of_latest(1)).kept().max(self.hosts_tail());
        overhead + calibration.to_provider(HOST_SUMMARY + tail)
    }

    fn hosts_tail(&self) -> Tokens {
        HostRule::new(&self.host, self.window()).keeps
    }

    /// Whether the context, with `pending` entries added, is larger than a retry should start with.
    fn is_too_large_to_retry(&mut self, pending: &[Body]) -> bool {
        let view = self.view(pending);
        self.derived.meter.measure(&view).context > self.triggers_for_retry(&view).usable_window()
    }

    /// Whether the bare host would have retried, which it does whenever it finds a new place to cut. See
    /// [`MOST_RETRIES`].
    fn may_retry(&self) -> bool {
        let branch = self.branch();
        let Some(cut) = self.bare_hosts_cut(branch.len()) else { return false };
        let mut retries = branch.sources(cut..branch.len()).filter(|item| is_of_kind(item.role, CONTINUE));
        let cut_back_then =
            retries.nth_back(MOST_RETRIES - 1).and_then(|retry| self.bare_hosts_cut(retry.pos));
        // The bare host needs a new turn to cut for each retry. One less allows for its way of counting.
        cut_back_then.is_none_or(|earlier| branch.turn_of(cut) - branch.turn_of(earlier) >= MOST_RETRIES - 1)
    }

    /// The last message that the bare host would cut from the branch up to `end`, if it would cut any.
    fn bare_hosts_cut(&self, end: Pos) -> Option<Pos> {
        let branch = self.branch();
        let mut kept = Tokens::ZERO;
        branch.sources(0..end).rev().map(|item| item.pos).find(|&pos| {
            let is_tail_full = kept >= self.hosts_tail();
            kept += branch.source_tokens(pos);
            is_tail_full
        })
    }

    fn is_second_cut_off(&self) -> bool {
        self.cut_off.is_some_and(|reply| reply.in_a_row == 2)
    }

    /// Whether the retry has failed too, and no further compaction would help it.
    fn has_tried_all(&mut self) -> bool {
        self.just_recovered() && !(self.is_second_cut_off() && self.is_too_large_to_retry(&[]))
    }

    fn has_compacted(&self) -> bool {
        self.branch().compactions().next().is_some()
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
