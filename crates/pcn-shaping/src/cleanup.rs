use std::borrow::Cow;
use std::fmt::Write;

use om_text::{is_failure_line, without_escapes, without_runs};

use crate::intent::Intent;

/// Shorter repeats read better than a count does: rows of a grid, closing braces.
const LEAST_REPEATED_BYTES: usize = 200;
const LEAST_REPEATED_LINES: usize = 3;
const LEAST_RUN_BYTES: usize = 1_000;

/// `text` without what only a terminal needs, and with its repeats counted. A file keeps its
/// lines, since the agent will quote them in an edit.
pub(crate) fn clean(text: &str, intent: &Intent) -> Option<String> {
    let plain = without_escapes(text);
    let clean = if intent.is_file() { plain } else { fold(&plain).into() };
    (clean.len() < text.len()).then(|| clean.into_owned())
}

fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let repeats = std::iter::from_fn(|| lines.next_if_eq(&line)).count();
        let settled = settled(line);
        let short = without_runs(&settled, LEAST_RUN_BYTES);
        if repeats >= LEAST_REPEATED_LINES && repeats * short.len() >= LEAST_REPEATED_BYTES {
            let _ = writeln!(folded, "{short}[the line above, {repeats} more times]");
        } else {
            folded.extend(std::iter::repeat_n(&*short, repeats + 1));
        }
    }
    folded
}

/// `line` without the frames of a progress display. A frame goes when the next one has the same
/// words, so other text that a carriage return would overwrite stays.
fn settled(line: &str) -> Cow<'_, str> {
    let body = line.trim_end_matches(['\r', '\n']);
    if !body.contains('\r') {
        return line.into();
    }
    let words = |frame| str::bytes(frame).filter(u8::is_ascii_alphabetic);
    let mut frames = body.split('\r').filter(|frame| !frame.trim().is_empty()).peekable();
    let mut kept = Vec::new();
    while let Some(frame) = frames.next() {
        if !frames.peek().is_some_and(|next| words(frame).eq(words(next))) || is_failure_line(frame) {
            kept.push(frame);
        }
    }
    (kept.join("\n") + &line[body.len()..]).into()
}
