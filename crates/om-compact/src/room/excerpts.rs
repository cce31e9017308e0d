//! How far the results of a turn that is too large for the window must shrink.

use om_session::Pos;
use om_tokens::Tokens;

use super::{FILL_SHARE, Room, SUMMARY_SHARE};
use crate::View;
use crate::view::Sender;

/// Results that become excerpts fill this share of the space left for them. The rest stays free, so that the
/// agent can recall parts of them.
const EXCERPTS_SHARE: f64 = 0.6;

impl Room {
    /// The tool results of the latest turn that must shrink for it to fit the window, each with the most tokens
    /// that it may keep. Messages after the turn count as part of it. Empty if the turn fits, or if its other
    /// messages alone fill the tail's space.
    pub fn excerpts(&self, view: &View) -> Vec<(Pos, Tokens)> {
        let reply = view.messages.iter().rposition(|message| message.sender == Sender::Agent);
        let turn = reply.map_or(&[][..], |reply| &view.messages[reply..]);
        let whole: Tokens = turn.iter().map(|message| message.tokens).sum();
        let results: Vec<_> = turn.iter().filter(|message| message.sender == Sender::Tool).collect();
        let sizes: Vec<_> = results.iter().map(|result| result.tokens).collect();
        let other_messages = whole - sizes.iter().copied().sum();
        // On a tight window the least summary takes from the reply's reserve, and not from the tail.
        let summary = self.summary.min(self.window.times(SUMMARY_SHARE));
        let tail_space = (self.window - summary).times(FILL_SHARE);
        if self.fits(view, whole) || other_messages >= tail_space {
            return Vec::new();
        }
        let most = fair_share(sizes, (tail_space - other_messages).times(EXCERPTS_SHARE));
        results.iter().filter(|result| result.tokens > most).map(|result| (result.pos, most)).collect()
    }
}

/// The largest size to which `sizes` can be clipped so that they add up to no more than `budget`.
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
