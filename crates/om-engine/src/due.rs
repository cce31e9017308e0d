//! Whether a compaction is due, or soon will be.

use jiff::SignedDuration;
use om_compact::{
    Cache, Decision, Limit, OptionalCut, Reason, Situation, Triggers, View, can_observe_ahead_of_a_limit,
    can_observe_ahead_of_a_pause, decide, next_limit,
};
use om_session::{Block, Content, FRAMING, Message, Timestamp};
use om_tokens::Tokens;

use crate::outlook::Outlook;
use crate::{Due, Engine, HostRule, Notice};

/// How many turns ahead of a limit the observer is started. It takes about two of the agent's turns, and
/// needs one more to start.
const LEAD_TURNS: f64 = 3.0;
/// An agent that takes large steps is always a few turns from a limit, and may never reach it. So the
/// observer starts no further ahead than this share of the limit.
const MOST_LEAD: f64 = 0.2;
/// The turns over which the growth of the context is averaged.
const RECENT_TURNS: usize = 8;
/// Ahead of a limit, the observer runs again only if it is behind the cut by this share of the limit.
const WORTH_OBSERVING: f64 = 0.1;
/// Longer than any provider keeps a cache.
const LONG_PAUSE: SignedDuration = SignedDuration::from_hours(48);

impl Engine {
    /// Whether to compact before this prompt is sent. The prompt goes through either way.
    pub fn before_prompt(&mut self, prompt: &Content, now: Timestamp) -> Option<Due> {
        // A first prompt has nothing before it to cut, and need not wait for the tokenizer.
        let has_messages = self.branch().sources(0..self.branch().len()).next_back().is_some();
        if !has_messages {
            return None;
        }
        let is_counted = self.settings.compact.preflight && self.triggers_paused().is_none();
        self.due(Some(if is_counted { prompt.tokens() } else { Tokens::ZERO }), now)
    }

    /// Whether a compaction is due between two turns, for a host that has no turn boundary and must be
    /// made to ask for one.
    pub(crate) fn due_between_turns(&mut self, now: Timestamp) -> Option<Due> {
        self.due(None, now)
    }

    /// The compaction that the triggers call for, or else a retraction. `incoming` is as for
    /// [`due_by_triggers`](Self::due_by_triggers).
    fn due(&mut self, incoming: Option<Tokens>, now: Timestamp) -> Option<Due> {
        let by_triggers = self.live_triggers().and_then(|triggers| {
            let view = self.view(&[]);
            self.due_by_triggers(&triggers, &view, incoming, now)
        });
        by_triggers.or_else(|| self.due_to_retraction())
    }

    /// Whether the observer should run now, because a cut is near or waiting and would take messages that it
    /// has not covered. After a final reply, that includes a cut that the next prompt would bring.
    pub fn cut_needs_observer(&mut self, now: Timestamp) -> bool {
        let Some(triggers) = self.live_triggers() else { return false };
        let view = self.view(&[]);
        let has_answered = self.derived.progress.work_in_hand().is_none()
            && self.branch().view().next_back().is_some_and(|item| item.reply().is_some());
        let incoming = has_answered.then_some(Tokens::ZERO);
        let outlook = self.outlook(&triggers, &view, incoming, now);
        if outlook.waits_for_observer(&triggers) || self.limit_needs_observer(&triggers, &view, &outlook) {
            return true;
        }
        // After a final reply the person may be away until the cache is gone, and the observer would then cost
        // ten times as much. So it runs now if the compaction after such a pause would have to wait for it.
        let can_afford = |prices| can_observe_ahead_of_a_pause(&prices, &outlook.situation);
        has_answered
            && outlook.situation.cache == Cache::Warm
            && triggers.thrift.is_some_and(can_afford)
            && self.outlook(&triggers, &view, incoming, now + LONG_PAUSE).waits_for_observer(&triggers)
    }

    /// Whether the nearest limit, ours or the host's, is a few turns off, and its cut would take enough
    /// unobserved messages to be worth a run of the observer. A limit does not wait for the observer, so this
    /// looks ahead.
    fn limit_needs_observer(&self, triggers: &Triggers, view: &View, outlook: &Outlook) -> bool {
        let ours = next_limit(triggers, &outlook.situation);
        let hosts = self.hosts_limit(&outlook.situation).filter(|hosts| hosts.distance() < ours.distance());
        let limit = hosts.unwrap_or(ours);
        let to_provider = |ours| outlook.situation.measure.calibration.to_provider(ours);
        let growth = to_provider(view.growth_per_turn(RECENT_TURNS));
        let lead = growth.times(LEAD_TURNS).min(limit.at.times(MOST_LEAD));
        let unobserved_before_cut = view.tokens_from(self.ledger().observed_to()) - outlook.forced.kept();
        limit.distance() <= lead + to_provider(self.unstored_results())
            && unobserved_before_cut > limit.at.times(WORTH_OBSERVING)
            && triggers.thrift.is_none_or(|prices| can_observe_ahead_of_a_limit(&prices, &outlook.situation))
    }

