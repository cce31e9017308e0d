use std::borrow::Cow;

use om_ledger::{Folded, Ledger, MemoryId, Observation, Reflection, Retracted, Standing};
use om_session::{Block, Body, Branch, Item, Pos};

use crate::error::RecallError;
use crate::piece::{Piece, PieceKind, label_safe};
use crate::tool::TOOL_NAME;

/// What may be recalled. Every text in an answer comes through here, so this alone decides what is withheld.
pub(crate) struct Archive<'a> {
    pub(crate) branch: &'a Branch,
    pub(crate) ledger: &'a Ledger,
    /// What stands before each id in an answer; empty for the current session.
    pub(crate) id_prefix: &'a str,
    /// Where something was last hidden or forgotten, or 0. A summary, a hidden message of ours or a
    /// `recall` answer from before here may repeat it.
    last_retraction: Pos,
    /// The first forgotten entry, or the branch's length. A summary after it may repeat it, since the host's
    /// summariser reads forgotten messages too.
    first_forgotten: Pos,
    /// Finds quotations of forgotten texts in other texts.
    retracted: Retracted,
}

impl<'a> Archive<'a> {
    pub(crate) fn new(branch: &'a Branch, ledger: &'a Ledger, id_prefix: &'a str) -> Self {
        let retracts = |&pos: &Pos| match &branch.entry(pos).body {
            Body::Edit(edit) => edit.own.is_none() && ledger.is_retracted(branch, &edit.target, pos),
            Body::Record(record) => record.kind == "om.forgotten",
            _ => false,
        };
        let last_retraction = (0..branch.len()).rfind(retracts).unwrap_or_default();
        let first_forgotten =
            (0..last_retraction).find(|&pos| ledger.is_forgotten(branch.entry(pos).id.as_str()));
        Self {
            branch,
            ledger,
            id_prefix,
            retracted: Retracted::on(branch, ledger),
            last_retraction,
            first_forgotten: first_forgotten.unwrap_or(branch.len()),
        }
    }

    /// An entry's or a memory's id as an answer gives it: after the session's prefix, and safe in a label.
    pub(crate) fn shown_id(&self, id: &str) -> String {
        format!("{}{}", self.id_prefix, label_safe(id))
    }

