//! `throughline doctor`: all that the files can say about why Throughline does not do what is expected.

use std::path::Path;

use anyhow::Result;
use console::style;
use om_display::counted;
use om_engine::{CompactionNote, Engine, ModelInfo, Pause};
use pcn_analytics::{Error, Marker, Scope, Store};
use serde_json::{Map, Value, json};

use crate::args::Place;
use crate::locate::Located;
use crate::terminal::{paragraph, row, section, table};
use crate::{Exit, Output, read};

pub fn run(session: Option<&Path>, all: bool, place: &Place, json: bool) -> Result<Output> {
    let Located { places, sessions, latest } = Located::find(place)?;
    let loaded = places.load_settings();
    let mut problems: Vec<String> = loaded.problems.iter().map(ToString::to_string).collect();

    let location = places.store(&loaded.settings);
    let counted_events = Store::open_read_only(&location)
        .and_then(|store| Ok((store.totals(Scope::Lifetime)?.all.events, store.path().to_owned())));
    let store = match counted_events {
        _ if !loaded.settings.pcn.analytics.enabled => "off".into(),
        Ok((events, path)) => format!("{} ({})", path.display(), counted(events, "event")),
        Err(Error::Missing(_)) => "none yet".into(),
        Err(error) => {
            problems.push(error.to_string());
            "unusable, so the extension keeps live counters only".into()
        }
    };

    let mut engine = Engine::new(loaded.settings, ModelInfo::default());
    let path = session.or(latest.as_deref());
    let contents = path.and_then(|path| examine(path, &mut engine, &mut problems));
    let folder = places.project_folder();
    let state = |pause: Option<Pause>| pause.map_or("on".into(), |pause| format!("off ({pause})"));

    let missing = if places.agent_dir.is_dir() { "" } else { " (does not exist)" };
    let untrusted = if places.trusted { "" } else { " (not trusted, so its settings are not read)" };
    let facts = [
        ("Host", places.host.name().into()),
        ("Folder", format!("{}{missing}", places.agent_dir.display())),
        ("Project", format!("{}{untrusted}", places.project.display())),
        ("Analytics", store),
        ("Triggers", state(engine.triggers_paused())),
        ("Workers", state(engine.workers_paused())),
        ("Shaping", if folder.is_set(Marker::Disabled) { "off (/pcn disable)" } else { "on" }.into()),
        (
            "Session",
            path.map_or_else(|| format!("none in {}", sessions.display()), |path| path.display().to_string()),
        ),
    ];
    let facts: Vec<_> = facts.into_iter().chain(contents.into_iter().flatten()).collect();

    let output = if json {
        let facts: Map<_, _> =
            facts.iter().map(|(label, fact)| (label.to_lowercase(), Value::from(&**fact))).collect();
        let settings =
            loaded.values.iter().map(|it| json!({"key": it.key, "value": it.value, "origin": it.origin}));
        Output::json(
            &json!({"found": facts, "settings": settings.collect::<Vec<_>>(), "problems": problems}),
        )?
    } else {
        let title = format!("Throughline {}", env!("CARGO_PKG_VERSION"));
        let facts = table("<<", &[], facts.iter().map(|(label, fact)| row(&[label, fact])));
        Output::text(
            [section(&title, &facts), settings(&loaded.values, all), verdict(&problems)].join("\n\n"),
        )
    };
    Ok(Output { exit: if problems.is_empty() { Exit::Success } else { Exit::Failure }, ..output })
}

/// Loads a session into `engine`, and says what it holds.
fn examine(
    path: &Path,
    engine: &mut Engine,
    problems: &mut Vec<String>,
) -> Option<[(&'static str, String); 3]> {
    let name = path.display().to_string();
    let session = read::text(path).and_then(|text| read::parse(&text));
    let session = session.map_err(|error| problems.push(format!("{name}: {error:#}"))).ok()?;
    problems.extend(read::skipped(&name, &session.skipped));
    engine.append(session.branch);

    let (branch, counts) = (engine.branch(), engine.ledger().counts());
    if counts.invalid_records > 0 {
        let records = counted(counts.invalid_records as u64, "invalid ledger record");
        problems.push(format!("{name}: skipped {records}"));
    }
    let ours = branch.compactions().filter_map(|(_, compaction)| CompactionNote::of(compaction)).count();
    let others = branch.compactions().count() - ours;
    let (observations, reflections) = (counts.observations as u64, counts.reflections as u64);
    Some([
        ("Entries", branch.len().to_string()),
        ("Compactions", format!("{ours} by Throughline, {others} by others")),
        (
            "Memory",
            format!("{}, {}", counted(observations, "observation"), counted(reflections, "reflection")),
        ),
    ])
}

fn settings(values: &[om_settings::Value], all: bool) -> String {
    let shown: Vec<_> = values.iter().filter(|value| all || value.origin != "default").collect();
    let body = match shown.is_empty() {
        true => paragraph("All are at their defaults; --all lists them."),
        false => table(
            "<<<",
            &["Key", "Value", "From"],
            shown.iter().map(|it| row(&[&it.key, &it.value, &it.origin])),
        ),
    };
    section("Settings", &body)
}

fn verdict(problems: &[String]) -> String {
    if problems.is_empty() {
        let rest = "In the host, /pcn doctor also checks the models, the workers and other extensions.";
        return format!("{}\n{rest}", style("No problems found.").green());
    }
    section("Problems", &table("<", &[], problems.iter().map(|problem| row(&[problem]))))
}
