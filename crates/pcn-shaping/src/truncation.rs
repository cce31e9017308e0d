use std::borrow::Cow;
use std::fmt::Write;

use foldhash::HashSet;
use om_text::is_failure_line;

use crate::Truncation;
use crate::intent::Intent;
use crate::long_line::shorten;
use crate::omitted_files::omitted_files;

const MOST_FAILURES: usize = 30;
/// A panic's message, or a compiler's source line, comes after the line that announces it.
const LINES_AFTER_FAILURE: usize = 2;

/// The head, the tail and the failures of `text`, if it has too many lines or bytes.
pub(crate) fn truncate(text: &str, intent: &Intent, settings: &Truncation) -> Option<String> {
    let limits = Limits::new(settings, intent, text);
    let mut lines: Vec<Cow<str>> = text.split_inclusive('\n').map(Cow::from).collect();
    let (too_many, too_large) = (lines.len() >= limits.lines, text.len() > limits.bytes);
    // A long hit is noise around a match. Any other long line may be the answer, such as a
    // paragraph or a JSON document, so it goes only when something must, and has its share.
    let line_room = match intent {
        Intent::Search(_) => limits.line_bytes / 2,
        _ if too_many || too_large => (limits.line_bytes / 2).max(limits.bytes / 4 / lines.len().max(1)),
        _ => return None,
    };
    let line_room = line_room.min(limits.bytes / 4);
    for (line, whole) in lines.iter_mut().zip(text.split_inclusive('\n')) {
        *line = shorten(whole, line_room, intent);
    }
    let bytes: usize = lines.iter().map(|line| line.len()).sum();
    if too_many || too_large && bytes > limits.bytes / 4 * 3 {
        return Some(without_middle(&lines, &limits));
    }
    (bytes < text.len()).then(|| lines.concat())
}

struct Limits {
    lines: usize,
    head: usize,
    tail: usize,
    bytes: usize,
    line_bytes: usize,
}

impl Limits {
    fn new(settings: &Truncation, intent: &Intent, text: &str) -> Self {
        let or_endless = |limit: usize| if limit == 0 { usize::MAX } else { limit };
        let (bytes, line_bytes) = (or_endless(settings.max_bytes), or_endless(settings.max_line_bytes));
        // Nobody reads a minified file, or edits it.
        let is_read = intent.is_file() && text.lines().all(|line| line.len() <= bytes);
        let scaled =
            |limit: usize| limit.saturating_mul(if is_read { settings.file_factor.max(1) } else { 1 });
        Self {
            lines: scaled(settings.min_lines),
            head: scaled(settings.head_lines),
            tail: scaled(settings.tail_lines),
            bytes: scaled(bytes),
            line_bytes: scaled(line_bytes),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Omitted,
    OmittedFailure,
}

fn without_middle(lines: &[Cow<str>], limits: &Limits) -> String {
    let head = fitting(lines.iter().take(limits.head), limits.bytes / 3);
    let tail = fitting(lines[head..].iter().rev().take(limits.tail), limits.bytes / 6);
    let middle = &lines[head..lines.len() - tail];
    let fates = fates(middle, limits.bytes / 4);

    let mut short = lines[..head].concat();
    let mut at = 0;
    for group in fates.chunk_by(|a, b| (*a == Fate::Kept) == (*b == Fate::Kept)) {
        let failures = group.iter().filter(|&&fate| fate == Fate::OmittedFailure).count();
        let lines = if group.len() == 1 { "line" } else { "lines" };
        let _ = match (group[0], failures) {
            (Fate::Kept, _) => write!(short, "{}", middle[at..at + group.len()].concat()),
            (_, 0) => writeln!(short, "[{} {lines} omitted]", group.len()),
            _ => writeln!(short, "[{} {lines} omitted, {failures} reporting a failure]", group.len()),
        };
        at += group.len();
    }
    short += &lines[lines.len() - tail..].concat();
    let omitted = middle.iter().zip(&fates).filter(|(_, fate)| **fate != Fate::Kept);
    if let Some(files) = omitted_files(omitted.map(|(line, _)| &**line)) {
        short.extend([if short.ends_with('\n') { "" } else { "\n" }, &files]);
    }
    short
}

/// How many of `lines` it takes to fill `room`. The first is kept whatever its size.
fn fitting<'a>(lines: impl Iterator<Item = &'a Cow<'a, str>>, room: usize) -> usize {
    let mut used = 0;
    let fits = |line: &&Cow<str>| {
        let is_first = used == 0;
        used += line.len();
        is_first || used <= room
    };
    lines.take_while(fits).count()
}

/// Keeps failure lines, then what follows them, while `room` lasts. One of each kind goes first,
/// so that a hundred failed retries do not crowd out the panic after them.
fn fates(lines: &[Cow<str>], mut room: usize) -> Vec<Fate> {
    let judge = |line: &Cow<str>| if is_failure_line(line) { Fate::OmittedFailure } else { Fate::Omitted };
    let mut fates: Vec<Fate> = lines.iter().map(judge).collect();
    let mut kinds = HashSet::default();
    let (mut failures, repeats): (Vec<usize>, Vec<usize>) = (0..lines.len())
        .filter(|&at| fates[at] == Fate::OmittedFailure)
        .partition(|&at| kinds.insert(lines[at].replace(|character: char| character.is_ascii_digit(), "")));
    failures.extend(repeats);
    failures.truncate(MOST_FAILURES);
    for offset in 0..=LINES_AFTER_FAILURE {
        for at in failures.iter().map(|failure| failure + offset).filter(|&at| at < lines.len()) {
            let follows_kept = offset == 0 || fates[at - 1] == Fate::Kept;
            if fates[at] != Fate::Kept && follows_kept && lines[at].len() <= room {
                fates[at] = Fate::Kept;
                room -= lines[at].len();
            }
        }
    }
    fates
}
