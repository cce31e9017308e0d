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
/// How many commits and other changes of history are listed.
const CHANGES: usize = 8;
/// How many moves to a branch or worktree are listed.
const MOVES: usize = 3;
const LINE_BYTES: usize = 140;

/// The line that git prints for a commit that it made.
static COMMITTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,40}\] .+$").expect("the pattern is valid"));

pub(super) fn preload() {
    LazyLock::force(&COMMITTED);
}

/// What a git command that is worth listing does.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Commit,
    /// It may have undone or replaced earlier commits.
    Rewrite,
    /// To a branch or a worktree.
    Move,
    /// It keeps the earlier commits, as a push, a merge or a stash does.
    Other,
}

/// The kind of `command`; `None` if it is not git, or not worth listing.
fn step(past: &Past, command: &Command) -> Option<Step> {
    let mut operands = command.operands();
    Some(match (&*command.program, operands.next()?, operands.next()) {
        ("git", "commit", _) if command.has_option(&["--dry-run"]) => return None,
        ("git", "commit", _) if command.has_option(&["--amend"]) => Step::Rewrite,
        ("git", "commit", _) => Step::Commit,
        ("git", "rebase", _) => Step::Rewrite,
        ("git", "reset", _) if may_move_the_branch(past, command) => Step::Rewrite,
        // It keeps every commit, but discards what was not committed.
        ("git", "reset", _) if command.has_option(&["--hard"]) => Step::Other,
        // This form restores files, and stays on the branch.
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

/// Whether `reset` may move the branch to another commit. Git does that only when it is given one revision
/// and no path. A lone word could be either, and counts as a revision unless it is known to be a path.
fn may_move_the_branch(past: &Past, reset: &Command) -> bool {
    let has_paths_after_dashes = reset.arguments.iter().skip_while(|word| *word != "--").nth(1).is_some();
    let targets: Vec<_> = reset.operands().skip(1).collect();
    let [target] = targets[..] else { return false };
    if has_paths_after_dashes || reset.has_option(&["-p", "--patch"]) || matches!(target, "HEAD" | "@") {
        return false;
    }
    let takes_no_path = reset.has_option(&["--soft", "--hard", "--merge", "--keep"]);
    // Git allows none of these in the name of a branch or a tag.
    let is_no_revision = target.starts_with(['.', '/']) || target.ends_with('/') || target.contains('*');
    let is_a_changed_file = || {
        let Some(path) = reset.folder.as_ref().map(|folder| folder.join(target)) else { return false };
        let end = past.branch.len();
        past.activities(end.saturating_sub(REACH)..end)
            .any(|(_, activity)| activity.files_changed().any(|file| *file == path))
    };
    takes_no_path || !(is_no_revision || is_a_changed_file())
}

/// The git commands of one call that are known to have succeeded, in order, each with its text for the
/// summary. A rewrite counts even in doubt, since it may have undone earlier commits.
fn steps(past: &Past, result: &Item, activity: &Activity) -> Vec<(Step, String)> {
    let commands: Vec<_> =
        activity.commands.iter().filter_map(|command| Some((step(past, command)?, command))).collect();
    if commands.is_empty() {
        return Vec::new();
    }
    let output = result.content.text();
    // A pipe or a `;` hides an exit code, so the output is checked for failure too.
    let went_well =
        !activity.failed && first_failure(&output).is_none() && !output.contains("nothing to commit");
    let mut commit_lines = COMMITTED.find_iter(&output);
    let mut steps = Vec::new();
    for (step, command) in commands {
        // A chain can commit and then fail, so git's own line is proof enough.
        if command.subcommand() == Some("commit")
            && let Some(line) = commit_lines.next()
        {
            steps.push((step, format!("git commit → {}", line.as_str())));
        } else if went_well {
            steps.push((step, format!("git {}", command.arguments.join(" "))));
        } else if step == Step::Rewrite {
            steps.push((step, format!("git {} (it may have failed)", command.arguments.join(" "))));
        }
    }
    steps
}

/// Where commits were made since history was last rewritten, the latest first.
pub(super) fn commits(past: &Past) -> Vec<Pos> {
    let end = past.branch.len();
    let latest_first =
        past.activities(end.saturating_sub(REACH)..end).rev().flat_map(|(result, activity)| {
            steps(past, &result, activity).into_iter().rev().map(move |(step, _)| (result.pos, step))
        });
    latest_first
        .take_while(|(_, step)| *step != Step::Rewrite)
        .filter_map(|(pos, step)| (step == Step::Commit).then_some(pos))
        .collect()
}

/// The latest steps before the cut, oldest first. Of those before a rewrite, even one after the cut, only
/// moves are listed: it may have undone the others.
pub(super) fn render(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("", budget);
    let end = past.branch.len();
    let mut changes = 0;
    let mut moves = 0;
    let mut is_rewritten = false;
    for (result, activity) in past.activities(end.saturating_sub(REACH)..end).rev() {
        for (step, text) in steps(past, &result, activity).into_iter().rev() {
            let (listed, most) =
                if step == Step::Move { (&mut moves, MOVES) } else { (&mut changes, CHANGES) };
            let may_be_undone = is_rewritten && step != Step::Move;
            if result.pos < past.cut && *listed < most && !may_be_undone {
                *listed += 1;
                section.push(format!("[{}] Ran {}", result.id, past.gist(result.pos, &text, LINE_BYTES)));
            }
            is_rewritten |= step == Step::Rewrite;
        }
    }
    section.reversed()
}
