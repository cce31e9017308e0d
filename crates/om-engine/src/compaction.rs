//! The three routes to a compaction: between turns, before a prompt, and when the host asks.

use om_compact::{
    Brief, Cache, Cut, Decision, Measure, Reason, Room, Situation, Triggers, View, anchors, decide, recap,
};
use om_ledger::Folded;
use om_session::{Body, Compaction, Content, Json, Role, Timestamp};
use om_tokens::{Tokens, count};
use pcn_shaping::shrink;
use serde::{Deserialize, Serialize};

use crate::engine::Derived;
use crate::turn::{RECAP, hidden};
use crate::{Engine, Notice};

/// The kind of the hidden message that resumes a run after an overflow.
const CONTINUE: &str = "om.continue";
const CONTINUE_TEXT: &str =
    "The context overflowed and was compacted. Carry on with the task from where it stopped.";
/// After an overflow the real window is unknown, but smaller than the request: aim well below that.
const AFTER_OVERFLOW: f64 = 0.7;

/// A compaction that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    /// Why.
    pub reason: Reason,
    /// A prompt that must fit beside what is left.
    incoming: Tokens,
}

impl From<Reason> for Due {
    fn from(reason: Reason) -> Self {
        Self { reason, incoming: Tokens::ZERO }
    }
}

/// Our answer when the host or the person asks for a compaction.
#[derive(Debug)]
pub enum Answer {
    /// Store this.
    Ours(Compaction),
    /// Let the host's summariser run, with these facts to keep.
    Theirs(Option<String>),
}

/// What we note of a compaction in its details, under `throughline`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompactionNote {
    /// Why it happened.
    pub reason: Reason,
    /// The context before it.
    pub before: Tokens,
    /// The context that we expected after it.
    pub after: Tokens,
}

#[derive(Serialize)]
struct Details {
    #[serde(flatten)]
    folded: Folded,
    throughline: CompactionNote,
}

impl CompactionNote {
    /// The note in `compaction`, if it is ours.
    pub fn of(compaction: &Compaction) -> Option<Self> {
        #[derive(Deserialize)]
        struct Noted {
            throughline: CompactionNote,
        }
        compaction.details.read::<Noted>().map(|noted| noted.throughline)
    }
}

/// A view, sized up.
pub(crate) struct Survey {
    pub(crate) situation: Situation,
    room: Room,
    cut: Cut,
}

impl Engine {
    /// Whether to compact before this prompt is sent. The prompt goes through either way.
    pub fn before_prompt(&mut self, prompt: &Content, now: Timestamp) -> Option<Due> {
        let incoming = if self.settings.compact.preflight { prompt.tokens() } else { Tokens::ZERO };
        // With no reply there is nothing to cut.
        self.branch().replies().last()?;
        self.due(&View::of(self.branch(), &[]), Some(incoming), now)
    }

    /// The compaction that is `due`, if there is anything to cut. It calls no model.
    pub fn compact(&mut self, due: Due, now: Timestamp) -> Option<Compaction> {
        self.compaction(due, &View::of(self.branch(), &[]), now).map(|(compaction, _)| compaction)
    }

    /// Answers a compaction that we did not start. Switches do not stop this.
    pub fn answer(&mut self, reason: Reason, has_instructions: bool, now: Timestamp) -> Answer {
        let view = View::of(self.branch(), &[]);
        let Survey { room, cut, .. } = self.survey(&self.triggers(), &view, Tokens::ZERO, now);
        let memory = self.ledger().project(self.branch(), cut.first_kept(), true);
        let by_digest = self.settings.memory.workers == Some(false) || self.host.ephemeral;
        let remembers = !memory.observations.is_empty() || !memory.reflections.is_empty();
        let ours = (!has_instructions && (remembers || by_digest)).then(|| self.compact(reason.into(), now));
        ours.flatten().map_or_else(
            || {
                Answer::Theirs(
                    self.settings
                        .compact
                        .anchors
                        .then(|| anchors(self.branch(), self.ledger(), room.summary)),
                )
            },
            Answer::Ours,
        )
    }

    /// After the provider refused a request as too large: a compaction and a hidden message that
    /// resumes the run. Nothing if that was just tried.
    pub fn after_overflow(&mut self, now: Timestamp) -> Vec<Body> {
        let branch = self.branch();
        let mut latest = (0..branch.len()).rev().filter_map(|pos| branch.shown(pos));
        let just_tried = latest
            .next()
            .is_some_and(|item| matches!(item.role, Role::Injected { kind } if kind == CONTINUE));
        let mut entries = Vec::new();
        if !just_tried && self.triggers_paused().is_none() {
            self.compact_at_boundary(&mut entries, Some(Reason::Overflow.into()), now);
        }
        if !entries.is_empty() {
            entries.push(hidden(CONTINUE, CONTINUE_TEXT));
        }
        entries
    }

