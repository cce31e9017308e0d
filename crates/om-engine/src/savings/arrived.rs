//! A message that no request has held yet, sized without the tokenizer.

use om_session::{Block, Content, Message, Pos, Role};
use om_tokens::Tokens;

use crate::{Piece, PieceKind};

/// Near enough for prose, code and JSON alike, where only shares or small sizes are wanted.
const BYTES_PER_TOKEN: usize = 4;
/// A turn whose results each had at least this share of refetched text would not have happened without our
/// cut.
const WASTED_TURN_SHARE: f64 = 0.5;

pub(super) struct Arrived {
    /// With its estimated size before shaping.
    pub(super) piece: Piece,
    /// The tokens that shaping took out of it.
    pub(super) shaped: Tokens,
    /// The share of it that the bare host would still have had in view.
    pub(super) refetched: f64,
    /// Throughline added it, so the bare host would not have it.
    pub(super) is_ours: bool,
}

impl Arrived {
    pub(super) fn new(pos: Pos, message: &Message) -> Self {
        let kind = PieceKind::of(&message.role);
        let tokens = match &message.role {
            // The output includes reasoning that the content does not show.
            Role::Assistant(reply) => estimate(&message.content).max(reply.usage.output),
            _ => estimate(&message.content),
        };
        let is_ours = message.role.is_ours();
        Self { piece: Piece { pos, kind, tokens }, shaped: Tokens::ZERO, refetched: 0.0, is_ours }
    }

    /// Its estimated size after shaping; never zero.
    pub(super) fn as_sent(&self) -> Tokens {
        self.piece.tokens - self.shaped + om_session::FRAMING
    }
}

pub(super) fn tokens_in(bytes: usize) -> Tokens {
    Tokens((bytes / BYTES_PER_TOKEN) as u64)
}

fn estimate(content: &Content) -> Tokens {
    let tokens = |block: &Block| match block {
        Block::Text { text, .. } | Block::Thinking { text, .. } => tokens_in(text.len()),
        Block::Call(call) => tokens_in(call.raw_arguments().as_str().len()),
        Block::Image => Tokens::IMAGE,
        _ => Tokens::ZERO,
    };
    content.0.iter().map(tokens).sum()
}

/// Whether each result among `messages` was mostly refetched text.
pub(super) fn only_refetched(messages: &[Arrived]) -> bool {
    let mut results = messages.iter().filter(|message| message.piece.kind == PieceKind::ToolResult);
    results.all(|result| result.refetched >= WASTED_TURN_SHARE)
}
