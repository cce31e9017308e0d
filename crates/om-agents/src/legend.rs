//! The ids that a fork can cite. The agent's messages carry none, so a short list ties them to its steps.

use std::ops::Range;

use om_session::{Branch, Item, Pos, Role};
use om_text::clip;

use crate::findings::Citable;
use crate::listing::{LABEL, sanitized_line};
use crate::source::{has_users_words, subject};

/// A list with one line and one id for each stretch of consecutive steps in a range. A step is a message,
/// with its results if it is a reply. Citing a line's id cites the whole stretch.
#[derive(Debug, Default)]
pub(crate) struct Legend {
    pub(crate) stretches: Vec<Citable>,
    /// How each stretch begins, not yet masked.
    openings: Vec<String>,
}

/// Each line costs about 25 uncached tokens, so the steps of a long range share lines.
const MOST_LINES: usize = 24;
/// Enough to recognise a step by.
const OPENING_BYTES: usize = 80;
/// What is copied of a text to make an opening of. Masking needs to see a key whole.
const COPIED_BYTES: usize = 400;

impl Legend {
    pub(crate) fn of(branch: &Branch, range: Range<Pos>) -> Self {
        let items: Vec<Item> = range.filter_map(|pos| Self::citable_at(branch, pos)).collect();
        let steps: Vec<&[Item]> = items.chunk_by(|_, next| next.outcome().is_some()).collect();
        let mut legend = Self::default();
        let steps_per_line = steps.len().div_ceil(MOST_LINES).max(1);
        for stretch in steps.chunks(steps_per_line) {
            let items = stretch.concat();
            let last = items[items.len() - 1];
            legend.openings.push(opening(items[0], branch));
            legend.stretches.push(Citable {
                entries: items.iter().map(|item| item.id.clone()).collect(),
                end: last.pos + 1,
                at: last.at,
                has_users_words: items.iter().any(|item| has_users_words(item.role, item.content)),
            });
        }
        legend
    }

    /// The message at `pos`, if a fork may cite it. Our own hold only what is recorded already.
    pub(crate) fn citable_at(branch: &Branch, pos: Pos) -> Option<Item<'_>> {
        branch.shown(pos).filter(|item| !item.role.is_ours())
    }

    pub(crate) fn render(&self) -> String {
        let line = |(stretch, opening): (&Citable, &String)| {
            format!("{LABEL} {}] {}\n", stretch.entries[0], shortened(opening))
        };
        self.stretches.iter().zip(&self.openings).map(line).collect()
    }

    /// The index of the stretch that holds the entry `id`.
    pub(crate) fn find(&self, id: &str) -> Option<usize> {
        self.stretches.iter().position(|stretch| stretch.entries.iter().any(|entry| entry.as_str() == id))
    }
}

/// Who speaks in `item`, and its first call or else the start of its text. The agent reads it, so is "you".
fn opening(item: Item<'_>, branch: &Branch) -> String {
    if let Some(call) = item.content.calls().next() {
        let activity = branch.describe(call, None);
        return format!("you: {} {}", activity.tool, clip(&subject(call, &activity), COPIED_BYTES));
    }
    let speaker = match item.role {
        Role::User => "user",
        Role::Assistant(_) => "you",
        Role::ToolResult(_) => "result",
        Role::Shell { .. } | Role::Injected { .. } | Role::BranchSummary => "notice",
    };
    format!("{speaker}: {}", clip(&item.content.text(), COPIED_BYTES))
}

/// An opening on one line, cut between words: a host that masks its own secrets would not know half of one.
fn shortened(opening: &str) -> String {
    let line = sanitized_line(opening, OPENING_BYTES);
    match line.strip_suffix('…') {
        Some(cut) => format!("{}…", cut.trim_end_matches(|c: char| c.is_ascii_graphic())),
        None => line,
    }
}
