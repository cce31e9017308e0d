use om_session::{Branch, Content, Pos, ToolCall, ToolOutcome};
use om_text::Pattern;

use crate::Config;
use crate::draft::LEAST_BYTES;

/// A tool result, stored or about to be.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    /// The call that it answers, if that is known.
    pub call: Option<&'a ToolCall>,
    /// What the host records about it.
    pub outcome: &'a ToolOutcome,
    /// What the tool returned.
    pub content: &'a Content,
}

/// oh-my-pi's `[path#1A2B]`, to which its next edit must refer.
pub(crate) static HASHLINE_HEADER: Pattern = Pattern::new(r"(?m)^\[.+\#[[:xdigit:]]+\]\r?$");

impl<'a> Arrival<'a> {
    /// The tool result at `pos`, without our edits. `None` if something else, or nothing, is there.
    pub fn at(branch: &'a Branch, pos: Pos) -> Option<Self> {
        let item = (pos < branch.len()).then(|| branch.source(pos))??;
        Some(Self { outcome: item.outcome()?, call: branch.call_of(pos), content: item.content })
    }

    /// Its text, unless it is protected, or too short for any rewrite to pay.
    pub(crate) fn open_text(&self, config: &Config) -> Option<&'a str> {
        let ToolOutcome { tool, is_error, pruned, .. } = self.outcome;
        let text = self.content.only_text().filter(|text| text.len() > LEAST_BYTES)?;
        let protected = *pruned
            || tool == "recall"
            || tool == "read" && !is_error
            || config.protected_tools.contains(tool)
            || HASHLINE_HEADER.is_in(text);
        (!protected).then_some(text)
    }
}
