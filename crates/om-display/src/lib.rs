//! Throughline's status line, overlay and chart, as lines of text.
//!
//! [`overlay`] turns a [`Dashboard`] of plain data into a framed panel, [`Chart`] draws the context over
//! time, and [`status_line`] is the item in the host's footer. Colours come from the host's theme, as a
//! [`Palette`]. Given text is stripped of escape codes and measured in terminal columns.
//!
//! The hosts own the terminal and ask a component only for its lines, so a TUI library's cell buffer would
//! have to be turned back into strings, and could not carry the theme's ready-made escape codes.
//!
//! ```
//! use om_display::{Dashboard, Palette, overlay, status_line};
//! use om_tokens::Tokens;
//!
//! let dashboard = Dashboard { kept_out: Tokens(12_300), ..Dashboard::default() };
//! let lines = overlay(&dashboard, 60, 24, &Palette::default());
//! assert!(lines.iter().all(|line| line.chars().count() == 60));
//! assert_eq!(status_line(dashboard.kept_out, &[]), "Throughline 12.3k kept out");
//! ```

mod chart;
mod dashboard;
mod figures;
mod frame;
mod line;
mod overlay;
mod palette;
mod sections;
mod status_line;

pub use chart::{Chart, Sample, Series};
pub use dashboard::{Choice, Dashboard, Impact, LastCompaction, Money, Stored, Workers};
pub use figures::{counted, dollars, percent};
pub use overlay::overlay;
pub use palette::Palette;
pub use status_line::status_line;
