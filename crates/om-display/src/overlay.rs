use crate::frame::{Frame, Section};
use crate::line::Line;
use crate::palette::Role;
use crate::{Chart, Dashboard, Palette, Series, sections};

/// The dashboard as a framed panel: at most `height` lines of exactly `width` columns.
///
/// It is designed for 60 to 100 columns and 24 rows or more. With fewer rows it gives up the lists, then the
/// chart, then the breakdown of the money saved.
pub fn overlay(dashboard: &Dashboard, width: usize, height: usize, palette: &Palette) -> Vec<String> {
    let frame = Frame { width };
    let draw = |bands: &[Vec<Section>]| frame.draw(bands, Line::new(Role::Muted, "esc or q closes"));
    let has_chart = !dashboard.history.is_empty();
    // The first plan that fits, with the rows that its chart gets.
    let fitting = PLANS.iter().find_map(|plan| {
        let bands = bands(dashboard, frame, plan);
        let spare_rows = height.checked_sub(draw(&bands).len())?;
        match plan.chart_rows.filter(|_| has_chart) {
            Some(least) => (spare_rows >= least).then(|| (bands, spare_rows.min(MAX_CHART_ROWS))),
            None => Some((bands, 0)),
        }
    });
    let (mut bands, chart_rows) = fitting.unwrap_or_else(|| (bands(dashboard, frame, &BAREST), 0));
    if chart_rows > 0 {
        let chart = Chart { series: Series { name: "", samples: &dashboard.history }, baseline: None };
        let below_gauge = sections::context(dashboard, frame.inner()).len();
        let top_section = &mut bands[0][0];
        top_section.rows.splice(below_gauge..below_gauge, chart.lines(frame.inner(), chart_rows));
    }
    let mut lines = draw(&bands);
    if lines.len() > height {
        // The lower border says how to leave, so it stays and the rows above it are cut.
        let lower_border = lines.pop();
        lines.truncate(height.saturating_sub(1));
        lines.extend(lower_border.filter(|_| height > 0));
    }
    lines.iter().map(|line| line.paint(palette)).collect()
}

/// How much to show.
struct Plan {
    /// The least that the chart may have, if it is drawn. It takes the spare rows too.
    chart_rows: Option<usize>,
    /// The most rows of the list of strategies.
    strategies: usize,
    /// The most rows of the list of recent savings.
    recent: usize,
    /// The net saving is broken down.
    money_parts: bool,
}

/// From the fullest to the barest. The first that fits is used.
const PLANS: [Plan; 10] = [
    Plan { chart_rows: Some(8), strategies: 8, recent: 6, money_parts: true },
    Plan { chart_rows: Some(7), strategies: 6, recent: 5, money_parts: true },
    Plan { chart_rows: Some(6), strategies: 5, recent: 5, money_parts: true },
    Plan { chart_rows: Some(5), strategies: 4, recent: 4, money_parts: true },
    Plan { chart_rows: Some(5), strategies: 3, recent: 3, money_parts: true },
    Plan { chart_rows: Some(5), strategies: 3, recent: 0, money_parts: true },
    Plan { chart_rows: Some(4), strategies: 2, recent: 2, money_parts: true },
    Plan { chart_rows: Some(4), strategies: 0, recent: 0, money_parts: true },
    Plan { chart_rows: None, strategies: 0, recent: 0, money_parts: true },
    BAREST,
];
const BAREST: Plan = Plan { chart_rows: None, strategies: 0, recent: 0, money_parts: false };
const MAX_CHART_ROWS: usize = 10;
/// From this width, sections stand in pairs.
const PAIRED_WIDTH: usize = 56;

/// Draws a section to a width, if it has anything to show.
type Draw<'a> = &'a dyn Fn(usize) -> Option<Section>;

/// The overlay's sections from top to bottom, without the chart. A band is one section, or two side by side.
fn bands(dashboard: &Dashboard, frame: Frame, plan: &Plan) -> Vec<Vec<Section>> {
    let rows =
        [sections::context(dashboard, frame.inner()), sections::state(dashboard, frame.inner())].concat();
    let mut bands = vec![vec![Section { title: Line::new(Role::Accent, "Throughline"), rows }]];
    bands.extend(
        dashboard.last_compaction.iter().map(|last| vec![sections::last_compaction(last, frame.inner())]),
    );
    if !dashboard.choices.is_empty() {
        bands.push(vec![sections::choices(&dashboard.choices, frame.inner())]);
    }
    let kept_out = |width| Some(sections::kept_out(dashboard, width));
    let money = |width| Some(sections::money(dashboard.money?, plan.money_parts, width));
    bands.extend(paired(frame, &kept_out, &money));
    let strategies = |width| sections::strategies(&dashboard.strategies, plan.strategies, width);
    let recent = |width| sections::recent(&dashboard.recent, plan.recent, width);
    bands.extend(paired(frame, &strategies, &recent));
    bands
}

/// One band of both sections, if both have something to show and the frame is wide enough. Otherwise a band
/// for each that has.
fn paired(frame: Frame, left: Draw<'_>, right: Draw<'_>) -> Vec<Vec<Section>> {
    let [left_width, right_width] = frame.halves();
    match (left(left_width), right(right_width)) {
        (Some(left), Some(right)) if frame.width >= PAIRED_WIDTH => vec![vec![left, right]],
        _ => [left, right].iter().filter_map(|draw| Some(vec![draw(frame.inner())?])).collect(),
    }
}
