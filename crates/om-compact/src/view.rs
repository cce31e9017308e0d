use om_session::{Body, Branch, Pos, Role};
use om_tokens::Tokens;

/// The size of each message that the next request will hold, by our count.
#[derive(Clone, Debug)]
pub struct View {
    pub(crate) messages: Vec<Sized>,
    pub(crate) summary: Tokens,
    pub(crate) end: Pos,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sized {
    pub(crate) pos: Pos,
    pub(crate) kind: Kind,
    pub(crate) tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Reply,
    Result,
    Other,
}

impl View {
    /// The view of `branch` once the edits among `pending` have been appended.
    pub fn of(branch: &Branch, pending: &[Body]) -> Self {
        let edits: Vec<_> = pending
            .iter()
            .filter_map(|body| match body {
                Body::Edit(edit) => Some((branch.position(edit.target.as_str())?, edit.content.as_ref()?)),
                _ => None,
            })
            .collect();
        let messages = branch.view().map(|item| Sized {
            pos: item.pos,
            kind: match item.role {
                Role::Assistant(_) => Kind::Reply,
                Role::ToolResult(_) => Kind::Result,
                _ => Kind::Other,
            },
            tokens: match edits.iter().rfind(|(target, _)| *target == item.pos) {
                Some((_, content)) => content.tokens_in_place_of(item.content),
                None => branch.shown_tokens(item.pos),
            },
        });
        let summary = branch.view_before(branch.len()).0.map_or(Tokens::ZERO, |at| branch.stored_tokens(at));
        Self { messages: messages.collect(), summary, end: branch.len() }
    }

    /// The summary that stands before the messages.
    pub fn summary(&self) -> Tokens {
        self.summary
    }

    /// The messages, without the summary.
    pub fn message_tokens(&self) -> Tokens {
        self.messages.iter().map(|message| message.tokens).sum()
    }
}
