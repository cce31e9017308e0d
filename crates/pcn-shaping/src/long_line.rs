use std::borrow::Cow;
use std::fmt::Write;

use om_text::is_failure_line;

use crate::purpose::Purpose;

/// What a failure looks like deep inside a line, such as a log within JSON.
const FAILURE_WORDS: [&str; 5] = ["panicked at", "Traceback (most", "FAIL", "Error: ", "error: "];
/// A window is the text that is kept around one match. More than this would each be too short to read.
const MOST_WINDOWS: usize = 3;
/// A shorter word of a pattern is found by chance.
const LEAST_WORD_BYTES: usize = 3;
/// Each word costs a search of every long line.
const MOST_WORDS: usize = 16;

/// About `room` bytes of `line`: its start, its end, and a window around each word of the search or else
/// each sign of a failure. A line of up to twice `room` is returned whole.
pub(crate) fn shorten<'a>(line: &'a str, room: usize, purpose: &Purpose) -> Cow<'a, str> {
    if line.len() <= room.saturating_mul(2) {
        return line.into();
    }
    let mut hits: Vec<usize> = match purpose {
        Purpose::Search(Some(pattern)) => literal_words(pattern).filter_map(|word| line.find(word)).collect(),
        _ => FAILURE_WORDS.iter().filter_map(|word| line.find(word)).collect(),
    };
    hits.truncate(MOST_WINDOWS);
    hits.sort_unstable();
    // In fifths of the room: the end gets one, the windows share three, and the start gets two, or four
    // if there is no window or the line reports a failure. So the total can be over `room`.
    let head = if hits.is_empty() || is_failure_line(line) { room * 4 / 5 } else { room * 2 / 5 };
    let reach = room / 5 / hits.len().max(1);
    let windows = hits.iter().map(|&hit| hit.saturating_sub(reach)..hit + 2 * reach);

    let mut end = line.floor_char_boundary(head);
    let mut short = line[..end].to_owned();
    for window in windows.chain(std::iter::once(line.len() - room / 5..line.len())) {
        let start = line.floor_char_boundary(window.start).max(end);
        if start > end {
            let _ = write!(short, "[{} bytes omitted]", start - end);
        }
        end = line.floor_char_boundary(window.end).max(start);
        short.push_str(&line[start..end]);
    }
    short.into()
}

/// The literal words of a regex, whatever its dialect. The letter after a backslash, as in `\bword`, is no
/// part of a word.
pub(crate) fn literal_words(pattern: &str) -> impl Iterator<Item = &str> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let pieces = pattern.split('\\').enumerate().map(move |(index, piece)| match index {
        0 => piece,
        _ => piece.strip_prefix(is_word).unwrap_or(piece),
    });
    let words = pieces.flat_map(move |piece| piece.split(move |character| !is_word(character)));
    words.filter(|word| word.len() >= LEAST_WORD_BYTES).take(MOST_WORDS)
}
