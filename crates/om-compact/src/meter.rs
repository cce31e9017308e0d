//! The size of the next request in the provider's tokens, before the provider has seen it.

use om_session::{Branch, Pos};
use om_tokens::{Calibration, Tokens};

use crate::View;
use crate::counting::{Counting, hidden_reasoning, shown_between};
use crate::usage::{is_request_intact, latest, reported};

/// How many of the latest replies are searched for usage, and calibrate our counts.
const RECENT_REPLIES: usize = 32;

/// Follows one branch, and measures its next request. All its state derives from the branch, so a new meter
/// that is advanced over the same branch measures the same.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    /// The messages as we can read them.
    view: View,
    /// The reasoning that the provider keeps in the request and does not show, for each reply that has any.
    reasoning: Vec<(Pos, Tokens)>,
    /// `view` with `reasoning` added, if there is any.
    with_reasoning: Option<View>,
    /// The number of replies, and the latest compaction, when `base` was last worked out.
    replies_seen: usize,
    compaction_seen: Option<Pos>,
    /// The last request that the provider reported; after a compaction, only its system prompt and tools.
    base: Measure,
    /// Our count of the summary and messages that `base` includes.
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
    /// The ratio between our counts and the provider's.
    pub calibration: Calibration,
    /// The size of the first request since the latest compaction, if the provider has reported one.
    pub first_request: Option<Tokens>,
    /// Requests since the latest compaction.
    pub requests: usize,
}

impl Meter {
    /// Takes in the entries that are new since the last call. Another branch needs another meter.
    pub fn advance(&mut self, branch: &Branch) {
        self.view.advance(branch);
        let replies = branch.replies().len();
        // Only a reply brings new usage, and only a compaction outdates the old.
        if replies != self.replies_seen || self.view.compacted_at != self.compaction_seen {
            self.replies_seen = replies;
            self.compaction_seen = self.view.compacted_at;
            self.read_usage(branch);
        }
        self.with_reasoning = (!self.reasoning.is_empty()).then(|| self.view.enlarged(&self.reasoning));
    }

    /// The view, as far as the meter has advanced. A reply's size includes its hidden reasoning.
    pub fn view(&self) -> &View {
        self.with_reasoning.as_ref().unwrap_or(&self.view)
    }

    /// The size of a request that holds `view`, which is the meter's own or derived from it: the last
    /// reported size, plus the difference between `view` and what that request held.
    pub fn measure(&self, view: &View) -> Measure {
        let theirs = |ours| self.base.calibration.to_provider(ours);
        let context =
            self.base.context + theirs(view.summary() + view.message_tokens()) - theirs(self.counted);
        Measure { context, ..self.base }
    }

    /// Works out `base`, `counted` and `reasoning` afresh from the usage of the latest replies.
    fn read_usage(&mut self, branch: &Branch) {
        let compacted_at = self.view.compacted_at;
        let since = &branch.replies()[compacted_at.map_or(0, |at| branch.turn_of(at))..];
        self.base = Measure { requests: since.len(), ..Measure::default() };
        self.counted = Tokens::ZERO;
        self.reasoning.clear();
        let recent = latest(branch, RECENT_REPLIES);
        let Some(last) = recent.last() else { return };
        let Counting { mut calibration, carries_reasoning } = Counting::learn(branch, &recent);
        let prompt = last.usage.prompt();
        let visible = self.request_before(branch, last.pos);
        // The messages cannot be larger than the whole request, so such a ratio is too high.
        if calibration.to_provider(visible) > prompt {
            calibration = Calibration::from_totals(visible, prompt);
        }
        // What the messages do not explain is the system prompt and tools, and perhaps hidden reasoning.
        let mut overhead = prompt - calibration.to_provider(visible);
        if carries_reasoning {
            let unexplained = overhead - first_overhead(branch, calibration);
            self.reasoning = carried_reasoning(branch, last.pos, unexplained, calibration);
        }
        let sent = self.reasoning.iter().filter(|(pos, _)| *pos < last.pos);
        let hidden: Tokens = sent.map(|(_, tokens)| *tokens).sum();
        overhead -= calibration.to_provider(hidden);
        self.base = Measure { context: overhead, overhead, calibration, ..self.base };
        let is_reported_since_compaction = compacted_at.is_none_or(|at| at < last.pos);
        if is_reported_since_compaction {
            self.base.context = prompt;
            self.counted = visible + hidden;
            self.base.first_request = reported(branch, since).next().map(|first| first.usage.prompt());
        }
    }

    /// Our count of the summary and messages in the request that the reply at `reply` answered.
    fn request_before(&self, branch: &Branch, reply: Pos) -> Tokens {
        if is_request_intact(branch, reply, branch.len()) {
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

/// The size of the system prompt and tools in the branch's first request, which held no reasoning yet.
fn first_overhead(branch: &Branch, calibration: Calibration) -> Tokens {
    let Some(first) = reported(branch, branch.replies()).next() else { return Tokens::ZERO };
    first.usage.prompt() - calibration.to_provider(shown_between(branch, 0, first.pos))
}

/// The hidden reasoning that each reply adds to later requests, by our count, for the replies that were in
/// view at the reply `last` or came after it.
///
/// `unexplained` is the part of `last`'s request that nothing else accounts for. The replies before `last`
/// can have added no more than that together. The newest get it first, since a provider drops the oldest
/// first.
fn carried_reasoning(
    branch: &Branch,
    last: Pos,
    mut unexplained: Tokens,
    calibration: Calibration,
) -> Vec<(Pos, Tokens)> {
    let (_, view_start) = branch.view_before(last);
    let replies = &branch.replies()[branch.replies().partition_point(|&pos| pos < view_start)..];
    let mut carried = Vec::new();
    for report in reported(branch, replies).rev() {
        let mut hidden = hidden_reasoning(branch, report);
        if report.pos < last {
            hidden = hidden.min(unexplained);
            unexplained -= hidden;
        }
        let tokens = calibration.to_ours(hidden);
        if tokens > Tokens::ZERO {
            carried.push((report.pos, tokens));
        }
    }
    carried
}
