//! The sizes of the messages in view, kept up to date as the branch grows.

use om_session::{Body, Branch, Pos, Role};
use om_tokens::Tokens;

/// The size of each message that the next request will hold, by our count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub(crate) messages: Vec<MessageSize>,
    /// The length of the branch.
    pub(crate) end: Pos,
    /// Where the latest compaction stands on the branch.
    pub(crate) compacted_at: Option<Pos>,
    summary: Tokens,
    /// The sum of `messages`.
    total: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MessageSize {
    pub(crate) pos: Pos,
    pub(crate) sender: Sender,
    pub(crate) tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sender {
    Agent,
    Tool,
    Other,
}

impl View {
    /// The view of `branch`.
    pub fn of(branch: &Branch) -> Self {
        let mut view = Self::default();
        view.advance(branch);
        view
    }

    /// Takes in the entries that are new. After an edit it sizes again from the edited message on.
    pub(crate) fn advance(&mut self, branch: &Branch) {
        let (compacted_at, start) = branch.view_before(branch.len());
        if compacted_at != self.compacted_at {
            let summary = compacted_at.map_or(Tokens::ZERO, |at| branch.stored_tokens(at));
            *self = Self { end: start, compacted_at, summary, ..Self::default() };
        }
        let edited = (self.end..branch.len()).filter_map(|pos| target(branch, &branch.entry(pos).body));
        // The earliest message in view that a new entry edits, or else the first new entry.
        let from = edited.filter(|&pos| pos >= start).fold(self.end, Pos::min);
        self.total -= self.tokens_from(from);
        self.messages.truncate(self.index(from));
        for item in (from..branch.len()).filter_map(|pos| branch.shown(pos)) {
            self.push(item.pos, item.role, branch.shown_tokens(item.pos));
        }
        self.end = branch.len();
    }

    /// This view once the edits among `pending` have been appended to `branch`.
    #[must_use]
    pub fn edited(&self, branch: &Branch, pending: &[Body]) -> Self {
        let mut view = self.clone();
        for body in pending {
            if let Body::Edit(edit) = body
                && let Some(new) = &edit.content
                && let Some(item) = target(branch, body).and_then(|pos| branch.shown(pos))
                && let Ok(index) = view.messages.binary_search_by_key(&item.pos, |message| message.pos)
            {
                let tokens = new.tokens_in_place_of(item.content);
                view.total = view.total + tokens - view.messages[index].tokens;
                view.messages[index].tokens = tokens;
            }
        }
        view
    }

    /// This view once a message of this size has been appended.
    #[must_use]
    pub fn and(&self, role: &Role, tokens: Tokens) -> Self {
        let mut view = Self { end: self.end + 1, ..self.clone() };
        view.push(self.end, role, tokens);
        view
    }

    /// This view with these tokens added to the messages at these positions.
    pub(crate) fn enlarged(&self, additions: &[(Pos, Tokens)]) -> Self {
        let mut view = self.clone();
        for &(pos, tokens) in additions {
            if let Ok(index) = view.messages.binary_search_by_key(&pos, |message| message.pos) {
                view.messages[index].tokens += tokens;
                view.total += tokens;
            }
        }
        view
    }

    /// The size of the summary that stands before the messages; zero if there is none.
    pub fn summary(&self) -> Tokens {
        self.summary
    }

    /// The size of all the messages, without the summary.
    pub fn message_tokens(&self) -> Tokens {
        self.total
    }

    /// The size of the messages at `pos` and after.
    pub fn tokens_from(&self, pos: Pos) -> Tokens {
        self.messages[self.index(pos)..].iter().map(|message| message.tokens).sum()
    }

    /// Where the latest `turns` turns begin; the start of the view if it has fewer.
    pub fn start_of_latest(&self, turns: usize) -> Pos {
        let mut replies = self.messages.iter().rev().filter(|message| message.sender == Sender::Agent);
        replies.nth(turns - 1).or(self.messages.first()).map_or(self.end, |message| message.pos)
    }

    /// Where the turn begins whose results the model has not seen yet; the end if there is none.
    pub(crate) fn unanswered(&self) -> Pos {
        let mut has_results = false;
        for message in self.messages.iter().rev() {
            match message.sender {
                Sender::Agent if has_results => return message.pos,
                Sender::Agent => break,
                Sender::Tool => has_results = true,
                Sender::Other => {}
            }
        }
        self.end
    }

    /// How much a turn adds, on average over the latest `turns`.
    pub fn growth_per_turn(&self, turns: usize) -> Tokens {
        let replies = self.messages.iter().rev().filter(|message| message.sender == Sender::Agent);
        let Some((index, oldest)) = replies.take(turns).enumerate().last() else { return Tokens::ZERO };
        let turns_found = index as u64 + 1;
        Tokens(self.tokens_from(oldest.pos).0 / turns_found)
    }

    /// The index in `messages` of the first message at `pos` or after.
    fn index(&self, pos: Pos) -> usize {
        self.messages.partition_point(|message| message.pos < pos)
    }

    fn push(&mut self, pos: Pos, role: &Role, tokens: Tokens) {
        let sender = match role {
            Role::Assistant(_) => Sender::Agent,
            Role::ToolResult(_) => Sender::Tool,
            _ => Sender::Other,
        };
        self.messages.push(MessageSize { pos, sender, tokens });
        self.total += tokens;
    }
}

/// The position of the message that `body` changes, if `body` is an edit.
pub(crate) fn target(branch: &Branch, body: &Body) -> Option<Pos> {
    match body {
        Body::Edit(edit) => branch.position(edit.target.as_str()),
        _ => None,
    }
}
