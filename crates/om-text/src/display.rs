use std::borrow::Cow;
use std::iter;

use crate::Pattern;

/// `text` with nothing that a terminal would act on: no escape, control or bidi-override codes.
/// Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !has_unprintable(text) {
        return text.into();
    }
    outside_escapes(text).filter(|&character| !is_unprintable(character)).collect()
}

/// `text` without escape sequences such as colour codes. Other control codes stay.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    if !text.contains(ESC) {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(ESC) {
        plain.push_str(&rest[..at]);
        rest = after_escape(&rest[at..]);
    }
    (plain + rest).into()
}

/// `text` in a Markdown fence that it cannot close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    // Longer than any run of backticks in the text, and three at least.
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

const ESC: char = '\x1b';

/// One escape sequence at the start of a text: a control sequence such as a colour, a string such as a
/// window title, or a short code. A terminal lets an unclosed string swallow all that follows, failures
/// included, so here a string counts only if it is closed on its own line.
pub(crate) static ESCAPE: Pattern = Pattern::new(
    r"^\x1b (?: \[ [0-?]* [\x20-/]* [@-~] | [\]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\) | [\x20-/]* [0-~] )",
);

/// `text`, which starts with `ESC`, without that escape sequence. If the sequence is malformed, only the `ESC`
/// is removed.
fn after_escape(text: &str) -> &str {
    &text[ESCAPE.find(text.as_bytes()).map_or(ESC.len_utf8(), |escape| escape.end())..]
}

/// The characters of `rest` that are in no escape sequence.
pub(crate) fn outside_escapes(mut rest: &str) -> impl Iterator<Item = char> {
    iter::from_fn(move || {
        while rest.starts_with(ESC) {
            rest = after_escape(rest);
        }
        let character = rest.chars().next()?;
        rest = &rest[character.len_utf8()..];
        Some(character)
    })
}

fn has_unprintable(text: &str) -> bool {
    // Most texts are plain ASCII. With no early exit, the compiler checks many bytes at once.
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    !text.bytes().fold(true, |all, byte| all & is_plain(byte)) && text.contains(is_unprintable)
}

/// Whether it is a control code other than a line feed or a tab, or changes the direction of text.
pub(crate) fn is_unprintable(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}
