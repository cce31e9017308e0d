use std::collections::BTreeMap;
use std::ops::Range;

use om_session::Pos;

/// What the observer has read, and what it passed over.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    /// Each watermark, with the earliest cut whose summary shows its record.
    watermarks: BTreeMap<Pos, Pos>,
    /// In order and apart.
    skipped: Vec<Range<Pos>>,
}

impl Coverage {
    /// The first position after every watermark.
    pub(crate) fn end(&self) -> Pos {
        self.watermarks.last_key_value().map_or(0, |(last, _)| last + 1)
    }

    pub(crate) fn reach(&mut self, watermark: Pos) {
        self.reach_from(watermark, watermark);
    }

    pub(crate) fn reach_from(&mut self, shown_from: Pos, watermark: Pos) {
        let earliest = self.watermarks.entry(watermark).or_insert(shown_from);
        *earliest = shown_from.min(*earliest);
    }

    pub(crate) fn skip(&mut self, watermark: Pos) {
        let range = self.end()..watermark + 1;
        join(&mut self.skipped, range);
        self.reach(watermark);
    }

    pub(crate) fn uncovered(&self, cut: Pos) -> Vec<Range<Pos>> {
        let straddling = self.watermarks.range(cut..).next().filter(|&(_, &shown_from)| shown_from <= cut);
        let last = straddling.or_else(|| self.watermarks.range(..=cut).next_back());
        let tail = last.map_or(0, |(watermark, _)| watermark + 1)..cut;
        let mut ranges = Vec::new();
        for skipped in self.skipped.iter().take_while(|skipped| skipped.start < tail.start) {
            join(&mut ranges, skipped.start..skipped.end.min(cut));
        }
        join(&mut ranges, tail);
        ranges
    }
}

/// Adds a range that starts no earlier than the last one.
pub(crate) fn join(ranges: &mut Vec<Range<Pos>>, next: Range<Pos>) {
    match ranges.last_mut() {
        _ if next.is_empty() => {}
        Some(last) if last.end >= next.start => last.end = last.end.max(next.end),
        _ => ranges.push(next),
    }
}
