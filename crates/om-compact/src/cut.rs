//! The places at which a view can be cut.

use om_session::Pos;
use om_tokens::Tokens;

use crate::View;
use crate::view::Sender;

/// Where a compaction cuts. One that parts a call from its result cannot be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    first_kept: Pos,
    kept: Tokens,
}

impl Cut {
    /// The latest cut that keeps at least `least` tokens without passing `most`, or failing that the one that
    /// keeps the most within `most`. If the latest turn alone is over `most`, nothing is kept.
    pub fn keeping(view: &View, least: Tokens, most: Tokens) -> Self {
        let mut chosen = Self { first_kept: view.end, kept: Tokens::ZERO };
        for cut in Self::all(view).take_while(|cut| cut.kept <= most) {
            chosen = cut;
            if cut.kept >= least {
                break;
            }
        }
        chosen
    }

    /// The latest cut that keeps the message at `pos`, and so all that follows it.
    pub fn keeping_from(view: &View, pos: Pos) -> Self {
        if pos >= view.end {
            return Self { first_kept: view.end, kept: Tokens::ZERO };
        }
        let whole = Self {
            first_kept: view.messages.first().map_or(view.end, |first| first.pos),
            kept: view.message_tokens(),
        };
        Self::all(view).find(|cut| cut.first_kept <= pos).unwrap_or(whole)
    }

    /// Whichever of the two keeps more.
    #[must_use]
    pub fn or_earlier(self, other: Self) -> Self {
        if other.first_kept < self.first_kept { other } else { self }
    }

    /// The cut that keeps only the latest turn, or the latest message outside a turn.
    pub fn latest(view: &View) -> Option<Self> {
        Self::all(view).next()
    }

    /// Every valid cut, newest first: one before each message, unless it would keep a result without its
    /// call.
    fn all(view: &View) -> impl Iterator<Item = Self> {
        let mut kept = Tokens::ZERO;
        let mut awaits_call = false;
        view.messages.iter().rev().filter_map(move |message| {
            kept += message.tokens;
            awaits_call = match message.sender {
                Sender::Tool => true,
                Sender::Agent => false,
                Sender::Other => awaits_call,
            };
            (!awaits_call).then_some(Self { first_kept: message.pos, kept })
        })
    }

    /// The first position that stays in view; the branch's length if none does.
    pub fn first_kept(self) -> Pos {
        self.first_kept
    }

    /// The size of the messages that stay, by our count.
    pub fn kept(self) -> Tokens {
        self.kept
    }
}
