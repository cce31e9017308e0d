//! Finds where a text is one unit, over and over.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

/// A stretch of text that repeats one unit.
pub(crate) struct Run<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) unit: &'a str,
}

/// Every length of unit up to this one is tried. A longer unit is found by searching for its start.
const SHORT_UNIT_BYTES: usize = 96;
/// How far that search goes. A still longer unit has sentences or lines, by which `loops.rs` finds it.
const LONG_UNIT_BYTES: usize = 4_096;
/// A unit that comes fewer times in a row is no run.
const LEAST_REPEATS: usize = 4;

/// `text` with each run of at least `least_bytes` as its unit and a count, which loses nothing.
pub fn without_runs(text: &str, least_bytes: usize) -> Cow<'_, str> {
    if text.len() < least_bytes {
        return text.into();
    }
    collapse(text, &runs(text, least_bytes)).into()
}

impl Run<'_> {
    pub(crate) fn repeats(&self) -> usize {
        self.range.len() / self.unit.len()
    }
}

/// The runs of at least `least_bytes` in `text`, in order. It probes one position in every
/// `least_bytes / 2`, so a probe lands in the first half of any such run.
pub(crate) fn runs(text: &str, least_bytes: usize) -> Vec<Run<'_>> {
    let stride = (least_bytes / 2).max(1);
    let mut found = Vec::new();
    // No run starts before the end of the one before it.
    let mut floor = 0;
    let mut probe = 0;
    while probe < text.len() {
        // A period is the length of a unit. The search for a long one runs only if no short one fits.
        let mut periods =
            short_periods(text, probe).chain(std::iter::once_with(|| long_period(text, probe)).flatten());
        if let Some(run) = periods.find_map(|period| run_at(text, floor, probe, period, least_bytes)) {
            floor = run.range.end;
            found.push(run);
        }
        probe = (probe + stride).max(floor);
    }
    found
}

/// The lengths that a short unit through `probe` could have: the distances at which its byte comes again.
fn short_periods(text: &str, probe: usize) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let after = &bytes[probe + 1..bytes.len().min(probe + 1 + SHORT_UNIT_BYTES)];
    memchr::memchr_iter(bytes[probe], after).map(|gap| gap + 1)
}

/// The distance from the `SHORT_UNIT_BYTES` at `probe` to their next copy, as a guess at a long unit's
/// length.
fn long_period(text: &str, probe: usize) -> Option<usize> {
    let (sample, rest) = text.as_bytes()[probe..].split_at_checked(SHORT_UNIT_BYTES)?;
    let gap = memchr::memmem::find(&rest[..rest.len().min(LONG_UNIT_BYTES)], sample)?;
    Some(SHORT_UNIT_BYTES + gap)
}

/// The run through `probe` whose unit is `period` bytes long, if it is long enough. It starts no earlier
/// than `floor`.
fn run_at(text: &str, floor: usize, probe: usize, period: usize, least_bytes: usize) -> Option<Run<'_>> {
    let bytes = text.as_bytes();
    let repeats = |&at: &usize| bytes.get(at + period) == Some(&bytes[at]);
    let ahead = (probe..bytes.len()).take_while(repeats).count();
    let behind = (floor..probe).rev().take_while(repeats).count();
    let start = text.ceil_char_boundary(probe - behind);
    // A sentence reads better from its start than from the full stop before it.
    let stop =
        [". ", "。"].into_iter().find(|stop| period > SHORT_UNIT_BYTES && text[start..].starts_with(stop));
    let start = start + stop.map_or(0, str::len);
    let unit = text.get(start..start + period)?;
    // The last byte that repeats has its copy one period further on.
    let end = probe + ahead + period;
    let whole_units = end.checked_sub(start)? / period;
    let range = start..start + whole_units * period;
    (whole_units >= LEAST_REPEATS && range.len() >= least_bytes).then_some(Run { range, unit })
}

/// `text` with each of `runs` as its unit and a count.
pub(crate) fn collapse(text: &str, runs: &[Run]) -> String {
    let mut short = String::new();
    let mut end = 0;
    for run in runs {
        let _ = write!(short, "{}[{:?} × {}]", &text[end..run.range.start], run.unit, run.repeats());
        end = run.range.end;
    }
    short + &text[end..]
}
