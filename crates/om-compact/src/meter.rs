use om_session::{Branch, Pos, Reply};
use om_tokens::{Calibration, Tokens};

use crate::View;

/// How many of the latest replies are searched for usage, and calibrate our counts.
const RECENT_REPLIES: usize = 32;

/// The size of the next request: the provider's last usage, plus our count of what changed since.
/// Every trigger and guard reads this one metric.
#[derive(Clone, Copy, Debug, Default)]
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

impl Measure {
    /// Measures `view`, a view of `branch`.
    pub fn of(branch: &Branch, view: &View) -> Self {
        let recent: Vec<_> = reported(branch, RECENT_REPLIES).collect();
        let mut calibration = calibrate(branch, &recent);
        let mut overhead = Tokens::ZERO;
        let mut context = None;
        let now = view.summary + view.message_tokens();
        let compacted_at = branch.view_before(branch.len()).0;
        if let Some(&(pos, reply)) = recent.last() {
            let (prompt, then) = (reply.usage.prompt(), request_before(branch, pos));
            if calibration.to_provider(then) > prompt {
                calibration = Calibration::from_totals(then, prompt);
            }
            overhead = prompt - calibration.to_provider(then);
            context = (compacted_at < Some(pos))
                .then(|| prompt + calibration.to_provider(now) - calibration.to_provider(then));
        }
        let since = &branch.replies()[compacted_at.map_or(0, |at| branch.turn_of(at))..];
        Self {
            context: context.unwrap_or(overhead + calibration.to_provider(now)),
            overhead,
            calibration,
            first_request: context
                .and(since.iter().find_map(|&pos| Some(with_usage(branch, pos)?.usage.prompt()))),
            requests: since.len(),
        }
    }

    /// The request without the system prompt and tools.
    pub fn conversation(&self) -> Tokens {
        self.context - self.overhead
    }
}

/// Of the latest `count` replies, those with usage, oldest first.
pub(crate) fn reported(branch: &Branch, count: usize) -> impl DoubleEndedIterator<Item = (Pos, &Reply)> {
    let replies = branch.replies();
    replies[replies.len().saturating_sub(count)..]
        .iter()
        .filter_map(|&pos| Some((pos, with_usage(branch, pos)?)))
}

fn with_usage(branch: &Branch, pos: Pos) -> Option<&Reply> {
    branch
        .source(pos)?
        .reply()
        .filter(|reply| !reply.stop.is_failure() && reply.usage.prompt() > Tokens::ZERO)
}

/// Whether the request that `later` answered extends the one that `earlier` did, on the same model.
pub(crate) fn extends(branch: &Branch, earlier: (Pos, &Reply), later: (Pos, &Reply)) -> bool {
    earlier.1.model == later.1.model && branch.view_before(earlier.0) == branch.view_before(later.0)
}

/// Our count of the request that the reply at `reply` answered.
fn request_before(branch: &Branch, reply: Pos) -> Tokens {
    let (summary, start) = branch.view_before(reply);
    summary.map_or(Tokens::ZERO, |at| branch.stored_tokens(at)) + shown_between(branch, start, reply)
}

fn shown_between(branch: &Branch, start: Pos, end: Pos) -> Tokens {
    (start..end).map(|pos| branch.shown_tokens_before(pos, end)).sum()
}

/// Compares growth between requests, because a whole request also holds a system prompt of unknown size.
fn calibrate(branch: &Branch, replies: &[(Pos, &Reply)]) -> Calibration {
    let (mut ours, mut theirs) = (Tokens::ZERO, Tokens::ZERO);
    for pair in replies.windows(2).filter(|pair| extends(branch, pair[0], pair[1])) {
        let counted = shown_between(branch, pair[0].0, pair[1].0);
        let grown = pair[1].1.usage.prompt() - pair[0].1.usage.prompt();
        // Beyond this, something else changed: new tools, or reasoning that the provider dropped.
        if (counted.times(0.25)..=counted.times(4.0)).contains(&grown) {
            ours += counted;
            theirs += grown;
        }
    }
    Calibration::from_totals(ours, theirs)
}
