//! The `throughline` command: replays sessions, and reads memory, savings and settings with no host running.
//!
//! Each command builds its whole [`Output`] and returns it, so one place decides between text and JSON,
//! meets a closed pipe and picks the exit code.

mod args;
mod doctor;
mod locate;
mod memory;
mod read;
mod replay;
mod sample;
mod stats;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use serde::Serialize;

use crate::args::{Args, BadUsage, Command};

fn main() -> ExitCode {
    let outcome = run(&Args::parse()).and_then(|output| {
        let mut stdout = io::stdout().lock();
        match writeln!(stdout, "{}", output.text.trim_end()).and_then(|()| stdout.flush()) {
            // The reader has all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(output.exit),
            written => written.map(|()| output.exit).context("cannot write the output"),
        }
    });
    let exit = outcome.unwrap_or_else(|error| {
        terminal::error(&format!("{error:#}"));
        if error.is::<BadUsage>() { Exit::Usage } else { Exit::Failure }
    });
    ExitCode::from(exit as u8)
}

fn run(args: &Args) -> Result<Output> {
    let Args { command, json, place } = args;
    match command {
        Command::Replay(options) => replay::run(options, place, *json),
        Command::Memory { session, full } => memory::show(session.as_deref(), *full, place, *json),
        Command::Recall { words, session, within, page } => {
            memory::recall(&words.join(" "), within.as_deref(), *page, session.as_deref(), place, *json)
        }
        Command::Stats => stats::run(place, *json),
        Command::Doctor { session, all } => doctor::run(session.as_deref(), *all, place, *json),
        Command::Sample => Ok(Output::text(sample::session())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "throughline", &mut script);
            Ok(Output::text(String::from_utf8(script)?))
        }
    }
}

/// What a command prints, and how it ends.
struct Output {
    text: String,
    exit: Exit,
}

#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    Failure = 1,
    /// As clap ends.
    Usage = 2,
    /// There is a result, but it leaves out some files.
    Partial = 3,
}

impl Output {
    fn text(text: String) -> Self {
        Self { text, exit: Exit::Success }
    }

    fn json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::text(terminal::inert_json(&serde_json::to_string(value)?)))
    }
}
