//! `/pcn`.

use jiff::Timestamp;
use pcn_analytics::Marker;

use super::doctor;
use super::overview::{dashboard_off, overview};
use crate::words::usage;
use crate::{Action, App};

pub(super) const ARGUMENTS: &[&str] = &[
    "status",
    "doctor",
    "export",
    "dashboard",
    "enable",
    "disable",
    "enable dashboard",
    "disable dashboard",
];

pub(super) fn run(app: &mut App, args: &str, now: Timestamp) -> Result<String, String> {
    app.read_markers();
    match args.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["status"] => Ok(overview(app)),
        ["doctor"] => Ok(doctor::report(app, now)),
        ["export"] => {
            let name = format!("doctor-{}.txt", now.strftime("%Y%m%dT%H%M%SZ"));
            let written = app.places.project_folder().write_report(&name, &(doctor::report(app, now) + "\n"));
            written
                .map(|path| format!("Wrote {}", path.display()))
                .map_err(|error| format!("Not exported: {error}"))
        }
        ["dashboard"] => open_dashboard(app),
        [verb @ ("enable" | "disable")] => {
            switch(app, verb, Marker::Disabled, "Shaping, the hint, analytics and the dashboard are")
        }
        [verb @ ("enable" | "disable"), "dashboard"] => {
            switch(app, verb, Marker::DashboardDisabled, "The dashboard is")
        }
        _ => Err(usage("pcn", ARGUMENTS)),
    }
}

pub(super) fn open_dashboard(app: &mut App) -> Result<String, String> {
    if let Some(cause) = dashboard_off(app) {
        return Err(format!("The dashboard is off ({cause})."));
    }
    if !app.session.has_terminal {
        return Err("The dashboard needs the interactive terminal.".into());
    }
    if let Some(recorder) = &app.analytics.recorder {
        recorder.refresh();
    }
    app.outbox.push(Action::OpenDashboard);
    Ok(String::new())
}

/// Removes `marker` if `verb` is `enable`, and sets it if it is `disable`. The answer starts with `subject`.
fn switch(app: &mut App, verb: &str, marker: Marker, subject: &str) -> Result<String, String> {
    let folder = app.places.project_folder();
    let changed = if verb == "enable" { folder.clear(marker) } else { folder.set(marker) };
    changed.map_err(|error| format!("Not {verb}d: {error}"))?;
    app.read_markers();
    let still_off = dashboard_off(app).filter(|_| verb == "enable");
    let caveat =
        still_off.map(|cause| format!(" But the dashboard stays off ({cause}).")).unwrap_or_default();
    Ok(format!("{subject} {verb}d for this project.{caveat}"))
}
