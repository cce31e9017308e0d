//! What no observation covers, told without a model. Older parts get terser.

use std::ops::Range;

use om_session::{Item, Pos, Role};
use om_text::{fenced, first_failure, fit, gist, masked};
use om_tokens::Tokens;

use super::section::{Section, defused, line_tokens};
use super::{Past, facts};
use crate::action::{Action, actions};
use crate::prompt;

/// The newest entries get a line each, up to this share of the budget.
const DETAILED_SHARE: f64 = 0.6;
/// Held back for the line that names all the rest.
const LAST_LINE: Tokens = Tokens(45);
/// The most entries that one terse line stands for.
const STRETCH: usize = 120;
const CONCLUSION_BYTES: usize = 500;
const REMARK_BYTES: usize = 200;
const SUBJECT_BYTES: usize = 100;
/// Marks a summary that was rendered from the ledger.
const FOLDED: &str = r#""om.folded""#;

/// The latest summary that a model wrote, for as long as observations do not cover its range.
/// What it covers leaves `uncovered`.
pub(super) fn host_summary(past: Past, uncovered: &mut Vec<Range<Pos>>, budget: Tokens) -> Section {
    let mut section = Section::new("An earlier summary", budget);
    let theirs =
        past.branch.compactions().rfind(|(_, compaction)| !compaction.details.as_str().contains(FOLDED));
    let Some((pos, compaction)) =
        theirs.filter(|(pos, compaction)| !past.is_forgotten(*pos) && !compaction.summary.is_empty())
    else {
        return section;
    };
    let end = past.branch.view_before(pos + 1).1;
    let covers = |range: &Range<Pos>| past.branch.sources(range.start..end.min(range.end)).next().is_some();
    // It may repeat what was hidden or forgotten since, and then the digest tells its range instead.
    let touched = |at: &Pos| past.is_forgotten(*at) || past.branch.foreign_edit_of(*at) > Some(pos);
    let outdated = past.ledger.last_forgetting() > Some(pos);
    let retracted = |at| past.ledger.is_retracted(past.branch, &past.branch.entry(at).id, pos);
    if uncovered.first().is_some_and(covers) && !outdated && !(0..end).filter(touched).any(retracted) {
        let text = fenced(&fit(&compaction.summary, section.left() - LAST_LINE));
        if section.push(format!("[{}]\n{text}", past.branch.entry(pos).id)) {
            uncovered.iter_mut().for_each(|range| range.start = range.start.max(end));
            uncovered.retain(|range| range.start < range.end);
        }
    }
    section
}

/// `quoted` are the replies that the summary gives whole elsewhere.
pub(super) fn render(past: Past, uncovered: &[Range<Pos>], quoted: &[Pos], budget: Tokens) -> Section {
    let mut section = Section::new("What happened, oldest first (→ is a tool's output)", budget);
    let detailed_until = budget.times(1.0 - DETAILED_SHARE).max(LAST_LINE);
    let mut items =
        uncovered.iter().rev().flat_map(|range| past.branch.sources(range.clone()).rev()).peekable();
    let push = |section: &mut Section, line: String, floor: Tokens| {
        let line = defused(line);
        let tokens = line_tokens(&line);
        tokens + floor <= section.left() && section.push_counted(line, tokens)
    };

    while items
        .next_if(|item| line(past, *item, quoted).is_none_or(|line| push(&mut section, line, detailed_until)))
        .is_some()
    {}
    let mut untold = None;
    while let Some(last) = items.next() {
        let start = uncovered.iter().find(|range| range.contains(&last.pos)).map_or(0, |range| range.start);
        let mut first = last;
        while *first.role != Role::User
            && let Some(earlier) = items.next_if(|item| item.pos >= start && last.pos - item.pos < STRETCH)
        {
            first = earlier;
        }
        if !push(&mut section, stretch(past, first, last), LAST_LINE) {
            untold = Some(last.pos);
            break;
        }
    }
    if let Some(last) = untold
        && let Some(first) = uncovered.iter().find_map(|range| past.branch.sources(range.clone()).next())
    {
        section.push(format!("[{}] earlier work, not described here", past.span(first.pos, last)));
    }
    section.reversed()
}

