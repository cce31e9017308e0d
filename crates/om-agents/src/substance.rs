//! The part of a file or an edit that says the most, for an observer that cannot be sent all of it.

use std::borrow::Cow;

use om_session::tools::{Change, Replacement};
use om_text::{Pattern, excerpt};

/// What a host or `cat -n` puts before a line: its number, perhaps a hash, and a separator.
static NUMBERING: Pattern = Pattern::new(r"^\s* \d+ (\#[0-9A-Za-z]+)? [\t:|]");
/// Stands for lines that were left out.
const GAP: &str = "…";

/// `text` if it fits `max_bytes`, or else as many of its least indented lines as do, in order. In any
/// language those hold the names, signatures and constants, which a head and a tail would mostly miss.
pub(crate) fn outline(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let lines =
        text.lines().map(|line| &line[NUMBERING.find(line.as_bytes()).map_or(0, |found| found.end())..]);
    // A line of brackets alone says nothing.
    let lines: Vec<&str> = lines.filter(|line| line.contains(char::is_alphanumeric)).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut by_depth: Vec<usize> = (0..lines.len()).collect();
    by_depth.sort_by_key(|&index| indent(lines[index]));

    let mut is_kept = vec![false; lines.len()];
    let mut bytes = 0;
    for &index in &by_depth {
        bytes += lines[index].len() + GAP.len() + "\n\n".len();
        // The outermost lines all stay. If they are too many, the text is flat, and is excerpted below.
        if bytes > max_bytes && indent(lines[index]) > indent(lines[by_depth[0]]) {
            break;
        }
        is_kept[index] = true;
    }
    let mut kept: Vec<&str> =
        lines.iter().zip(is_kept).map(|(&line, is_kept)| if is_kept { line } else { GAP }).collect();
    kept.dedup_by(|next, last| *next == GAP && *last == GAP);
    excerpt(&kept.join("\n"), max_bytes).into_owned().into()
}

/// What a change did: a diff without context, or the file's new text. Empty if the call does not show it.
pub(crate) fn diff(change: &Change) -> Cow<'_, str> {
    match change {
        Change::Write(text) | Change::Patch(text) => text.into(),
        Change::Replace(replacements) => {
            Vec::from_iter(replacements.iter().map(changed_lines)).join(&format!("{GAP}\n")).into()
        }
        Change::Remove | Change::Unknown => "".into(),
    }
}

/// The old lines behind `-` and the new ones behind `+`, without those that both share at the start and
/// the end.
fn changed_lines(replacement: &Replacement) -> String {
    let mut old = &Vec::from_iter(replacement.old.lines())[..];
    let mut new = &Vec::from_iter(replacement.new.lines())[..];
    while !old.is_empty() && old.first() == new.first() {
        old = &old[1..];
        new = &new[1..];
    }
    while !old.is_empty() && old.last() == new.last() {
        old = &old[..old.len() - 1];
        new = &new[..new.len() - 1];
    }
    let removed = old.iter().flat_map(|&line| ["-", line, "\n"]);
    removed.chain(new.iter().flat_map(|&line| ["+", line, "\n"])).collect()
}
