//! The doctor's report in the host.

use jiff::Timestamp;
use om_settings::Value;
use om_text::mask_secrets;

use super::overview::overview;
use crate::words::{self, list_or_none, table};
use crate::{App, Checkup, debug_log};

/// The origin of a setting that nobody set.
const DEFAULT: &str = "default";

pub(super) fn report(app: &mut App, now: Timestamp) -> String {
    let status = app.engine.status(now);
    let overview = overview(app);
    let engine = &app.engine;
    let mut checkup = Checkup::of(&app.places, &app.loaded, engine, app.analytics.recorder.as_ref());
    app.check_project(&mut checkup);
    let Checkup { mut facts, mut problems } = checkup;

    let rival = |name| ("Rival", format!("{name} is loaded too, and does part of the same job"));
    problems.extend(app.session.rivals.iter().map(rival));
    problems.extend(app.model_warnings.iter().map(|warning| ("Model", warning.clone())));
    let errors = status.lane.last_errors.iter();
    problems.extend(errors.map(|(worker, error)| ("Worker", format!("{worker}: {error}"))));
    problems.extend(
        status.lane.forks_stopped.iter().map(|cause| ("Forks", format!("they kept failing: {cause}"))),
    );
    problems.extend(app.faults.latest().iter().map(|fault| ("Fault", fault.clone())));
    if app.faults.gave_up() {
        problems.push(("Fault", "Throughline is passing everything through until the host restarts".into()));
    }

    let model = &engine.model;
    let log =
        engine.settings().memory.debug_log.then(|| debug_log::path(&app.places.agent_dir, &app.session));
    facts.extend([
        ("Model", format!("{}/{}, window {}", model.provider, model.id, model.window)),
        ("Workers' model", format!("{}; {}", words::worker_models(&status), words::workers(engine, &status))),
        ("Observer", words::observer(&status)),
        ("Next compaction", words::next_compaction(&status)),
        ("Rivals", list_or_none(&app.session.rivals)),
        ("Debug log", log.map_or("off".into(), |path| path.display().to_string())),
    ]);

    // The end of a long message is what stays on the screen, so the verdict comes last.
    let verdict =
        if problems.is_empty() { "No problems found.".into() } else { table("Problems", &problems) };
    let parts = [settings(&app.loaded.values), table("Session", &facts), overview, verdict];
    mask_secrets(&parts.join("\n\n")).into()
}

/// The settings in force, grouped by where each was set. The defaults come first, since they matter least.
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