    /// The texts of the message or summary at `pos`, at least one; or why they cannot be recalled.
    pub(crate) fn entry(&self, pos: Pos) -> Result<Vec<Piece<'a>>, RecallError> {
        let entry = self.branch.entry(pos);
        match &entry.body {
            Body::Message(_) => {
                Ok(pieces(self.message(pos)?).into_iter().map(|piece| self.scrubbed(pos, piece)).collect())
            }
            // Such a summary may quote a text that has been retracted.
            Body::Compaction(_) if pos < self.last_retraction || pos > self.first_forgotten => {
                Err(RecallError::Outdated)
            }
            Body::Compaction(cut) => {
                Ok(vec![Piece::new(entry.id.as_str(), PieceKind::Summary, &cut.summary)])
            }
            _ => Err(RecallError::NotAMessage),
        }
    }

    /// The message at `pos`, unless it is hidden or forgotten, or is one of ours that may repeat such text.
    fn message(&self, pos: Pos) -> Result<Item<'a>, RecallError> {
        let item = self.branch.source(pos).filter(|item| !self.ledger.is_forgotten(item.id.as_str()));
        let item = item.ok_or(RecallError::Withheld)?;
        let is_ours = item.role.is_ours() || item.outcome().is_some_and(|outcome| outcome.tool == TOOL_NAME);
        if is_ours && pos < self.last_retraction {
            return Err(RecallError::Outdated);
        }
        Ok(item)
    }

    /// The call that the result at `pos` answers.
    pub(crate) fn call_of(&self, pos: Pos) -> Option<Piece<'a>> {
        let call = self.branch.call_of(pos)?;
        let reply = self.message(self.branch.turn_start(pos)?).ok()?;
        let piece = Piece::new(reply.id.as_str(), PieceKind::Call(reply, call), call.text());
        Some(self.scrubbed(reply.pos, piece))
    }

    /// `piece` of the entry at `pos`, without what it repeats of a forgotten text.
    fn scrubbed(&self, pos: Pos, mut piece: Piece<'a>) -> Piece<'a> {
        if let Cow::Owned(text) = self.retracted.scrub(pos, &piece.text) {
            piece.text = text.into();
        }
        piece
    }

    /// The result of a call in the reply at `pos`.
    pub(crate) fn result_of(&self, pos: Pos, call_id: &str) -> Option<Item<'a>> {
        let next_reply = self.branch.replies().get(self.branch.turn_of(pos)).copied();
        let mut turn = self.branch.sources(pos..next_reply.unwrap_or(self.branch.len()));
        turn.find(|item| item.outcome().is_some_and(|outcome| outcome.call_id == call_id))
    }

    /// The observation, reflection or pin with this id, if there is one.
    pub(crate) fn memory(&self, id: &MemoryId) -> Result<Option<Piece<'a>>, RecallError> {
        let ledger = self.ledger;
        if ledger.is_forgotten(id.as_str()) || ledger.is_withheld(self.branch, id) {
            return Err(RecallError::Withheld);
        }
        let observation = |(it, standing): (&'a Observation, Standing)| {
            Piece::new(it.id.as_str(), PieceKind::Observation(it, standing), &it.content)
        };
        let reflection = |(it, standing): (&'a Reflection, Standing)| {
            Piece::new(it.id.as_str(), PieceKind::Reflection(it, standing), &it.content)
        };
        let pin = || {
            ledger
                .pins()
                .find(|pin| pin.id == *id)
                .map(|pin| Piece::new(pin.id.as_str(), PieceKind::Pin, &pin.text))
        };
        let found = ledger
            .observation(id)
            .map(observation)
            .or_else(|| ledger.reflection(id).map(reflection))
            .or_else(pin);
        // Position 0 is before every retraction, so all of them are scrubbed.
        Ok(found.map(|piece| self.scrubbed(0, piece)))
    }

    /// The texts that a search reads of the entries at `positions`. It skips what is withheld, and our own
    /// summaries, messages and `recall` calls, which would only repeat other hits.
    pub(crate) fn searchable(&self, positions: impl Iterator<Item = Pos>) -> impl Iterator<Item = Piece<'a>> {
        positions
            .filter(
                |&pos| !matches!(&self.branch.entry(pos).body, Body::Compaction(cut) if Folded::is_in(cut)),
            )
            .flat_map(|pos| self.entry(pos).unwrap_or_default())
            .filter(|piece| piece.tool() != Some(TOOL_NAME) && !is_our_message(piece))
    }

    /// The searchable texts that the model cannot see whole, oldest first: earlier summaries, messages before
    /// the view, and those that we shortened. Then all memories.
    pub(crate) fn out_of_view(&self) -> impl Iterator<Item = Piece<'a>> {
        let branch = self.branch;
        let (summary, view_start) = branch.view_before(branch.len());
        let unseen = (0..branch.len()).filter(move |&pos| match branch.entry(pos).body {
            Body::Compaction(_) => Some(pos) != summary,
            _ => pos < view_start || branch.edit_of(pos).is_some_and(|(_, edit)| edit.own.is_some()),
        });
        self.searchable(unseen).chain(self.memories())
    }

    /// The whole branch, oldest first, and then memory.
    pub(crate) fn everything(&self) -> impl Iterator<Item = Piece<'a>> {
        self.searchable(0..self.branch.len()).chain(self.memories())
    }

    fn memories(&self) -> impl Iterator<Item = Piece<'a>> {
        self.ledger.memory_ids().filter_map(|id| self.memory(id).ok()?)
    }
}

/// The texts of a message: its thinking, its text, and each call. One with no calls has a text even if empty.
fn pieces(item: Item<'_>) -> Vec<Piece<'_>> {
    let id = item.id.as_str();
    let mut pieces: Vec<Piece<'_>> = (item.content.0.iter())
        .filter_map(|block| match block {
            Block::Thinking { text, .. } if !text.is_empty() => {
                Some(Piece::new(id, PieceKind::Thinking(item), text))
            }
            _ => None,
        })
        .collect();
    let text = item.content.text();
    if !text.is_empty() || item.content.calls().next().is_none() {
        pieces.push(Piece::new(id, PieceKind::Text(item), text));
    }
    pieces.extend(item.content.calls().map(|call| Piece::new(id, PieceKind::Call(item, call), call.text())));
    pieces
}

/// Whether Throughline put the message there, to show the agent something again.
fn is_our_message(piece: &Piece<'_>) -> bool {
    matches!(piece.kind, PieceKind::Text(item) if item.role.is_ours())
}
