use std::collections::BTreeSet;

use om_session::{Body, Branch, Edit, Pos};

use crate::arrival::Unprotected;
use crate::copies::{Copies, is_asking_again, pointer};
use crate::draft::Draft;
use crate::purpose::Purpose;
use crate::{Arrival, Config, Mark, Shaped, Strategy, cleanup, purge, short_circuit, truncation};

/// Shapes the tool results of one branch. All that it knows, it has read from that branch.
#[derive(Clone, Debug)]
pub struct Shaper {
    config: Config,
    /// The first position that `advance` has not read yet.
    seen: Pos,
    copies: Copies,
    /// Failed results that are not purged yet.
    errors: BTreeSet<Pos>,
}

impl Shaper {
    /// A shaper that has seen no entry.
    pub fn new(config: Config) -> Self {
        Self { config, seen: 0, copies: Copies::default(), errors: BTreeSet::new() }
    }

    /// Takes in the entries that are new since the last call. Another branch needs another shaper.
    pub fn advance(&mut self, branch: &Branch) {
        for pos in self.seen..branch.len() {
            if let Body::Edit(edit) = &branch.entry(pos).body {
                if let Some(purged) = purged_by(edit, branch) {
                    self.errors.remove(&purged);
                }
            } else if let Some(item) = branch.source(pos)
                && item.outcome().is_some_and(|outcome| outcome.is_error)
            {
                self.errors.insert(pos);
            }
        }
        self.seen = branch.len();
        if self.config.strategies.deduplication.enabled {
            self.copies.advance(branch);
        }
    }

    /// What the model should see of a result that has just arrived; `None` to leave it as it is.
    /// `pos` is where it stands, or `branch.len()` if it is not stored yet.
    pub fn shape(&self, branch: &Branch, arrival: Arrival, pos: Pos) -> Option<Shaped> {
        let is_edited = pos < branch.len() && branch.edit_of(pos).is_some();
        // An error stays whole until `purge_errors` finds it old. An edit, ours or not, is not overridden.
        if arrival.outcome.is_error || is_edited {
            return None;
        }
        let Unprotected { text, activity } = &arrival.unprotected(branch, pos, &self.config)?;
        let strategies = &self.config.strategies;
        let purpose = Purpose::of(activity);
        let mut draft = Draft::new(&arrival.outcome.call_id, text, text);
        if strategies.cleanup.enabled {
            draft.offer(Strategy::Cleanup, cleanup::clean(text, &purpose));
        }
        // The agent may want what was left out last time, so it gets only the cleanup, which loses nothing.
        if is_asking_again(branch, arrival, pos) {
            return draft.finish();
        }
        let verdict_is_enough = matches!(purpose, Purpose::Run { verbose: false } | Purpose::Answer);
        if strategies.short_circuit.enabled && verdict_is_enough {
            let verdict = short_circuit::verdict(draft.text())
                .filter(|_| draft.is_within(strategies.short_circuit.max_tokens));
            draft.offer(Strategy::ShortCircuit, verdict);
        }
        #[cfg(feature = "code-filter")]
        if strategies.code_filter.enabled {
            draft.offer(
                Strategy::CodeFilter,
                crate::code_filter::outline(draft.text(), activity, &strategies.code_filter),
            );
        }
        if strategies.truncation.enabled {
            draft.offer(
                Strategy::Truncation,
                truncation::truncate(draft.text(), &purpose, &strategies.truncation),
            );
        }
        if strategies.deduplication.enabled {
            let most_copies = strategies.deduplication.max_occurrences.max(1);
            let copies = self.copies.whole_copies(branch, arrival, pos, draft.is_lossless());
            if copies.take(most_copies).count() == most_copies {
                draft.offer(Strategy::Deduplication, Some(pointer(text)));
            }
        }
        draft.finish()
    }

    /// An edit that purges each error at or after `from` that is more than `max_turns_ago` turns old.
    /// They break the prompt cache, so send them with a compaction unless
    /// [`purges_at_once`](Self::purges_at_once).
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
}

/// The position of the error that `edit` purges; `None` if it is any other edit.
fn purged_by(edit: &Edit, branch: &Branch) -> Option<Pos> {
    let Mark { credits, .. } = edit.own.as_ref()?.read()?;
    if credits.has(Strategy::ErrorPurge) { branch.position(edit.target.as_str()) } else { None }
}
