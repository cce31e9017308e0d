use std::collections::BTreeSet;
use std::ops::Range;

use om_session::Pos;

/// What the observer has read, and what it passed over.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    watermarks: BTreeSet<Pos>,
    /// In order and apart.
    skipped: Vec<Range<Pos>>,
}

impl Coverage {
    /// The first position after every watermark.
    pub(crate) fn end(&self) -> Pos {
        self.watermarks.last().map_or(0, |last| last + 1)
    }

    pub(crate) fn reach(&mut self, watermark: Pos) {
        self.watermarks.insert(watermark);
    }

    pub(crate) fn skip(&mut self, watermark: Pos) {
        let range = self.end()..watermark + 1;
        join(&mut self.skipped, range);
        self.reach(watermark);
    }

    pub(crate) fn uncovered(&self, cut: Pos) -> Vec<Range<Pos>> {
        let tail = self.watermarks.range(..=cut).next_back().map_or(0, |last| last + 1)..cut;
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
