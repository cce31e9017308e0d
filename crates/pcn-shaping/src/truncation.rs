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
/// These hold a verdict, or the host's note of where the full output is.
const ENDING_LINES: usize = 3;
/// A cut that saves less than one byte in this many is not worth the doubt that it raises.
const LEAST_SAVED_ONE_IN: usize = 10;

/// `text` without the lines that matter least, if it has too many lines or bytes.
pub(crate) fn truncate(text: &str, purpose: &Purpose, settings: &Truncation) -> Option<String> {
    let whole: Vec<&str> = text.split_inclusive('\n').collect();
    let limits = Limits::new(settings, purpose, &whole);
    // A long hit is noise around a match. Any other long line may be the answer, such as a
    // paragraph or a JSON document, so it is cut only when something must go, and has its share.
    let line_room = match purpose {
        Purpose::Search(Some(_)) => limits.line_bytes / 2,
        _ if text.len() > limits.room => (limits.line_bytes / 2).max(limits.bytes / 4 / whole.len()),
        _ if whole.len() >= limits.lines || text.len() > limits.bytes => usize::MAX,
        _ => return None,
    };
    let room_of = |line: &str| {
        let is_cut = line_room < usize::MAX || line.len() > limits.bytes;
        if is_cut { line_room.min(limits.bytes / 4) } else { usize::MAX }
    };
    let short: Vec<Cow<str>> = whole.iter().map(|line| shorten(line, room_of(line), purpose)).collect();
    let lines: Vec<&str> = short.iter().map(|line| &**line).collect();
    let bytes: usize = lines.iter().map(|line| line.len()).sum();

    let is_over = lines.len() >= limits.lines || text.len() > limits.bytes && bytes > limits.bytes / 4 * 3;
    let short = if is_over { without_least_needed(&lines, purpose, &limits) } else { lines.concat() };
    (short.len() <= text.len() - text.len() / LEAST_SAVED_ONE_IN).then_some(short)
}

/// The settings, as they apply to one output.
struct Limits {
    lines: usize,
    head: usize,
    tail: usize,
    bytes: usize,
    line_bytes: usize,
    /// The most bytes that stay, when there are that many which are not routine.
    room: usize,
}

impl Limits {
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
            room: raised(bytes, is_asked_for || *purpose == Purpose::Answer),
        }
    }
}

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
        if group[0] || text.iter().map(|line| line.len()).sum::<usize>() < LEAST_GAP_BYTES {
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

/// Whether each line stays, until the room is used up. The very end comes first, then new failures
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
        (!is_ending, ranks[at].min(Rank::FailureDetail), is_middle(at).then_some(ranks[at]))
    });

    let mut kept = vec![false; lines.len()];
    let staying = fitting(order.iter().map(|&at| &lines[at]), limits.room);
    order[..staying].iter().for_each(|&at| kept[at] = true);
    kept
}

/// How many of `lines` it takes to fill `room`. The first is kept whatever its size.
fn fitting<'a>(lines: impl Iterator<Item = &'a &'a str>, room: usize) -> usize {
    let mut used = 0;
    let fits = |line: &&&str| {
        let is_first = used == 0;
        used += line.len();
        is_first || used <= room
    };
    lines.take_while(fits).count()
}
