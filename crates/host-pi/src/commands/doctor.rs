//! `/pcn doctor`: all that could explain why Throughline does not do what the person expects.

use jiff::Timestamp;
use om_settings::Value;
use om_text::mask_secrets;

use super::{autocompact, list_or_none, pcn, table};
use crate::Extension;

/// The origin of a setting that nobody set.
const DEFAULT: &str = "default";

pub(super) fn report(extension: &mut Extension, now: Timestamp) -> String {
    let status = extension.engine.status(now);
    let overview = pcn::status(extension);
    let (engine, places) = (&extension.engine, &extension.places);

    let mut problems: Vec<_> =
        extension.problems.iter().map(|problem| ("Setting", problem.to_string())).collect();
    problems.extend(
        extension
            .rivals
            .iter()
            .map(|rival| ("Rival", format!("{rival} is loaded too, and does part of the same job"))),
    );
    problems.extend(extension.model_warnings.iter().map(|warning| ("Model", warning.clone())));
    problems.extend(
        status.lane.last_errors.iter().map(|(worker, error)| ("Worker", format!("{worker}: {error}"))),
    );
    problems.extend(extension.faults.latest().iter().map(|fault| ("Fault", fault.clone())));
    if extension.faults.gave_up() {
        problems.push(("Fault", "Throughline is passing everything through until the host restarts".into()));
    }
    if let invalid @ 1.. = engine.ledger().counts().invalid_records {
        problems.push(("Ledger", format!("{invalid} invalid records were skipped")));
    }
    let mut store = places.store(engine.settings()).path().to_owned();
    if let Some(recorder) = &extension.analytics.recorder {
        match recorder.check() {
            Ok(summary) => store = summary.path.clone().unwrap_or(store),
            Err(cause) => problems.push(("Analytics", format!("live counters only: {cause}"))),
        }
        if let dropped @ 1.. = recorder.dropped() {
            problems.push(("Analytics", format!("{dropped} events were not stored")));
        }
    }

    let (worker, thinking) = extension.worker_target();
    let session = [
        ("Model", format!("{}/{}, window {}", engine.model.provider, engine.model.id, engine.model.window)),
        (
            "Workers",
            format!(
                "{}; {}/{}, thinking {}",
                extension.worker_state(&status),
                worker.provider,
                worker.id,
                thinking.as_deref().unwrap_or("off")
            ),
        ),
        ("Entries", engine.branch().len().to_string()),
        ("Next compaction", autocompact::next(&status)),
        ("Rivals", list_or_none(&extension.rivals)),
        (
            "Project settings",
            if places.trusted { "read" } else { "not read, as the project is not trusted" }.into(),
        ),
        (
            "Analytics",
            if extension.analytics.recorder.is_some() { store.display().to_string() } else { "off".into() },
        ),
        (
            "Debug log",
            if engine.settings().memory.debug_log {
                extension.debug_log_path().display().to_string()
            } else {
                "off".into()
            },
        ),
    ];
    // The end of a long message is what stays on the screen.
    let verdict =
        if problems.is_empty() { "No problems found.".into() } else { table("Problems", &problems) };
    mask_secrets(&[settings(&extension.values), table("Session", &session), overview, verdict].join("\n\n"))
        .into()
}

/// Each setting below its origin. The defaults come first, since they matter least.
fn settings(values: &[Value]) -> String {
    let mut values: Vec<_> = values.iter().collect();
    values.sort_by_key(|value| (value.origin != DEFAULT, &value.origin));
    let sections = values.chunk_by(|one, next| one.origin == next.origin).map(|set| {
        let title = match &*set[0].origin {
            DEFAULT => "Settings at their defaults".into(),
            origin => format!("Settings from {origin}"),
        };
        set.iter().fold(title, |text, Value { key, value, .. }| format!("{text}\n  {key}: {value}"))
    });
    sections.collect::<Vec<_>>().join("\n\n")
}
