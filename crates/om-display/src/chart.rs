use om_tokens::Tokens;

use crate::Palette;
use crate::figures::counted;
use crate::line::{Line, clean};
use crate::palette::Role;

/// The context over time: a filled area above an axis on which `▲` marks compactions.
///
/// Any number of samples fits. A column shows the largest of its samples, so no peak is lost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chart<'a> {
    /// Drawn as an area, with its compactions marked.
    pub series: Series<'a>,
    /// Drawn as a dotted line on the same scales, for comparison.
    pub baseline: Option<Series<'a>>,
}

/// A sample for each request, oldest first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Series<'a> {
    /// Its name in the legend, which appears if there is a baseline.
    pub name: &'a str,
    /// The samples.
    pub samples: &'a [Sample],
}

/// The context at one request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// Its size.
    pub tokens: Tokens,
    /// Whether a compaction came just before it.
    pub compacted: bool,
}

/// A cell of the area, filled to each height from none to eight steps.
const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A cell of the dotted line, at each of four heights.
const DOTS: [char; 4] = ['⣀', '⠤', '⠒', '⠉'];
const STEPS_PER_ROW: usize = BLOCKS.len() - 1;
/// The axis and its caption.
const FOOT_ROWS: usize = 2;
/// A space and the vertical axis, between the labels and the plot.
const AXIS_COLUMNS: usize = 2;

impl Chart<'_> {
    /// `height` lines (four at least) of exactly `width` columns, axis and legend included.
    pub fn render(&self, width: usize, height: usize, palette: &Palette) -> Vec<String> {
        self.lines(width, height).iter().map(|line| line.paint(palette)).collect()
    }

    pub(crate) fn lines(&self, width: usize, height: usize) -> Vec<Line> {
        let legend = self.baseline.map(|baseline| self.legend(baseline));
        let rows = height.saturating_sub(FOOT_ROWS + usize::from(legend.is_some())).max(1);
        let baseline = self.baseline.unwrap_or_default().samples;
        let requests = self.series.samples.len().max(baseline.len());
        let peak = self.series.samples.iter().chain(baseline).map(|sample| sample.tokens).max();
        // The axis and the ticks run through the middle of their rows, so the plot starts half a row up.
        let least_per_row = peak.unwrap_or_default().as_f64() / (rows as f64 + 0.5);
        let per_row = round_up(least_per_row.ceil() as u64);

        // From the bottom up. The top row has a label, and every second one below it.
        let label = |row: usize| {
            let tokens = Tokens(per_row.saturating_mul(row as u64));
            if (rows - row).is_multiple_of(2) { tokens.to_string() } else { String::new() }
        };
        let labels: Vec<String> = (1..=rows).map(label).collect();
        let margin = labels.iter().map(String::len).max().unwrap_or(0);
        let columns = width.saturating_sub(margin + AXIS_COLUMNS);
        let area = resample(self.series.samples, requests, columns);
        let dotted = resample(baseline, requests, columns);
        // A sample's height in eighths of a row. Even the smallest shows.
        let steps = |sample: &Option<Sample>| {
            let height = sample.as_ref()?.tokens.as_f64() / per_row as f64 - 0.5;
            Some((height * STEPS_PER_ROW as f64).round().max(1.0) as usize)
        };

        let plot = labels.iter().enumerate().rev().map(|(row, label)| {
            let tick = if label.is_empty() { '│' } else { '┤' };
            let cells = area.iter().zip(&dotted).map(|(area, dotted)| cell(row, steps(area), steps(dotted)));
            cells.fold(Line::new(Role::Muted, format!("{label:>margin$} {tick}")), |line, (role, c)| {
                line.and(role, c)
            })
        });
        let axis = area.iter().fold(Line::new(Role::Muted, format!("{:>margin$} └", 0)), |line, sample| {
            match sample {
                Some(Sample { compacted: true, .. }) => line.and(Role::Warning, '▲'),
                _ => line.and(Role::Muted, '─'),
            }
        });
        let indent = |line: Line| Line::default().fit(margin + AXIS_COLUMNS).then(line);
        let foot = [axis, indent(self.caption(requests, columns))].into_iter().chain(legend.map(indent));
        plot.chain(foot).map(|line| line.fit(width)).collect()
    }

    fn caption(&self, requests: usize, width: usize) -> Line {
        let marks = match self.series.samples.iter().filter(|sample| sample.compacted).count() {
            0 => Line::default(),
            count => Line::new(Role::Warning, "▲ ").and(Role::Muted, counted(count as u64, "compaction")),
        };
        marks.spread(Line::new(Role::Muted, counted(requests as u64, "request")), width)
    }

    fn legend(&self, baseline: Series<'_>) -> Line {
        Line::new(Role::Accent, "█ ")
            .and(Role::Muted, clean(self.series.name))
            .and(Role::Text, "   ⠒⠒ ")
            .and(Role::Muted, clean(baseline.name))
    }
}

/// What to draw in one column of `row`, where row 0 is the lowest. `area` and `dotted` are the two series'
/// heights in that column, in steps. The dotted line is drawn over the area, unless they are equally high.
fn cell(row: usize, area: Option<usize>, dotted: Option<usize>) -> (Role, char) {
    let top_step = dotted.map(|steps| steps.saturating_sub(1));
    if let Some(step) = top_step.filter(|step| step / STEPS_PER_ROW == row && dotted != area) {
        let step_in_row = step % STEPS_PER_ROW;
        return (Role::Text, DOTS[step_in_row * DOTS.len() / STEPS_PER_ROW]);
    }
    let filled_steps = area.unwrap_or(0).saturating_sub(row * STEPS_PER_ROW).min(STEPS_PER_ROW);
    (Role::Accent, BLOCKS[filled_steps])
}

/// A sample for each column of an axis that spans `requests`; `None` past the end of the series.
fn resample(samples: &[Sample], requests: usize, columns: usize) -> Vec<Option<Sample>> {
    let start = |column: usize| column * requests / columns;
    let merge = |column: usize| {
        let end = start(column + 1).max(start(column) + 1).min(samples.len());
        let merged = samples.get(start(column)..end)?;
        // A sample that is stretched over several columns is marked in the first.
        let first = column == 0 || start(column - 1) < start(column);
        Some(Sample {
            tokens: merged.iter().map(|sample| sample.tokens).max()?,
            compacted: first && merged.iter().any(|sample| sample.compacted),
        })
    };
    (0..columns).map(merge).collect()
}

/// The least value from `value` on that reads well on an axis, such as 12, 250 or 4,000.
fn round_up(value: u64) -> u64 {
    let value = value.max(10);
    let unit = 10_u64.pow(value.ilog10() - 1);
    let round = [10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100].map(|factor| unit.saturating_mul(factor));
    round.into_iter().find(|round| *round >= value).unwrap_or(value)
}
