//! Shortens the loops that a model falls into. A *run* repeats one unit of text exactly; an *echo* is a
//! sentence that repeats an earlier one. To fold either is to put a count in its place.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use crate::runs::{Run, collapse, runs};

/// How many of one character are a loop, unless the user says otherwise.
const DEFAULT_MIN_RUN: usize = 200;
/// The least that `min_run` can be: ordinary words and punctuation have shorter runs.
const LEAST_MIN_RUN: usize = 8;
/// A run this long is a loop even if it looks like a ruled line, indentation or a row of data.
const LAYOUT_CHARS: usize = 2_000;
/// Fewer echoes in a row may be a refrain, or a passage that is quoted again.
const LEAST_ECHOES: usize = 20;
/// Echoes shorter than this on average are answers or values, whose order carries meaning.
const LEAST_ECHO_BYTES: usize = 16;

/// A reply's text with its loops folded. Call it before quoting a reply: the session keeps each as
/// the model wrote it, and a model that reads a loop tends to continue it.
pub fn without_loops(text: &str) -> Cow<'_, str> {
    fold_loops(text, DEFAULT_MIN_RUN).map_or(text.into(), Cow::Owned)
}

/// `text` with its loops folded, or `None` if it has none. `min_run` is how many of one character
/// count as a loop; the limits for longer units follow from it.
pub fn fold_loops(text: &str, min_run: usize) -> Option<String> {
    let min_run = min_run.max(LEAST_MIN_RUN);
    let fold_once = |text: &str| {
        let is_shorter = |short: &String| short.len() < text.len();
        fold_runs(text, min_run).filter(is_shorter).or_else(|| fold_echoes(text, min_run).filter(is_shorter))
    };
    // Repeat until nothing changes: folding the runs within a loop's unit can reveal the loop.
    std::iter::successors(fold_once(text), |text| fold_once(text)).last()
}

/// `text` with its runs folded, or `None` if none is a loop. A run in a code block stays, unless it may
/// repeat the fences themselves.
fn fold_runs(text: &str, min_run: usize) -> Option<String> {
    let mut found = runs(text, min_run);
    found.retain(|run| is_degenerate(run, &text[run.range.end..], min_run));
    if found.is_empty() {
        return None;
    }
    let fences = Fences::of(text);
    found.retain(|run| !fences.enclose(run.range.start) || run.unit.contains('`'));
    Some(collapse(text, &found))
}

/// Whether `run`, which the text `after` follows, is too long to be what the model meant to write.
fn is_degenerate(run: &Run, after: &str, min_run: usize) -> bool {
    let unit_chars = run.unit.chars().count();
    let chars = unit_chars * run.repeats();
    // By default: 200 of a character, 50 of a short cycle in 400 characters, or any cycle in 1,000.
    let is_long = match unit_chars {
        1 => chars >= min_run,
        _ if run.repeats() >= (min_run / 4).max(LEAST_MIN_RUN) => chars >= min_run.saturating_mul(2),
        _ => chars >= min_run.saturating_mul(5),
    };
    // Such as the zeros of an image in base64.
    let is_inside_word = run.unit.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && after.starts_with(|next: char| {
            let word_goes_on = next.is_ascii_alphanumeric() && !run.unit.contains(next);
            let is_padding_or_quote = "=\"'`".contains(next);
            word_goes_on || is_padding_or_quote
        });
    let may_be_meant = is_inside_word || run.unit.replace("0x", "").chars().all(is_layout_or_data);
    is_long && (!may_be_meant || chars >= LAYOUT_CHARS)
}

fn is_layout_or_data(character: char) -> bool {
    character.is_whitespace()
        || character.is_ascii_digit()
        || "-=_*#~.,|+:/—–·".contains(character)
        || ('─'..='▟').contains(&character)
}

