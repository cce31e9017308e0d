//! How each entry changes the ledger.

use om_session::{Body, Branch, EntryId, Pos};

use crate::record::{Change, Invalid};
use crate::shelf::Stamp;
use crate::{Folded, Ledger, MemoryId, Observation, Pass, Pin, Reflection};

impl Ledger {
    /// Folds the entries that are new since the last call. Another branch needs another ledger.
    pub fn advance(&mut self, branch: &Branch) {
        for pos in self.folded..branch.len() {
            if let Body::Record(record) = &branch.entry(pos).body {
                match Change::read(record) {
                    Some(Ok(change)) => self.apply(change, branch, pos),
                    Some(Err(Invalid)) => self.invalid_records += 1,
                    None => {}
                }
            }
        }
        self.fold_compactions(branch);
        self.folded = branch.len();
    }

    fn apply(&mut self, change: Change, branch: &Branch, pos: Pos) {
        let watermark = |id: &EntryId| branch.position(id.as_str()).filter(|&at| at < pos);
        match change {
            Change::Observed(record) => {
                let stamp = Stamp { recorded: pos, watermark: watermark(&record.covers_up_to_id) };
                stamp.watermark.inspect(|&at| self.coverage.reach(at));
                record.observations.into_iter().for_each(|observation| self.observe(observation, stamp));
            }
            Change::Reflected(record) => {
                let stamp = Stamp { recorded: pos, watermark: watermark(&record.covers_up_to_id) };
                self.reflected = self.reflected.max(stamp.watermark);
                record.reflections.into_iter().for_each(|reflection| self.reflect(reflection, stamp));
            }
            Change::Dropped(record) => {
                let Some(at) = watermark(&record.covers_up_to_id) else { return };
                record.observation_ids.into_iter().for_each(|id| self.bury(id, at));
            }
            Change::Covered(record) => match (record.pass, watermark(&record.covers_up_to_id)) {
                (_, None) => {}
                (Pass::NothingObserved, Some(at)) => self.coverage.reach(at),
                (Pass::NothingReflected, at) => self.reflected = self.reflected.max(at),
                (Pass::Skipped, Some(at)) => self.coverage.skip(at),
            },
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
            }
        }
    }

    fn observe(&mut self, observation: Observation, stamp: Stamp) {
        let id = observation.id;
        let Some(index) = self.observations.add(id, observation, stamp) else { return };
        match self.tombstones.get(&id) {
            Some(&at) => self.buried.insert((at, index)),
            None => self.active.insert(index),
        };
    }

    fn reflect(&mut self, reflection: Reflection, stamp: Stamp) {
        let Some(index) = self.reflections.add(reflection.id, reflection, stamp) else { return };
        for &id in &self.reflections.all[index].supporting_observation_ids {
            let supported = self.supported.entry(id).or_default();
            if supported.last() != Some(&index) {
                supported.push(index);
            }
        }
    }

    /// Of two drops of one observation, the earlier watermark counts.
    fn bury(&mut self, id: MemoryId, watermark: Pos) {
        let at = self.tombstones.entry(id).or_insert(watermark);
        let before = *at;
        *at = before.min(watermark);
        if let Some(index) = self.observations.index(&id)
            && (self.active.remove(&index) || self.buried.remove(&(before, index)))
        {
            self.buried.insert((*at, index));
        }
    }

    /// Newest first, so that opening a long session reads no details older than its latest full fold.
    fn fold_compactions(&mut self, branch: &Branch) {
        let mut latest = None;
        for (pos, compaction) in branch.compactions().rev().take_while(|&(pos, _)| pos >= self.folded) {
            let Some(folded) = Folded::read(&compaction.details) else { continue };
            let full_fold = folded.full_fold;
            latest.get_or_insert(folded);
            if full_fold {
                self.full_fold = Some(branch.view_before(pos + 1).1);
                break;
            }
        }
        self.visible = latest.or(self.visible.take());
    }
}
