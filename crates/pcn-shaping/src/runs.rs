use std::fmt::Write;
use std::ops::Range;

/// A stretch of text that is one short unit, over and over.
pub(crate) struct Run<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) unit: &'a str,
}

/// Long enough for a short sentence.
const MOST_UNIT_BYTES: usize = 96;
const LEAST_REPEATS: usize = 4;

impl Run<'_> {
    pub(crate) fn repeats(&self) -> usize {
        self.range.len() / self.unit.len()
    }
}

/// The runs of at least `least_bytes` in `text`. Any such run holds two probes half that far apart,
/// so ordinary text costs a few comparisons for each probe.
pub(crate) fn runs(text: &str, least_bytes: usize) -> Vec<Run<'_>> {
    let stride = (least_bytes / 2).max(1);
    let (mut found, mut floor, mut probe) = (Vec::new(), 0, 0);
    while probe < text.len() {
        let run = (1..=MOST_UNIT_BYTES).find_map(|period| run_at(text, floor, probe, period, least_bytes));
        floor = run.as_ref().map_or(floor, |run| run.range.end);
        probe = (probe + stride).max(floor);
        found.extend(run);
    }
    found
}

fn run_at(text: &str, floor: usize, probe: usize, period: usize, least_bytes: usize) -> Option<Run<'_>> {
    let bytes = text.as_bytes();
    let repeats = |&at: &usize| bytes.get(at + period) == Some(&bytes[at]);
    let ahead = (probe..bytes.len()).take_while(repeats).count();
    if ahead == 0 {
        return None;
    }
    let start = text.ceil_char_boundary(probe - (floor..probe).rev().take_while(repeats).count());
    let unit = text.get(start..start + period)?;
    let whole_units = (probe + ahead + period).checked_sub(start)? / period;
    let range = start..start + whole_units * period;
    (whole_units >= LEAST_REPEATS && range.len() >= least_bytes).then_some(Run { range, unit })
}

/// `text` with each of `runs` as its unit and a count, which loses nothing.
pub(crate) fn collapse(text: &str, runs: &[Run]) -> String {
    let (mut short, mut end) = (String::new(), 0);
    for run in runs {
        let _ = write!(short, "{}[{:?} × {}]", &text[end..run.range.start], run.unit, run.repeats());
        end = run.range.end;
    }
    short + &text[end..]
}
