//! The slash commands.

mod autocompact;
mod doctor;
mod memory;
mod pcn;

use jiff::Timestamp;
use om_engine::Notice;
use serde::Serialize;

use crate::Extension;

/// What a command says, or why it did nothing.
type Output = Result<String, String>;

#[derive(Serialize)]
pub(crate) struct Command {
    name: &'static str,
    description: &'static str,
    #[serde(skip)]
    arguments: &'static [&'static str],
    #[serde(skip)]
    run: fn(&mut Extension, &str, Timestamp) -> Output,
}

pub(crate) const ALL: [Command; 7] = [
    Command {
        name: "om:status",
        description: "Show the state of memory, workers and compaction",
        arguments: &[],
        run: memory::status,
    },
    Command {
        name: "om:view",
        description: "Show the memory that the agent sees, or all of it",
        arguments: &["full"],
        run: memory::view,
    },
    Command {
        name: "om:recall",
        description: "Search what left the context, or show it by id",
        arguments: &[],
        run: memory::recall,
    },
    Command {
        name: "om:pin",
        description: "Keep some text word for word through every compaction",
        arguments: &[],
        run: memory::pin,
    },
    Command {
        name: "om:forget",
        description: "Retract a memory, a pin or a message by its id",
        arguments: &[],
        run: memory::forget,
    },
    Command {
        name: "autocompact",
        description: "Show, run or switch automatic compaction",
        arguments: &["now", "on", "off"],
        run: autocompact::run,
    },
    Command {
        name: "pcn",
        description: "Throughline's status, doctor, dashboard and switches",
        arguments: &[
            "status",
            "doctor",
            "export",
            "dashboard",
            "enable",
            "disable",
            "enable dashboard",
            "disable dashboard",
        ],
        run: pcn::run,
    },
];

#[derive(Serialize)]
pub(crate) struct Completion {
    value: &'static str,
    label: &'static str,
}

fn find(name: &str) -> Option<&'static Command> {
    ALL.iter().find(|command| command.name == name)
}

/// The arguments that `prefix` could become. A whole one has none, so that Enter runs it.
pub(crate) fn completions(name: &str, prefix: &str) -> Option<Vec<Completion>> {
    let (arguments, prefix) = (find(name)?.arguments, prefix.trim_start());
    let matching =
        arguments.iter().filter(|argument| argument.starts_with(prefix) && !arguments.contains(&prefix));
    Some(matching.map(|&value| Completion { value, label: value }).collect::<Vec<_>>())
        .filter(|found| !found.is_empty())
}

fn usage(name: &str) -> String {
    format!(
        "Usage: /{name} [{}]",
        find(name).map(|command| command.arguments.join(" | ")).unwrap_or_default()
    )
}

impl Extension {
    pub(crate) fn command(&mut self, name: &str, args: &str, now: Timestamp) {
        match find(name).map(|command| (command.run)(self, args, now)) {
            Some(Ok(text)) if !text.is_empty() => self.show(Notice::info(text)),
            Some(Err(text)) => self.show(Notice::warning(text)),
            _ => {}
        }
    }
}

/// Rows of a label and its value, with the values aligned.
fn table(title: &str, rows: &[(&str, String)]) -> String {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    rows.iter().fold(title.to_owned(), |text, (label, value)| format!("{text}\n  {label:width$}  {value}"))
}

fn list_or_none(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