    /// The record that shows again what a compaction, now stored or about to be, takes off the screen.
    pub fn recap(&self, first_kept: om_session::Pos) -> Option<Body> {
        Some(Body::record(RECAP, &self.host.screen.then(|| recap(self.branch(), first_kept))??))
    }

    /// Adds to `entries` a compaction, if one is `forced` or due, with the edits that go with it.
    pub(crate) fn compact_at_boundary(
        &mut self,
        entries: &mut Vec<Body>,
        forced: Option<Due>,
        now: Timestamp,
    ) {
        let mut view = View::of(self.branch(), entries);
        let Some(mut due) = forced.or_else(|| self.due(&view, None, now)) else { return };
        let room = self.survey(&self.triggers_for(due, &view), &view, Tokens::ZERO, now).room;
        let excerpts =
            room.excerpts(&view).into_iter().filter_map(|(pos, most)| shrink(self.branch(), pos, most));
        let excerpts: Vec<_> = excerpts.collect();
        if !excerpts.is_empty() {
            replace_edits(entries, excerpts);
            view = View::of(self.branch(), entries);
            let Some(still) = forced.or_else(|| self.due(&view, None, now)) else { return };
            due = still;
        }
        let Some((compaction, cut)) = self.compaction(due, &view, now) else { return };
        replace_edits(entries, self.purges(cut.first_kept()));
        // A hidden message goes after the compaction, or one that keeps nothing would cut it.
        let after_edits =
            entries.extract_if(.., |entry| matches!(entry, Body::Message(_))).collect::<Vec<_>>();
        entries.push(Body::Compaction(compaction));
        entries.extend(self.recap(cut.first_kept()).into_iter().chain(after_edits));
    }

    /// `incoming` is the size of a prompt by our count, and is present only between runs.
    pub(crate) fn due(&mut self, view: &View, incoming: Option<Tokens>, now: Timestamp) -> Option<Due> {
        let triggers = self.triggers_paused().is_none().then(|| self.triggers())?;
        let mut situation = self.survey(&triggers, view, incoming.unwrap_or_default(), now).situation;
        situation.between_runs = incoming.is_some();
        match decide(&triggers, &situation) {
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

    pub(crate) fn survey(
        &self,
        triggers: &Triggers,
        view: &View,
        incoming: Tokens,
        now: Timestamp,
    ) -> Survey {
        let measure = Measure::of(self.branch(), view);
        let theirs = |ours| measure.calibration.to_provider(ours);
        let room = Room::new(triggers, &measure, self.host.keep_recent, theirs(incoming));
        let cut = room.cut(view);
        let situation = Situation {
            measure,
            source: view.message_tokens(),
            removable: theirs(view.message_tokens() - cut.kept()),
            summary: theirs(view.summary()),
            incoming: theirs(incoming),
            between_runs: false,
            cache: Cache::at(self.branch(), &self.model.id, self.model.cache_lifetime, now),
        };
        Survey { situation, room, cut }
    }

    fn triggers_for(&self, due: Due, view: &View) -> Triggers {
        let triggers = self.triggers();
        if due.reason != Reason::Overflow {
            return triggers;
        }
        let measure = Measure::of(self.branch(), view);
        let refused = measure.overhead + measure.conversation().times(AFTER_OVERFLOW);
        Triggers { window: triggers.brim().min(refused), reserve: None, ..triggers }
    }

    fn compaction(&mut self, due: Due, view: &View, now: Timestamp) -> Option<(Compaction, Cut)> {
        let Survey { situation, room, mut cut } =
            self.survey(&self.triggers_for(due, view), view, due.incoming, now);
        if cut.kept() == view.message_tokens() {
            cut = Cut::latest(view).filter(|latest| latest.kept() < cut.kept())?;
        }
        let brief = Brief {
            cut,
            budget: room.summary_for(view, cut),
            pool: self.settings.memory.observations_pool_max_tokens,
            thrift: self.is_thrifty(),
        };
        let Derived { branch, ledger, summarizer, .. } = &mut self.derived;
        let summary = summarizer.render(branch, ledger, &brief);
        let Measure { context, overhead, calibration, .. } = situation.measure;
        let after = overhead + calibration.to_provider(cut.kept() + count(&summary.text));
        let throughline = CompactionNote { reason: due.reason, before: context, after };
        let compaction = Compaction {
            summary: summary.text,
            first_kept: (cut.first_kept() < branch.len()).then(|| branch.entry(cut.first_kept()).id.clone()),
            tokens_before: context,
            details: Json::of(&Details { folded: summary.folded, throughline }),
        };
        Some((compaction, cut))
    }
}

/// Adds `edits`. Each was made from the stored result, so it takes the place of a pending one.
fn replace_edits(entries: &mut Vec<Body>, edits: Vec<Body>) {
    let same_target = |one: &Body, other: &Body| matches!((one, other), (Body::Edit(a), Body::Edit(b)) if a.target == b.target);
    entries.retain(|pending| !edits.iter().any(|edit| same_target(pending, edit)));
    entries.extend(edits);
}
