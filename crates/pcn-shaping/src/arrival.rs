use std::borrow::Cow;

use om_session::{Activity, Block, Branch, Content, Json, Pos, ToolCall, ToolKind, ToolOutcome};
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

/// A result that a strategy may rewrite.
pub(crate) struct Unprotected<'a> {
    /// Its text blocks, joined.
    pub(crate) text: Cow<'a, str>,
    pub(crate) activity: Cow<'a, Activity>,
}

/// oh-my-pi's `[path#1A2B]`, to which its next edit must refer.
pub(crate) static HASHLINE_HEADER: Pattern = Pattern::new(r"(?m)^\[.+\#[[:xdigit:]]+\]\r?$");

impl<'a> Arrival<'a> {
    /// The tool result at `pos`, without our edits. `None` if something else, or nothing, is there.
    pub fn at(branch: &'a Branch, pos: Pos) -> Option<Self> {
        let item = (pos < branch.len()).then(|| branch.source(pos))??;
        Some(Self { outcome: item.outcome()?, call: branch.call_of(pos), content: item.content })
    }

    /// `None` if it is protected, holds more than text, or is too short for any rewrite to pay.
    pub(crate) fn unprotected(
        &self,
        branch: &'a Branch,
        pos: Pos,
        config: &Config,
    ) -> Option<Unprotected<'a>> {
        let text = self.content.text();
        let is_text = self.content.0.iter().all(|block| matches!(block, Block::Text { .. }));
        if !is_text || text.len() <= LEAST_BYTES || self.outcome.pruned || HASHLINE_HEADER.is_in(&text) {
            return None;
        }
        let activity = self.activity(branch, pos);
        (!is_protected(&activity, config)).then_some(Unprotected { text, activity })
    }

    fn activity(&self, branch: &'a Branch, pos: Pos) -> Cow<'a, Activity> {
        if let Some(stored) = (pos < branch.len()).then(|| branch.activity(pos)).flatten() {
            return Cow::Borrowed(stored);
        }
        let by_name = ToolCall::new("", &self.outcome.tool, Json::of(&()));
        Cow::Owned(branch.describe(self.call.unwrap_or(&by_name), Some(self.outcome)))
    }
}

/// A name in `protectedTools` also stands for the tools that do the same job under other names.
fn is_protected(activity: &Activity, config: &Config) -> bool {
    let is_listed =
        |name: &str| config.protected_tools.iter().any(|listed| listed.eq_ignore_ascii_case(name));
    let by_kind = match activity.kind {
        ToolKind::Recall | ToolKind::Ask | ToolKind::Todo => true,
        ToolKind::Read => activity.tool == "read" && !activity.failed,
        ToolKind::Edit => activity.tool != "write" && is_listed("edit"),
        ToolKind::Delegate => is_listed("task"),
        _ => false,
    };
    by_kind || is_listed(&activity.tool) || activity.nested.iter().any(|nested| is_protected(nested, config))
}
