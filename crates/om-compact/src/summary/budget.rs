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
    /// The size of which each [`Share`] is a fraction. It may be more than there is to hand out.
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

    /// The most that a section with this `share` may take now.
    pub(super) fn allowance(&self, share: Share) -> Tokens {
        share.of(self.room).min(self.left)
    }

    /// Calls `render` with the allowance for `share`, charges the section that it makes, and returns its
    /// text.
    pub(super) fn take(&mut self, share: Share, render: impl FnOnce(Tokens) -> Section) -> String {
        let section = render(self.allowance(share));
        self.pay(section, Tokens::ZERO)
    }

    /// Charges `section` and returns its text. Its first `extra` tokens are free: another budget covers them.
    pub(super) fn pay(&mut self, section: Section, extra: Tokens) -> String {
        self.spend(section.tokens() - extra);
        section.into_text()
    }

    pub(super) fn spend(&mut self, tokens: Tokens) {
        self.left -= tokens;
        self.spent += tokens;
    }
}
