use std::borrow::Cow;
use std::fmt::Write;

use om_text::is_failure_line;

use crate::Truncation;
use crate::long_line::shorten;
use crate::omitted_files::omitted_files;
use crate::purpose::Purpose;
use crate::ranking::{Rank, Ranking, is_test_run, rank};

/// A gap that hides less than this saves little more than its marker costs.
const LEAST_GAP_BYTES: usize = 60;
/// The last lines of an output are kept before all others: they hold a verdict, or the host's note of
/// where the full output is.
const ENDING_LINES: usize = 3;
/// A truncation that saves less than one byte in this many is not worth making the agent doubt the output.
const LEAST_SAVED_ONE_IN: usize = 10;

/// `text` with its long lines shortened and without the lines that matter least. `None` if it is within
/// the limits, or too little would be saved.
pub(crate) fn truncate(text: &str, purpose: &Purpose, settings: &Truncation) -> Option<String> {
    let whole: Vec<&str> = text.split_inclusive('\n').collect();
    let limits = Limits::new(settings, purpose, &whole);
    // No line keeps more than a quarter of the output's limit.
    let most_line_room = limits.bytes / 4;
    // A long search hit is noise around a match. Any other long line may be the answer, such as a
    // paragraph or a JSON document, so it is shortened only when not all of the text can be kept.
    let line_room = match purpose {
        Purpose::Search(Some(_)) => Some(limits.line_bytes / 2),
        _ if text.len() > limits.kept_bytes => {
            Some((limits.line_bytes / 2).max(most_line_room / whole.len()))
        }
        _ if whole.len() >= limits.lines || text.len() > limits.bytes => None,
        _ => return None,
    };
    let room_of = |line: &str| match line_room {
        Some(room) => room.min(most_line_room),
        None if line.len() > limits.bytes => most_line_room,
        None => usize::MAX,
    };
    let shortened: Vec<Cow<str>> = whole.iter().map(|line| shorten(line, room_of(line), purpose)).collect();
    let lines: Vec<&str> = shortened.iter().map(|line| &**line).collect();
    let bytes: usize = lines.iter().map(|line| line.len()).sum();

    let too_many_lines = lines.len() >= limits.lines;
    // Shortening the lines is enough if it brought the text down to three quarters of the limit.
    let too_many_bytes = text.len() > limits.bytes && bytes > limits.bytes / 4 * 3;
    let short = if too_many_lines || too_many_bytes {
        without_least_needed(&lines, purpose, &limits)
    } else {
        lines.concat()
    };
    (short.len() <= text.len() - text.len() / LEAST_SAVED_ONE_IN).then_some(short)
}

/// The settings, as they apply to one output.
struct Limits {
    /// Output of this many lines or more is truncated.
    lines: usize,
    /// How many lines are kept from the start, and from the end.
    head: usize,
    tail: usize,
    /// Output of more bytes than this is truncated.
    bytes: usize,
    /// A line that is shortened keeps about half this many bytes.
    line_bytes: usize,
    /// The most bytes that are kept. Routine lines between the head and the tail go even below it.
    kept_bytes: usize,
}

impl Limits {
    /// Output that the agent asked to see has its limits multiplied by `file_factor`.
    fn new(settings: &Truncation, purpose: &Purpose, lines: &[&str]) -> Self {
        let or_endless = |limit: usize| if limit == 0 { usize::MAX } else { limit };
        let bytes = or_endless(settings.max_bytes);
        let is_asked_for = match purpose {
            // Nobody reads a minified file, or edits it.
            Purpose::Read => lines.iter().all(|line| line.len() <= bytes),
            // Once a test fails, the names of the others are no longer the point.
            Purpose::Run { verbose: true } => {
                is_test_run(lines) && !lines.iter().any(|line| is_failure_line(line))
            }
            _ => false,
        };
        let raised = |limit: usize, applies: bool| {
            limit.saturating_mul(if applies { settings.file_factor.max(1) } else { 1 })
        };
        Self {
            lines: raised(settings.min_lines, is_asked_for),
            head: raised(settings.head_lines, is_asked_for),
            tail: raised(settings.tail_lines, is_asked_for),
            bytes: raised(bytes, is_asked_for),
            line_bytes: raised(or_endless(settings.max_line_bytes), is_asked_for),
            kept_bytes: raised(bytes, is_asked_for || *purpose == Purpose::Answer),
        }
    }
}

/// The lines that [`choose`] keeps, with a marker for each gap, and then the files that the gaps were about.
fn without_least_needed(lines: &[&str], purpose: &Purpose, limits: &Limits) -> String {
    let Ranking { ranks, fails } = rank(lines, purpose);
    let kept = choose(lines, &ranks, limits);
    let mut short = String::new();
    let mut omitted: Vec<&str> = Vec::new();
    let mut start = 0;
    for group in kept.chunk_by(|a, b| a == b) {
        let range = start..start + group.len();
        start = range.end;
        let failures = fails[range.clone()].iter().filter(|&&fails| fails).count();
        let text = &lines[range.clone()];
        let is_kept = group[0];
        let is_small = text.iter().map(|line| line.len()).sum::<usize>() < LEAST_GAP_BYTES;
        if is_kept || is_small {
            short.extend(text.iter().copied());
            continue;
        }
        let unit = if text.len() == 1 { "line" } else { "lines" };
        let _ = match failures {
            0 => writeln!(short, "[{} {unit} omitted]", text.len()),
            _ => writeln!(short, "[{} {unit} omitted, {failures} reporting a failure]", text.len()),
        };
        omitted.extend(text);
    }
    if let Some(files) = omitted_files(omitted.into_iter()) {
        short.extend([if short.ends_with('\n') { "" } else { "\n" }, &files]);
    }
    short
}

/// Whether each line is kept, within `limits.kept_bytes`. The very end comes first, then new failures
/// and a search's hits, then the head and the tail, then the other lines by rank.
fn choose(lines: &[&str], ranks: &[Rank], limits: &Limits) -> Vec<bool> {
    // The head and the tail leave at least half of the room to the lines between them.
    let head = fitting(lines.iter().take(limits.head), limits.bytes / 3);
    let tail = fitting(lines[head..].iter().rev().take(limits.tail), limits.bytes / 6);
    let is_middle = |at: usize| (head..lines.len() - tail).contains(&at);
    let mut order: Vec<usize> =
        (0..lines.len()).filter(|&at| !is_middle(at) || ranks[at] != Rank::Routine).collect();
    order.sort_by_key(|&at| {
        let is_ending = !is_middle(at) && at + ENDING_LINES >= lines.len();
        // Only the ranks before `FailureDetail` go ahead of the head and the tail, so the others tie here.
        let leading_rank = ranks[at].min(Rank::FailureDetail);
        // `None`, for the head and the tail, sorts first.
        let middle_rank = is_middle(at).then_some(ranks[at]);
        (!is_ending, leading_rank, middle_rank)
    });

    let mut kept = vec![false; lines.len()];
    let staying = fitting(order.iter().map(|&at| &lines[at]), limits.kept_bytes);
    order[..staying].iter().for_each(|&at| kept[at] = true);
    kept
}

/// How many of the first `lines` fit in `room` bytes. The first line counts whatever its size.
fn fitting<'a>(lines: impl Iterator<Item = &'a &'a str>, room: usize) -> usize {
    let mut count = 0;
    let mut used = 0;
    for line in lines {
        used += line.len();
        if count > 0 && used > room {
            break;
        }
        count += 1;
    }
    count
}
