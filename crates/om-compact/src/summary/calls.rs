//! A line for each thing that happened and that nothing else in the summary tells: commands with their
//! outcome, the person's own commands, and which files each prompt changed.

use std::ops::Range;

use foldhash::HashSet;
use om_session::{Activity, FilePath, Item, Pos, Role, ToolKind};
use om_text::{first_failure, without_timing};
use om_tokens::Tokens;

use super::file_list::by_folder;
use super::past::Past;
use super::timeline::Timeline;
use crate::prompt;

/// What is shown of the command, path or arguments of a call.
const SUBJECT_BYTES: usize = 140;
/// Output up to this size is shown, since it is often the very fact that the call was made for.
const SHORT_OUTPUT_BYTES: usize = 240;
/// What is shown of a subagent's report, or of a summary of another branch.
const REPORT_BYTES: usize = 700;
/// What is shown of the list of files that a prompt changed.
const CHANGED_BYTES: usize = 200;
/// What is shown of a tool's name, or of an injected message's kind.
const NAME_BYTES: usize = 40;

/// Adds a line for each entry in the ranges that no observation covers, newest first, until `budget` is used.
pub(super) fn add(past: &Past, timeline: &mut Timeline, unobserved: &[Range<Pos>], budget: Tokens) {
    let limit = timeline.used() + budget;
    let mut seen_commands = HashSet::default();
    for item in unobserved.iter().rev().flat_map(|range| past.messages(range.clone()).rev()) {
        let Some(line) = line(past, &item) else { continue };
        let command = past.branch.activity(item.pos).and_then(|activity| activity.command_line.as_ref());
        // Of a command that was repeated, the latest outcome is the one that counts.
        if let Some(command) = command
            && !seen_commands.insert(command)
        {
            continue;
        }
        let fits = timeline.offer(item.pos, format!("[{}] {line}", item.id), limit);
        if !fits {
            break;
        }
    }
}

/// Adds a line at each prompt, newest first, that names the files changed between it and the next prompt.
/// A prompt that changed none gets a bare marker, but only if the timeline has lines for it to introduce.
pub(super) fn add_prompts(past: &Past, timeline: &mut Timeline, budget: Tokens) {
    let limit = timeline.used() + budget;
    let mut end = past.cut;
    for prompt in past.branch.sources(0..past.cut).rev().filter(|item| *item.role == Role::User) {
        let run = prompt.pos..end;
        end = prompt.pos;
        let changed = past.activities(run.clone()).flat_map(|(_, activity)| activity.files_changed());
        let mut names: Vec<_> = changed.map(FilePath::short).collect();
        names.sort_unstable();
        names.dedup();
        let line = match &names[..] {
            [] if !timeline.has_any(run) => continue,
            [] => format!("After the user's [{}]:", prompt.id),
            _ => {
                let names = past.gist(prompt.pos, &by_folder(&names), CHANGED_BYTES);
                format!("After the user's [{}], you changed {names}", prompt.id)
            }
        };
        if !timeline.offer(prompt.pos, line, limit) {
            break;
        }
    }
}

/// The timeline's line for `item`; `None` if another section covers it, or it is one of our own messages.
fn line(past: &Past, item: &Item) -> Option<String> {
    let quote = |max_bytes| past.gist(item.pos, &item.content.text(), max_bytes);
    match item.role {
        Role::ToolResult(_) => {
            let (_, activity) = past.activities(item.pos..item.pos + 1).next()?;
            call_line(past, item, activity)
        }
        Role::Shell { failed: true, .. } => {
            Some(format!("user's shell, FAILED: {}", quote(SHORT_OUTPUT_BYTES)))
        }
        Role::Shell { .. } => Some(format!("user's shell: {}", quote(SHORT_OUTPUT_BYTES))),
        Role::BranchSummary => Some(format!("on a branch that was left: {}", quote(REPORT_BYTES))),
        Role::Injected { .. } => {
            let kind = prompt::foreign_kind(item).filter(|_| !prompt::starts_a_run(past.branch, item))?;
            Some(format!("note ({}): {}", past.gist(item.pos, kind, NAME_BYTES), quote(SUBJECT_BYTES)))
        }
        Role::User | Role::Assistant(_) => None,
    }
}

/// A call and its outcome, such as `bash cargo test → 120 lines`. `None` for a successful call that needs no
/// line: a read, an edit, a question, a todo or a recall.
fn call_line(past: &Past, result: &Item, activity: &Activity) -> Option<String> {
    let output = result.content.text();
    let output = without_timing(&output);
    // "State of the work" names these files. Their text is left to `copies`, which knows if it is current.
    let is_about_files = activity.kind == ToolKind::Edit
        || activity.only_read().is_some_and(|read| read.path.as_ref().is_some_and(|path| !path.is_address()));
    if !activity.failed
        && (is_about_files || matches!(activity.kind, ToolKind::Ask | ToolKind::Todo | ToolKind::Recall))
    {
        return None;
    }
    let quote = |text: &str, max_bytes| past.gist(result.pos, text, max_bytes);
    let call = past.branch.call_of(result.pos)?;
    let subject = match (&activity.command_line, activity.changes.first()) {
        (Some(command), _) => quote(command, SUBJECT_BYTES),
        (None, Some(change)) => quote(change.path.short(), SUBJECT_BYTES),
        (None, None) => quote(&call.text(), SUBJECT_BYTES),
    };
    // A pipe or a test runner can exit with zero after a failure, so the output is checked too. But a
    // command that only displays text, such as `grep`, may show failure lines that are not its own.
    let cause = (activity.failed || !activity.only_looks()).then(|| first_failure(output)).flatten();
    let outcome = match cause {
        _ if activity.failed => format!("FAILED → {}", quote(cause.unwrap_or(output), SHORT_OUTPUT_BYTES)),
        _ if activity.kind == ToolKind::Delegate => format!("→ {}", quote(output, REPORT_BYTES)),
        _ if output.len() <= SHORT_OUTPUT_BYTES => format!("→ {}", quote(output, SHORT_OUTPUT_BYTES)),
        Some(cause) => {
            format!("→ {} lines, among them: {}", output.lines().count(), quote(cause, SUBJECT_BYTES))
        }
        None => format!("→ {} lines", output.lines().count()),
    };
    Some(format!("{} {subject} {outcome}", quote(&activity.tool, NAME_BYTES)))
}
