//! How a summary's tokens are shared among its sections.

use om_tokens::Tokens;

use super::section::Section;

/// A section takes at most `share` of the summary's room, and no more than `most` however large that is.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub(super) share: f64,
    pub(super) most: Tokens,
}

impl Share {
    pub(super) fn of(self, room: Tokens) -> Tokens {
        room.times(self.share).min(self.most)
    }
}

/// Hands out tokens to the sections, in the order in which they ask.
pub(super) struct Budget {
    /// What the shares are shares of.
    room: Tokens,
    left: Tokens,
    spent: Tokens,
}

impl Budget {
    pub(super) fn new(total: Tokens, room: Tokens) -> Self {
        Self { room, left: total, spent: Tokens::ZERO }
    }

    pub(super) fn left(&self) -> Tokens {
        self.left
    }

    pub(super) fn spent(&self) -> Tokens {
        self.spent
    }

    pub(super) fn allowance(&self, share: Share) -> Tokens {
        share.of(self.room).min(self.left)
    }

    /// The text of a section that is rendered within its `share`.
    pub(super) fn take(&mut self, share: Share, render: impl FnOnce(Tokens) -> Section) -> String {
        let section = render(self.allowance(share));
        self.pay(section, Tokens::ZERO)
    }

    /// The text of `section`. Up to `extra` of its tokens come from another allowance.
    pub(super) fn pay(&mut self, section: Section, extra: Tokens) -> String {
        self.spend(section.tokens() - extra);
        section.into_text()
    }

    pub(super) fn spend(&mut self, tokens: Tokens) {
        self.left -= tokens;
        self.spent += tokens;
    }
}
