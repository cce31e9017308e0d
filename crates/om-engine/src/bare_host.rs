//! A model of the host without Throughline, which the savings and the replay both measure against.
//!
//! It carries every message whole until the end of its window. Then it has a model summarise all but the
//! latest, as Pi does. All sizes are in the provider's tokens.

use om_session::{Pos, Role, Usage};
use om_tokens::Tokens;

use crate::{HOST_KEEPS, HOST_RESERVE, HOST_SUMMARY, Host};

/// The instructions of Pi's summariser.
const SUMMARY_INSTRUCTIONS: Tokens = Tokens(400);
/// The summariser reads only the first 2,000 characters of a tool's result.
const RESULT_READ_FOR_SUMMARY: Tokens = Tokens(550);

/// When a host compacts by itself, and what it keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HostRule {
    /// It compacts before a request larger than this. `None` if it never does.
    pub limit: Option<Tokens>,
    /// About how many of the newest tokens it keeps word for word.
    pub keeps: Tokens,
}

/// One message of a request, or a summary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// Where its text is stored, so that two pieces are equal only if their text is.
    pub pos: Pos,
    /// What it is.
    pub kind: PieceKind,
    /// Its size.
    pub tokens: Tokens,
}

/// What a host's compaction must know of a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    /// An earlier summary.
    Summary,
    /// A tool's result, which cannot be parted from its call.
    ToolResult,
    /// Any other message.
    Message,
}

/// A compaction that the host wants.
#[derive(Clone, Copy, Debug)]
pub struct HostCut {
    /// The index of the first piece that stays.
    pub first_kept: usize,
    /// Its request for the summary, which no cache serves.
    pub usage: Usage,
}

impl PieceKind {
    /// The kind of a message with this role.
    pub fn of(role: &Role) -> Self {
        if matches!(role, Role::ToolResult(_)) { Self::ToolResult } else { Self::Message }
    }
}

impl HostRule {
    /// The rule that follows from the host's settings.
    pub fn new(host: &Host, window: Tokens) -> Self {
        let near_the_end = window - host.reserve.unwrap_or(HOST_RESERVE);
        let limit = host.compacts.then(|| host.compacts_above.unwrap_or(near_the_end));
        Self { limit, keeps: host.keep_recent.unwrap_or(HOST_KEEPS) }
    }

    /// The compaction before a request of `size` that holds `pieces`, if one is due and has anything to cut.
    pub fn cut(&self, pieces: &[Piece], size: Tokens) -> Option<HostCut> {
        if self.limit.is_none_or(|limit| size <= limit) {
            return None;
        }
        // Counting back from the newest, the piece at which the tail reaches `keeps`.
        let mut kept = Tokens::ZERO;
        let reached = pieces.iter().rposition(|piece| {
            kept += piece.tokens;
            kept >= self.keeps
        })?;
        // The tail cannot start at a result, so it starts at the next message, or else the one before.
        let is_message = |index: &usize| pieces[*index].kind == PieceKind::Message;
        let first_kept =
            (reached..pieces.len()).find(is_message).or_else(|| (0..reached).rfind(is_message))?;
        let cuts_a_message = (0..first_kept).any(|index| is_message(&index));
        if !cuts_a_message {
            return None;
        }
        let read = pieces[..first_kept].iter().map(|piece| match piece.kind {
            PieceKind::ToolResult => piece.tokens.min(RESULT_READ_FOR_SUMMARY),
            _ => piece.tokens,
        });
        let usage =
            Usage { input: SUMMARY_INSTRUCTIONS + read.sum(), output: HOST_SUMMARY, ..Usage::default() };
        Some(HostCut { first_kept, usage })
    }
}

/// The context of a host that has no Throughline.
#[derive(Clone, Debug)]
pub struct BareHost {
    rule: HostRule,
    /// The system prompt and tools.
    system: Tokens,
    pieces: Vec<Piece>,
    /// The sum of the pieces.
    conversation: Tokens,
    /// The size of the last request.
    sent: Tokens,
}

/// One request of a [`BareHost`].
#[derive(Clone, Copy, Debug)]
pub struct BareRequest {
    /// All that it holds.
    pub size: Tokens,
    /// The part that it shares with the last request, and that a warm cache would serve.
    pub unchanged: Tokens,
    /// The request for a summary that came first, if the host compacted.
    pub summary: Option<Usage>,
}

impl BareHost {
    /// With no messages, and a system prompt and tools of this size.
    pub fn new(rule: HostRule, system: Tokens) -> Self {
        Self { rule, system, pieces: Vec::new(), conversation: Tokens::ZERO, sent: Tokens::ZERO }
    }

    /// Adds the next message.
    pub fn push(&mut self, piece: Piece) {
        self.conversation += piece.tokens;
        self.pieces.push(piece);
    }

    /// Removes `tokens` that left the context for a reason other than Throughline, such as another
    /// extension's edit. They come off the newest pieces first, and last off the system prompt.
    pub(crate) fn shrink(&mut self, mut tokens: Tokens) {
        for piece in self.pieces.iter_mut().rev() {
            let taken = piece.tokens.min(tokens);
            piece.tokens -= taken;
            self.conversation -= taken;
            tokens -= taken;
            if tokens == Tokens::ZERO {
                break;
            }
        }
        self.system -= tokens;
    }

    /// Compacts if that is due, and sends a request.
    pub fn request(&mut self) -> BareRequest {
        let size = self.size();
        let cut = self.rule.cut(&self.pieces, size);
        if let Some(cut) = cut {
            let pos = self.pieces[cut.first_kept].pos;
            self.conversation -= self.pieces.drain(..cut.first_kept).map(|piece| piece.tokens).sum();
            self.conversation += HOST_SUMMARY;
            self.pieces.insert(0, Piece { pos, kind: PieceKind::Summary, tokens: HOST_SUMMARY });
            // Of the last request, only the system prompt and tools still match.
            self.sent = self.sent.min(self.system);
        }
        let size = self.size();
        let unchanged = self.sent.min(size);
        self.sent = size;
        BareRequest { size, unchanged, summary: cut.map(|cut| cut.usage) }
    }

    /// The position of the oldest message that it still holds.
    pub fn view_start(&self) -> Pos {
        self.pieces.first().map_or(0, |piece| piece.pos)
    }

    fn size(&self) -> Tokens {
        self.system + self.conversation
    }
}
