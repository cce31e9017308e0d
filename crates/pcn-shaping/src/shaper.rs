use std::collections::BTreeSet;

use om_session::{Body, Branch, Edit, Pos};

use crate::copies::{Copies, is_asking_again, pointer};
use crate::draft::Draft;
use crate::intent::Intent;
use crate::{
    Arrival, Config, Credits, Impact, Mark, Shaped, Strategy, cleanup, purge, short_circuit, truncation,
};

/// Shapes the tool results of one branch. All that it knows, it has read from that branch.
#[derive(Clone, Debug)]
pub struct Shaper {
    config: Config,
    seen: Pos,
    copies: Copies,
    /// Failed results that are not purged yet.
    errors: BTreeSet<Pos>,
    credits: Credits,
    impacts: Vec<Impact>,
}

impl Shaper {
    /// A shaper that has seen no entry.
    pub fn new(config: Config) -> Self {
        let (copies, errors, credits, impacts) = Default::default();
        Self { config, seen: 0, copies, errors, credits, impacts }
    }

    /// Takes in the entries that are new since the last call. Another branch needs another shaper.
    pub fn advance(&mut self, branch: &Branch) {
        for pos in self.seen..branch.len() {
            if let Body::Edit(edit) = &branch.entry(pos).body {
                self.credit(branch, pos, edit);
            } else if let Some(item) = branch.source(pos)
                && item.outcome().is_some_and(|outcome| outcome.is_error)
            {
                self.errors.insert(pos);
            }
        }
        self.seen = branch.len();
        if self.config.strategies.deduplication.enabled {
            self.copies.advance(branch, &self.config);
        }
    }

    fn credit(&mut self, branch: &Branch, pos: Pos, edit: &Edit) -> Option<()> {
        let Mark { credits, .. } = edit.own.as_ref()?.read()?;
        let target = branch.position(edit.target.as_str()).filter(|&target| target < pos)?;
        let (first, _) = credits.iter().next()?;
        if first == Strategy::ErrorPurge {
            self.errors.remove(&target);
        }
        let Body::Message(message) = &branch.entry(target).body else { return None };
        let tool = match &message.role {
            om_session::Role::ToolResult(outcome) => outcome.tool.clone(),
            _ => "reply".to_owned(),
        };
        self.credits += &credits;
        self.impacts.push(Impact { pos, tool, credits });
        Some(())
    }

    /// What the model should see of a result that has just arrived; `None` to leave it as it is.
    /// `pos` is where it stands, or `branch.len()` if it is not stored yet.
    pub fn shape(&self, branch: &Branch, arrival: Arrival, pos: Pos) -> Option<Shaped> {
        if arrival.outcome.is_error || pos < branch.len() && branch.edit_of(pos).is_some() {
            return None;
        }
        let text = arrival.open_text(&self.config)?;
        let on = &self.config.strategies;
        let intent = Intent::of(arrival);
        let mut draft = Draft::new(&arrival.outcome.call_id, text, text);
        if on.cleanup.enabled {
            draft.offer(Strategy::Cleanup, cleanup::clean(text, &intent));
        }
        if is_asking_again(branch, arrival, pos) {
            return draft.finish();
        }
        if on.short_circuit.enabled && !intent.is_file() {
            let verdict =
                short_circuit::verdict(draft.text()).filter(|_| draft.is_within(on.short_circuit.max_tokens));
            draft.offer(Strategy::ShortCircuit, verdict);
        }
        #[cfg(feature = "code-filter")]
        if let (true, Intent::File(Some(path))) = (on.code_filter.enabled, &intent) {
            draft.offer(
                Strategy::CodeFilter,
                crate::code_filter::outline(draft.text(), path, &on.code_filter),
            );
        }
        if on.truncation.enabled {
            draft.offer(Strategy::Truncation, truncation::truncate(draft.text(), &intent, &on.truncation));
        }
        if on.deduplication.enabled {
            // A copy from this same turn may have no edit yet, but it is shortened as this one is.
            let turn_start = branch.replies()[..branch.turn_of(pos)].last().copied().unwrap_or_default();
            let before = if draft.is_lossless() { pos } else { turn_start };
            let mut copies = self.copies.shown_whole(branch, arrival, text, before);
            if copies.nth(on.deduplication.max_occurrences.saturating_sub(1)).is_some() {
                draft.offer(Strategy::Deduplication, Some(pointer(text)));
            }
        }
        draft.finish()
    }

    /// An edit for each error at or after `from` that is due. They break the prompt cache, so send
    /// them with a compaction unless [`purges_at_once`](Self::purges_at_once).
    pub fn purge_errors(&self, branch: &Branch, from: Pos) -> Vec<Body> {
        let settings = &self.config.strategies.error_purge;
        let is_due = |&&pos: &&Pos| {
            settings.enabled && branch.replies().len() - branch.turn_of(pos) > settings.max_turns_ago
        };
        let due = self.errors.range(from..).take_while(is_due);
        due.filter_map(|&pos| purge::purge(branch, pos, &self.config)).collect()
    }

    /// Whether the user wants errors purged as soon as they are due.
    pub fn purges_at_once(&self) -> bool {
        let settings = &self.config.strategies.error_purge;
        settings.enabled && settings.immediate
    }

    /// What our edits on this branch have kept out.
    pub fn credits(&self) -> &Credits {
        &self.credits
    }

    /// Those edits, oldest first. The list only grows.
    pub fn impacts(&self) -> &[Impact] {
        &self.impacts
    }
}
