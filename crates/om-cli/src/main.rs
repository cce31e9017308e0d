//! The `throughline` command: replays sessions, and reads memory, savings and settings with no host running.
//!
//! Each command builds its whole [`Output`] and returns it, so one place decides between text and JSON,
//! meets a closed pipe and picks the exit code.

mod args;
mod doctor;
mod locate;
mod memory;
mod output;
mod read;
mod replay;
mod sample;
mod stats;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use crate::args::{Args, BadUsage, Command};
use crate::output::{Exit, Output};

fn main() -> ExitCode {
    let outcome = run(&Args::parse()).and_then(|output| {
        let mut stdout = io::stdout().lock();
        match writeln!(stdout, "{}", output.text.trim_end()).and_then(|()| stdout.flush()) {
            // A reader such as `head` has closed the pipe, which is no failure.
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
        Command::Recall(options) => memory::recall(options, place, *json),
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
