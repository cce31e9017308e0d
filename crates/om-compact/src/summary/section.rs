//! One section of the summary, which never grows past its budget.

use om_tokens::{Tokens, count};

/// The hosts wrap the summary in this tag, so quoted text must not close it.
pub(super) const CLOSING_TAG: &str = "</summary";

/// Lines under a heading, within a budget. With no lines it renders as nothing, heading included.
pub(super) struct Section {
    heading: String,
    lines: Vec<String>,
    budget: Tokens,
    used: Tokens,
}

impl Section {
    /// An empty `heading` gives a section of bare lines, as for nesting in another.
    pub(super) fn new(heading: &str, budget: Tokens) -> Self {
        Self { used: heading_tokens(heading), heading: heading_line(heading), lines: Vec::new(), budget }
    }

    /// Adds `line` if it fits, and returns whether it did.
    pub(super) fn push(&mut self, line: String) -> bool {
        let line = escape_closing_tag(line);
        let tokens = line_tokens(&line);
        self.push_counted(line, tokens)
    }

    /// Like [`push`](Self::push), for a line that is already escaped and takes `tokens` with its line break.
    pub(super) fn push_counted(&mut self, line: String, tokens: Tokens) -> bool {
        let fits = tokens <= self.left();
        if fits {
            self.used += tokens;
            self.lines.push(line);
        }
        fits
    }

    /// Reverses the lines, so that those chosen newest first are shown oldest first.
    pub(super) fn reversed(mut self) -> Self {
        self.lines.reverse();
        self
    }

    /// Adds all of `other` with no check that it fits, since it was given part of this one's budget.
    pub(super) fn nest(&mut self, other: Self) {
        if !other.lines.is_empty() {
            self.used += other.used;
            let mut text = other.into_text();
            // Of its two closing line breaks, joining the lines puts one back.
            text.pop();
            self.lines.push(text);
        }
    }

    pub(super) fn left(&self) -> Tokens {
        self.budget - self.used
    }

    pub(super) fn tokens(&self) -> Tokens {
        if self.lines.is_empty() { Tokens::ZERO } else { self.used }
    }

    pub(super) fn into_text(self) -> String {
        if self.lines.is_empty() {
            return String::new();
        }
        format!("{}{}\n\n", self.heading, self.lines.join("\n").trim_end_matches('\n'))
    }
}

fn heading_line(heading: &str) -> String {
    if heading.is_empty() { String::new() } else { format!("## {heading}\n") }
}

/// What a section with this heading takes before its first line.
pub(super) fn heading_tokens(heading: &str) -> Tokens {
    line_tokens(&heading_line(heading))
}

/// What `line` takes with its line break.
pub(super) fn line_tokens(line: &str) -> Tokens {
    count(line) + Tokens(1)
}

/// Escapes the closing tag, so that quoted text cannot end the summary.
pub(super) fn escape_closing_tag(line: String) -> String {
    if line.contains(CLOSING_TAG) { line.replace(CLOSING_TAG, r"<\/summary") } else { line }
}
