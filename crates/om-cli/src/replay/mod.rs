//! `throughline replay`: recorded sessions, priced with and without Throughline.

mod bare;
mod filler;
mod html;
mod ours;
mod play;
mod plot;
mod provider;
mod recorded;
mod report;
mod rereads;
mod script;
mod settings;
mod terms;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use foldhash::HashSet;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use walkdir::WalkDir;

use crate::args::{Place, ReplayArgs};
use crate::locate::is_session_file;
use crate::output::{Exit, Output};
use crate::{read, sample, terminal};
use report::{Replay, Report, SkippedFile};
use script::Script;
use terms::Terms;

pub fn run(args: &ReplayArgs, place: &Place, json: bool) -> Result<Output> {
    om_engine::preload();
    if let Some(page) = &args.html {
        html::check_target(page).with_context(|| page.display().to_string())?;
    }
    let terms = Terms::new(args, settings::choose(args, place)?);
    let (replays, skipped) = if args.paths.is_empty() {
        (vec![replay(None, sample::session(), &terms, &|_| {})?], Vec::new())
    } else {
        replay_all(&args.paths, &terms)
    };
    for replay in &replays {
        read::skipped(replay.name(), &replay.skipped_lines).for_each(|line| terminal::warn(&line));
    }
    match (&*replays, &*skipped) {
        ([], []) => bail!("found no session (*.jsonl) to replay"),
        ([], [only]) => bail!("{only}"),
        _ => skipped.iter().for_each(|file| terminal::warn(&format!("skipped {file}"))),
    }
    let report = Report::new(replays, skipped, &terms).context("found no reply of an agent to replay")?;
    if let Some(page) = &args.html {
        std::fs::write(page, html::page(&report)).with_context(|| page.display().to_string())?;
    }
    let output = if json { Output::json(&report)? } else { Output::text(text::report(&report, args)) };
    Ok(Output { exit: if report.skipped_files.is_empty() { Exit::Success } else { Exit::Partial }, ..output })
}

/// Replays the session files under `paths` in parallel, with a progress bar. A file that fails or panics is
/// skipped.
fn replay_all(paths: &[PathBuf], terms: &Terms) -> (Vec<Replay>, Vec<SkippedFile>) {
    let (files, mut skipped) = find_files(paths);
    let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
    let look = ProgressStyle::with_template("Replaying {wide_bar:.cyan/dim} {percent:>3}% ");
    let bar = ProgressBar::new(files.iter().map(|path| size(path)).sum())
        .with_style(look.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━╸─"));
    let replay_file = |path: &PathBuf| {
        let name = path.display().to_string();
        let bytes = size(path) as f64;
        let progress = |share: f64| bar.inc((bytes * share) as u64);
        let work = || replay(Some(name.clone()), read::text(path)?, terms, &progress);
        let outcome = om_app::contain("replay", work).unwrap_or_else(|_| Err(anyhow!("internal error")));
        outcome.map_err(|error| SkippedFile { file: name, cause: format!("{error:#}") })
    };
    // A single file is replayed without the thread pool, each of whose threads reserves memory.
    let outcomes: Vec<_> = if let [only] = &*files {
        vec![replay_file(only)]
    } else {
        files.par_iter().map(replay_file).collect()
    };
    bar.finish_and_clear();
    let mut replays = Vec::new();
    for outcome in outcomes {
        match outcome {
            Ok(replay) => replays.push(replay),
            Err(file) => skipped.push(file),
        }
    }
    (replays, skipped)
}

/// Replays the session in `text`. `progress` is called with each further fraction of the work that is done.
fn replay(file: Option<String>, text: String, terms: &Terms, progress: &dyn Fn(f64)) -> Result<Replay> {
    let session = read::parse(&text)?;
    let recorded = recorded::charges(&text);
    drop(text);
    let script = Script::new(session.branch, &session.header.cwd);
    Ok(Replay {
        file,
        id: session.header.id,
        project: session.header.cwd,
        title: script.title(),
        recorded,
        skipped_lines: session.skipped,
        ..play::play(&script, terms, progress)?
    })
}

/// The files that `paths` name and the session files in the folders that they name, each once; and what could
/// not be listed.
fn find_files(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<SkippedFile>) {
    let mut files = Vec::new();
    let mut skipped = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) => files.extend(Some(entry.into_path()).filter(|path| is_session_file(path))),
                // The only error with no I/O cause is a link back to a folder above, which holds nothing new.
                Err(error) => skipped.extend(error.io_error().map(|cause| SkippedFile {
                    file: error.path().unwrap_or(path).display().to_string(),
                    cause: cause.to_string(),
                })),
            }
        }
    }
    let mut seen = HashSet::default();
    files.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    (files, skipped)
}
