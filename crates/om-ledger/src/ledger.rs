use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use om_session::{Body, Branch, EntryId, Pos};

use crate::coverage::{Coverage, join};
use crate::memories::Memories;
use crate::retry::is_failed_attempt;
use crate::{Folded, MemoryId, Notes, Observation, Pin, Projection, Reflection};

/// The fold of one branch's records.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// How many entries are in the fold.
    pub(crate) folded: usize,
    pub(crate) observations: Memories<Observation>,
    pub(crate) reflections: Memories<Reflection>,
    /// The observations that no record has dropped, as indices into `observations`.
    pub(crate) active: BTreeSet<usize>,
    /// The dropped ones, each after the watermark of its drop, so that a projection visits only those
    /// that it still shows.
    pub(crate) dropped: BTreeSet<(Pos, usize)>,
    /// The watermark of each dropped id, even of one whose observation is not recorded yet.
    pub(crate) tombstones: HashMap<MemoryId, Pos>,
    /// The reflections that cite each observation.
    pub(crate) supported: HashMap<MemoryId, Vec<usize>>,
    /// For each reflection that was replaced, the first one to replace it.
    pub(crate) replaced_by: HashMap<MemoryId, usize>,
    pub(crate) notes: Option<Notes>,
    pub(crate) coverage: Coverage,
    /// The reflector's watermark.
    pub(crate) reflected: Option<Pos>,
    /// The memory that the latest summary of ours shows.
    pub(crate) visible: Option<Folded>,
    /// The cut of the latest full fold.
    pub(crate) full_fold: Option<Pos>,
    pub(crate) pins: Vec<Pin>,
    /// The ids of the memories, pins and messages that the person retracted.
    pub(crate) forgotten: HashSet<String>,
    pub(crate) last_forgetting: Option<Pos>,
    /// Oldest first.
    pub(crate) retractions: Vec<Retraction>,
    pub(crate) invalid_records: usize,
}

/// Something that was taken back: forgotten by the person, or edited or hidden by someone else.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retraction {
    /// Where the record or the edit stands.
    pub(crate) at: Pos,
    /// The earliest entry that it may concern.
    pub(crate) earliest_entry: Pos,
}

/// Whether a memory still counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is in full memory, unless it is [withheld](Ledger::is_withheld).
    Active,
    /// It was dropped or replaced, or its watermark is on another branch. It can still be recalled.
    Dropped,
    /// The person retracted it.
    Forgotten,
}

/// How much a ledger has recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Observations, dropped ones included.
    pub observations: usize,
    /// Reflections.
    pub reflections: usize,
    /// Observations that were dropped.
    pub dropped: usize,
    /// Records that were ignored because they break the format's rules.
    pub invalid_records: usize,
}

