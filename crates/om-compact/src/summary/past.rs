//! The part of a session that a summary stands in for, and the safe ways to quote it.

use std::borrow::Cow;
use std::ops::Range;

use om_ledger::{Ledger, Retracted};
use om_session::{Activity, Branch, Item, Pos};
use om_text::{fit, gist, masked};
use om_tokens::Tokens;

use crate::prompt;

/// The position to [`scrub`](Past::scrub) a text at when it belongs to no one entry. It is before every
/// retraction, so all of them apply.
pub(super) const BEFORE_ALL: Pos = 0;

/// What every section reads.
pub(super) struct Past<'a> {
    pub(super) branch: &'a Branch,
    pub(super) ledger: &'a Ledger,
    /// The first position that stays in view.
    pub(super) cut: Pos,
    /// Where the run that is going on began; past the last message if none is.
    pub(super) run_start: Pos,
    /// Finds text that the person retracted, wherever it is repeated.
    pub(super) retracted: Retracted,
}

impl<'a> Past<'a> {
    pub(super) fn new(branch: &'a Branch, ledger: &'a Ledger, cut: Pos) -> Self {
        let retracted = Retracted::on(branch, ledger);
        Self { branch, ledger, cut, run_start: prompt::run_start(branch), retracted }
    }

    /// Whether the person has retracted the entry at `pos`.
    pub(super) fn is_forgotten(&self, pos: Pos) -> bool {
        self.ledger.is_forgotten(self.branch.entry(pos).id.as_str())
    }

    /// The messages in `range` that the person has not retracted.
    pub(super) fn messages(&self, range: Range<Pos>) -> impl DoubleEndedIterator<Item = Item<'a>> {
        self.branch.sources(range).filter(|item| !self.is_forgotten(item.pos))
    }

    /// Those of them that may be [instructions](Branch::instructions).
    pub(super) fn instructions(&self, range: Range<Pos>) -> impl DoubleEndedIterator<Item = Item<'a>> {
        self.branch.instructions(range).filter(|item| !self.is_forgotten(item.pos))
    }

    /// The tool results in `range` that the person has not retracted, each with what its call did.
    pub(super) fn activities(
        &self,
        range: Range<Pos>,
    ) -> impl DoubleEndedIterator<Item = (Item<'a>, &'a Activity)> {
        let is_call_forgotten =
            |pos| self.branch.turn_start(pos).is_some_and(|reply| self.is_forgotten(reply));
        self.branch
            .activities(range)
            .filter(move |(result, _)| !self.is_forgotten(result.pos) && !is_call_forgotten(result.pos))
    }

    /// 1 for an entry of the latest turn, and half as much for every `half_life` turns before it.
    pub(super) fn weight(&self, pos: Pos, half_life: f64) -> f64 {
        let turns_since = self.branch.replies().len() - self.branch.turn_of(pos);
        0.5_f64.powf(turns_since as f64 / half_life)
    }

    /// The handle of the entries from `first` to `last`.
    pub(super) fn span(&self, first: Pos, last: Pos) -> String {
        format!("{}..{}", self.branch.entry(first).id, self.branch.entry(last).id)
    }

    /// At most `most` tokens of `text`, which is from the entry at `pos`, with no key or retracted text.
    pub(super) fn quote(&self, pos: Pos, text: &str, most: Tokens) -> String {
        fit(&masked(&self.scrub(pos, text)), most).into_owned()
    }

    /// Like [`quote`](Self::quote), but only the start, on one line.
    pub(super) fn gist(&self, pos: Pos, text: &str, max_bytes: usize) -> String {
        gist(&self.scrub(pos, text), max_bytes)
    }

    /// `text`, which is from the entry at `pos`, with a marker in place of all that the person retracted
    /// later.
    pub(super) fn scrub<'t>(&self, pos: Pos, text: &'t str) -> Cow<'t, str> {
        self.retracted.scrub(pos, text)
    }
}