/// One entry in a line; none for a reply that only calls tools, as their results tell of it.
fn line(past: Past, item: Item, quoted: &[Pos]) -> Option<String> {
    if past.is_forgotten(item.pos) {
        return None;
    }
    let text = item.content.text();
    let told = match item.role {
        // The words stand whole above; this only places them.
        Role::User => format!("user: {}", gist(&prompt::words(&item)?, SUBJECT_BYTES / 2)),
        Role::ToolResult(_) => action_line(Action::of(past.branch, item)?),
        _ if text.trim().is_empty() => return None,
        _ if quoted.contains(&item.pos) => "you: the reply quoted above".into(),
        Role::Assistant(_) if item.content.calls().next().is_some() => {
            format!("you: {}", gist(&text, REMARK_BYTES))
        }
        Role::Assistant(_) => format!("you: {}", gist(&text, CONCLUSION_BYTES)),
        Role::Shell { failed, .. } => {
            format!("user's shell{}: {}", if *failed { ", FAILED" } else { "" }, gist(&text, REMARK_BYTES))
        }
        Role::Injected { kind } if kind.starts_with("om.") => return None,
        Role::Injected { kind } => format!("note ({}): {}", gist(kind, 40), gist(&text, SUBJECT_BYTES)),
        Role::BranchSummary => format!("on a branch that was left: {}", gist(&text, CONCLUSION_BYTES)),
    };
    Some(format!("[{}] {told}", item.id))
}

fn action_line(action: Action) -> String {
    let Action { call, result, failed, .. } = action;
    let targets = action.targets();
    let subject = match (call.command(), call.path()) {
        (Some(command), _) => gist(without_cd(command), SUBJECT_BYTES),
        (_, Some(path)) => gist(tail_of(path), SUBJECT_BYTES),
        _ if targets.is_empty() => gist(&call.text(), SUBJECT_BYTES),
        _ => gist(&targets.join(", "), SUBJECT_BYTES),
    };
    let text = result.content.text();
    let about_a_file = action.read().is_some() || !targets.is_empty();
    // A pipe or a test runner can exit with zero after a failure, so the text is asked too.
    let cause = if failed || !about_a_file { first_failure(&text) } else { None };
    let outcome = match (failed, cause) {
        (true, cause) => format!(" FAILED → {}", gist(cause.unwrap_or(&text), REMARK_BYTES)),
        (false, Some(cause)) => format!(" → {}", gist(cause, SUBJECT_BYTES)),
        (false, None) if about_a_file => String::new(),
        (false, None) if text.len() <= SUBJECT_BYTES => format!(" → {}", gist(&text, SUBJECT_BYTES)),
        (false, None) => {
            // A command's verdict is usually its last line, apart from oh-my-pi's own.
            let text = masked(&text);
            let last = text.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("Wall time: "));
            format!(
                " → {} lines, the last: {}",
                text.lines().count(),
                gist(last.unwrap_or_default(), SUBJECT_BYTES / 2)
            )
        }
    };
    format!("{} {subject}{outcome}", gist(&call.name, 40))
}

/// A prompt's worth of entries in one line: what changed, and what the agent said of it.
fn stretch(past: Past, first: Item, last: Item) -> String {
    let range = first.pos..last.pos + 1;
    let done: Vec<_> = actions(past.branch, range.clone()).collect();
    let mut parts = Vec::new();
    if !done.is_empty() {
        let failed = done.iter().filter(|action| facts::shows_failure(action)).count();
        let failures = if failed > 0 { format!(", {failed} failed") } else { String::new() };
        parts.push(format!("{} calls{failures}", done.len()));
    }
    let mut changed: Vec<_> =
        done.iter().flat_map(Action::changed).filter_map(|path| path.rsplit('/').next()).collect();
    changed.sort_unstable();
    changed.dedup();
    if !changed.is_empty() {
        parts.push(format!("changed {}", gist(&changed.join(", "), SUBJECT_BYTES)));
    }
    let replies = past
        .branch
        .sources(range)
        .rev()
        .filter(|item| item.reply().is_some() && !past.is_forgotten(item.pos));
    // A final reply sums the work up; failing that, the longest remark says the most.
    let said = replies.map(|item| (item.content.calls().next().is_none(), item.content.text()));
    let said = said.filter(|(_, text)| !text.trim().is_empty());
    if let Some((_, said)) = said.max_by_key(|(is_final, text)| (*is_final, text.len())) {
        parts.push(format!("you: {}", gist(&said, REMARK_BYTES)));
    }
    format!("[{}] {}", past.span(first.pos, last.pos), parts.join("; "))
}

fn without_cd(command: &str) -> &str {
    command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && ")).map_or(command, |(_, rest)| rest)
}

/// The last two parts of a path; the state of the work gives it whole.
fn tail_of(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).filter(|_| !path.contains("://")).map_or(path, |(at, _)| &path[at + 1..])
}
