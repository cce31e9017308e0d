//! The three routes to a compaction: between turns, before a prompt, and when the host asks.

use om_compact::{Cut, Measure, Reason, SummaryPlan, Triggers, View, anchors, summarize};
use om_session::{Body, Compaction, EntryId, Json, Timestamp};
use om_tokens::{Tokens, count};
use pcn_shaping::shrink;

use crate::compaction_note::Details;
use crate::engine::Derived;
use crate::{CompactionNote, Due, Engine};

/// Our answer when the host or the person asks for a compaction.
#[derive(Debug)]
pub enum Answer {
    /// Store this.
    Ours(Compaction),
    /// Let the host's summariser run, with these facts to keep.
    Theirs(Option<String>),
}

impl Engine {
    /// The compaction that is `due`, if there is anything to cut. It calls no model.
    pub fn compact(&mut self, due: Due, now: Timestamp) -> Option<Compaction> {
        let view = self.view(&[]);
        let plan = self.plan_summary(due, &self.triggers_for(due, &view), &view, now)?;
        Some(self.build_compaction(due, &plan, &view, &[]))
    }

    /// Answers a compaction that we did not start, even while our triggers are off. The host's summariser
    /// runs if the person gave it instructions, if we have nothing to cut, or if no memory has been recorded
    /// yet.
    pub fn answer(&mut self, reason: Reason, has_instructions: bool, now: Timestamp) -> Answer {
        let view = self.view(&[]);
        // Without workers there will never be a memory, and our summary relies on its digest of calls.
        let runs_no_workers = self.settings.memory.workers == Some(false) || self.host.ephemeral;
        // The host's summariser would read what was forgotten.
        let has_forgotten = self.ledger().last_forgetting().is_some();
        // Instructions give way while something retracted is still in view, for the same reason.
        let follows_instructions = has_instructions && self.due_to_retraction().is_none();
        let has_memory = |plan: &SummaryPlan| {
            let full_fold = true;
            let memory = self.ledger().project(self.branch(), plan.cut.first_kept(), full_fold);
            !memory.observations.is_empty() || !memory.reflections.is_empty()
        };
        match self.plan_summary(reason.into(), &self.triggers_for(reason.into(), &view), &view, now) {
            Some(plan)
                if !follows_instructions && (runs_no_workers || has_forgotten || has_memory(&plan)) =>
            {
                Answer::Ours(self.build_compaction(reason.into(), &plan, &view, &[]))
            }
            _ => {
                let budget = self.room().summary;
                Answer::Theirs(
                    self.settings.compact.anchors.then(|| anchors(self.branch(), self.ledger(), budget)),
                )
            }
        }
    }

    /// Adds a compaction to the `entries` of a turn's end if one is due, with the edits that go with it.
    /// `forced` takes the place of the triggers' decision, unless they are off and no retraction is due.
    /// Someone else is editing the `edited` messages at this moment.
    pub(crate) fn compact_at_boundary(
        &mut self,
        entries: &mut Vec<Body>,
        forced: Option<Due>,
        edited: &[EntryId],
        now: Timestamp,
    ) {
        let triggers = self.live_triggers();
        let due_for = |engine: &mut Self, view: &View| {
            let by_triggers = triggers
                .as_ref()
                .and_then(|triggers| forced.or_else(|| engine.due_by_triggers(triggers, view, None, now)));
            by_triggers.or_else(|| engine.due_to_retraction().map(|due| forced.unwrap_or(due)))
        };
        let mut view = self.view(entries);
        let Some(mut due) = due_for(self, &view) else { return };
        // After an overflow these go by the request that was refused, so they are taken before it shrinks.
        let limits = self.triggers_for(due, &view);
        // Results too large for the window become excerpts first, which may make the compaction needless.
        let room = self.room_for(&limits, &view, Tokens::ZERO);
        let excerpts =
            room.excerpts(&view).into_iter().filter_map(|(pos, most)| shrink(self.branch(), pos, most));
        let excerpts: Vec<_> = excerpts.collect();
        if !excerpts.is_empty() {
            replace_edits(entries, excerpts);
            view = self.view(entries);
            let Some(still_due) = due_for(self, &view) else { return };
            due = still_due;
        }
        let Some(plan) = self.plan_summary(due, &limits, &view, now) else { return };
        replace_edits(entries, self.purges(plan.cut.first_kept()));
        // What the purges save is counted as theirs, so the compaction's sizes are measured after them.
        let view = self.view(entries);
        let compaction = self.build_compaction(due, &plan, &view, edited);
        // Hidden messages go after the compaction, which would cut them if it keeps nothing.
        let hidden_messages =
            entries.extract_if(.., |entry| matches!(entry, Body::Message(_))).collect::<Vec<_>>();
        let images = self.images_cut_by(&compaction);
        entries.push(Body::Compaction(compaction));
        entries.extend(images);
        entries.extend(hidden_messages);
    }

