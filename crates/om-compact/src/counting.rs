//! How a provider counts a conversation, learned from how its requests grow.
//!
//! Growth is compared, and not whole requests, because those also hold a system prompt of unknown size.

use om_session::{Branch, Pos};
use om_tokens::{Calibration, Tokens};

use crate::usage::{Reported, extending_pairs};

/// Growth beyond this factor of our count, either way, had another cause: new tools, or dropped reasoning.
const PLAUSIBLE_FACTOR: f64 = 4.0;
/// A reply's output may exceed our count of it by this factor, and by `REPLY_SLACK`, and still hide nothing.
const REPLY_FACTOR: f64 = 1.5;
const REPLY_SLACK: Tokens = Tokens(64);

/// How one provider counts.
pub(crate) struct Counting {
    pub(crate) calibration: Calibration,
    /// Reasoning that a reply does not show, such as OpenAI's encrypted items, stays in later requests.
    pub(crate) carries_reasoning: bool,
}

/// What one request added to the one before.
struct Growth {
    /// By our count of the visible messages.
    counted: Tokens,
    /// By the provider's usage.
    reported: Tokens,
    /// The hidden reasoning of the earlier reply, which `reported` may or may not include.
    hidden_reasoning: Tokens,
}

impl Counting {
    /// Learns from the usage of `replies`. Some providers keep hidden reasoning in later requests and some
    /// drop it, so both are tried, and the one that fits better wins.
    pub(crate) fn learn(branch: &Branch, replies: &[Reported]) -> Self {
        let growth = |(earlier, later): (Reported, Reported)| Growth {
            counted: shown_between(branch, earlier.pos, later.pos),
            reported: later.usage.prompt() - earlier.usage.prompt(),
            hidden_reasoning: hidden_reasoning(branch, earlier),
        };
        let steps: Vec<_> =
            extending_pairs(branch, replies).map(growth).filter(Growth::is_plausible).collect();
        let (dropped, dropped_error) = fit(&steps, |step| step.reported);
        let (carried, carried_error) = fit(&steps, |step| step.reported - step.hidden_reasoning);
        let carries_reasoning = carried_error < dropped_error;
        Self { calibration: if carries_reasoning { carried } else { dropped }, carries_reasoning }
    }
}

impl Growth {
    fn is_plausible(&self) -> bool {
        let least = self.counted.times(PLAUSIBLE_FACTOR.recip());
        let most = self.counted.times(PLAUSIBLE_FACTOR) + self.hidden_reasoning;
        (least..=most).contains(&self.reported)
    }
}

/// Supposes that `visible` gives the provider's count of each step's visible messages. Returns the ratio of
/// that to our count, and the total error of the fit in tokens.
fn fit(steps: &[Growth], visible: impl Fn(&Growth) -> Tokens) -> (Calibration, u64) {
    let counted = steps.iter().map(|step| step.counted).sum();
    let calibration = Calibration::from_totals(counted, steps.iter().map(&visible).sum());
    // The error is measured from halfway between that ratio and 1, so that of two equally good fits the one
    // whose ratio is nearer 1 wins.
    let expected = |step: &Growth| (calibration.to_provider(step.counted) + step.counted).times(0.5);
    let errors = steps.iter().map(|step| Tokens(visible(step).0.abs_diff(expected(step).0)));
    (calibration, errors.sum::<Tokens>().0)
}

/// The part of a reply's output that its content does not show, in the provider's tokens.
pub(crate) fn hidden_reasoning(branch: &Branch, report: Reported) -> Tokens {
    let shown = branch.stored_tokens(report.pos);
    let hides_some = report.usage.output > shown.times(REPLY_FACTOR) + REPLY_SLACK;
    if hides_some { report.usage.output - shown } else { Tokens::ZERO }
}

/// Our count of the messages from `start` to `end`, as the request that `end` answered held them.
pub(crate) fn shown_between(branch: &Branch, start: Pos, end: Pos) -> Tokens {
    (start..end).map(|pos| branch.shown_tokens_before(pos, end)).sum()
}