    /// The context size at which the host's own check will ask for a compaction; on a small window it comes
    /// before our limits. `None` if the host never compacts, or the engine controls that check.
    fn hosts_limit(&self, situation: &Situation) -> Option<Limit> {
        let rule = HostRule::new(&self.host, self.window());
        let limit = rule.limit.filter(|_| !self.host.can.force_check)?;
        // Below this size the host would find nothing to cut.
        let left_by_host = situation.measure.overhead + situation.summary + rule.keeps;
        Some(Limit { reason: Reason::Requested, now: situation.measure.context, at: limit.max(left_by_host) })
    }

    /// The compaction that `triggers` call for now, if any. Warns the person, once, if a limit is passed but
    /// a compaction would free too little.
    ///
    /// `incoming` is the size of a prompt by our count, and is present only between runs.
    pub(crate) fn due_by_triggers(
        &mut self,
        triggers: &Triggers,
        view: &View,
        incoming: Option<Tokens>,
        now: Timestamp,
    ) -> Option<Due> {
        let situation = self.outlook(triggers, view, incoming, now).situation;
        match decide(triggers, &situation) {
            Decision::Compact(reason) => return Some(Due { reason, incoming: incoming.unwrap_or_default() }),
            Decision::Futile(reason) if !self.warned_futile => {
                self.warned_futile = true;
                self.notices.push(Notice::warning(format!(
                    "Throughline: the context ({} tokens) is past its limit ({reason}), but a compaction would \
                     free only {}. It will wait until there is more to free.",
                    situation.measure.context, situation.removable,
                )));
            }
            _ => {}
        }
        None
    }

    /// Whether a compaction or a warning may be due once `result` is stored.
    pub(crate) fn due_after(&mut self, result: &Message, now: Timestamp) -> bool {
        if self.due_to_retraction().is_some() {
            return true;
        }
        let Some(triggers) = self.live_triggers() else { return false };
        let view = self.view(&[]);
        let view_with_result = |tokens| view.and(&result.role, tokens + FRAMING);
        // Counting is most of a turn's cost, so first try the worst case, with a token for each byte.
        let most_tokens = |block: &Block| match block {
            Block::Text { text, .. } => Tokens(text.len() as u64),
            other => other.tokens(),
        };
        let at_most = result.content.0.iter().map(most_tokens).sum();
        let largest = self.outlook(&triggers, &view_with_result(at_most), None, now).situation;
        let worst = most_eager(largest, at_most + FRAMING);
        if decide(&triggers, &worst) == Decision::Wait {
            return false;
        }
        let mut exact =
            self.outlook(&triggers, &view_with_result(result.content.tokens()), None, now).situation;
        // What the result reads is not taken in yet. It may replace the reads that a cut would put at risk, or
        // show that an earlier cut was a mistake, which changes what a cut near the end of the window would free.
        exact.optional.at_risk = Tokens::ZERO;
        exact.optional.in_use = Tokens::ZERO;
        match decide(&triggers, &exact) {
            Decision::Compact(_) | Decision::Futile(Reason::Reserve | Reason::Window) => true,
            Decision::Futile(_) => !self.warned_futile,
            Decision::Wait => false,
        }
    }

    /// The triggers in force; `None` while they are paused.
    pub(crate) fn live_triggers(&self) -> Option<Triggers> {
        self.triggers_paused().is_none().then(|| self.triggers())
    }
}

/// `situation`, changed so that it favours a compaction as much as it can: everything is removable, and
/// nothing is in hand or at risk. `newest` is the size of the newest message.
///
/// A larger message can also hold a compaction back. With those effects removed, if the decision is still to
/// wait, it is the same for any smaller message.
fn most_eager(mut situation: Situation, newest: Tokens) -> Situation {
    let newest = situation.measure.calibration.to_provider(newest);
    situation.removable = situation.measure.conversation();
    situation.work_in_hand = Tokens::ZERO;
    situation.optional =
        OptionalCut { removable: situation.optional.removable + newest, ..OptionalCut::default() };
    situation
}
