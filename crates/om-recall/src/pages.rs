//! Lays an answer out in pages of a given size.

use om_text::{fenced, shrink_until_fits};
use om_tokens::{Tokens, count};

use crate::error::{MIN_PAGE_SIZE, RecallError};
use crate::found::{ImageRef, Quote};
use crate::piece::name;

/// One page of an answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// An entry is quoted as it was, escape codes included: make this printable for a terminal.
    pub text: String,
    /// The images of the entries on it, in order, for the host to send after the text.
    pub images: Vec<ImageRef>,
}

/// A piece of an answer.
pub(crate) enum Part<'a> {
    /// Our own words, with no foreign text at the start of a line. Clipped if a page cannot hold them.
    Line(String),
    /// Foreign text in a fence. It runs on over pages, and loses nothing.
    Quote(&'a Quote),
    /// What follows starts a page.
    Break,
}

/// The size of a page for a model with this context window.
pub fn page_size(window: Tokens) -> Tokens {
    const USUAL: Tokens = Tokens(4_000);
    /// A few pages in a row must not fill a small window.
    const SHARE_OF_WINDOW: f64 = 0.08;
    USUAL.min(window.times(SHARE_OF_WINDOW)).max(MIN_PAGE_SIZE)
}

/// Page `number` of `parts`, from one, with at most `size` tokens of text.
pub(crate) fn page(parts: &[Part<'_>], number: usize, size: Tokens) -> Result<Page, RecallError> {
    if size < MIN_PAGE_SIZE {
        return Err(RecallError::PageTooSmall);
    }
    let room = size - HEADING;
    let page = Page { text: String::new(), images: Vec::new() };
    let mut pager = Pager { room, left: room, images: 0, last: 1, wanted: number, page };
    for part in parts {
        match part {
            Part::Line(line) => pager.line(line),
            Part::Quote(quote) => {
                pager.quote(&quote.label, &quote.text);
                quote.images.iter().for_each(|image| pager.image(image));
            }
            Part::Break => pager.turn(),
        }
    }
    let Pager { last, page, .. } = pager;
    if number > last {
        return Err(RecallError::NoSuchPage { asked: number, last });
    }
    let more = if number < last {
        format!(" For more, repeat the call with page {}.", number + 1)
    } else {
        String::new()
    };
    Ok(Page { text: format!("Page {number} of {last}.{more}\n{}", page.text), ..page })
}

/// Kept free for the first line.
const HEADING: Tokens = Tokens(30);
/// More than ordinary text has, so that the first guess at what fits is not too short.
const BYTES_PER_TOKEN: usize = 5;

/// Lays out every page, to count them, and keeps one.
struct Pager {
    room: Tokens,
    left: Tokens,
    /// How many images the last page has.
    images: u64,
    last: usize,
    wanted: usize,
    page: Page,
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

    /// A page's images may cost as much again as its text, and there is always room for one.
    fn image(&mut self, image: &ImageRef) {
        if self.images > 0 && Tokens::IMAGE.0 * (self.images + 1) > self.room.0 {
            self.turn();
            self.line(&format!("More images of [{}].", name(image.entry.as_str())));
        }
        self.images += 1;
        if self.last == self.wanted {
            self.page.images.push(image.clone());
        }
    }

    fn add(&mut self, text: &str, cost: Tokens) {
        self.left -= cost;
        if self.last == self.wanted {
            self.page.text.push_str(text);
        }
    }

    fn turn(&mut self) {
        if self.left < self.room {
            self.last += 1;
            self.left = self.room;
            self.images = 0;
        }
    }
}

/// A long head of `text` whose rendering fits `room`: its length, the rendering and its cost. It ends
/// with a line where it can, and has one character even if that does not fit.
fn fitting(text: &str, room: Tokens, render: impl Fn(&str) -> String) -> (usize, String, Tokens) {
    let least = text.ceil_char_boundary(1);
    shrink_until_fits(room, text.len().min(room.0 as usize * BYTES_PER_TOKEN), |bytes| {
        let mut end = text.floor_char_boundary(bytes).max(least);
        if end < text.len() {
            end = text[..end].rfind('\n').filter(|&at| at > end / 2).map_or(end, |at| at + 1);
        }
        let rendered = render(&text[..end]);
        // Long text is counted in pieces, whose seams move when it joins a page.
        let cost = count(&rendered) + Tokens(rendered.len() as u64 / 1_024);
        ((end, rendered, cost), cost)
    })
}

fn ellipsis(head: &str, whole: &str) -> &'static str {
    if head.len() < whole.len() { "…" } else { "" }
}
