//! Lines about entries, chosen in any order and shown in the session's.

use std::collections::BTreeMap;
use std::ops::Range;

use om_session::Pos;
use om_tokens::Tokens;

use super::section::{Section, escape_closing_tag, heading_tokens, line_tokens};

/// At most one line for each position.
#[derive(Default)]
pub(super) struct Timeline {
    lines: BTreeMap<Pos, (String, Tokens)>,
    used: Tokens,
}

impl Timeline {
    /// Puts `line` at `pos`, in place of any that is there, if all lines then take no more than `limit`.
    /// Returns whether it did.
    pub(super) fn offer(&mut self, pos: Pos, line: String, limit: Tokens) -> bool {
        let line = escape_closing_tag(line);
        let tokens = line_tokens(&line);
        let used = self.used - self.tokens_at(pos) + tokens;
        if used <= limit {
            self.used = used;
            self.lines.insert(pos, (line, tokens));
        }
        used <= limit
    }

    /// The size of the line at `pos`; zero if there is none.
    pub(super) fn tokens_at(&self, pos: Pos) -> Tokens {
        self.lines.get(&pos).map_or(Tokens::ZERO, |(_, tokens)| *tokens)
    }

    pub(super) fn has_any(&self, range: Range<Pos>) -> bool {
        self.lines.range(range).next().is_some()
    }

    pub(super) fn used(&self) -> Tokens {
        self.used
    }

    pub(super) fn into_section(self, heading: &str) -> Section {
        let mut section = Section::new(heading, self.used + heading_tokens(heading));
        for (line, tokens) in self.lines.into_values() {
            section.push_counted(line, tokens);
        }
        section
    }
}
