use std::borrow::Cow;
use std::ops::Range;

use om_tokens::{Tokens, count};

use crate::{clip, is_failure_line, shrink_until_fits};

/// The most that is kept of one failure line.
const FAILURE_BYTES: usize = 300;
/// The most bytes that a token of ordinary text has; only padding has more. Text longer than this many
/// times a budget can be cut without being counted.
pub const MOST_BYTES_PER_TOKEN: usize = 8;

/// The head of `text`, the failure lines from its middle, and its tail, in at most `max_bytes`.
/// A marker says what each gap held. Lines stay whole unless that would waste half the room.
pub fn excerpt(text: &str, max_bytes: usize) -> Cow<'_, str> {
    // The longest that a marker can be, with a line break on each side.
    let marker_bytes = marker(text.len(), "bytes").len() + "\n\n".len();
    if text.len() <= max_bytes || max_bytes < 2 * marker_bytes {
        return clip(text, max_bytes);
    }
    let mut room = max_bytes - marker_bytes;
    // Failure lines may take two thirds of the room. The head and the tail share what they leave.
    let middle = head_end(text, room / 6)..tail_start(text, room / 6);
    let mut kept = failures(text, middle, room * 2 / 3, marker_bytes);
    room -= kept.iter().map(|line| line.len() + marker_bytes).sum::<usize>();
    let head = head_end(text, room / 2);
    kept.extend([0..head, tail_start(text, room - head)..text.len()]);
    kept.sort_by_key(|range| range.start);

    let mut short = String::with_capacity(max_bytes);
    let mut end = 0;
    // The ranges may overlap, so each is copied only from where the last one ended.
    for range in kept {
        if range.start > end {
            push_gap(&mut short, &text[end..range.start]);
        }
        short.push_str(&text[range.start.max(end)..range.end.max(end)]);
        end = end.max(range.end);
    }
    short.into()
}

/// An [`excerpt`] of at most `budget` tokens.
pub fn fit(text: &str, budget: Tokens) -> Cow<'_, str> {
    let most = usize::try_from(budget.0).unwrap_or(usize::MAX).saturating_mul(MOST_BYTES_PER_TOKEN);
    shrink_until_fits(budget, most.min(text.len()), |max_bytes| {
        let short = excerpt(text, max_bytes);
        // No token is shorter than a byte, so a text this short fits without being counted.
        let tokens = if short.len() as u64 <= budget.0 { Tokens::ZERO } else { count(&short) };
        (short, tokens)
    })
}

/// Where the first failure lines of `middle` are, as many as fit in `room` with a marker each. A repeated
/// line is kept once, and a long one is cut to `FAILURE_BYTES`.
fn failures(text: &str, middle: Range<usize>, mut room: usize, marker_bytes: usize) -> Vec<Range<usize>> {
    let mut kept: Vec<Range<usize>> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    // The line that the head cuts into is judged whole.
    let mut start = text[..middle.start].rfind('\n').map_or(0, |at| at + 1);
    for line in text[start..].split_inclusive('\n') {
        if start >= middle.end || room < 2 * marker_bytes {
            break;
        }
        if is_failure_line(line) && seen.insert(line) {
            let length = line.floor_char_boundary(FAILURE_BYTES.min(room - marker_bytes));
            let fits = length == line.floor_char_boundary(FAILURE_BYTES);
            // Only the first line is cut further to fit, so that some failure always shows.
            if fits || kept.is_empty() {
                kept.push(start..start + length);
                room -= length + marker_bytes;
            }
        }
        start += line.len();
    }
    kept
}

/// Where a head of at most `room` bytes ends: after a whole line, unless that wastes half the room.
fn head_end(text: &str, room: usize) -> usize {
    let most = text.floor_char_boundary(room);
    text[..most].rfind('\n').map(|at| at + 1).filter(|&end| end >= room / 2).unwrap_or(most)
}

/// Where a tail of at most `room` bytes starts: at a whole line, unless that wastes half the room.
fn tail_start(text: &str, room: usize) -> usize {
    let least = text.ceil_char_boundary(text.len() - room);
    if text[..least].ends_with('\n') {
        return least;
    }
    text[least..].find('\n').filter(|&at| at < room / 2).map_or(least, |at| least + at + 1)
}

/// Appends the marker for the omitted text `gap`, on its own line. It counts lines if they are whole, and
/// bytes otherwise.
fn push_gap(short: &mut String, gap: &str) {
    let at_line_start = short.is_empty() || short.ends_with('\n');
    if !at_line_start {
        short.push('\n');
    }
    if at_line_start && gap.ends_with('\n') {
        short.push_str(&marker(memchr::memchr_iter(b'\n', gap.as_bytes()).count(), "lines"));
    } else {
        short.push_str(&marker(gap.len(), "bytes"));
    }
    short.push('\n');
}

fn marker(number: usize, units: &str) -> String {
    format!("[{number} {} omitted]", if number == 1 { units.trim_end_matches('s') } else { units })
}
