//! The arguments of read tools.

use serde_json::Value;

use crate::activity::{FileRead, Lines};
use crate::path::FilePath;

/// What a read tool was asked for. Its lines are in `view_range`, in `offset` and `limit`, or in
/// selectors after the path, as in `a.rs:50-200:raw`.
pub(crate) fn of(mut path: &str, arguments: &Value, project: &FilePath, failed: bool) -> FileRead {
    let mut lines = match arguments["view_range"][0].as_u64() {
        Some(first) => Lines::between(first, arguments["view_range"][1].as_u64()),
        None => Lines::counted(arguments["offset"].as_u64().unwrap_or(1), arguments["limit"].as_u64()),
    };
    while let Some((file, selector)) = path.rsplit_once(':')
        && let Some(selected) = selected_lines(selector)
    {
        path = file;
        lines = lines.then(selected);
    }
    FileRead { path: Some(project.join(path)), lines, revision: None, numbered: false, failed }
}

/// The lines that a selector of oh-my-pi's `read` picks: `50`, `50-200`, `50+150`, `-60`, `5-9,20-30` or
/// a mode. `None` if it is no selector, and so part of the path.
fn selected_lines(selector: &str) -> Option<Lines> {
    match selector {
        "raw" | "img" => return Some(Lines::All),
        "conflicts" => return Some(Lines::Unknown),
        _ => {}
    }
    let is_range = selector.bytes().any(|byte| byte.is_ascii_digit())
        && selector.bytes().all(|byte| b"0123456789+-,L".contains(&byte));
    is_range.then(|| one_range(&selector.replace('L', "")).unwrap_or(Lines::Unknown))
}

/// The lines of `50`, `50-200` or `50+150`; `None` for any other form.
fn one_range(range: &str) -> Option<Lines> {
    if let Some((first, count)) = range.split_once('+') {
        return Some(Lines::counted(first.parse().ok()?, Some(count.parse().ok()?)));
    }
    let (first, last) = range.split_once('-').unwrap_or((range, ""));
    let last = if last.is_empty() { None } else { Some(last.parse().ok()?) };
    Some(Lines::between(first.parse().ok()?, last))
}
