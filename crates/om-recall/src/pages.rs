use std::borrow::Cow;

use om_text::fenced;
use om_tokens::{Tokens, count};

use crate::RecallError;

/// Page `number` of `parts`, from one, in at most `size` tokens.
pub(crate) fn page(parts: &[Part<'_>], number: usize, size: Tokens) -> Result<String, RecallError> {
    if size < MIN_PAGE_SIZE {
        return Err(RecallError::PageTooSmall);
    }
    let room = size - HEADING;
    let mut pager = Pager { room, left: room, last: 1, wanted: number, text: String::new() };
    for part in parts {
        match part {
            Part::Line(line) => pager.line(line),
            Part::Quote { label, text } => pager.quote(label, text),
            Part::Break => pager.turn(),
        }
    }
    let Pager { last, text, .. } = pager;
    match number {
        asked if asked > last => Err(RecallError::NoSuchPage { asked, last }),
        _ if number == last => Ok(format!("Page {number} of {last}.\n{text}")),
        _ => Ok(format!(
            "Page {number} of {last}. For more, repeat the call with page {}.\n{text}",
            number + 1
        )),
    }
}

/// A piece of an answer.
pub(crate) enum Part<'a> {
    /// Our own words, with no foreign text at the start of a line. Clipped if a page cannot hold them.
    Line(String),
    /// Foreign text in a fence. It runs on over pages, and loses nothing.
    Quote { label: String, text: Cow<'a, str> },
    /// What follows starts a page.
    Break,
}

/// The smallest page that has room for a heading, a label and some text.
pub const MIN_PAGE_SIZE: Tokens = Tokens(100);

/// Kept free for the first line.
const HEADING: Tokens = Tokens(30);
/// More than ordinary text has, so that the first guess at what fits is not too short.
const BYTES_PER_TOKEN: f64 = 5.0;

/// Lays out every page, to count them, and keeps the text of one.
struct Pager {
    room: Tokens,
    left: Tokens,
    last: usize,
    wanted: usize,
    text: String,
}

impl Pager {
    fn line(&mut self, line: &str) {
        let (_, text, cost) = fitting(line, self.room, |head| [head, ellipsis(head, line), "\n"].concat());
        if cost > self.left {
            self.turn();
        }
        self.add(&text, cost);
    }

    fn quote(&mut self, label: &str, text: &str) {
        let (_, label, _) =
            fitting(label, self.room.times(0.5), |head| [head, ellipsis(head, label)].concat());
        let mut rest = text;
        loop {
            let label = [label.as_str(), if rest.len() < text.len() { ", continued" } else { "" }].concat();
            // `fenced` takes one line break as its own, which must not be the text's.
            let render = |head: &str| format!("{label}\n{}\n", fenced(&[head, "\n"].concat()));
            let (taken, piece, cost) = fitting(rest, self.left, render);
            let is_scrap = taken < rest.len() && self.left < self.room.times(0.25);
            if self.left < self.room && (cost > self.left || is_scrap) {
                self.turn();
                continue;
            }
            self.add(&piece, cost);
            rest = &rest[taken..];
            if rest.is_empty() {
                return;
            }
            self.turn();
        }
    }

    fn add(&mut self, text: &str, cost: Tokens) {
        self.left -= cost;
        if self.last == self.wanted {
            self.text.push_str(text);
        }
    }

    fn turn(&mut self) {
        if self.left < self.room {
            (self.last, self.left) = (self.last + 1, self.room);
        }
    }
}

/// A long head of `text` whose rendering fits `room`: its length, the rendering and its cost. It ends
/// with a line where it can, and has one character even if that does not fit.
fn fitting(text: &str, room: Tokens, render: impl Fn(&str) -> String) -> (usize, String, Tokens) {
    let least = text.ceil_char_boundary(1);
    let mut guess = room.as_f64() * BYTES_PER_TOKEN;
    loop {
        let mut end = text.floor_char_boundary(guess as usize).max(least);
        if end < text.len() {
            end = text[..end].rfind('\n').filter(|&at| at > end / 2).map_or(end, |at| at + 1);
        }
        let rendered = render(&text[..end]);
        // Long text is counted in pieces, whose seams move when it joins a page.
        let cost = count(&rendered) + Tokens(rendered.len() as u64 / 1_024);
        if cost <= room || end == least {
            return (end, rendered, cost);
        }
        guess = end as f64 * room.as_f64() / cost.as_f64() * 0.95;
    }
}

fn ellipsis(head: &str, whole: &str) -> &'static str {
    if head.len() < whole.len() { "…" } else { "" }
}
