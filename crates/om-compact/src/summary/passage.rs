//! Consecutive lines of a file, as the agent read or wrote them.

use std::ops::Range;

use memchr::memmem;
use om_session::Pos;
use om_session::tools::{FileRead, Lines};
use om_text::without_timing;

/// How much of a passage's start must recur in another for the two to overlap.
const HEAD_BYTES: usize = 160;
/// A shorter line, such as a closing brace, could be anywhere in a file.
const DISTINCTIVE_LINE_BYTES: usize = 16;
/// Stands for lines that are not shown.
pub(super) const GAP: &str = "⋮\n";

/// Consecutive lines of one file, with the agent's later edits applied.
pub(super) struct Passage {
    pub(super) text: String,
    /// The bytes that the agent read or wrote, and where on the branch it did.
    pub(super) touches: Vec<(Range<usize>, Pos)>,
    pub(super) standing: Standing,
    /// Which lines of the file `text` is, if that is known.
    pub(super) lines: Lines,
}

/// How far a passage can still be trusted, judged from the session alone. Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// Nothing suggests that the file differs from it.
    AsSeen,
    /// An edit succeeded on the file but did not match the passage, as happens after a formatter. The passage
    /// is too inexact to base an edit on, but still shows what the file declares.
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
        // A host that cuts a read short says so in a last paragraph, which may give the `offset=` to go on
        // from.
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
        // A touch may stop short of the line break that ends `bytes`, so one byte more is allowed.
        let holds = |touched: &Range<usize>| touched.start <= bytes.start && bytes.end <= touched.end + 1;
        self.touches.iter().any(|(touched, pos)| *pos >= cut && holds(touched))
    }

    /// Merges the older passage `old` into this one if they overlap and agree. Returns whether `old` should
    /// be kept as a passage of its own: not if it was merged, nor if this one replaces or contradicts it.
    pub(super) fn take_in(&mut self, old: &Self) -> bool {
        let head = |text: &str| text[..text.floor_char_boundary(HEAD_BYTES)].to_owned();
        // `second` starts at byte `at` of `first`.
        let (first, second, at) = match (old.text.find(&head(&self.text)), self.text.find(&head(&old.text))) {
            (Some(at), _) => (old, &*self, at),
            (_, Some(at)) => (&*self, old, at),
            // Neither starts within the other. If they cover the same lines even so, `old` is out of date.
            _ if [old.lines, self.lines].contains(&Lines::Unknown) => {
                return !shares_a_line(&self.text, &old.text);
            }
            _ => return !old.lines.may_overlap(self.lines),
        };
        let shared = &first.text[at..];
        // `rest` is what `second` adds after the end of `first`.
        let rest = match second.text.strip_prefix(shared) {
            Some(rest) => rest,
            None if shared.starts_with(&second.text) => "",
            // They disagree where they overlap.
            None => return false,
        };
        if old.standing != Standing::AsSeen {
            // Doubtful text is not merged into a fresh read. It stays apart, unless that holds all of it.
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

    /// Applies an edit, made at `pos`, that replaced `old` with `new` in the file. If `old` is not in this
    /// passage exactly once, the passage is marked as drifted, unless the edit clearly lies outside it.
    pub(super) fn replace(&mut self, old: &str, new: &str, pos: Pos) {
        // Adding or removing lines may shift this passage's line numbers.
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
        // An offset after the edit shifts with it, and one inside it moves to the end of the new text.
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

/// Whether `text` holds a line of `other` that is long enough to be distinctive. If `other` is very short,
/// any of its lines counts.
fn shares_a_line(text: &str, other: &str) -> bool {
    let is_very_short = other.len() < 2 * DISTINCTIVE_LINE_BYTES;
    let is_distinctive =
        |line: &&str| line.len() >= DISTINCTIVE_LINE_BYTES || (is_very_short && !line.is_empty());
    let mut lines = other.lines().map(str::trim).filter(is_distinctive);
    lines.any(|line| memmem::find(text.as_bytes(), line.as_bytes()).is_some())
}