/// Folds a loop that is not exact: a long stretch of sentences that were all said twice before, in
/// any order, or with a counter before them. Its last sentence stays, to show where the count ended.
fn fold_echoes(text: &str, min_run: usize) -> Option<String> {
    // By default, 2,000 bytes.
    let least_bytes = min_run.saturating_mul(10);
    if text.len() < least_bytes {
        return None;
    }
    let fences = Fences::of(text);
    let mut said = Said::default();
    let judged: Vec<(Range<usize>, bool)> = sentences(text)
        .map(|range| {
            let sentence = text[range.clone()].trim();
            let is_table_or_code = sentence.starts_with('|') || fences.enclose(range.start);
            (range, !is_table_or_code && said.add(sentence))
        })
        .collect();

    let mut short = String::new();
    let mut end = 0;
    for stretch in judged.chunk_by(|(_, is_echo), (_, next_is_echo)| is_echo == next_is_echo) {
        // Only a stretch of echoes is folded.
        let [(first, true), .., (last, _)] = stretch else { continue };
        let count = stretch.len() - 1;
        if count >= LEAST_ECHOES && last.start - first.start >= least_bytes.max(count * LEAST_ECHO_BYTES) {
            let _ = writeln!(short, "{}[{count} sentences that repeat those above]", &text[end..first.start]);
            end = last.start;
        }
    }
    (end > 0).then(|| short + &text[end..])
}

/// Each sentence or line of `text`, with the white space after it.
fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let stops = rest.match_indices(['\n', '.', '!', '?', '。', '！', '？']);
        let mut afters = stops.filter_map(|(at, stop)| {
            let after = &rest[at + stop.len()..];
            // Not the dot of `main.rs` or `1.5`.
            let ends_sentence = !".!?".contains(stop) || after.starts_with(char::is_whitespace);
            ends_sentence.then_some(after)
        });
        let end = text.len() - afters.next().unwrap_or_default().trim_start().len();
        let sentence = start..end;
        start = end;
        Some(sentence)
    })
}

/// The sentences of a text so far, to tell whether the next is an echo.
#[derive(Default)]
struct Said<'a> {
    /// How often each was said.
    times: HashMap<&'a str, usize>,
    /// For each numbered sentence, by the text before and after its number: the last number, and how
    /// often in a row it rose.
    counters: HashMap<(&'a str, &'a str), (u64, usize)>,
}

impl<'a> Said<'a> {
    /// A counter may be shared by the few sentences of a loop, so it can rise by more than one.
    const MOST_STEP: u64 = 4;
    /// A shorter text after a label may be a result, as in `Case 17: passed`.
    const LEAST_LABELLED_BYTES: usize = 60;

    /// Records `sentence`, and returns whether it is an echo: said for the third time, either word for
    /// word or with a rising number before it.
    fn add(&mut self, sentence: &'a str) -> bool {
        let times = self.times.entry(sentence).or_default();
        *times += 1;
        *times > 2 || self.add_numbered(sentence).is_some_and(|rises| rises >= 2)
    }

    /// Records a sentence with a label such as `17.` or `Step 17:`, and returns how often in a row its
    /// number has risen. `None` for any other sentence.
    fn add_numbered(&mut self, sentence: &'a str) -> Option<usize> {
        let is_digit = |character: char| character.is_ascii_digit();
        let (before, rest) = sentence.split_at(sentence.find(is_digit)?);
        let after = rest.trim_start_matches(is_digit);
        // Elsewhere a number is the point of its sentence, as in a list of tables to migrate.
        let is_label = !before.trim().contains(' ') && after.starts_with(['.', ':', ')']);
        // One byte after the number is only the label's own punctuation.
        let may_be_result = (2..Self::LEAST_LABELLED_BYTES).contains(&after.len());
        if !is_label || may_be_result {
            return None;
        }
        let number: u64 = rest[..rest.len() - after.len()].parse().ok()?;
        let (last, rises) = self.counters.entry((before, after)).or_insert((number, 0));
        let step = number.saturating_sub(*last);
        *last = number;
        *rises = if (1..=Self::MOST_STEP).contains(&step) { *rises + 1 } else { 0 };
        Some(*rises)
    }
}

/// Where the code fences of a text are. A model that closed its code block meant what it wrote there.
struct Fences(Vec<usize>);

impl Fences {
    fn of(text: &str) -> Self {
        Self(text.match_indices("```").map(|(at, _)| at).collect())
    }

    /// Whether byte `at` is in a code block that is closed later.
    fn enclose(&self, at: usize) -> bool {
        let before = self.0.partition_point(|&fence| fence < at);
        before % 2 == 1 && before < self.0.len()
    }
}
