use std::borrow::Cow;

use om_tokens::{Tokens, count};

use crate::{Json, ToolCall};

/// The blocks of one message.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content(pub Vec<Block>);

/// One part of a message.
#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    /// Text.
    Text {
        /// What it says.
        text: String,
        /// The provider signed it, so it may be kept or dropped but never changed.
        signed: bool,
    },
    /// The model's reasoning.
    Thinking {
        /// What it says; empty when the provider redacted it.
        text: String,
        /// The provider signed it, so it may be kept or dropped but never changed.
        signed: bool,
    },
    /// A tool call.
    Call(ToolCall),
    /// An image, without its data.
    Image,
    /// What an agent must send back to its provider and we never read, such as a signature or the data
    /// of the [`Image`](Self::Image) before it. It costs no tokens, and reaches no worker or summary.
    Native(Json),
    /// In an edit: the target's own block at this index, untouched.
    Kept(usize),
    /// A kind that we do not know.
    Other,
}

impl Block {
    /// Unsigned text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), signed: false }
    }

    /// What the block costs in a request.
    pub fn tokens(&self) -> Tokens {
        match self {
            Self::Text { text, .. } | Self::Thinking { text, .. } => count(text),
            Self::Call(call) => count(&call.name) + count(&call.text()),
            Self::Image => Tokens::IMAGE,
            Self::Native(_) | Self::Kept(_) | Self::Other => Tokens::ZERO,
        }
    }
}

impl Content {
    /// The text blocks, a line break between them. Thinking is not text.
    pub fn text(&self) -> Cow<'_, str> {
        let mut texts = self.0.iter().filter_map(|block| match block {
            Block::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        let first = Cow::Borrowed(texts.next().unwrap_or_default());
        texts.fold(first, |all, text| all + "\n" + text)
    }

    /// The text, if one text block is all there is.
    pub fn only_text(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Block::Text { text, .. }] => Some(text),
            _ => None,
        }
    }

    /// The tool calls.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.0.iter().filter_map(|block| match block {
            Block::Call(call) => Some(call),
            _ => None,
        })
    }

    /// How many images it holds.
    pub fn images(&self) -> usize {
        self.0.iter().filter(|block| matches!(block, Block::Image)).count()
    }

    /// What the blocks cost in a request. Counts on every call; a [`Branch`](crate::Branch) remembers.
    pub fn tokens(&self) -> Tokens {
        self.0.iter().map(Block::tokens).sum()
    }

    /// What an edit with these blocks would cost, with the blocks that it keeps of `original`.
    pub fn tokens_in_place_of(&self, original: &Self) -> Tokens {
        let tokens = |block: &Block| match block {
            Block::Kept(index) => original.0.get(*index).map_or(Tokens::ZERO, Block::tokens),
            _ => block.tokens(),
        };
        self.0.iter().map(tokens).sum()
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self(vec![Block::text(text)])
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
