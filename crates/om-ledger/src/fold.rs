//! How each entry changes the ledger.

use om_session::{Body, Branch, Edit, EntryId, Pos};

use crate::ledger::Retraction;
use crate::memories::Stamp;
use crate::record::{Change, Invalid};
use crate::retry::is_failed_attempt;
use crate::{Folded, Ledger, MemoryId, Notes, Observation, Pass, Pin, Reflection};

impl Ledger {
    /// Folds the entries that are new since the last call. Another branch needs another ledger.
    pub fn advance(&mut self, branch: &Branch) {
        for pos in self.folded..branch.len() {
            match &branch.entry(pos).body {
                Body::Record(record) => match Change::read(record) {
                    Some(Ok(change)) => self.apply(change, branch, pos),
                    Some(Err(Invalid)) => self.invalid_records += 1,
                    None => {}
                },
                Body::Edit(edit @ Edit { own: None, .. }) => self.apply_foreign_edit(edit, branch, pos),
                _ => {}
            }
        }
        self.fold_compactions(branch);
        self.folded = branch.len();
    }

    /// Folds the record at `pos`. One whose watermark is not earlier on this branch changes no memory,
    /// though its observations and reflections can still be looked up.
    fn apply(&mut self, change: Change, branch: &Branch, pos: Pos) {
        let watermark = |id: &EntryId| branch.position(id.as_str()).filter(|&at| at < pos);
        match change {
            Change::Observed(record) => {
                let last = watermark(&record.covers_up_to_id);
                let first = record.covers_from_id.as_ref().and_then(watermark);
                // A cut keeps its own entry, so the first to remove any of this range is at `first + 1`.
                let shown_from = last.map(|last| first.map_or(last, |first| last.min(first + 1)));
                if let Some((shown_from, last)) = shown_from.zip(last) {
                    self.coverage.reach_from(shown_from, last);
                }
                let stamp = Stamp { recorded: pos, watermark: last, shown_from };
                record.observations.into_iter().for_each(|observation| self.observe(observation, stamp));
            }
            Change::Reflected(record) => {
                let last = watermark(&record.covers_up_to_id);
                let stamp = Stamp { recorded: pos, watermark: last, shown_from: last };
                self.reflected = self.reflected.max(stamp.watermark);
                record.reflections.into_iter().for_each(|reflection| self.reflect(reflection, stamp));
            }
            Change::Dropped(record) => {
                let Some(at) = watermark(&record.covers_up_to_id) else { return };
                record.observation_ids.into_iter().for_each(|id| self.drop_observation(id, at));
            }
            Change::Covered(record) => match (record.pass, watermark(&record.covers_up_to_id)) {
                (_, None) => {}
                (Pass::NothingObserved, Some(at)) => self.coverage.reach(at),
                (Pass::NothingReflected, at) => self.reflected = self.reflected.max(at),
                (Pass::Skipped, Some(at)) => self.coverage.skip(at),
            },
            Change::Noted(record) => {
                let Some(last) = watermark(&record.covers_up_to_id) else { return };
                self.notes = Some(Notes { text: record.text, covers_to: last + 1 });
            }
            Change::Pinned(record) => {
                let pin = Pin::new(record.text);
                self.forgotten.remove(pin.id.as_str());
                self.pins.retain(|earlier| earlier.id != pin.id);
                self.pins.push(pin);
            }
            Change::Forgotten(record) => {
                self.pins.retain(|pin| pin.id.as_str() != record.id);
                self.forgotten.insert(record.id);
                self.last_forgetting = Some(pos);
                // What was forgotten may be repeated in any entry, and in the notes.
                self.retractions.push(Retraction { at: pos, earliest_entry: 0 });
                self.notes = None;
            }
        }
    }

    /// Records someone else's edit as a retraction, unless it only hides a failed attempt. Notes cite no
    /// entries, so they are discarded if their author may have read the edited one.
    fn apply_foreign_edit(&mut self, edit: &Edit, branch: &Branch, pos: Pos) {
        let Some(target) = branch.position(edit.target.as_str()).filter(|&target| target < pos) else {
            return;
        };
        if edit.content.is_some() || !is_failed_attempt(branch, target) {
            self.retractions.push(Retraction { at: pos, earliest_entry: target });
            self.notes.take_if(|notes| target < notes.covers_to);
        }
    }

    /// Adds an observation to memory, or straight to `dropped` if an earlier record dropped its id.
    fn observe(&mut self, observation: Observation, stamp: Stamp) {
        let id = observation.id;
        let Some(index) = self.observations.add(id, observation, stamp) else { return };
        match self.tombstones.get(&id) {
            Some(&at) => self.dropped.insert((at, index)),
            None => self.active.insert(index),
        };
    }

    /// Adds a reflection, and indexes the reflections that it replaces and the observations that it
    /// cites.
    fn reflect(&mut self, reflection: Reflection, stamp: Stamp) {
        let Some(index) = self.reflections.add(reflection.id, reflection, stamp) else { return };
        for &id in &self.reflections.all[index].replaces {
            // Only what came before it, so no two can retire each other.
            if self.reflections.index(&id).is_some_and(|earlier| earlier < index) {
                self.replaced_by.entry(id).or_insert(index);
            }
        }
        for &id in &self.reflections.all[index].supporting_observation_ids {
            let supported = self.supported.entry(id).or_default();
            if supported.last() != Some(&index) {
                supported.push(index);
            }
        }
    }

    /// Takes an observation out of active memory as of `watermark`. Of two drops, the earlier watermark
    /// counts.
    fn drop_observation(&mut self, id: MemoryId, watermark: Pos) {
        let at = self.tombstones.entry(id).or_insert(watermark);
        let before = *at;
        *at = before.min(watermark);
        let Some(index) = self.observations.index(&id) else { return };
        let was_active = self.active.remove(&index);
        let was_dropped = self.dropped.remove(&(before, index));
        // It is neither if its own record's watermark is not on the branch.
        if was_active || was_dropped {
            self.dropped.insert((*at, index));
        }
    }

    /// Updates `visible` and `full_fold` from the new compactions. It goes newest first, so that opening
    /// a long session reads no details older than its latest full fold.
    fn fold_compactions(&mut self, branch: &Branch) {
        let mut latest = None;
        for (pos, compaction) in branch.compactions().rev().take_while(|&(pos, _)| pos >= self.folded) {
            let Some(folded) = Folded::read(&compaction.details) else { continue };
            let full_fold = folded.full_fold;
            latest.get_or_insert(folded);
            if full_fold {
                let (_, first_kept) = branch.view_before(pos + 1);
                self.full_fold = Some(first_kept);
                break;
            }
        }
        self.visible = latest.or(self.visible.take());
    }
}
