//! The page's plots: both sides by request, in SVG that stretches to any width while its text does not.

use maud::{Markup, html};

/// The most points in a plot. With more requests a point stands for the largest of several, so no peak is lost.
pub const FINE: usize = 900;
/// The same for each session on a page of many.
pub const COARSE: usize = 200;
/// The width and the height of the picture, in SVG units.
const SCALE: f64 = 1_000.0;
/// How far an outline runs outside the picture, to the sides and below, where its stroke cannot be seen.
const SIDE_MARGIN: f64 = 9.0;
const BOTTOM_MARGIN: f64 = 99.0;
/// The most labels up the side, and along the foot.
const GRID_LINES: f64 = 5.0;

pub struct Plot<'a> {
    pub title: &'a str,
    pub bare: Vec<f64>,
    pub ours: Vec<f64>,
    /// Formats a value for the vertical axis.
    pub label: fn(f64) -> String,
    /// The requests to mark, counting from 1, each with its tooltip.
    pub marks: Vec<(usize, String)>,
}

impl Plot<'_> {
    pub fn draw(&self, most_points: usize) -> Markup {
        let peak = self.bare.iter().chain(&self.ours).copied().fold(0.0, f64::max);
        let step = round_step(peak / GRID_LINES);
        let lines = (peak / step).ceil().max(1.0);
        let top = step * lines;
        let requests = self.ours.len();
        let across = |request: f64| format!("{:.2}%", request / requests as f64 * 100.0);
        let request_step = round_step(requests as f64 / GRID_LINES).max(1.0) as usize;
        let mark_step = self.marks.len().div_ceil(most_points).max(1);
        html! {
            figure {
                figcaption { (self.title) }
                svg.plot role="img" aria-label=(self.title) {
                    @for line in 0..=lines as u32 {
                        @let y = format!("{:.2}%", 100.0 - f64::from(line) / lines * 100.0);
                        line.grid x1="0" x2="100%" y1=(y) y2=(y) {}
                        text.y x="-8" y=(y) { ((self.label)(step * f64::from(line))) }
                    }
                    @for request in (0..=requests).step_by(request_step) {
                        text.x x=(across(request as f64)) y="100%" dy="24" { (request) }
                    }
                    svg viewBox={ "0 0 " (SCALE) " " (SCALE) } preserveAspectRatio="none" {
                        path.bare d=(outline(&self.bare, top, most_points)) {}
                        path.ours d=(outline(&self.ours, top, most_points)) {}
                    }
                    @for (request, says) in self.marks.iter().step_by(mark_step) {
                        circle.mark cx=(across(*request as f64 - 1.0)) cy="100%" r="4" { title { (says) } }
                    }
                }
            }
        }
    }
}

/// The SVG path of a step chart of `values`, with `top` at the upper edge. It starts and ends outside the
/// picture, so that one path serves for both the line and the fill.
fn outline(values: &[f64], top: f64, most_points: usize) -> String {
    let bottom = SCALE + BOTTOM_MARGIN;
    let mut path = format!("M-{SIDE_MARGIN} {bottom}");
    let mut done = 0;
    for group in values.chunks(values.len().div_ceil(most_points).max(1)) {
        done += group.len();
        let y = SCALE * (1.0 - group.iter().copied().fold(0.0, f64::max) / top);
        let x_in_tenths = (SCALE * 10.0 * done as f64 / values.len() as f64).round();
        path += &format!("V{y:.0}H{}", x_in_tenths / 10.0);
    }
    path + &format!("h{SIDE_MARGIN}V{bottom}")
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    // Zero has no logarithm.
    let rough = rough.max(0.001);
    let unit = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit).find(|step| *step >= rough).unwrap_or(10.0 * unit)
}
