//! The page's plots: both sides by request, in SVG that stretches to any width while its text does not.

use maud::{Markup, html};

/// Beyond this many requests a point stands for the largest of several, so no peak is lost.
pub const FINE: usize = 900;
/// For a page of many sessions.
pub const COARSE: usize = 200;
const SCALE: f64 = 1_000.0;
/// The most labels up the side, and along the foot.
const GRID_LINES: f64 = 5.0;

pub struct Plot<'a> {
    pub title: &'a str,
    pub bare: Vec<f64>,
    pub ours: Vec<f64>,
    /// Words for a value.
    pub label: fn(f64) -> String,
    /// Requests to mark, from one, each with what it says when pointed at.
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

/// A step for each request. It starts and ends outside the picture, so that its fill needs no second path.
fn outline(values: &[f64], top: f64, most_points: usize) -> String {
    let mut path = format!("M-9 {}", SCALE + 99.0);
    let mut done = 0;
    for group in values.chunks(values.len().div_ceil(most_points).max(1)) {
        done += group.len();
        let y = SCALE * (1.0 - group.iter().copied().fold(0.0, f64::max) / top);
        path += &format!("V{y:.0}H{}", (SCALE * 10.0 * done as f64 / values.len() as f64).round() / 10.0);
    }
    path + &format!("h9V{}", SCALE + 99.0)
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let rough = rough.max(0.001);
    let unit = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit).find(|step| *step >= rough).unwrap_or(10.0 * unit)
}
