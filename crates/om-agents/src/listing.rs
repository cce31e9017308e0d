//! Text that is safe to put before a worker, and lists of memories within a budget.

use om_ledger::{Observation, Reflection};
use om_text::{MOST_BYTES_PER_TOKEN, clip, masked, one_line};
use om_tokens::{Tokens, count};

/// How each source entry opens.
pub(crate) const LABEL: &str = "[Source entry id:";
/// The cost of the line break after each line of a list.
const LINE_BREAK: Tokens = Tokens(1);
/// The most that is shown of one memory.
const MEMORY_BYTES: usize = 2_000;

/// `text` without control codes, secrets or our label, so that it is safe to show a worker.
pub(crate) fn sanitized(text: &str) -> String {
    masked(text).replace(LABEL, "[quoted id:")
}

/// [`sanitized`] on one line. It is sanitized twice, since joining lines can make a label that was not there.
pub(crate) fn sanitized_line(text: &str, max_bytes: usize) -> String {
    sanitized(&one_line(&sanitized(text), max_bytes))
}

/// Each line of `text` behind `mark`, so that none can pass for a line of ours. Blank lines are left out.
pub(crate) fn quoted(mark: &str, text: &str) -> String {
    let lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']).map(str::trim_end);
    lines.filter(|line| !line.is_empty()).flat_map(|line| [mark, line, "\n"]).collect()
}

/// The most bytes that may be needed to fill `budget`.
pub(crate) fn bytes_for(budget: Tokens) -> usize {
    usize::try_from(budget.0).unwrap_or(usize::MAX).saturating_mul(MOST_BYTES_PER_TOKEN)
}

/// Copies of the first memories of `all`, enough to fill `budget`. It goes by bytes, so nothing is tokenised.
pub(crate) fn copy_for<'a, T: Memory + Clone + 'a>(
    budget: Tokens,
    all: impl Iterator<Item = &'a T>,
) -> Vec<T> {
    let mut room = bytes_for(budget);
    let mut copies = Vec::new();
    for memory in all {
        if room == 0 {
            break;
        }
        room = room.saturating_sub(memory.content().len().min(MEMORY_BYTES));
        copies.push(memory.clone());
    }
    copies
}

/// An observation or a reflection.
pub(crate) trait Memory {
    fn content(&self) -> &str;

    /// Its line where the worker has no use for its id.
    fn bullet(&self) -> String {
        format!("- {}", self.content())
    }
}

impl Memory for Observation {
    fn content(&self) -> &str {
        &self.content
    }
}

impl Memory for Reflection {
    fn content(&self) -> &str {
        &self.content
    }
}

/// The first lines of a list that fit a budget.
pub(crate) struct Listing {
    lines: Vec<String>,
    pub(crate) tokens: Tokens,
}

impl Listing {
    pub(crate) fn within(budget: Tokens, lines: impl Iterator<Item = String>) -> Self {
        let mut listing = Self { lines: Vec::new(), tokens: Tokens::ZERO };
        for line in lines.map(|line| sanitized_line(&line, MEMORY_BYTES)) {
            // One long memory must not leave the list empty. At one byte for each token it is sure to fit.
            let too_long = listing.lines.is_empty() && count(&line) >= budget;
            let line =
                if too_long { clip(&line, (budget - LINE_BREAK).0 as usize).into_owned() } else { line };
            let tokens = listing.tokens + count(&line) + LINE_BREAK;
            if tokens > budget {
                break;
            }
            listing.tokens = tokens;
            listing.lines.push(line);
        }
        listing
    }

    pub(crate) fn len(&self) -> usize {
        self.lines.len()
    }

    /// For a list that was chosen newest first.
    pub(crate) fn reversed(mut self) -> Self {
        self.lines.reverse();
        self
    }

    /// The lines under `heading`, and a blank line; nothing for an empty list.
    pub(crate) fn section(&self, heading: &str) -> String {
        if self.lines.is_empty() {
            String::new()
        } else {
            format!("{heading}\n{}\n\n", self.lines.join("\n"))
        }
    }
}
