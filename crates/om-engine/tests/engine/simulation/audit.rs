//! What must hold after each step, beyond what the rig checks of each batch.

use om_engine::{Body, CompactionNote, Message, Role, Tokens};
use om_session::{Item, Pos};
use pcn_shaping::Mark;

use super::marks::{FAILING_CHECK, FAILURE, assert_nothing_withheld, is_withheld, mark_of};
use super::world::World;
use crate::rig::Route;

/// A request this near to the end of the window is taking from the reply, so its summary is the least possible.
const NO_ROOM: Tokens = Tokens(6_400);
/// On a large window, a little more than the twentieth that is never planned for.
const NO_ROOM_SHARE: f64 = 0.07;

impl World {
    pub fn audit(&mut self) {
        for pos in std::mem::replace(&mut self.audited, self.rig.stored.len())..self.rig.stored.len() {
            match self.rig.stored[pos].body.clone() {
                Body::Compaction(compaction) => {
                    let Some(note) = CompactionNote::of(&compaction) else { continue };
                    self.seen.extend(["compaction".into(), format!("compaction: {}", note.reason)]);
                    self.audit_summary(pos, &compaction.summary, note.after);
                }
                Body::Edit(edit) => {
                    let Some(mark) = edit.own.and_then(|own| own.read::<Mark>()) else { continue };
                    self.seen.push("edit".into());
                    let target = self.rig.engine.branch().position(edit.target.as_str()).unwrap();
                    // If another extension has edited it since, the text that we shortened is gone.
                    if self.rig.engine.branch().foreign_edit_of(target) < Some(pos) {
                        self.audit_edit(target, &edit.content.unwrap().text(), &mark);
                    }
                }
                _ => {}
            }
        }
        self.rig.provider.assert_extends(self.rig.engine.branch());
        assert_eq!(self.rig.engine.ledger().counts().invalid_records, 0);
        let savings = self.rig.engine.savings();
        assert!((savings.gross - savings.lost_cache - savings.workers).is_finite());
    }

    fn audit_summary(&mut self, pos: Pos, summary: &str, next_request: Tokens) {
        let branch = self.rig.engine.branch();
        assert_nothing_withheld(&self.rig.engine, summary);
        for item in
            branch.sources(0..pos).filter(|item| item.outcome().is_some_and(|outcome| outcome.is_error))
        {
            let mut lines = summary.lines().filter(|line| line.starts_with(&format!("[{}]", item.id)));
            assert!(
                lines.all(|line| line.to_lowercase().contains("fail")),
                "{} looks like a success",
                item.id
            );
        }
        let cut = branch.view_before(pos).1..branch.view_before(pos + 1).1;
        // Leaving a failure out would hide it just as well.
        let latest_run =
            branch.activities(0..pos).rfind(|(_, run)| run.command_line.as_deref() == Some(FAILING_CHECK));
        let is_owed = |run: &Item| {
            let reply = branch.replies()[branch.turn_of(run.pos) - 1];
            run.pos < cut.end
                && !is_withheld(&self.rig.engine, run.pos)
                && !is_withheld(&self.rig.engine, reply)
        };
        let window = self.rig.engine.model.window;
        let had_room = next_request + NO_ROOM.max(window.times(NO_ROOM_SHARE)) < window;
        if had_room && latest_run.is_some_and(|(run, _)| is_owed(&run)) {
            self.seen.push("open failure".into());
            let tells = |line: &str| line.contains(FAILING_CHECK) && line.to_lowercase().contains("fail");
            assert!(summary.lines().any(tells), "the check that still fails is left out:\n{summary}");
        }
        let cut: Vec<_> = branch.sources(cut).map(|item| (item.pos, item.id.to_string())).collect();
        let sample = if self.recalls_all { 0..cut.len() } else { pos % cut.len().max(1)..cut.len() };
        for (pos, id) in cut[sample].iter().take(if self.recalls_all { usize::MAX } else { 1 }) {
            self.assert_recalls(id, *pos);
        }
    }

    fn audit_edit(&mut self, target: Pos, shown: &str, mark: &Mark) {
        let original = self.rig.engine.branch().source(target).unwrap().content.text();
        assert!(shown.contains(FAILURE) == original.contains(FAILURE), "a failure is hidden: {shown}");
        if let Some(handle) = mark.handle.as_ref().map(ToString::to_string) {
            assert!(shown.contains(&handle));
            self.assert_recalls(&handle, target);
        }
    }

    fn assert_recalls(&mut self, id: &str, pos: Pos) {
        let (branch, ledger) = (self.rig.engine.branch(), self.rig.engine.ledger());
        let intact =
            branch.foreign_edit_of(pos).is_none() && !ledger.is_forgotten(branch.entry(pos).id.as_str());
        if let Some(mark) = mark_of(&self.rig.engine, pos).filter(|_| intact) {
            self.seen.push("recall".into());
            assert!(self.rig.recall(id).contains(&mark), "{id} does not bring back {mark}");
        }
    }

    /// The overhead is unknown until the provider has reported a request.
    pub fn is_measured(&self) -> bool {
        let branch = self.rig.engine.branch();
        branch.replies().iter().any(|&pos| match &branch.entry(pos).body {
            Body::Message(Message { role: Role::Assistant(reply), .. }) => !reply.stop.is_failure(),
            _ => false,
        })
    }

    /// oh-my-pi asks for no compaction unless it finds a place of its own to cut, nor straight after another.
    pub fn host_can_compact(&self) -> bool {
        let branch = self.rig.engine.branch();
        let mut places = branch.view().filter(|item| *item.role == Role::User || item.reply().is_some());
        let has_just_compacted = branch.tip().is_some_and(|tip| matches!(tip.body, Body::Compaction(_)));
        self.rig.route() == Route::Pi || (places.nth(1).is_some() && !has_just_compacted)
    }

    /// A provider that counts more than we do can still refuse; the overflow is then mended.
    pub fn assert_fits(&mut self) {
        let rig = &self.rig;
        let has_compacted = rig.stored.last().is_some_and(|tip| matches!(tip.body, Body::Compaction(_)));
        let can_compact =
            rig.engine.triggers_paused().is_none() && (has_compacted || self.host_can_compact());
        if can_compact && rig.provider.ratio == 1.0 && self.is_measured() {
            self.seen.push("fit".into());
            assert!(rig.request_size() <= rig.engine.model.window, "{} does not fit", rig.request_size());
        }
    }
}
