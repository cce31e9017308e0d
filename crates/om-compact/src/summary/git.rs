//! What the agent did to the repository, told as a log of its commands. A log stays true whatever
//! happened later, where "the branch is X" or "Y is committed" might not.

use std::sync::LazyLock;

use om_session::tools::Command;
use om_session::{Activity, Item, Pos};
use om_text::first_failure;
use om_tokens::Tokens;
use regex::Regex;

use super::past::Past;
use super::section::Section;

/// How far back commands are gathered, in entries.
const REACH: usize = 4_000;
/// How many commits and other changes of history are told, and how many moves to a branch or worktree.
const CHANGES: usize = 8;
const MOVES: usize = 3;
const LINE_BYTES: usize = 140;

/// The line that git prints for a commit that it made.
static COMMITTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,40}\] .+$").expect("the pattern is valid"));

pub(super) fn preload() {
    LazyLock::force(&COMMITTED);
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Commit,
    /// It may have undone or replaced earlier commits.
    Rewrite,
    /// To a branch or a worktree.
    Move,
    Other,
}

fn step(command: &Command) -> Option<Step> {
    let mut operands = command.operands();
    Some(match (&*command.program, operands.next()?, operands.next()) {
        ("git", "commit", _) if command.has_option(&["--dry-run"]) => return None,
        ("git", "commit", _) if command.has_option(&["--amend"]) => Step::Rewrite,
        ("git", "commit", _) => Step::Commit,
        ("git", "reset" | "rebase", _) => Step::Rewrite,
        ("git", "checkout", _) if command.arguments.iter().any(|word| word == "--" || word == ".") => {
            return None;
        }
        ("git", "checkout" | "switch", _) | ("git", "worktree", Some("add" | "remove")) => Step::Move,
        ("git", "push" | "pull" | "merge" | "revert" | "cherry-pick" | "stash", _) if !command.only_looks => {
            Step::Other
        }
        _ => return None,
    })
}

/// The steps of one call that are known to have run well, in order, each as it is told.
fn steps(result: &Item, activity: &Activity) -> Vec<(Step, String)> {
    let commands: Vec<_> =
        activity.commands.iter().filter_map(|command| Some((step(command)?, command))).collect();
    if commands.is_empty() {
        return Vec::new();
    }
    let output = result.content.text();
    // A pipe or a `;` hides an exit code, so the text is asked too.
    let went_well =
        !activity.failed && first_failure(&output).is_none() && !output.contains("nothing to commit");
    let mut made = COMMITTED.find_iter(&output);
    let told = commands.into_iter().filter_map(|(step, command)| {
        // A chain can commit and then fail, so git's own line is proof enough.
        match (command.subcommand() == Some("commit")).then(|| made.next()).flatten() {
            Some(line) => Some((step, format!("git commit → {}", line.as_str()))),
            None => went_well.then(|| (step, format!("git {}", command.arguments.join(" ")))),
        }
    });
    told.collect()
}

/// Where the latest commit was made, unless history was rewritten since.
pub(super) fn last_commit(past: &Past) -> Option<Pos> {
    let end = past.branch.len();
    let latest = past.activities(end.saturating_sub(REACH)..end).rev().find_map(|(result, activity)| {
        let mut steps = steps(&result, activity).into_iter().map(|(step, _)| step);
        Some((result.pos, steps.rfind(|step| matches!(step, Step::Commit | Step::Rewrite))?))
    });
    latest.filter(|(_, step)| *step == Step::Commit).map(|(pos, _)| pos)
}

/// The latest steps before the cut, oldest first. Commits that a later step may have undone are left out.
pub(super) fn render(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("", budget);
    let end = past.branch.len();
    let mut changes = 0;
    let mut moves = 0;
    let mut is_rewritten = false;
    for (result, activity) in past.activities(end.saturating_sub(REACH)..end).rev() {
        for (step, told) in steps(&result, activity).into_iter().rev() {
            let (told_so_far, most) =
                if step == Step::Move { (&mut moves, MOVES) } else { (&mut changes, CHANGES) };
            if result.pos < past.cut && *told_so_far < most && (step == Step::Move || !is_rewritten) {
                *told_so_far += 1;
                section.push(format!("[{}] Ran {}", result.id, past.gist(result.pos, &told, LINE_BYTES)));
            }
            is_rewritten |= step == Step::Rewrite;
        }
    }
    section.reversed()
}
