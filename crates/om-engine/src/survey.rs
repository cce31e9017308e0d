//! Whether a compaction is due.

use om_compact::{
    Cache, Cut, Decision, Reason, Room, Situation, Triggers, View, decide, in_use, next_trigger,
};
use om_session::{Block, Body, Content, Message, Timestamp};
use om_tokens::Tokens;

use crate::engine::Derived;
use crate::{Engine, Notice};

/// What a provider adds around a message.
const FRAMING: Tokens = Tokens(4);
/// A trigger this close is a few turns off.
const NEAR: Tokens = Tokens(4_000);

/// A compaction that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    /// Why.
    pub reason: Reason,
    /// A prompt that must fit beside what is left.
    pub(crate) incoming: Tokens,
}

impl From<Reason> for Due {
    fn from(reason: Reason) -> Self {
        Self { reason, incoming: Tokens::ZERO }
    }
}

/// A view, sized up.
pub(crate) struct Survey {
    pub(crate) situation: Situation,
    pub(crate) room: Room,
    pub(crate) cut: Cut,
}

impl Engine {
    /// Whether to compact before this prompt is sent. The prompt goes through either way.
    pub fn before_prompt(&mut self, prompt: &Content, now: Timestamp) -> Option<Due> {
        // A first prompt has nothing before it to cut, and need not wait for the tokenizer.
        self.branch().sources(0..self.branch().len()).next_back()?;
        let triggers = self.live_triggers()?;
        let incoming = if self.settings.compact.preflight { prompt.tokens() } else { Tokens::ZERO };
        let view = self.view(&[]);
        self.due(&triggers, &view, Some(incoming), now)
    }

    /// Whether a compaction is due between two turns, for a host that has no turn boundary and must be
    /// made to ask for one.
    pub fn due_between_turns(&mut self, now: Timestamp) -> Option<Due> {
        let (triggers, view) = (self.live_triggers()?, self.view(&[]));
        self.due(&triggers, &view, None, now)
    }

    /// Whether a cut is near or waiting, and would take messages that the observer has not covered.
    pub fn cut_needs_observer(&mut self, now: Timestamp) -> bool {
        let Some(triggers) = self.live_triggers() else { return false };
        let view = self.view(&[]);
        let Survey { situation, cut, .. } = self.survey(&triggers, &view, Tokens::ZERO, now);
        self.ledger().observed_to() < cut.first_kept()
            && next_trigger(&triggers, &situation).distance() < NEAR
    }

    /// `incoming` is the size of a prompt by our count, and is present only between runs.
    pub(crate) fn due(
        &mut self,
        triggers: &Triggers,
        view: &View,
        incoming: Option<Tokens>,
        now: Timestamp,
    ) -> Option<Due> {
        let situation = self.survey(triggers, view, incoming.unwrap_or_default(), now).situation;
        match decide(triggers, &situation) {
            Decision::Compact(reason) => return Some(Due { reason, incoming: incoming.unwrap_or_default() }),
            Decision::Futile(reason) if !std::mem::replace(&mut self.warned_futile, true) => {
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

    /// Whether a compaction or a warning will be due once `result` is stored.
    pub(crate) fn due_after(&mut self, result: &Message, now: Timestamp) -> bool {
        let Some(triggers) = self.live_triggers() else { return false };
        let view = self.view(&[]);
        let with = |tokens| view.and(&result.role, tokens + FRAMING);
        // Counting is most of a turn's cost, so first assume a token a byte, and all of them removable.
        let at_most = |block: &Block| match block {
            Block::Text { text, .. } => Tokens(text.len() as u64),
            other => other.tokens(),
        };
        let at_most = result.content.0.iter().map(at_most).sum();
        let mut worst = self.outline(&triggers, &with(at_most), Tokens::ZERO, now).situation;
        worst.in_use = Tokens::ZERO;
        worst.removable += worst.measure.calibration.to_provider(at_most + FRAMING);
        if decide(&triggers, &worst) == Decision::Wait {
            return false;
        }
        let exact = self.survey(&triggers, &with(result.content.tokens()), Tokens::ZERO, now).situation;
        match decide(&triggers, &exact) {
            Decision::Compact(_) => true,
            Decision::Futile(_) => !self.warned_futile,
            Decision::Wait => false,
        }
    }

    pub(crate) fn live_triggers(&self) -> Option<Triggers> {
        self.triggers_paused().is_none().then(|| self.triggers())
    }

    /// The view once the edits among `pending` have been appended.
    pub(crate) fn view(&mut self, pending: &[Body]) -> View {
        let Derived { branch, meter, .. } = &mut self.derived;
        meter.advance(branch);
        meter.view().edited(branch, pending)
    }

    /// Sizes up a [`view`](Self::view).
    pub(crate) fn survey(
        &self,
        triggers: &Triggers,
        view: &View,
        incoming: Tokens,
        now: Timestamp,
    ) -> Survey {
        let mut survey = self.outline(triggers, view, incoming, now);
        let Survey { situation, cut, .. } = &mut survey;
        // It only ever holds thrift back, so most turns need not work it out.
        if matches!(decide(triggers, situation), Decision::Compact(Reason::Thrift | Reason::ColdCache)) {
            situation.in_use =
                situation.measure.calibration.to_provider(in_use(self.branch(), cut.first_kept()));
        }
        survey
    }

    /// A survey that takes no read to be in use.
    fn outline(&self, triggers: &Triggers, view: &View, incoming: Tokens, now: Timestamp) -> Survey {
        let measure = self.derived.meter.measure(view);
        let theirs = |ours| measure.calibration.to_provider(ours);
        let room = Room::new(triggers, &measure, self.host.keep_recent, theirs(incoming));
        let cut = room.cut(view);
        let situation = Situation {
            measure,
            source: view.message_tokens(),
            removable: theirs(room.removable(view, cut)),
            in_use: Tokens::ZERO,
            summary: theirs(view.summary()),
            incoming: theirs(incoming),
            between_runs: incoming > Tokens::ZERO,
            cache: Cache::at(self.branch(), &self.model.id, self.model.cache_lifetime, now),
        };
        Survey { situation, room, cut }
    }
}