impl Ledger {
    /// Full memory: the observations and reflections that count now, with every record on the branch
    /// applied. [`visible`](Self::visible) lags behind it.
    pub fn full(&self, branch: &Branch) -> Projection<'_> {
        let full_fold = true;
        self.project(branch, branch.len(), full_fold)
    }

    /// The memory that the latest `om.folded` compaction showed the agent.
    pub fn visible(&self) -> Projection<'_> {
        self.visible.as_ref().map(Folded::projection).unwrap_or_default()
    }

    /// The memory for a compaction whose first kept entry is `cut`. It always has the new observations. A
    /// *full fold* also applies every reflection and drop up to `cut`; otherwise those stay as they were
    /// at the latest full fold.
    pub fn project(&self, branch: &Branch, cut: Pos, full_fold: bool) -> Projection<'_> {
        // Reflections and drops apply if their watermark is at or before this.
        let applied_to = if full_fold { Some(cut) } else { self.full_fold };
        let first_pending = applied_to.map_or(0, |boundary| boundary.saturating_add(1));
        let still_shown = self.dropped.range((first_pending, 0)..).map(|(_, index)| index);
        let mut indices: Vec<usize> = self.active.iter().chain(still_shown).copied().collect();
        indices.sort_unstable();
        let is_applied = |index: usize| self.reflections.stamps[index].watermark <= applied_to;
        Projection {
            observations: (indices.into_iter())
                .filter(|&index| self.observations.stamps[index].shown_from <= Some(cut))
                .filter_map(|index| self.shown_observation(branch, index))
                .collect(),
            reflections: (0..self.reflections.all.len())
                .filter(|&index| is_applied(index) && !self.replacement(index).is_some_and(is_applied))
                .filter_map(|index| self.shown_reflection(branch, index))
                .collect(),
        }
    }

    /// What lies before `cut` and is not covered by its projection, oldest first: the ranges that the
    /// observer skipped, and the rest after the last record that the projection shows.
    pub fn uncovered(&self, cut: Pos) -> Vec<Range<Pos>> {
        self.coverage.uncovered(cut)
    }

    /// `ranges`, merged with the entries before `cut` that [withheld](Self::is_withheld) observations
    /// cite. Withholding an observation also loses what it said of its harmless sources, so those count
    /// as uncovered again.
    ///
    /// Hidden and forgotten entries are left out. So are the sources of an observation that the person
    /// forgot, because they would say the same again.
    pub fn with_withheld(&self, branch: &Branch, cut: Pos, mut ranges: Vec<Range<Pos>>) -> Vec<Range<Pos>> {
        let withheld = (self.active.iter().filter(|&&index| self.cites_retracted(branch, index)))
            .map(|&index| &self.observations.all[index])
            .filter(|observation| !self.is_forgotten(observation.id.as_str()));
        let sources = (withheld.flat_map(|observation| &observation.source_entry_ids))
            .filter(|id| !self.is_forgotten(id.as_str()))
            .filter_map(|id| branch.position(id.as_str()))
            .filter(|&pos| pos < cut && branch.source(pos).is_some());
        ranges.extend(sources.map(|pos| pos..pos + 1));
        ranges.sort_unstable_by_key(|range| range.start);
        let mut joined = Vec::new();
        ranges.into_iter().for_each(|range| join(&mut joined, range));
        joined
    }

    /// The first position after the observer's watermark.
    pub fn observed_to(&self) -> Pos {
        self.coverage.end()
    }

    /// The first position after the reflector's watermark.
    pub fn reflected_to(&self) -> Pos {
        self.reflected.map_or(0, |watermark| watermark + 1)
    }

    /// Full memory's observations, newest first, back to the first with a watermark before `from`.
    pub fn newest_observations(&self, branch: &Branch, from: Pos) -> impl Iterator<Item = &Observation> {
        (self.active.iter().rev())
            .take_while(move |&&index| self.observations.stamps[index].watermark >= Some(from))
            .filter_map(move |&index| self.shown_observation(branch, index))
    }

    /// Full memory's observations that were recorded after `since`, and that the summary for `cut` would have
    /// shown had they come in time. Oldest first.
    pub fn late_observations(&self, branch: &Branch, since: Pos, cut: Pos) -> Vec<&Observation> {
        let stamps = &self.observations.stamps;
        let first = stamps.partition_point(|stamp| stamp.recorded <= since);
        (self.active.range(first..))
            .filter(|&&index| stamps[index].shown_from <= Some(cut))
            .filter_map(|&index| self.shown_observation(branch, index))
            .collect()
    }

    /// Full memory's reflections, newest first.
    pub fn newest_reflections(&self, branch: &Branch) -> impl Iterator<Item = &Reflection> {
        (0..self.reflections.all.len()).rev().filter_map(move |index| self.current_reflection(branch, index))
    }

    /// How many of full memory's reflections rest on this observation.
    pub fn support(&self, branch: &Branch, id: &MemoryId) -> usize {
        let citing = self.supported.get(id).into_iter().flatten();
        citing.filter_map(|&index| self.current_reflection(branch, index)).count()
    }

    /// The latest notes on the work in hand, unless something that they may repeat was taken back since.
    pub fn notes(&self) -> Option<&Notes> {
        self.notes.as_ref()
    }

    /// Whether, at or after position `since`, the person forgot anything, or someone else edited or hid
    /// an entry that stands before `before`.
    pub fn has_retraction(&self, since: Pos, before: Pos) -> bool {
        let mut recent = self.retractions.iter().rev().take_while(|retraction| retraction.at >= since);
        recent.any(|retraction| retraction.earliest_entry < before)
    }

    /// The pins that are not forgotten, oldest first.
    pub fn pins(&self) -> impl DoubleEndedIterator<Item = &Pin> {
        self.pins.iter()
    }

    /// Whether the person retracted this memory, pin or message.
    pub fn is_forgotten(&self, id: &str) -> bool {
        self.forgotten.contains(id)
    }

    /// The ids of all that [is forgotten](Self::is_forgotten), in no order.
    pub fn forgotten_ids(&self) -> impl Iterator<Item = &str> {
        self.forgotten.iter().map(String::as_str)
    }

    /// The ids of all recorded observations, then of all reflections, then of the pins.
    pub fn memory_ids(&self) -> impl Iterator<Item = &MemoryId> {
        (self.observations().iter().map(|observation| &observation.id))
            .chain(self.reflections().iter().map(|reflection| &reflection.id))
            .chain(self.pins().map(|pin| &pin.id))
    }

    /// Where the person last retracted something. A summary from before that may repeat it.
    pub fn last_forgetting(&self) -> Option<Pos> {
        self.last_forgetting
    }

    /// A copy in which these entries are forgotten too.
    #[must_use]
    pub fn without(&self, entries: &[EntryId]) -> Self {
        let mut ledger = self.clone();
        ledger.forgotten.extend(entries.iter().map(EntryId::to_string));
        ledger
    }

    /// Any observation that was ever recorded.
    pub fn observation(&self, id: &MemoryId) -> Option<(&Observation, Standing)> {
        let index = self.observations.index(id)?;
        Some((&self.observations.all[index], self.standing(id, self.active.contains(&index))))
    }

    /// Any reflection that was ever recorded.
    pub fn reflection(&self, id: &MemoryId) -> Option<(&Reflection, Standing)> {
        let index = self.reflections.index(id)?;
        let active = self.reflections.stamps[index].watermark.is_some() && self.replacement(index).is_none();
        Some((&self.reflections.all[index], self.standing(id, active)))
    }

    /// Every observation, whatever its standing, in order. The list only grows.
    pub fn observations(&self) -> &[Observation] {
        &self.observations.all
    }

    /// Every reflection, whatever its standing, in order. The list only grows.
    pub fn reflections(&self) -> &[Reflection] {
        &self.reflections.all
    }

    /// Whether this memory may repeat something that no model should see: an observation that cites a
    /// [retracted](Self::is_retracted) entry, or a reflection on a forgotten or withheld observation.
    pub fn is_withheld(&self, branch: &Branch, id: &MemoryId) -> bool {
        match self.observations.index(id) {
            Some(index) => self.cites_retracted(branch, index),
            None => self.reflections.index(id).is_some_and(|index| self.rests_on_retracted(branch, index)),
        }
    }

    /// Whether an entry that was read when the branch ended at `read_at` is forgotten or hidden, or was
    /// edited by someone else since.
    pub fn is_retracted(&self, branch: &Branch, entry: &EntryId, read_at: Pos) -> bool {
        let changed = |pos| {
            let hidden = matches!(branch.entry(pos).body, Body::Message(_)) && branch.source(pos).is_none();
            if hidden {
                !is_failed_attempt(branch, pos)
            } else {
                branch.foreign_edit_of(pos) >= Some(read_at)
            }
        };
        self.is_forgotten(entry.as_str()) || branch.position(entry.as_str()).is_some_and(changed)
    }

    /// How much was recorded.
    pub fn counts(&self) -> Counts {
        Counts {
            observations: self.observations.distinct_ids(),
            reflections: self.reflections.distinct_ids(),
            dropped: self.dropped.len(),
            invalid_records: self.invalid_records,
        }
    }

    fn standing(&self, id: &MemoryId, active: bool) -> Standing {
        match (self.is_forgotten(id.as_str()), active) {
            (true, _) => Standing::Forgotten,
            (false, true) => Standing::Active,
            (false, false) => Standing::Dropped,
        }
    }

    /// The observation at `index`, unless it is forgotten or withheld.
    fn shown_observation(&self, branch: &Branch, index: usize) -> Option<&Observation> {
        let observation = &self.observations.all[index];
        (!self.is_forgotten(observation.id.as_str()) && !self.cites_retracted(branch, index))
            .then_some(observation)
    }

    /// The index of the reflection that replaced the one at `index`.
    fn replacement(&self, index: usize) -> Option<usize> {
        self.replaced_by.get(&self.reflections.all[index].id).copied()
    }

    /// The reflection at `index`, if it may be shown and nothing has replaced it.
    fn current_reflection(&self, branch: &Branch, index: usize) -> Option<&Reflection> {
        self.shown_reflection(branch, index).filter(|_| self.replacement(index).is_none())
    }

    /// The reflection at `index`, unless it is forgotten or withheld, or its watermark is not on the
    /// branch.
    fn shown_reflection(&self, branch: &Branch, index: usize) -> Option<&Reflection> {
        let reflection = &self.reflections.all[index];
        let is_on_branch = self.reflections.stamps[index].watermark.is_some();
        (is_on_branch
            && !self.is_forgotten(reflection.id.as_str())
            && !self.rests_on_retracted(branch, index))
        .then_some(reflection)
    }

    /// Whether the observation at `index` cites an entry that is [retracted](Self::is_retracted).
    fn cites_retracted(&self, branch: &Branch, index: usize) -> bool {
        let recorded = self.observations.stamps[index].recorded;
        self.observations.all[index].source_entry_ids.iter().any(|id| self.is_retracted(branch, id, recorded))
    }

    /// Whether the reflection at `index` cites an observation that is forgotten or withheld.
    fn rests_on_retracted(&self, branch: &Branch, index: usize) -> bool {
        (self.reflections.all[index].supporting_observation_ids.iter())
            .filter_map(|id| self.observations.index(id))
            .any(|index| self.shown_observation(branch, index).is_none())
    }
}