    /// The triggers to plan this compaction with.
    fn triggers_for(&self, due: Due, view: &View) -> Triggers {
        if due.reason == Reason::Overflow { self.triggers_for_retry(view) } else { self.triggers() }
    }

    /// Where to cut and what the summary may take, if a compaction would free anything.
    fn plan_summary(
        &self,
        due: Due,
        triggers: &Triggers,
        view: &View,
        now: Timestamp,
    ) -> Option<SummaryPlan> {
        let outlook = self.outlook(triggers, view, Some(due.incoming), now);
        let room = outlook.room;
        let mut cut = self.cut_for(due.reason, triggers, view, &outlook);
        // A request in the middle of a run gets no shorter a tail than the host would leave.
        let is_requested_mid_run =
            due.reason == Reason::Requested && self.derived.progress.work_in_hand().is_some();
        // The host retries only after a compaction, so it gets one even if no more room is needed. A shorter cut
        // would fall at the message from `place_to_cut`, and drop results that the model has not seen.
        let is_only_for_retry = due.reason == Reason::Overflow && self.ends_in_continue();
        let may_free_nothing = is_requested_mid_run || is_only_for_retry;
        if let Some(past_retracted) = self.cut_past_retracted(view) {
            // A retraction is due as `Manual`. It cuts no more than it must, if the summary then has room.
            let is_enough =
                due.reason == Reason::Manual && room.summary_beside(past_retracted) >= room.summary;
            if is_enough || past_retracted.first_kept() > cut.first_kept() {
                cut = past_retracted;
            }
        } else if room.removable(view, cut, Tokens::ZERO) == Tokens::ZERO && !may_free_nothing {
            // The cut frees nothing. A compaction that can wait does so, and any other keeps a shorter tail.
            if triggers.is_optional(due.reason) {
                return None;
            }
            let shorter = [Some(room.shortest_cut(view)), Cut::latest(view)];
            cut = shorter.into_iter().flatten().find(|shorter| shorter.kept() < cut.kept())?;
        }
        // An automatic compaction's summary is limited by what the cut frees. One that was asked for may free
        // very little, and should not get a smaller summary for that.
        let was_asked_for = matches!(due.reason, Reason::Manual | Reason::Requested);
        let budget = if was_asked_for { room.summary_beside(cut) } else { room.summary_for(view, cut) };
        let task = self.derived.progress.task_tokens(self.branch(), 0..cut.first_kept()).min(room.task);
        Some(SummaryPlan {
            cut,
            budget,
            task,
            room: room.summary,
            pool: self.settings.memory.observations_pool_max_tokens,
            thrift: self.is_thrifty(),
        })
    }

    /// Writes the summary for `plan`, and notes the sizes before and after. Someone else may be hiding the
    /// `edited` messages at this moment, so the summary quotes none of them.
    fn build_compaction(
        &mut self,
        due: Due,
        plan: &SummaryPlan,
        view: &View,
        edited: &[EntryId],
    ) -> Compaction {
        let Derived { branch, ledger, meter, .. } = &self.derived;
        let without_edited = (!edited.is_empty()).then(|| ledger.without(edited));
        let ledger = without_edited.as_ref().unwrap_or(ledger);
        let summary = summarize(branch, ledger, plan, self.host.disk.as_deref());
        let first_kept = plan.cut.first_kept();
        let Measure { context, overhead, calibration, .. } = meter.measure(view);
        let conversation_after = count(&summary.text) + view.tokens_from(first_kept) + due.incoming;
        let throughline = CompactionNote {
            reason: due.reason,
            before: context + calibration.to_provider(due.incoming),
            after: overhead + calibration.to_provider(conversation_after),
        };
        Compaction {
            summary: summary.text,
            first_kept: (first_kept < branch.len()).then(|| branch.entry(first_kept).id.clone()),
            tokens_before: context,
            details: Json::of(&Details { folded: summary.folded, throughline }),
        }
    }
}

/// Adds `edits` to `entries`, and drops any edit there of the same message. Each edit is made from the stored
/// result, so two cannot be combined.
fn replace_edits(entries: &mut Vec<Body>, edits: Vec<Body>) {
    let same_target = |one: &Body, other: &Body| match (one, other) {
        (Body::Edit(one), Body::Edit(other)) => one.target == other.target,
        _ => false,
    };
    entries.retain(|pending| !edits.iter().any(|edit| same_target(pending, edit)));
    entries.extend(edits);
}
