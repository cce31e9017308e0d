//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum, ValueHint};
use jiff::SignedDuration;
use om_engine::{Prices, Tokens};

/// Keeps long coding-agent sessions small, cheap and on track.
///
/// This command replays sessions of Pi and oh-my-pi, and reads what the extension has stored. It calls no
/// model, needs no key, and changes no session.
#[derive(Parser)]
#[command(name = "throughline", version, max_term_width = 110, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON value in place of text
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub json: bool,
    #[command(flatten)]
    pub place: Place,
}

const GLOBAL: &str = "Global options";
const EXAMPLES: &str = "\
Examples:
  throughline replay                         A built-in sample session
  throughline replay ~/.pi/agent/sessions    What your own sessions would have cost
  throughline recall connection refused      Search this project's sessions

Exit codes: 0 done, 1 failed or found a problem, 2 bad usage, 3 some files were skipped";

// The options that say which host and project a command is about. A doc comment would become the help's title.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = GLOBAL)]
pub struct Place {
    /// Whose folders to read [default: the host that last worked in the project]
    #[arg(long, global = true)]
    pub host: Option<Host>,
    /// The host's global folder [default: where the host looks]
    #[arg(long, global = true, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    pub agent_dir: Option<PathBuf>,
    /// The folder that the agent works in [default: the current one]
    #[arg(long, short = 'C', global = true, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    pub project: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Host {
    Pi,
    #[value(alias = "oh-my-pi")]
    Omp,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what recorded sessions would cost with and without Throughline
    Replay(ReplayArgs),
    /// Print a session's pins, reflections and observations, and the project's memory
    Memory {
        /// A session's file or id, or a folder for its latest [default: the project's latest]
        #[arg(value_name = "SESSION")]
        session: Option<PathBuf>,
        /// All that is recorded, not only what the latest summary shows
        #[arg(long)]
        full: bool,
    },
    /// Bring back original text by id or handle, or search the project's sessions
    Recall(RecallArgs),
    /// Show what Throughline has kept out and saved in this project
    Stats,
    /// Check the settings, the analytics store and a session
    Doctor {
        /// A session's file or id, or a folder for its latest [default: the project's latest]
        #[arg(value_name = "SESSION")]
        session: Option<PathBuf>,
        /// List the settings that are at their defaults too
        #[arg(long)]
        all: bool,
    },
    /// Print the built-in sample as a session file
    Sample,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
pub struct RecallArgs {
    /// An id, a handle, a range ID..ID, or words to search for
    #[arg(required = true, value_name = "ID|WORDS")]
    pub words: Vec<String>,
    /// A session's file or id, or a folder for its latest [default: the project's latest]
    #[arg(long, short, value_name = "SESSION")]
    pub session: Option<PathBuf>,
    /// Search only this id, handle or range
    #[arg(long, value_name = "ID")]
    pub within: Option<String>,
    /// Which page of a long answer
    #[arg(long, value_name = "N", default_value = "1")]
    pub page: std::num::NonZeroUsize,
}

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// Session files, or folders to search for *.jsonl; - is standard input [default: a built-in sample]
    #[arg(value_name = "FILE|FOLDER")]
    pub paths: Vec<PathBuf>,
    /// Also write a self-contained page with plots
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// List every session and compaction, and show the whole summary
    #[arg(long)]
    pub full: bool,

    /// Change one setting, such as thresholdTokens=60000 or workers=false
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment, help_heading = SETTINGS)]
    pub set: Vec<(String, String)>,
    /// Read this file in place of yours: settings.json, config.yml, compact.json or config.yaml
    #[arg(long, value_name = "FILE", help_heading = SETTINGS)]
    pub settings: Vec<PathBuf>,
    /// Ignore your own settings files and environment variables
    #[arg(long, help_heading = SETTINGS)]
    pub defaults: bool,

    /// Dollars per million tokens; a cache price of 0 means no cache, or no surcharge to write
    #[arg(long, value_name = "INPUT,OUTPUT,CACHE_READ,CACHE_WRITE", value_parser = prices)]
    #[arg(default_value = "3,15,0.3,3.75", help_heading = MODEL)]
    pub prices: Prices,
    /// The same for the workers' model [default: the agent's]
    #[arg(long, value_name = "PRICES", value_parser = prices, help_heading = MODEL)]
    pub worker_prices: Option<Prices>,
    /// The context window, such as 128k or 1M
    #[arg(long, value_name = "TOKENS", value_parser = window, default_value = "200k", help_heading = MODEL)]
    pub window: Tokens,
    /// How long the prompt cache lasts unused, such as 90s or 1h
    #[arg(long, value_name = "TIME", value_parser = lifetime, default_value = "5m", help_heading = MODEL)]
    pub cache_lifetime: SignedDuration,
}

const SETTINGS: &str = "Settings";
const MODEL: &str = "The model";
/// The sizes that `--window` accepts, in tokens.
const WINDOWS: std::ops::RangeInclusive<f64> = 8e3..=1e8;
/// The highest price accepted, in dollars per million tokens.
const HIGHEST_PRICE: f64 = 1e6;

/// A mistake on the command line that only shows once files have been read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadUsage(pub String);

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.trim().into()))
}

fn prices(text: &str) -> Result<Prices, &'static str> {
    let price = |text: &str| text.trim().parse().ok().filter(|price| (0.0..=HIGHEST_PRICE).contains(price));
    match text.split(',').map(price).collect::<Option<Vec<f64>>>().as_deref() {
        Some(&[input, _, cache_read, _]) if cache_read > input => {
            Err("a cache read cannot cost more than input; the order is input, output, read, write")
        }
        Some(&[input, output, cache_read, cache_write]) => {
            Ok(Prices { input, output, cache_read, cache_write })
        }
        _ => Err("expected four prices, none negative, such as 3,15,0.3,3.75"),
    }
}

fn window(text: &str) -> Result<Tokens, &'static str> {
    // The suffix becomes an exponent, so `1.5M` is parsed as `1.5e6`.
    let number = text.to_ascii_lowercase().replace('_', "").replace('k', "e3").replace('m', "e6");
    let size = number.parse().ok().filter(|size| WINDOWS.contains(size));
    size.map(|size| Tokens(size as u64)).ok_or("expected a size from 8k to 100M, such as 200000 or 200k")
}

fn lifetime(text: &str) -> Result<SignedDuration, &'static str> {
    let lifetime = text.parse().ok().filter(|lifetime: &SignedDuration| lifetime.is_positive());
    lifetime.ok_or("expected a time with its unit, such as 90s, 5m or 1h")
}
