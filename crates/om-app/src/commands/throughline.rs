//! `/throughline`, the one command that a newcomer needs. Its subcommands run the same code as the others.

use jiff::Timestamp;

use super::{autocompact, doctor, memory, pcn};
use crate::frequency::CHOICES;
use crate::words::{table, usage};
use crate::{App, compactions, project};

struct Subcommand {
    name: &'static str,
    /// What follows the name, for the help.
    arguments: &'static str,
    help: &'static str,
    run: fn(&mut App, &str, Timestamp) -> Result<String, String>,
}

const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand { name: "status", arguments: "", help: "What is going on", run: status },
    Subcommand { name: "memory", arguments: "[full]", help: "What is remembered", run: list_memory },
    Subcommand {
        name: "recall",
        arguments: "WORDS|ID",
        help: "Search every session",
        run: project::commands::recall,
    },
    Subcommand { name: "pin", arguments: "TEXT", help: "Keep it for this session", run: memory::pin },
    Subcommand {
        name: "remember",
        arguments: "TEXT",
        help: "Keep it for later sessions",
        run: project::commands::remember,
    },
    Subcommand { name: "forget", arguments: "ID", help: "Take it out of memory", run: memory::forget },
    Subcommand {
        name: "compact",
        arguments: "[OFTEN]",
        help: "Now; or more, usual, less, never",
        run: compact,
    },
    Subcommand {
        name: "doctor",
        arguments: "",
        help: "Find what is wrong",
        run: |app, _, now| Ok(doctor::report(app, now)),
    },
    Subcommand { name: "help", arguments: "", help: "This list", run: |_, _, _| Ok(help()) },
];

pub(super) const ARGUMENTS: &[&str] = &[
    "status",
    "memory",
    "memory full",
    "recall",
    "pin",
    "remember",
    "forget",
    "compact",
    "compact more",
    "compact usual",
    "compact less",
    "compact never",
    "doctor",
    "help",
];

pub(super) fn run(app: &mut App, arguments: &str, now: Timestamp) -> Result<String, String> {
    app.read_markers();
    let (name, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    match SUBCOMMANDS.iter().find(|subcommand| subcommand.name == name) {
        Some(subcommand) => (subcommand.run)(app, rest.trim(), now),
        // Where there can be no overlay, the status says the same in text.
        None if name.is_empty() => pcn::open_dashboard(app).or_else(|_| status(app, "", now)),
        None => Err(help()),
    }
}

/// The session's memory, then the project's. That comes last, since the end of a long message is what stays
/// on the screen.
fn list_memory(app: &mut App, arguments: &str, now: Timestamp) -> Result<String, String> {
    Ok(format!("{}\n\n{}", memory::view(app, arguments, now)?, project::commands::list(app)))
}

fn status(app: &mut App, _: &str, now: Timestamp) -> Result<String, String> {
    let mut text = compactions::outlook(&app.engine.status(now));
    if let Some(last) = compactions::latest(&app.engine, now) {
        let title = format!("Last compaction ({})", last.reason);
        text = format!("{text}\n\n{}", table(&title, &[("Cut", last.cut), ("Kept", last.kept)]));
    }
    Ok(format!("{}\n\n{text}", memory::status(app, "", now)?))
}

fn compact(app: &mut App, arguments: &str, now: Timestamp) -> Result<String, String> {
    match CHOICES.iter().find(|choice| choice.word == arguments) {
        Some(choice) => app.choose_frequency(choice),
        None if arguments.is_empty() => autocompact::run(app, "now", now),
        None => Err(usage("throughline compact", &CHOICES.map(|choice| choice.word))),
    }
}

fn help() -> String {
    let usages: Vec<_> = SUBCOMMANDS.iter().map(|it| format!("{} {}", it.name, it.arguments)).collect();
    let rows: Vec<_> =
        usages.iter().zip(SUBCOMMANDS).map(|(usage, it)| (usage.as_str(), it.help.into())).collect();
    table("/throughline opens the overlay. Or follow it with:", &rows)
}
