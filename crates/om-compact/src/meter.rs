use om_session::{Branch, Pos};
use om_tokens::{Calibration, Tokens};

use crate::View;
use crate::usage::{Reported, extensions, latest, reported, stands};

/// How many of the latest replies are searched for usage, and calibrate our counts.
const RECENT_REPLIES: usize = 32;

/// Follows one branch, and measures its next request. A new one gives the same readings.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    view: View,
    /// The replies and the compaction that `base` rests on.
    read: (usize, Option<Pos>),
    /// The last reported request, or the bare overhead if a compaction has replaced that.
    base: Measure,
    /// Our count of what `base` holds.
    counted: Tokens,
}

/// The size of the next request: the provider's last usage, plus our count of what changed since.
/// Every trigger and guard reads this one metric.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measure {
    /// The whole request, in the provider's tokens.
    pub context: Tokens,
    /// The part that no compaction removes: the system prompt and tools.
    pub overhead: Tokens,
    /// Between our counts and the provider's.
    pub calibration: Calibration,
    /// The first request since the latest compaction, if the provider has reported one.
    pub first_request: Option<Tokens>,
    /// Requests since the latest compaction.
    pub requests: usize,
}

impl Meter {
    /// Takes in the entries that are new since the last call. Another branch needs another meter.
    pub fn advance(&mut self, branch: &Branch) {
        self.view.advance(branch);
        let read = (branch.replies().len(), self.view.compacted_at);
        if std::mem::replace(&mut self.read, read) != read {
            self.read_usage(branch);
        }
    }

    /// The view, as far as the meter has advanced.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Measures `view`: the meter's own, or one that is derived from it.
    pub fn measure(&self, view: &View) -> Measure {
        let theirs = |ours| self.base.calibration.to_provider(ours);
        let context =
            self.base.context + theirs(view.summary() + view.message_tokens()) - theirs(self.counted);
        Measure { context, ..self.base }
    }

    fn read_usage(&mut self, branch: &Branch) {
        let compacted_at = self.view.compacted_at;
        let since = &branch.replies()[compacted_at.map_or(0, |at| branch.turn_of(at))..];
        let recent = latest(branch, RECENT_REPLIES);
        let mut calibration = calibrate(branch, &recent);
        (self.base, self.counted) = (Measure { requests: since.len(), ..Measure::default() }, Tokens::ZERO);
        let Some(last) = recent.last() else { return };
        let (prompt, counted) = (last.usage.prompt(), self.request_before(branch, last.pos));
        if calibration.to_provider(counted) > prompt {
            calibration = Calibration::from_totals(counted, prompt);
        }
        let overhead = prompt - calibration.to_provider(counted);
        self.base = Measure { context: overhead, overhead, calibration, ..self.base };
        if compacted_at < Some(last.pos) {
            (self.base.context, self.counted) = (prompt, counted);
            self.base.first_request = reported(branch, since).next().map(|first| first.usage.prompt());
        }
    }

    /// Our count of the request that the reply at `reply` answered.
    fn request_before(&self, branch: &Branch, reply: Pos) -> Tokens {
        if stands(branch, reply, branch.len()) {
            return self.view.summary() + self.view.message_tokens() - self.view.tokens_from(reply);
        }
        let (summary, start) = branch.view_before(reply);
        summary.map_or(Tokens::ZERO, |at| branch.stored_tokens(at)) + shown_between(branch, start, reply)
    }
}

impl Measure {
    /// The request without the system prompt and tools.
    pub fn conversation(&self) -> Tokens {
        self.context - self.overhead
    }
}

fn shown_between(branch: &Branch, start: Pos, end: Pos) -> Tokens {
    (start..end).map(|pos| branch.shown_tokens_before(pos, end)).sum()
}

/// Compares growth between requests, because a whole request also holds a system prompt of unknown size.
fn calibrate(branch: &Branch, replies: &[Reported]) -> Calibration {
    let (mut ours, mut theirs) = (Tokens::ZERO, Tokens::ZERO);
    for (earlier, later) in extensions(branch, replies) {
        let counted = shown_between(branch, earlier.pos, later.pos);
        let grown = later.usage.prompt() - earlier.usage.prompt();
        // Beyond this, something else changed: new tools, or reasoning that the provider dropped.
        if (counted.times(0.25)..=counted.times(4.0)).contains(&grown) {
            ours += counted;
            theirs += grown;
        }
    }
    Calibration::from_totals(ours, theirs)
}
