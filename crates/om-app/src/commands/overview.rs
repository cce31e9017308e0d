//! The few lines of `/pcn status`, which the doctor's report includes too.

use crate::App;
use crate::words::{self, list_or_none, table};

/// The switch that keeps the dashboard off, if it is off.
pub(super) fn dashboard_off(app: &App) -> Option<&'static str> {
    if app.analytics.dashboard {
        None
    } else if !app.engine.host.shaping {
        Some("/pcn disable")
    } else if !app.engine.settings().pcn.dashboard.enabled {
        Some("dashboard.enabled is false")
    } else {
        Some("/pcn disable dashboard")
    }
}

pub(super) fn overview(app: &mut App) -> String {
    let enabled = app.engine.host.shaping;
    let dashboard = match dashboard_off(app) {
        Some(cause) => format!("off ({cause})"),
        None => format!("active ({})", app.engine.settings().pcn.dashboard.shortcut),
    };
    let rows = [
        ("Mode", if enabled { "enabled" } else { "disabled for this project" }.into()),
        ("Config", app.places.pcn_config().display().to_string()),
        ("Dashboard", dashboard),
        ("Kept out", format!("{} tokens in this session", app.engine.savings().total_kept_out())),
        ("Switches", list_or_none(&words::switches(&app.engine))),
    ];
    table(&format!("Throughline {} on {}", env!("CARGO_PKG_VERSION"), app.places.host.name), &rows)
}
