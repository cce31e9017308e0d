use std::borrow::Cow;
use std::fmt::Write;

use om_text::{is_failure_line, without_escapes, without_runs};

use crate::purpose::Purpose;

/// Shorter repeats read better than a count does: rows of a grid, closing braces.
const LEAST_REPEATED_BYTES: usize = 200;
const LEAST_REPEATED_LINES: usize = 3;
/// A repetition within a line is collapsed from this length, which is longer than any rule or padding
/// in a table.
const LEAST_RUN_BYTES: usize = 1_000;

/// `text` without what only a terminal needs, and with its repeats counted; `None` if that is no shorter.
/// A file keeps its lines, since the agent will quote them in an edit.
pub(crate) fn clean(text: &str, purpose: &Purpose) -> Option<String> {
    let plain = without_escapes(text);
    let clean = if *purpose == Purpose::Read { plain } else { count_repeats(&plain).into() };
    (clean.len() < text.len()).then(|| clean.into_owned())
}

/// `text` without outdated progress frames, and with a count in place of each long run of equal lines or
/// within a line.
fn count_repeats(text: &str) -> String {
    let mut counted = String::with_capacity(text.len());
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let mut repeats = 0;
        while lines.next_if_eq(&line).is_some() {
            repeats += 1;
        }
        let last_frames = without_earlier_frames(line);
        let short = without_runs(&last_frames, LEAST_RUN_BYTES);
        if repeats >= LEAST_REPEATED_LINES && repeats * short.len() >= LEAST_REPEATED_BYTES {
            let _ = writeln!(counted, "{short}[the line above, {repeats} more times]");
        } else {
            counted.extend(std::iter::repeat_n(&*short, repeats + 1));
        }
    }
    counted
}

/// `line` without the frames of a progress display that a later frame brings up to date. A carriage
/// return alone proves nothing, since it also ends the rows of some files.
fn without_earlier_frames(line: &str) -> Cow<'_, str> {
    let body = line.trim_end_matches(['\r', '\n']);
    if !body.contains('\r') {
        return line.into();
    }
    let frames: Vec<&str> = body.split('\r').filter(|frame| !frame.trim().is_empty()).collect();
    let is_outdated = |at: usize| {
        let next = frames.get(at + 1).and_then(|next| Progress::of(next));
        Progress::of(frames[at]).zip(next).is_some_and(|(now, next)| now.leads_to(&next))
            && !is_failure_line(frames[at])
    };
    let kept: Vec<&str> = (0..frames.len()).filter(|&at| !is_outdated(at)).map(|at| frames[at]).collect();
    if kept.len() == frames.len() {
        return line.into();
    }
    (kept.join("\n") + &line[body.len()..]).into()
}

/// A frame that can only be progress: a label and a percentage, with no other number unless it
/// also has the count that gives that percentage, as in `Receiving objects:  45% (450/1000), 2 MiB/s`.
struct Progress<'a> {
    label: &'a str,
    percent: f32,
    total: Option<f32>,
}

impl<'a> Progress<'a> {
    /// How many points a display's rounded percentage may differ from what its count gives.
    const ROUNDING: f32 = 1.5;

    fn of(frame: &'a str) -> Option<Self> {
        let in_number = |character: char| character.is_ascii_digit() || character == '.';
        let in_bar = |character: char| " #=>-.[]|".contains(character) || ('─'..='▟').contains(&character);
        let (before, after) = frame.split_once('%')?;
        let label = before.trim_end_matches(in_number);
        let percent: f32 = before[label.len()..].trim_start_matches('.').parse().ok()?;
        let total = after.split_once('/').and_then(|(before_slash, after_slash)| {
            // The count may have a unit, as in `450MB/1000MB`.
            let before_unit = before_slash.trim_end_matches(char::is_alphabetic);
            let count: f32 = before_unit.rsplit(|next| !in_number(next)).next()?.parse().ok()?;
            let total: f32 = after_slash.split(|next| !in_number(next)).next()?.parse().ok()?;
            ((100.0 * count / total - percent).abs() <= Self::ROUNDING).then_some(total)
        });
        let stands_alone = label.ends_with(' ') && !after.contains(char::is_alphanumeric);
        // A tab suggests a row of a table.
        let is_progress = (total.is_some() || stands_alone) && !frame.contains('\t');
        is_progress.then(|| Self { label: label.trim_end_matches(in_bar), percent, total })
    }

    /// Whether `next` is a later frame of the same display.
    fn leads_to(&self, next: &Self) -> bool {
        self.label == next.label && self.total == next.total && self.percent <= next.percent
    }
}
