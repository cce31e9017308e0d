//! Getting a run going again after its request was refused as too large, or its reply was cut off.
//!
//! The hosts compact and retry by themselves, but only if they find old turns to cut. Our compactions and
//! shaping may have left none, beside a summary or a latest turn that could still shrink.

use om_compact::{Cut, Measure, Reason, Triggers, View};
use om_session::{Body, Timestamp};
use om_tokens::Tokens;

use crate::carried::is_of_kind;
use crate::engine::Derived;
use crate::state::Expected;
use crate::turn::hidden;
use crate::{CompactionNote, Engine, HOST_KEEPS, HOST_SUMMARY};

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
/// How often we retry within the latest stretch of conversation, which is as long as the host's own tail. An
/// agent that is cut off more often is making no progress.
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

    /// After the host hid a cut-off reply in order to retry it, and then found nothing to cut: a hidden
    /// message that resumes the run. A compaction comes first if the context is larger than the host's own
    /// would have left it.
    pub(crate) fn after_cut_off(&mut self, now: Timestamp) -> Vec<Body> {
        let branch = self.branch();
        let is_hidden = branch.replies().last().is_some_and(|&pos| branch.shown(pos).is_none());
        if !is_hidden || self.ends_in_continue() || self.triggers_paused().is_some() || !self.may_retry() {
            return Vec::new();
        }
        let view = self.view(&[]);
        let fits =
            self.derived.meter.measure(&view).context <= self.triggers_for_retry(&view).usable_window();
        let mut entries = if fits { Vec::new() } else { self.compact_for_retry(now) };
        entries.push(hidden(CONTINUE, CUT_OFF_TEXT));
        entries
    }

    /// After an overflow, expects the host to ask for a compaction, unless our triggers are paused.
    pub(crate) fn await_recovery(&mut self) {
        if self.triggers_paused().is_none() {
            self.expect_from_check(Expected::Overflow);
        }
    }

    /// After a reply was cut off, expects the host to ask for a compaction before it retries. Until there has
    /// been a compaction the host finds its own cut, and needs no help.
    pub(crate) fn await_retry(&mut self) {
        if self.host.compacts && self.has_compacted() {
            self.await_recovery();
        }
    }

    /// A hidden message, before which a host that is recovering can cut, if it would find no other place.
    pub(crate) fn place_to_cut(&self) -> Option<Body> {
        let is_recovering = matches!(self.expected, Some(Expected::Overflow)) && !self.just_recovered();
        (is_recovering && self.has_compacted() && !self.host_finds_a_cut())
            .then(|| hidden(CONTINUE, PLACE_TO_CUT_TEXT))
    }

    /// The compaction, with its edits, for a host that is recovering and will resume the run by itself. Nothing
    /// if the retry has overflowed too, since compacting again could loop.
    pub(crate) fn make_room(&mut self, now: Timestamp) -> Vec<Body> {
        if self.just_recovered() { Vec::new() } else { self.compact_for_retry(now) }
    }

    /// The triggers to plan the compaction before a retry with: the usual ones, but with a smaller window if
    /// the declared one may be wrong.
    pub(crate) fn triggers_for_retry(&self, view: &View) -> Triggers {
        let triggers = self.triggers();
        let longest = self.model.max_output;
        if longest > Tokens::ZERO && self.cut_off_after.is_some_and(|output| output >= longest) {
            // The reply had all the room that it could use.
            return triggers;
        }
        let Measure { context, overhead, .. } = self.derived.meter.measure(view);
        // Our count was too low, so the declared window is no safer a guide than the request.
        let conversation = context.min(triggers.usable_window()) - overhead;
        let mut window = overhead + conversation.times(AFTER_OVERFLOW);
        if self.cut_off_after.is_some() {
            // The cause may be a provider's own limit on replies, and not the window. So no more is given up
            // than the host would give up, unless that leaves too little of the declared window for a reply.
            let left_by_host = self.context_left_by_host(view);
            if left_by_host <= triggers.reserve_line().unwrap_or(triggers.usable_window()) {
                window = window.max(Triggers::window_for(left_by_host).min(triggers.window));
            }
        }
        Triggers { window, reserve: None, ..triggers }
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

    /// The most that the host's own compaction would leave in the context, with the running task on top.
    fn context_left_by_host(&self, view: &View) -> Tokens {
        let Derived { branch, meter, progress, .. } = &self.derived;
        let Measure { overhead, calibration, .. } = meter.measure(view);
        let tail = Cut::keeping_from(view, view.start_of_latest(1)).kept().max(self.hosts_tail());
        overhead
            + calibration.to_provider(HOST_SUMMARY + tail + progress.task_tokens(branch, 0..branch.len()))
    }

    fn hosts_tail(&self) -> Tokens {
        self.host.keep_recent.unwrap_or(HOST_KEEPS)
    }

    /// Whether the bare host would have had old turns to cut, and so would have retried, and we have not
    /// used up [`MOST_RETRIES`].
    fn may_retry(&self) -> bool {
        let branch = self.branch();
        let mut tokens = Tokens::ZERO;
        let mut retries = 0;
        for item in branch.sources(0..branch.len()).rev() {
            if tokens >= self.hosts_tail() {
                return retries < MOST_RETRIES;
            }
            tokens += branch.source_tokens(item.pos);
            retries += usize::from(is_of_kind(item.role, CONTINUE));
        }
        false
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
