//! Lays an answer out in pages of a given size.

use om_text::{fenced, shrink_until_fits};
use om_tokens::{Tokens, count};

use crate::error::{MIN_PAGE_SIZE, RecallError};
use crate::found::{ImageRef, Quote};
use crate::piece::label_safe;

/// One page of an answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// An entry is quoted as it was, escape codes included: make this printable for a terminal.
    pub text: String,
    /// The images of the entries on it, in order, for the host to send after the text.
    pub images: Vec<ImageRef>,
}

/// A part of an answer. Foreign text is any that we did not write, such as a tool's output.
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
            Part::Break => pager.next_page(),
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
/// A label is repeated on each page of its quote, and is clipped to this share of one.
const MOST_LABEL_SHARE: f64 = 0.5;
/// A quote that must be split starts on a new page if less than this share of the current one is free.
const LEAST_SPLIT_SHARE: f64 = 0.25;

/// Lays out every page, to count them, and keeps one.
struct Pager {
    /// The tokens that a page holds.
    room: Tokens,
    /// The tokens that are still free on the last page.
    left: Tokens,
    /// How many images the last page has.
    images: u64,
    /// The number of the last page so far, which is the one being filled.
    last: usize,
    /// The number of the page that is kept in `page`.
    wanted: usize,
    page: Page,
}

impl Pager {
    /// Adds `line` on this page or the next, clipped if it is longer than a page.
    fn line(&mut self, line: &str) {
        let (_, text, cost) = fitting(line, self.room, |head| [head, ellipsis(head, line), "\n"].concat());
        if cost > self.left {
            self.next_page();
        }
        self.add(&text, cost);
    }

    /// Adds `text` in a fence under `label`, over as many pages as it takes.
    fn quote(&mut self, label: &str, text: &str) {
        let (_, label, _) =
            fitting(label, self.room.times(MOST_LABEL_SHARE), |head| [head, ellipsis(head, label)].concat());
        let mut rest = text;
        loop {
            let label = [label.as_str(), if rest.len() < text.len() { ", continued" } else { "" }].concat();
            // `fenced` takes one line break as its own, which must not be the text's.
            let render = |head: &str| format!("{label}\n{}\n", fenced(&[head, "\n"].concat()));
            let (taken, piece, cost) = fitting(rest, self.left, render);
            let splits_too_soon = taken < rest.len() && self.left < self.room.times(LEAST_SPLIT_SHARE);
            let page_is_empty = self.left == self.room;
            if !page_is_empty && (cost > self.left || splits_too_soon) {
                self.next_page();
                continue;
            }
            self.add(&piece, cost);
            rest = &rest[taken..];
            if rest.is_empty() {
                return;
            }
            self.next_page();
        }
    }

    /// Adds `image`, on a new page if this one's images would cost more than `room`. One image always fits.
    fn image(&mut self, image: &ImageRef) {
        if self.images > 0 && Tokens::IMAGE.0 * (self.images + 1) > self.room.0 {
            self.next_page();
            self.line(&format!("More images of [{}].", label_safe(image.entry.as_str())));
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

    /// Starts a new page, unless the current one is still empty.
    fn next_page(&mut self) {
        if self.left < self.room {
            self.last += 1;
            self.left = self.room;
            self.images = 0;
        }
    }
}

/// Finds about the longest start of `text` whose rendering fits `room`, and returns its length in bytes, the
/// rendering and its cost. It ends with a line where it can, and has one character even if that does not fit.
fn fitting(text: &str, room: Tokens, render: impl Fn(&str) -> String) -> (usize, String, Tokens) {
    let least = text.ceil_char_boundary(1);
    shrink_until_fits(room, text.len().min(room.0 as usize * BYTES_PER_TOKEN), |bytes| {
        let mut end = text.floor_char_boundary(bytes).max(least);
        if end < text.len() {
            end = text[..end].rfind('\n').filter(|&at| at > end / 2).map_or(end, |at| at + 1);
        }
        let rendered = render(&text[..end]);
        // A margin of a token for each KiB: long text is counted in pieces, which split elsewhere on a page.
        let cost = count(&rendered) + Tokens(rendered.len() as u64 / 1_024);
        ((end, rendered, cost), cost)
    })
}

fn ellipsis(head: &str, whole: &str) -> &'static str {
    if head.len() < whole.len() { "…" } else { "" }
}
