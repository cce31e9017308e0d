//! `/pcn`.

use jiff::Timestamp;
use pcn_analytics::Marker;

use super::{Output, doctor, list_or_none, table, usage};
use crate::Extension;
use crate::protocol::Action;

pub(super) fn run(extension: &mut Extension, args: &str, now: Timestamp) -> Output {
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
        ["dashboard"] if !extension.analytics.dashboard => {
            Err("The dashboard is off. /pcn status says why.".into())
        }
        ["dashboard"] if !extension.engine.host.screen => {
            Err("The dashboard needs the interactive terminal.".into())
        }
        ["dashboard"] => {
            extension.analytics.recorder.iter().for_each(|recorder| recorder.refresh());
            extension.actions.push(Action::Dashboard);
            Ok(String::new())
        }
        [verb @ ("enable" | "disable")] => {
            switch(extension, verb, Marker::Disabled, "Shaping, the hint, analytics and the dashboard are")
        }
        [verb @ ("enable" | "disable"), "dashboard"] => {
            switch(extension, verb, Marker::DashboardDisabled, "The dashboard is")
        }
        _ => Err(usage("pcn")),
    }
}

fn switch(extension: &mut Extension, verb: &str, marker: Marker, what: &str) -> Output {
    let folder = extension.places.project_folder();
    let changed = if verb == "enable" { folder.clear(marker) } else { folder.set(marker) };
    changed.map_err(|error| format!("Not {verb}d: {error}"))?;
    extension.read_markers();
    Ok(format!("{what} {verb}d for this project."))
}

pub(super) fn status(extension: &mut Extension) -> String {
    let (enabled, dashboard) = (extension.engine.host.shaping, &extension.engine.settings().pcn.dashboard);
    let dashboard = match extension.analytics.dashboard {
        true => format!("active ({})", dashboard.shortcut),
        false if !enabled => "off (/pcn disable)".into(),
        false if !dashboard.enabled => "off (dashboard.enabled is false)".into(),
        false => "off (/pcn disable dashboard)".into(),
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
