use std::borrow::Cow;

use crate::display::{is_unprintable, outside_escapes};

const ELLIPSIS: &str = "…";

/// `text` if it fits in `max_bytes`, or else as much of its head as fits with `…` after it.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    match max_bytes.checked_sub(ELLIPSIS.len()) {
        Some(room) => [&text[..text.floor_char_boundary(room)], ELLIPSIS].concat().into(),
        None => text[..text.floor_char_boundary(max_bytes)].into(),
    }
}

/// `text` as one printable line of at most `max_bytes`, each run of white space as one space.
/// It reads no further than it must.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let mut line = String::new();
    let mut after_space = false;
    for character in outside_escapes(text) {
        if character.is_whitespace() {
            after_space = !line.is_empty();
        } else if !is_unprintable(character) {
            if after_space {
                line.push(' ');
                after_space = false;
            }
            line.push(character);
            if line.len() > max_bytes {
                return clip(&line, max_bytes).into_owned();
            }
        }
    }
    line
}
