//! Consecutive lines of a file, as the agent read or wrote them.

use std::ops::Range;

use memchr::memmem;
use om_session::Pos;
use om_session::tools::{FileRead, Lines};
use om_text::without_timing;

/// How much of a passage's start must recur in another for the two to overlap.
const HEAD_BYTES: usize = 160;
/// A shorter line, such as a closing brace, could be anywhere in a file.
const TELLING_LINE_BYTES: usize = 16;
/// Stands for lines that are not shown.
pub(super) const GAP: &str = "⋮\n";

pub(super) struct Passage {
    pub(super) text: String,
    /// The bytes that the agent read or wrote, and where on the branch it did.
    pub(super) touches: Vec<(Range<usize>, Pos)>,
    pub(super) standing: Standing,
    pub(super) lines: Lines,
}

/// What the session says of a passage since it was read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// Nothing speaks against it.
    AsSeen,
    /// An edit did not fit it, as happens after a formatter. It is no base for another edit, but it still
    /// tells what the file declares.
    Drifted,
    /// The file was changed in a way that the session does not show.
    Stale,
}

impl Passage {
    pub(super) fn new(text: &str, lines: Lines, pos: Pos) -> Self {
        Self { text: text.to_owned(), touches: vec![(0..text.len(), pos)], standing: Standing::AsSeen, lines }
    }

    /// The file's own text in the `output` of a read, without the host's notes and line numbers.
    pub(super) fn read(read: &FileRead, output: &str, pos: Pos) -> Self {
        let output = without_timing(output);
        let is_note =
            |note: &str| note.starts_with(['[', '.']) && note.contains("lines") && !note.contains('\n');
        let cut_short = output.rsplit_once("\n\n").filter(|(_, note)| is_note(note.trim_end()));
        let text = cut_short.map_or(output, |(text, _)| text);
        let lines = match (cut_short, read.lines) {
            (None, lines) => lines,
            (Some((_, note)), Lines::All | Lines::Range { .. }) if note.contains("offset=") => {
                let first = if let Lines::Range { first, .. } = read.lines { first } else { 1 };
                Lines::Range { first, last: Some(first.saturating_add(text.lines().count() as u64) - 1) }
            }
            _ => Lines::Unknown,
        };
        // oh-my-pi puts `[path#HASH]` above a file, and numbers its lines.
        let is_header = |line: &str| line.starts_with('[') && line.ends_with(']') && line.contains('#');
        match text.split_once('\n').filter(|(first, _)| is_header(first)) {
            Some((_, numbered)) => Self::new(&without_numbers(numbered), lines, pos),
            None if read.numbered => Self::new(&without_numbers(text), lines, pos),
            None => Self::new(text, lines, pos),
        }
    }

    /// Whether the agent can still see all of `bytes` after a cut at `cut`.
    pub(super) fn is_in_view(&self, bytes: &Range<usize>, cut: Pos) -> bool {
        let holds = |touched: &Range<usize>| touched.start <= bytes.start && bytes.end <= touched.end + 1;
        self.touches.iter().any(|(touched, pos)| *pos >= cut && holds(touched))
    }

    /// Joins an older passage to this one where they overlap and agree. Says whether `old` still stands
    /// by itself: not if it was joined, nor if this one contradicts it.
    pub(super) fn take_in(&mut self, old: &Self) -> bool {
        let head = |text: &str| text[..text.floor_char_boundary(HEAD_BYTES)].to_owned();
        let (first, second, at) = match (old.text.find(&head(&self.text)), self.text.find(&head(&old.text))) {
            (Some(at), _) => (old, &*self, at),
            (_, Some(at)) => (&*self, old, at),
            _ if [old.lines, self.lines].contains(&Lines::Unknown) => {
                return !shares_a_line(&self.text, &old.text);
            }
            _ => return !old.lines.may_overlap(self.lines),
        };
        let shared = &first.text[at..];
        let Some(rest) = second.text.strip_prefix(shared).or(shared.starts_with(&second.text).then_some(""))
        else {
            return false;
        };
        if old.standing != Standing::AsSeen {
            // What is fresh must not become stale by joining it.
            return !self.text.contains(&old.text);
        }
        let moved = second.touches.iter().map(|(range, pos)| (range.start + at..range.end + at, *pos));
        let lines = match (first.lines, second.lines) {
            (Lines::All, _) => Lines::All,
            (Lines::Range { first, last: one }, Lines::Range { last: other, .. }) => {
                Lines::Range { first, last: one.zip(other).map(|(one, other)| one.max(other)) }
            }
            _ => Lines::Unknown,
        };
        *self = Self {
            text: [&first.text, rest].concat(),
            touches: first.touches.iter().cloned().chain(moved).collect(),
            standing: Standing::AsSeen,
            lines,
        };
        false
    }

    /// Applies an edit that succeeded on the file, or else has drifted if the edit may have touched it.
    pub(super) fn replace(&mut self, old: &str, new: &str, pos: Pos) {
        if self.lines != Lines::All && old.lines().count() != new.lines().count() {
            self.lines = Lines::Unknown;
        }
        let found: Vec<_> = memmem::find_iter(self.text.as_bytes(), old).take(2).collect();
        let [at] = found[..] else {
            let lies_elsewhere = found.is_empty()
                && self.lines != Lines::All
                && !shares_a_line(&self.text, old)
                && !old.contains(self.text.trim());
            if !lies_elsewhere {
                self.standing = self.standing.max(Standing::Drifted);
            }
            return;
        };
        self.text.replace_range(at..at + old.len(), new);
        let moved = |offset: usize| {
            if offset <= at { offset } else { offset.max(at + old.len()) - old.len() + new.len() }
        };
        self.touches.iter_mut().for_each(|(range, _)| *range = moved(range.start)..moved(range.end));
        self.touches.push((at..at + new.len(), pos));
    }
}

/// `numbered` without the `12:` or `12⇥` before each line. A line with no number is a gap.
fn without_numbers(numbered: &str) -> String {
    let mut text = String::with_capacity(numbered.len());
    for line in numbered.split_inclusive('\n') {
        let line = line.trim_start_matches(' ');
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let own = rest.strip_prefix([':', '\t']).filter(|_| rest.len() < line.len());
        text.push_str(own.unwrap_or(if line.trim().is_empty() { "\n" } else { GAP }));
    }
    text
}

/// Whether `text` has one of the telling lines of `other`. If `other` is very short, each of its lines is.
fn shares_a_line(text: &str, other: &str) -> bool {
    let is_telling = |line: &&str| {
        line.len() >= TELLING_LINE_BYTES || other.len() < 2 * TELLING_LINE_BYTES && !line.is_empty()
    };
    let mut lines = other.lines().map(str::trim).filter(is_telling);
    lines.any(|line| memmem::find(text.as_bytes(), line.as_bytes()).is_some())
}
