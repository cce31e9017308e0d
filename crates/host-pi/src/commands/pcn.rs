//! `/pcn`.

use jiff::Timestamp;
use pcn_analytics::Marker;

use super::{Output, doctor, list_or_none, table, usage};
use crate::Extension;
use crate::protocol::Action;

pub(super) fn run(extension: &mut Extension, args: &str, now: Timestamp) -> Output {
    extension.read_markers();
    match args.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["status"] => Ok(status(extension)),
        ["doctor"] => Ok(doctor::report(extension, now)),
        ["export"] => {
            let name = format!("doctor-{}.txt", now.strftime("%Y%m%dT%H%M%SZ"));
            let written = extension
                .places
                .project_folder()
                .write_report(&name, &(doctor::report(extension, now) + "\n"));
            written
                .map(|path| format!("Wrote {}", path.display()))
                .map_err(|error| format!("Not exported: {error}"))
        }
        ["dashboard"] => open_dashboard(extension),
        [verb @ ("enable" | "disable")] => {
            switch(extension, verb, Marker::Disabled, "Shaping, the hint, analytics and the dashboard are")
        }
        [verb @ ("enable" | "disable"), "dashboard"] => {
            switch(extension, verb, Marker::DashboardDisabled, "The dashboard is")
        }
        _ => Err(usage("pcn")),
    }
}

fn open_dashboard(extension: &mut Extension) -> Output {
    if let Some(cause) = dashboard_off(extension) {
        return Err(format!("The dashboard is off ({cause})."));
    }
    if !extension.engine.host.screen {
        return Err("The dashboard needs the interactive terminal.".into());
    }
    extension.analytics.recorder.iter().for_each(|recorder| recorder.refresh());
    extension.actions.push(Action::Dashboard);
    Ok(String::new())
}

fn switch(extension: &mut Extension, verb: &str, marker: Marker, what: &str) -> Output {
    let folder = extension.places.project_folder();
    let changed = if verb == "enable" { folder.clear(marker) } else { folder.set(marker) };
    changed.map_err(|error| format!("Not {verb}d: {error}"))?;
    extension.read_markers();
    let still_off = dashboard_off(extension).filter(|_| verb == "enable");
    let caveat =
        still_off.map(|cause| format!(" But the dashboard stays off ({cause}).")).unwrap_or_default();
    Ok(format!("{what} {verb}d for this project.{caveat}"))
}

/// The switch that keeps the dashboard off, if it is off.
fn dashboard_off(extension: &Extension) -> Option<&'static str> {
    match extension.analytics.dashboard {
        true => None,
        false if !extension.engine.host.shaping => Some("/pcn disable"),
        false if !extension.engine.settings().pcn.dashboard.enabled => Some("dashboard.enabled is false"),
        false => Some("/pcn disable dashboard"),
    }
}

pub(super) fn status(extension: &mut Extension) -> String {
    let enabled = extension.engine.host.shaping;
    let dashboard = match dashboard_off(extension) {
        Some(cause) => format!("off ({cause})"),
        None => format!("active ({})", extension.engine.settings().pcn.dashboard.shortcut),
    };
    let rows = [
        ("Mode", if enabled { "enabled" } else { "disabled for this project" }.into()),
        ("Config", extension.places.pcn_config().display().to_string()),
        ("Dashboard", dashboard),
        ("Kept out", format!("{} tokens in this session", extension.engine.savings().total_kept_out())),
        ("Switches", list_or_none(&extension.switches())),
    ];
    table(&format!("Throughline {} on {}", env!("CARGO_PKG_VERSION"), extension.places.host.name()), &rows)
}
