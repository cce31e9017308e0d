//! The slash commands.

mod autocompact;
mod doctor;
mod memory;
mod overview;
mod pcn;
mod throughline;

use jiff::Timestamp;
use om_engine::Notice;
use serde::Serialize;

use crate::{App, project};

/// A slash command. Its JSON is its name and description.
#[derive(Debug, Serialize)]
pub struct Command {
    /// Without its slash.
    pub name: &'static str,
    /// For the host's list of commands.
    pub description: &'static str,
    /// What can be completed after it.
    #[serde(skip)]
    arguments: &'static [&'static str],
    /// Runs it with its arguments. Returns its answer, which may be empty, or why it did nothing.
    #[serde(skip)]
    run: fn(&mut App, &str, Timestamp) -> Result<String, String>,
}

/// The commands for a host to register.
pub const COMMANDS: &[Command] = &[
    Command {
        name: "throughline",
        description: "Throughline: what is going on, memory, recall, compaction and the doctor",
        arguments: throughline::ARGUMENTS,
        run: throughline::run,
    },
    Command {
        name: "om:status",
        description: "Show the state of memory, workers and compaction",
        arguments: &[],
        run: memory::status,
    },
    Command {
        name: "om:view",
        description: "Show the memory that the agent sees, or all of it",
        arguments: memory::VIEW_ARGUMENTS,
        run: memory::view,
    },
    Command {
        name: "om:recall",
        description: "Search this session and earlier ones, or show an id",
        arguments: &[],
        run: project::commands::recall,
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
        arguments: autocompact::ARGUMENTS,
        run: autocompact::run,
    },
    Command {
        name: "pcn",
        description: "Throughline's status, doctor, dashboard and switches",
        arguments: pcn::ARGUMENTS,
        run: pcn::run,
    },
];

/// The arguments of the command `name` that start with `prefix`. There are none if `prefix` is a whole
/// argument already, so that Enter runs the command.
pub fn completions(name: &str, prefix: &str) -> Vec<&'static str> {
    let arguments = find(name).map_or(&[][..], |command| command.arguments);
    let prefix = prefix.trim_start();
    if arguments.contains(&prefix) {
        return Vec::new();
    }
    arguments.iter().copied().filter(|argument| argument.starts_with(prefix)).collect()
}

fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name == name)
}

impl App {
    /// Runs `line` if it is one of our commands, and says whether it was. When two extensions declare the
    /// same command, a host may rename both with a number, and pass on the plain name as a prompt.
    pub fn run_if_command(&mut self, line: &str, now: Timestamp) -> bool {
        let Some(line) = line.strip_prefix('/') else { return false };
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        self.command(name, arguments, now);
        find(name).is_some()
    }

    /// Runs a command. Its answer is among the next actions.
    pub fn command(&mut self, name: &str, arguments: &str, now: Timestamp) {
        let Some(command) = find(name) else { return };
        let notice = match (command.run)(self, arguments.trim(), now) {
            Ok(text) if text.is_empty() => return,
            Ok(text) => Notice::info(text),
            Err(text) => Notice::warning(text),
        };
        self.outbox.answer_is_on_screen = self.session.has_terminal;
        self.outbox.show(notice);
    }
}
