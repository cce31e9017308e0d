use std::collections::BTreeMap;
use std::ops::Range;

use om_session::Pos;

/// What the observer has read, and what it passed over.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    /// Each watermark, with the earliest cut whose summary shows its record.
    watermarks: BTreeMap<Pos, Pos>,
    /// The ranges that the observer did not read. They are in order, and none touches the next.
    skipped: Vec<Range<Pos>>,
}

impl Coverage {
    /// The first position after every watermark.
    pub(crate) fn end(&self) -> Pos {
        self.watermarks.last_key_value().map_or(0, |(last, _)| last + 1)
    }

    /// Records a watermark whose record shows in the summary of any cut from that watermark on.
    pub(crate) fn reach(&mut self, watermark: Pos) {
        self.reach_from(watermark, watermark);
    }

    /// Records a watermark whose record shows in the summary of any cut from `shown_from` on.
    pub(crate) fn reach_from(&mut self, shown_from: Pos, watermark: Pos) {
        let earliest = self.watermarks.entry(watermark).or_insert(shown_from);
        *earliest = shown_from.min(*earliest);
    }

    /// Moves on to `watermark`, and records all that lies between as not read.
    pub(crate) fn skip(&mut self, watermark: Pos) {
        let range = self.end()..watermark + 1;
        join(&mut self.skipped, range);
        self.reach(watermark);
    }

    /// The ranges before `cut` that no record in its summary covers, oldest first: those that were
    /// skipped, and the rest after the last record that the summary shows.
    pub(crate) fn uncovered(&self, cut: Pos) -> Vec<Range<Pos>> {
        // A record that begins before the cut and ends at or after it leaves no rest.
        let straddling = self.watermarks.range(cut..).next().filter(|&(_, &shown_from)| shown_from <= cut);
        let last = straddling.or_else(|| self.watermarks.range(..=cut).next_back());
        let rest = last.map_or(0, |(watermark, _)| watermark + 1)..cut;
        let mut ranges = Vec::new();
        for skipped in self.skipped.iter().take_while(|skipped| skipped.start < rest.start) {
            join(&mut ranges, skipped.start..skipped.end.min(cut));
        }
        join(&mut ranges, rest);
        ranges
    }
}

/// Appends `next` to `ranges`, merged with the last one if they touch. It may start no earlier than that
/// one.
pub(crate) fn join(ranges: &mut Vec<Range<Pos>>, next: Range<Pos>) {
    match ranges.last_mut() {
        _ if next.is_empty() => {}
        Some(last) if last.end >= next.start => last.end = last.end.max(next.end),
        _ => ranges.push(next),
    }
}
