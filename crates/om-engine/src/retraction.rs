//! What a retraction takes with it, and the compaction that takes it out of the agent's view.

use om_compact::{Cut, Reason, View};
use om_ledger::{MemoryId, Projection, Retracted};
use om_recall::stored_id;
use om_session::{EntryId, Pos, Role};

use crate::carried::is_carried;
use crate::{Due, Engine};

/// All that forgetting one id removes, beside the thing itself.
#[derive(Debug, Default, PartialEq)]
pub struct Removal {
    /// The observations that cite it.
    pub observations: Vec<MemoryId>,
    /// The reflections that rest on it, or on those observations.
    pub reflections: Vec<MemoryId>,
    /// The observer's notes, which may repeat it.
    pub notes: bool,
    /// The other messages that repeat its text. They stay, without that text.
    pub repeats: Vec<EntryId>,
}

impl Engine {
    /// What storing [`forget`](Self::forget)'s entry for `id` would remove.
    pub fn removal(&self, id: &str) -> Removal {
        let id = &*stored_id(id, self.branch());
        // Forget it on copies, and compare.
        let mut branch = self.branch().clone();
        let mut ledger = self.ledger().clone();
        branch.append(om_ledger::forget(id), om_session::Timestamp::UNIX_EPOCH);
        ledger.advance(&branch);

        let before = self.ledger().full(self.branch());
        let after = ledger.full(&branch);
        let observations = |memory: &Projection| memory.observations.iter().map(|one| one.id).collect();
        let reflections = |memory: &Projection| memory.reflections.iter().map(|one| one.id).collect();
        let gone = |mut before: Vec<MemoryId>, after: Vec<MemoryId>| {
            before.retain(|memory| memory.as_str() != id && !after.contains(memory));
            before
        };
        let already_retracted = Retracted::on(self.branch(), self.ledger());
        let retracted = Retracted::on(&branch, &ledger);
        let repeats = branch.sources(0..branch.len()).filter(|item| {
            !ledger.is_forgotten(item.id.as_str())
                && retracted.scrub_content(item.pos, item.content)
                    != already_retracted.scrub_content(item.pos, item.content)
        });
        Removal {
            observations: gone(observations(&before), observations(&after)),
            reflections: gone(reflections(&before), reflections(&after)),
            notes: self.ledger().notes().is_some() && ledger.notes().is_none(),
            repeats: repeats.map(|item| item.id.clone()).collect(),
        }
    }

    /// The compaction that is due if something retracted is still in view. The person asked for that, so it
    /// is due even while the triggers are off.
    pub(crate) fn due_to_retraction(&self) -> Option<Due> {
        self.retracted_in_view().map(|_| Reason::Manual.into())
    }

    /// The cut that keeps the most, while leaving nothing retracted in view. `None` if nothing is.
    pub(crate) fn cut_past_retracted(&self, view: &View) -> Option<Cut> {
        let end = self.retracted_in_view()?;
        let clean_tail = view.tokens_from(end);
        Some(Cut::keeping(view, clean_tail, clean_tail))
    }

    /// If the next request would hold something retracted: the position after the last message that does,
    /// or the start of the view if only the summary may.
    fn retracted_in_view(&self) -> Option<Pos> {
        let branch = self.branch();
        let ledger = self.ledger();
        let (compaction, start) = branch.view_before(branch.len());
        // A compaction since the latest retraction has dealt with it already.
        let retraction = ledger.last_forgetting().filter(|&at| Some(at) > compaction)?;
        let retracted = Retracted::on(branch, ledger);
        let last = branch.view().rfind(|item| {
            ledger.is_forgotten(item.id.as_str())
                || retracted.scrub_content(item.pos, item.content).is_some()
                // What we carried across a compaction before the retraction may hold it too.
                || (is_carried(item.role) && item.pos < retraction)
        });
        // The first reply to a prompt usually says it again in other words, so it goes too.
        let end = last.map(|item| match branch.replies().get(branch.turn_of(item.pos)) {
            Some(&reply) if *item.role == Role::User => reply + 1,
            _ => item.pos + 1,
        });
        end.or(compaction.map(|_| start))
    }
}
