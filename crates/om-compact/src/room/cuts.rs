//! Where each kind of compaction cuts, within the room that it has.

use om_tokens::Tokens;

use super::{Room, WORK_IN_HAND_SHARE};
use crate::{Cut, View};

/// The turns that stay word for word. Fetching a text again costs as much as carrying it for about this many requests.
pub(crate) const TAIL_TURNS: usize = 12;
/// The share of the room that those turns may take when a limit forces the cut. What stays is written to
/// the cache again, so a larger tail would cost more than it is likely to save.
const FORCED_TURNS_SHARE: f64 = 0.2;
/// By default, the hosts' own compaction keeps the newest whole turns that fit in this much.
pub const HOST_KEEPS: Tokens = Tokens(20_000);

impl Room {
    /// The cut that keeps only the tail in tokens.
    pub fn shortest_cut(&self, view: &View) -> Cut {
        Cut::keeping(view, self.least_kept, self.most_kept)
    }

    /// The cut that keeps the whole tail, in tokens and in turns.
    pub fn unhurried_cut(&self, view: &View) -> Cut {
        self.shortest_cut(view).or_earlier(Cut::keeping_from(view, view.start_of_latest(TAIL_TURNS)))
    }

    /// The cut for when a limit forces one. It is whichever of three keeps the most:
    ///
    /// - all of `work_in_hand`, if that fits its share of the room or is spared by every cut;
    /// - as much of the usual tail as fits a smaller share;
    /// - the newest part of the work in hand, as far as the host's own cut would keep it. More would burden
    ///   an agent that does not need it.
    pub fn forced_cut(&self, view: &View, work_in_hand: Cut) -> Cut {
        let share_in_hand = self.under_limits.times(WORK_IN_HAND_SHARE);
        let all_in_hand = self.shortest_with(view, work_in_hand, share_in_hand.max(self.spared_in_hand()));

        let usual_tail = self.unhurried_cut(view).kept();
        let recent_turns = Cut::keeping(view, usual_tail, self.under_limits.times(FORCED_TURNS_SHARE));

        let part = work_in_hand.kept().min(HOST_KEEPS).min(share_in_hand);
        let part_in_hand = Cut::keeping(view, part, part);

        all_in_hand.or_earlier(recent_turns).or_earlier(part_in_hand)
    }

    /// The cut for when the host asks: the shortest that keeps the work in hand, if the host's own would.
    pub fn requested_cut(&self, view: &View, work_in_hand: Cut) -> Cut {
        self.shortest_with(view, work_in_hand, self.spared_in_hand())
    }

    /// How much work in hand every cut spares: as much as the host's own cut would, or all that fits for an
    /// agent that has shown that it needs it.
    fn spared_in_hand(&self) -> Tokens {
        if self.needs_its_work { self.most_in_hand } else { HOST_KEEPS.min(self.most_in_hand) }
    }

    /// The cut that the host's own compaction would make, as far as it fits.
    pub fn hosts_cut(&self, view: &View) -> Cut {
        let most = HOST_KEEPS.min(self.largest_turn - self.least_summary);
        Cut::keeping(view, most, most)
    }

    /// The shortest cut, widened to the work in hand if that is within `most`, and to results that the model
    /// has not seen yet if they fit the window.
    fn shortest_with(&self, view: &View, work_in_hand: Cut, most: Tokens) -> Cut {
        let mut cut = self.shortest_cut(view);
        if work_in_hand.kept() <= most {
            cut = cut.or_earlier(work_in_hand);
        }
        let unanswered = Cut::keeping_from(view, view.unanswered());
        if self.fits(view, unanswered.kept()) {
            cut = cut.or_earlier(unanswered);
        }
        cut
    }
}
