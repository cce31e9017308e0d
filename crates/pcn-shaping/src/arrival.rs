use std::borrow::Cow;

use om_session::{Activity, Block, Branch, Content, Json, Pos, ToolCall, ToolKind, ToolOutcome};
use om_text::Pattern;

use crate::Config;
use crate::draft::LEAST_SAVED_BYTES;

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
        if pos >= branch.len() {
            return None;
        }
        let item = branch.source(pos)?;
        Some(Self { outcome: item.outcome()?, call: branch.call_of(pos), content: item.content })
    }

    /// The result's text and what its call did, if a strategy may rewrite it. `None` if it holds more than
    /// text, is too short for a rewrite to pay, was pruned by the host, has a header that an edit will need,
    /// or comes from a protected tool.
    pub(crate) fn unprotected(
        &self,
        branch: &'a Branch,
        pos: Pos,
        config: &Config,
    ) -> Option<Unprotected<'a>> {
        let text = self.content.text();
        let is_text = self.content.0.iter().all(|block| matches!(block, Block::Text { .. }));
        if !is_text || text.len() <= LEAST_SAVED_BYTES || self.outcome.pruned || HASHLINE_HEADER.is_in(&text)
        {
            return None;
        }
        let activity = self.activity(branch, pos);
        (!is_protected(&activity, config)).then_some(Unprotected { text, activity })
    }

    /// What the call did: the branch's cached answer if the result is stored, or else worked out here.
    fn activity(&self, branch: &'a Branch, pos: Pos) -> Cow<'a, Activity> {
        if pos < branch.len()
            && let Some(stored) = branch.activity(pos)
        {
            return Cow::Borrowed(stored);
        }
        // If the call is not known, the tool's name is all there is to go by.
        let by_name = ToolCall::new("", &self.outcome.tool, Json::of(&()));
        Cow::Owned(branch.describe(self.call.unwrap_or(&by_name), Some(self.outcome)))
    }
}

/// Whether the result must stay whole: its tool, or one that it ran, is always protected or is listed in
/// `protectedTools`. There, `edit` and `task` also stand for tools that do the same job under other names.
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
