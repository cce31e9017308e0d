//! `throughline doctor`: all that the files can say about why Throughline does not do what is expected.

use std::path::Path;

use anyhow::Result;
use console::style;
use om_app::Checkup;
use om_engine::{Engine, ModelInfo};
use serde_json::{Map, Value, json};

use crate::args::Place;
use crate::locate::{self, Located};
use crate::output::{Exit, Output};
use crate::read;
use crate::terminal::{paragraph, row, section, table};

pub fn run(session: Option<&Path>, all: bool, place: &Place, json: bool) -> Result<Output> {
    let located = Located::find(place)?;
    let Located { places, sessions, latest, .. } = &located;
    let loaded = places.load_settings();
    let mut engine = Engine::new(loaded.settings.clone(), ModelInfo::default());
    // A session that cannot be found is kept as a path, so that it is listed as a problem and the rest is
    // still checked.
    let given =
        session.map(|session| locate::session(Some(session), place).unwrap_or_else(|_| session.into()));
    let path = given.as_deref().or(latest.as_deref());
    let session_problems = path.map(|path| load(path, &mut engine)).unwrap_or_default();

    let mut checkup = Checkup::of(places, &loaded, &engine, None);
    checkup.add_project(&located.project(path));
    let Checkup { mut facts, problems } = checkup;
    let none = || format!("none in {}", sessions.display());
    facts.push(("Session", path.map_or_else(none, |path| path.display().to_string())));
    let problems: Vec<_> = problems.into_iter().map(|(_, problem)| problem).chain(session_problems).collect();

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

/// Loads a session into `engine`. Returns a message for each part that could not be read.
fn load(path: &Path, engine: &mut Engine) -> Vec<String> {
    let name = path.display().to_string();
    match read::text(path).and_then(|text| read::parse(&text)) {
        Ok(session) => {
            engine.append(session.branch);
            read::skipped(&name, &session.skipped).collect()
        }
        Err(error) => vec![format!("{name}: {error:#}")],
    }
}

fn settings(values: &[om_settings::Value], all: bool) -> String {
    let shown: Vec<_> = values.iter().filter(|value| all || value.origin != "default").collect();
    if shown.is_empty() {
        return section("Settings", &paragraph("All are at their defaults; --all lists them."));
    }
    let rows = shown.iter().map(|it| row(&[&it.key, &it.value, &it.origin]));
    let body = table("<<<", &["Key", "Value", "From"], rows);
    section("Settings", &body)
}

fn verdict(problems: &[String]) -> String {
    if problems.is_empty() {
        let rest =
            "In the host, /throughline doctor also checks the models, the workers and other extensions.";
        return format!("{}\n{rest}", style("No problems found.").green());
    }
    section("Problems", &table("<", &[], problems.iter().map(|problem| row(&[problem]))))
}
