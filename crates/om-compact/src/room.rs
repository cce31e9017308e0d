use om_session::Pos;
use om_tokens::Tokens;

use crate::view::Kind;
use crate::{Cut, Measure, Triggers, View};

/// What our own cuts keep word for word, in the provider's tokens, if the window allows.
const KEEP: Tokens = Tokens(8_000);
/// The hosts' tools return up to about this much at once; no threshold turns one result into an excerpt.
const ONE_RESULT: Tokens = Tokens(16_000);
/// The summary's share of the room.
const SUMMARY_SHARE: f64 = 0.35;
/// A summary smaller than this cannot hold the task.
const LEAST_SUMMARY: Tokens = Tokens(2_000);
/// Less than this holds no summary at all.
const LEAST_ROOM: Tokens = Tokens(500);

/// How the window is shared out after a compaction, by our count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    /// The least that stays word for word.
    pub keep: Tokens,
    /// The most that may stay.
    pub tail: Tokens,
    /// The most that the summary may take.
    pub summary: Tokens,
}

impl Room {
    /// The room under `triggers`, beside an `incoming` prompt. `keep` is the person's own choice, if any.
    pub fn new(triggers: &Triggers, measure: &Measure, keep: Option<Tokens>, incoming: Tokens) -> Self {
        let beside = |line: Tokens| measure.calibration.to_ours(line - measure.overhead - incoming);
        // A line that the overhead alone nearly fills cannot be met, so it is not planned for.
        let beside_overhead = |line: Tokens| beside(line).max(measure.calibration.to_ours(line.times(0.125)));
        let mut window =
            beside_overhead(triggers.reserve_line().unwrap_or(triggers.window).min(triggers.brim()));
        // The brim is the exception, for as long as anything fits under it.
        if beside(triggers.brim()) >= LEAST_ROOM {
            window = window.min(beside(triggers.brim()));
        }
        let lines = [triggers.ceiling, triggers.threshold, triggers.percent_line()];
        let chosen = lines.into_iter().flatten().map(beside_overhead).min().unwrap_or(window).min(window);
        let messages = triggers.source.unwrap_or(chosen).min(chosen);
        let summary = chosen.times(SUMMARY_SHARE).max(LEAST_SUMMARY.min(window.times(SUMMARY_SHARE)));
        let tail = (window - summary).times(0.9).min(messages.max(ONE_RESULT));
        let default = measure.calibration.to_ours(KEEP).min(messages.times(0.4)).min(window.times(0.2));
        Self { keep: keep.unwrap_or(default).min(tail.times(0.6)), tail, summary }
    }

    /// The cut that fills this room.
    pub fn cut(&self, view: &View) -> Cut {
        Cut::keeping(view, self.keep, self.tail)
    }

    /// What a compaction at `cut` takes out of view: the messages before it, and what a summary that
    /// was made for a larger window has too much.
    pub fn removable(&self, view: &View, cut: Cut) -> Tokens {
        (view.message_tokens() - cut.kept()) + (view.summary() - self.summary)
    }

    /// If the latest turn, with any message after it, is too large to keep: its results that must
    /// shrink, and to what.
    pub fn excerpts(&self, view: &View) -> Vec<(Pos, Tokens)> {
        let reply = view.messages.iter().rposition(|message| message.kind == Kind::Reply);
        let turn = reply.map_or(&[][..], |reply| &view.messages[reply..]);
        let whole: Tokens = turn.iter().map(|message| message.tokens).sum();
        let results: Vec<_> = turn.iter().filter(|message| message.kind == Kind::Result).collect();
        let sizes: Vec<_> = results.iter().map(|result| result.tokens).collect();
        let reply = whole - sizes.iter().copied().sum();
        if whole <= self.tail || reply >= self.tail {
            return Vec::new();
        }
        let most = fair_share(sizes, (self.tail - reply).times(0.6));
        results.iter().filter(|result| result.tokens > most).map(|result| (result.pos, most)).collect()
    }

    /// The summary's budget for this cut: it never takes back more than half of what the cut frees.
    pub fn summary_for(&self, view: &View, cut: Cut) -> Tokens {
        let freed = view.message_tokens() - cut.kept();
        self.summary.min((view.summary() + freed.times(0.5)).max(LEAST_SUMMARY))
    }
}

/// The largest cap under which `sizes` add up to no more than `budget`.
pub(crate) fn fair_share(mut sizes: Vec<Tokens>, mut budget: Tokens) -> Tokens {
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = Tokens(budget.0 / (sizes.len() - index) as u64);
        if size > share {
            return share;
        }
        budget -= size;
    }
    Tokens(u64::MAX)
}
