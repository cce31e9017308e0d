//! Where the work stands, read from what the tools did: open failures, git, background jobs and files.

use om_session::{Activity, FilePath, Item};
use om_tokens::Tokens;

use super::file_list::file_list;
use super::past::{BEFORE_ALL, Past};
use super::section::Section;
use super::{failures, git};

/// How far back jobs and files are gathered, in entries.
const REACH: usize = 4_000;
/// The most background jobs that are listed, newest first.
const JOBS: usize = 3;
/// The most paths in each list of files.
const FILES: usize = 60;
/// The most that is quoted of a job's command, and of its output.
const LINE_BYTES: usize = 140;
/// Enough for the line of a failure, with a long command and a long cause.
pub(super) const ONE_FAILURE: Tokens = Tokens(130);
/// Each part's share of what those before it have left. The files read get the rest.
const FAILURES_SHARE: f64 = 0.5;
const GIT_SHARE: f64 = 0.45;
const CHANGED_SHARE: f64 = 0.6;
/// How oh-my-pi says that it moved a slow command to the background, within the output's last few lines.
const BACKGROUNDED: &str = "Backgrounded as job ";
const LAST_LINES: usize = 3;

/// The "State of the work" section: open failures, the latest background jobs, git, and the files changed and
/// read before the cut. Each part takes from what those before it have left of `budget`.
pub(super) fn render(past: &Past, budget: Tokens) -> Section {
    let newest_first: Vec<_> = past.activities(past.cut.saturating_sub(REACH)..past.cut).rev().collect();
    let mut section = Section::new("State of the work", budget);
    let for_failures = section.left().times(FAILURES_SHARE).max(ONE_FAILURE).min(section.left());
    section.nest(failures::render(past, for_failures));
    for job in newest_first.iter().filter_map(|(result, activity)| job(past, result, activity)).take(JOBS) {
        section.push(job);
    }
    section.nest(git::render(past, section.left().times(GIT_SHARE)));
    let changed = distinct(past, newest_first.iter().flat_map(|(_, activity)| activity.files_changed()), &[]);
    let read = distinct(past, newest_first.iter().flat_map(|(_, activity)| activity.files_read()), &changed);
    section.nest(file_list("Files changed", &changed, section.left().times(CHANGED_SHARE)));
    section.nest(file_list("Files read", &read, section.left()));
    section
}

/// The line for a call that left something running, with the output that names the job.
fn job(past: &Past, result: &Item, activity: &Activity) -> Option<String> {
    let command = activity.command_line.as_ref().filter(|_| !activity.failed)?;
    let output = result.content.text();
    let notice = output.lines().rev().take(LAST_LINES).find(|line| line.starts_with(BACKGROUNDED));
    let output = notice.or(activity.commands.iter().any(|command| command.background).then_some(&output))?;
    let quote = |text: &str| past.gist(result.pos, text, LINE_BYTES);
    Some(format!(
        "[{}] Started in the background (it may have ended): `{}` → {}",
        result.id,
        quote(command),
        quote(output)
    ))
}

/// The first `FILES` different `paths`, as they are shown, without those in `except` or retracted ones.
fn distinct<'a>(past: &Past, paths: impl Iterator<Item = &'a FilePath>, except: &[&str]) -> Vec<&'a str> {
    let mut found: Vec<&str> = Vec::new();
    for path in paths.filter(|path| !path.is_address()).map(FilePath::short) {
        if found.len() == FILES {
            break;
        }
        if !found.contains(&path) && !except.contains(&path) && !past.retracted.is_in(BEFORE_ALL, path) {
            found.push(path);
        }
    }
    found
}
