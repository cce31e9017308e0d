use om_tokens::{Tokens, count};

/// The hosts wrap the summary in this tag, so quoted text must not close it.
pub(super) const CLOSING_TAG: &str = "</summary";

/// Lines under a heading, within a budget. With no lines it is nothing at all.
pub(super) struct Section {
    heading: String,
    lines: Vec<String>,
    budget: Tokens,
    used: Tokens,
}

impl Section {
    pub(super) fn new(heading: &str, budget: Tokens) -> Self {
        Self { used: heading_tokens(heading), heading: heading_line(heading), lines: Vec::new(), budget }
    }

    /// Adds `line` if it fits.
    pub(super) fn push(&mut self, line: String) -> bool {
        let line = defused(line);
        let tokens = line_tokens(&line);
        self.push_counted(line, tokens)
    }

    /// Adds `line`, which takes at most `tokens` with its line break, if it fits.
    pub(super) fn push_counted(&mut self, line: String, tokens: Tokens) -> bool {
        let fits = tokens <= self.left();
        if fits {
            self.used += tokens;
            self.lines.push(line);
        }
        fits
    }

    /// For lines that were chosen newest first.
    pub(super) fn reversed(mut self) -> Self {
        self.lines.reverse();
        self
    }

    /// Adds all of `other`, which was given part of this one's budget.
    pub(super) fn nest(&mut self, other: Self) {
        if !other.lines.is_empty() {
            self.used += other.used;
            let mut text = other.into_text();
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
pub(super) fn defused(line: String) -> String {
    if line.contains(CLOSING_TAG) { line.replace(CLOSING_TAG, r"<\/summary") } else { line }
}
