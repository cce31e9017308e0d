//! What one session is told of the project's memory.

use std::cmp::Reverse;

use om_ledger::Ledger;
use om_session::{Body, Branch};
use om_text::masked;
use om_tokens::{Tokens, count};
use serde::{Deserialize, Serialize};

use super::markdown::Item;

/// The most tokens of project memory that a session is told.
pub const SESSION_TOKENS: Tokens = Tokens(1_500);

/// The kind of the record on the branch.
const RECORD: &str = "om.project";
const BULLET: &str = "\n- ";
const HEADING: &str = "The user said the following in earlier sessions of this project, in these words. Follow it, \
    unless they say otherwise in this session. Where two items conflict, the later holds.";

/// The project's memory as it was when a session began. It is stored on the branch, so that the session's
/// requests stay the same when the memory changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Briefing {
    /// What the model is sent, in at most [`SESSION_TOKENS`].
    pub text: String,
    /// How many items it holds.
    pub items: usize,
    /// Their ids, in the text's order.
    #[serde(default)]
    pub ids: Vec<String>,
    /// How many more did not fit.
    pub left_out: usize,
}

impl Briefing {
    /// As many of `items` as fit: first those that the person wrote down themselves, then the newest. They
    /// keep their order in the text. `None` if `items` is empty.
    pub fn of(items: &[Item]) -> Option<Self> {
        if items.is_empty() {
            return None;
        }
        let lines: Vec<String> = items.iter().map(line).collect();
        let chosen = fitting(items, &lines);
        let text = [HEADING].into_iter().chain(chosen.iter().map(|&index| lines[index].as_str())).collect();
        let ids = chosen.iter().map(|&index| items[index].id()).collect();
        Some(Self { text, ids, items: chosen.len(), left_out: items.len() - chosen.len() })
    }

    /// Its text without the items that the person has since forgotten in this session; `None` if none is left.
    pub fn text_without_forgotten(&self, ledger: &Ledger) -> Option<String> {
        let is_forgotten = |index: usize| self.ids.get(index).is_some_and(|id| ledger.is_forgotten(id));
        // An item's further lines are indented, so a bullet at the start of a line always begins an item.
        let mut parts = self.text.split(BULLET);
        let heading = parts.next()?;
        let items = parts.enumerate().filter(|(index, _)| !is_forgotten(*index));
        let items: String = items.flat_map(|(_, item)| [BULLET, item]).collect();
        (!items.is_empty()).then(|| format!("{heading}{items}"))
    }

    /// The entry that keeps it on a branch.
    pub fn record(&self) -> Body {
        Body::record(RECORD, self)
    }

    /// The briefing that `branch` began with, if any. Its record stands before the first reply.
    pub fn on(branch: &Branch) -> Option<Self> {
        let first_reply = branch.replies().first().copied().unwrap_or(branch.len());
        (0..first_reply).find_map(|pos| match &branch.entry(pos).body {
            Body::Record(record) if record.kind == RECORD => record.data.read(),
            _ => None,
        })
    }
}

/// The indices, in order, of the `items` whose `lines` fit in [`SESSION_TOKENS`] below the heading.
fn fitting(items: &[Item], lines: &[String]) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..items.len()).collect();
    // A token has at least one byte, so a short memory need not wait for the tokenizer to load.
    if (HEADING.len() + lines.concat().len()) as u64 <= SESSION_TOKENS.0 {
        return indices;
    }
    // An item with a source was found in a prompt, and comes after those that the person wrote down.
    indices.sort_by_key(|&index| (items[index].source.is_some(), Reverse(index)));
    let mut room = SESSION_TOKENS - count(HEADING);
    let mut chosen = Vec::new();
    for index in indices {
        let size = count(&lines[index]);
        if size <= room {
            room -= size;
            chosen.push(index);
        }
    }
    chosen.sort_unstable();
    chosen
}

/// `item` as a bullet on a new line, with its date. It is masked again, since the file may be edited by hand.
fn line(item: &Item) -> String {
    let date = item.stated.map(|at| format!(" ({})", at.strftime("%F"))).unwrap_or_default();
    format!("\n{}{date}", masked(&item.bullet()))
}
