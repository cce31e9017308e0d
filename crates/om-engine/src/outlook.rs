//! Sizes up the next request: the room, the possible cuts, and what each would free.

use om_compact::{
    Cache, Cut, Decision, Demands, Hold, OptionalCut, Reason, Room, Situation, Triggers, View, decide,
};
use om_session::{Body, Pos, Timestamp};
use om_tokens::Tokens;

use crate::Engine;
use crate::engine::Derived;

/// Messages are worth keeping through a compaction if this share of them is files that are still in use.
const MUCH_IN_USE: f64 = 0.4;
/// A tail of more than this share of the messages is what keeps a compaction from freeing much.
const LARGE_TAIL: f64 = 0.5;

/// The sizes of a view, and the cuts that a compaction could make in it.
#[derive(Clone, Copy)]
pub(crate) struct Outlook {
    pub(crate) situation: Situation,
    pub(crate) room: Room,
    /// The cut if a limit forces one.
    pub(crate) forced: Cut,
    /// The cut if no limit forces one. If the observer can be waited for, it keeps all that the observer has
    /// not covered.
    pub(crate) optional: Cut,
    /// The cut that keeps just the work in hand.
    work_in_hand: Cut,
    /// What `situation` will be once the observer has caught up; `None` unless it holds the optional cut
    /// back.
    pub(crate) once_observed: Option<Situation>,
}

impl Outlook {
    /// Whether a compaction would be due if only the observer had covered its range.
    pub(crate) fn waits_for_observer(&self, triggers: &Triggers) -> bool {
        let is_due = |situation: &Situation| matches!(decide(triggers, situation), Decision::Compact(_));
        self.once_observed.as_ref().is_some_and(is_due) && !is_due(&self.situation)
    }
}

impl Engine {
    /// The view once the edits among `pending` have been appended.
    pub(crate) fn view(&mut self, pending: &[Body]) -> View {
        let Derived { branch, meter, progress, .. } = &mut self.derived;
        meter.advance(branch);
        progress.advance(branch);
        meter.view().edited(branch, pending)
    }

    /// How the window would be shared out if a compaction came now.
    pub(crate) fn room(&mut self) -> Room {
        let view = self.view(&[]);
        self.room_for(&self.triggers(), &view, Tokens::ZERO)
    }

    /// Where a compaction for `reason` cuts.
    pub(crate) fn cut_for(&self, reason: Reason, triggers: &Triggers, view: &View, outlook: &Outlook) -> Cut {
        match reason {
            Reason::Manual => outlook.room.shortest_cut(view),
            Reason::Requested => self.requested_cut(view, outlook),
            _ if triggers.is_optional(reason) => outlook.optional,
            _ => outlook.forced,
        }
    }

    /// Where to cut when the host asks. Between runs it is our own cut. During a run it widens to the host's,
    /// if that keeps more and over [`MUCH_IN_USE`] of the extra messages is files that are still in use.
    fn requested_cut(&self, view: &View, outlook: &Outlook) -> Cut {
        let Derived { branch, progress, .. } = &self.derived;
        let ours = outlook.room.requested_cut(view, outlook.work_in_hand);
        let hosts = outlook.room.hosts_cut(view).or_earlier(ours);
        let in_use = |cut: Cut| progress.reads_before(branch, cut.first_kept()).in_use;
        let extra_is_in_use = in_use(ours) - in_use(hosts) > (hosts.kept() - ours.kept()).times(MUCH_IN_USE);
        if extra_is_in_use && progress.work_in_hand().is_some() { hosts } else { ours }
    }

    /// The [`Outlook`] of a [`view`](Self::view). `incoming` is the size of a prompt by our count, and is
    /// present only between runs.
    pub(crate) fn outlook(
        &self,
        triggers: &Triggers,
        view: &View,
        incoming: Option<Tokens>,
        now: Timestamp,
    ) -> Outlook {
        let Derived { branch, meter, progress, .. } = &self.derived;
        let measure = meter.measure(view);
        let to_provider = |ours| measure.calibration.to_provider(ours);
        let room = self.room_for(triggers, view, incoming.unwrap_or_default());
        let removable = |cut: Cut| {
            let task = progress.task_tokens(branch, branch.view_start()..cut.first_kept());
            to_provider(room.removable(view, cut, task))
        };
        // A cut from `Pos::MAX` keeps nothing.
        let work_in_hand = Cut::keeping_from(view, progress.work_in_hand().unwrap_or(Pos::MAX));
        let forced = room.forced_cut(view, work_in_hand);

        // The optional cut keeps the whole tail, the work in hand, and what the observer has yet to cover.
        let tail = room.unhurried_cut(view);
        let wanted = tail.or_earlier(work_in_hand);
        let narrowed_by = if wanted != tail {
            Some(Hold::WorkInHand)
        } else {
            (tail.kept() > view.message_tokens().times(LARGE_TAIL)).then_some(Hold::RecentTurns)
        };
        let is_observed = triggers.thrift.is_some() && self.can_wait_for_observer(now);
        let observed =
            Cut::keeping_from(view, if is_observed { self.ledger().observed_to() } else { Pos::MAX });
        let optional = wanted.or_earlier(observed);
        let describe = |cut: Cut| {
            let reads = progress.reads_before(branch, cut.first_kept());
            OptionalCut {
                removable: removable(cut),
                at_risk: to_provider(reads.at_risk),
                requests_at_risk: reads.turns_to_gather.max(1),
                in_use: to_provider(reads.in_use),
                is_observed,
                narrowed_by,
            }
        };

        let situation = Situation {
            measure,
            source: view.message_tokens(),
            removable: removable(forced),
            gathered: to_provider(progress.gathered(branch)),
            work_in_hand: to_provider(work_in_hand.kept()),
            optional: describe(optional),
            experience: progress.experience(),
            summary: to_provider(view.summary()),
            incoming: to_provider(incoming.unwrap_or_default()),
            between_runs: incoming.is_some(),
            cache: Cache::at(branch, &self.model.provider, &self.model.id, self.model.cache_lifetime, now),
        };
        let once_observed =
            (optional != wanted).then(|| Situation { optional: describe(wanted), ..situation });
        Outlook { situation, room, forced, optional, work_in_hand, once_observed }
    }

    /// How the window would be shared out after a compaction of `view`, beside a prompt of `incoming` tokens.
    pub(crate) fn room_for(&self, triggers: &Triggers, view: &View, incoming: Tokens) -> Room {
        let Derived { branch, meter, progress, .. } = &self.derived;
        let measure = meter.measure(view);
        // What the person sent during the latest turn stays with that turn, so it needs no room as the task.
        let latest_turn = branch.replies().last().copied().unwrap_or_default();
        let experience = progress.experience();
        let demands = Demands {
            incoming: measure.calibration.to_provider(incoming),
            task: progress.task_tokens(branch, 0..latest_turn),
            pins: self.pinned_tokens(),
            keep: self.host.keep_recent,
            needs_its_work: experience.wait_until.is_some(),
            refetched: experience.refetched_per_cut,
        };
        Room::new(triggers, &measure, demands)
    }
}
