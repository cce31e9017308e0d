//! Where the work stands, read from what the tools did: files, commits and open blockers.

use std::sync::LazyLock;

use om_text::{first_failure, gist};
use om_tokens::Tokens;
use regex::Regex;

use super::Past;
use super::file_list::file_list;
use super::section::Section;
use super::shell::{self, Step, Task};
use crate::action::{Action, actions, same_file};

/// How far back files and commits are gathered, in entries.
const REACH: usize = 4_000;
/// A failure older than this many turns has been worked around or given up.
const BLOCKER_TURNS: usize = 30;
const BLOCKERS: usize = 3;
const COMMITS: usize = 5;
const FILES: usize = 60;
const LINE_BYTES: usize = 160;

/// The line that git prints for a commit that it made.
static COMMITTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,40})\] (.+)$").expect("the pattern is valid"));

pub(super) fn preload() {
    LazyLock::force(&COMMITTED);
}

pub(super) fn render(past: Past, budget: Tokens) -> Section {
    let done = actions(past.branch, past.cut.saturating_sub(REACH)..past.cut).rev();
    let done: Vec<_> = done.filter(|action| !past.is_forgotten(action.result.pos)).collect();
    let mut section = Section::new("State of the work", budget);
    for blocker in blockers(past).take(BLOCKERS) {
        section.push(blocker);
    }
    let changed = distinct(done.iter().flat_map(Action::changed), &[]);
    let read = distinct(done.iter().filter_map(Action::read), &changed);
    section.nest(file_list("Files changed", &changed, section.left().times(0.55)));
    let mut commits = Section::new("", section.left().times(0.6));
    for commit in done.iter().filter_map(commit).take(COMMITS) {
        commits.push(commit);
    }
    let commits = commits.reversed();
    section.nest(file_list("Files read", &read, section.left() - commits.tokens()));
    section.nest(commits);
    section
}

fn safe(text: &str) -> String {
    gist(text, LINE_BYTES)
}

fn commit(action: &Action) -> Option<String> {
    action.call.command().filter(|command| command.contains("git") && command.contains("commit"))?;
    // A chain can commit and then fail, so git's own line decides, not the exit code.
    let text = action.result.content.text();
    let found = COMMITTED.captures_iter(&text).last()?;
    Some(format!("[{}] Committed {}: {}", action.result.id, &found[1], safe(&found[2])))
}

/// Commands that failed, newest first, unless the same task has run again since.
fn blockers(past: Past<'_>) -> impl Iterator<Item = String> {
    let replies = past.branch.replies();
    let start = replies.get(replies.len().saturating_sub(BLOCKER_TURNS)).copied().unwrap_or_default();
    let mut run_since: Vec<Task> = Vec::new();
    actions(past.branch, start..past.branch.len()).rev().filter_map(move |action| {
        let command = action.call.command()?;
        let tasks: Vec<_> = shell::steps(command).iter().filter_map(Step::task).collect();
        let superseded = tasks.iter().any(|task| run_since.iter().any(|later| later.covers(task)));
        run_since.extend(tasks);
        let pos = action.result.pos;
        if superseded || pos >= past.cut || past.is_forgotten(pos) || !shows_failure(&action) {
            return None;
        }
        let text = action.result.content.text();
        // A search that finds nothing also exits with 1, and says no more than that.
        let cause = first_failure(&text).filter(|line| !line.contains("exited with code"))?;
        Some(format!("[{}] Failed when last run: `{}`: {}", action.result.id, safe(command), safe(cause)))
    })
}

/// Whether it failed, counting a task whose exit code a pipe hid.
pub(super) fn shows_failure(action: &Action) -> bool {
    let piped_task = |command: &str| {
        command.contains('|') && shell::steps(command).iter().any(|step| step.task().is_some())
    };
    action.failed
        || action.call.command().is_some_and(piped_task)
            && first_failure(&action.result.content.text()).is_some()
}

fn distinct<'a>(paths: impl Iterator<Item = &'a str>, except: &[&str]) -> Vec<&'a str> {
    let mut found: Vec<&str> = Vec::new();
    for path in paths {
        if !found.iter().chain(except).any(|known| same_file(known, path)) {
            found.push(path);
        }
        if found.len() == FILES {
            break;
        }
    }
    found
}
