use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use om_ledger::MemoryId;
use om_session::{Body, Branch, EntryId, Handle, Message, Pos, Role};
use om_text::bare_id;

use crate::archive::Archive;
use crate::error::RecallError;
use crate::found::{Found, Listed, Quote};
use crate::label::{images, label};
use crate::piece::{Piece, PieceKind};

/// What an id stands for.
pub(crate) enum Target<'a> {
    /// An entry, or a memory and its evidence, with the ids of the evidence that is missing.
    Pieces {
        pieces: Vec<Piece<'a>>,
        missing: Vec<&'a str>,
    },
    Range(Range<Pos>),
}

/// The range that is open at both ends.
pub const WHOLE_SESSION: &str = "..";

/// How much of each text is shown in the list of a range's messages.
const GIST_BYTES: usize = 120;

impl<'a> Target<'a> {
    /// What `text` names: an entry by its id or handle, a range of entries, or a memory. `None` if it names
    /// nothing, and an error if what it names cannot be recalled.
    pub(crate) fn find(
        text: &str,
        archive: &Archive<'a>,
        handles: &mut Handles,
    ) -> Result<Option<Self>, RecallError> {
        let mut position = |text: &str| position(text, archive.branch, handles);
        if text == WHOLE_SESSION {
            return Ok(Some(Self::Range(0..archive.branch.len())));
        }
        if let Some(pos) = position(text) {
            return Ok(Some(Self::Pieces { pieces: archive.entry(pos)?, missing: Vec::new() }));
        }
        if let Some((first, last)) = text.split_once("..").or_else(|| text.split_once(['…', '–'])) {
            return Ok(position(first).zip(position(last)).map(|(a, b)| Self::Range(a.min(b)..a.max(b) + 1)));
        }
        let Some(id) = MemoryId::parse(&bare_id(text).to_ascii_lowercase()) else { return Ok(None) };
        Ok(archive.memory(&id)?.map(|memory| with_evidence(memory, archive)))
    }

    /// The whole texts of an entry or a memory, or the list of a range's messages. The quotes refer to
    /// their images only if the caller `returns_images`.
    pub(crate) fn read(self, archive: &Archive<'a>, returns_images: bool) -> Found {
        match self {
            Self::Pieces { pieces, missing } => {
                let quote = |piece: Piece<'a>| {
                    let images = if returns_images { images(&piece, archive) } else { Vec::new() };
                    Quote { label: label(&piece, archive, images.len()), text: piece.text.into(), images }
                };
                Found::Texts {
                    quotes: pieces.into_iter().map(quote).collect(),
                    missing: missing.into_iter().map(|id| archive.shown_id(id)).collect(),
                }
            }
            Self::Range(range) => Found::Messages(range.filter_map(|pos| listed(pos, archive)).collect()),
        }
    }
}

/// The id of what `text` names, as it is stored. `text` may be an id as it was copied, or a result's handle.
pub fn stored_id(text: &str, branch: &Branch) -> String {
    match position(text, branch, &mut Handles::default()) {
        Some(pos) => branch.entry(pos).id.to_string(),
        None => bare_id(text).to_ascii_lowercase(),
    }
}

/// The position of the entry that `text` names by its id or its handle.
fn position(text: &str, branch: &Branch, handles: &mut Handles) -> Option<Pos> {
    let id = bare_id(text);
    let lower = id.to_ascii_lowercase();
    let entry = [text, id, &lower].into_iter().find_map(|id| branch.position(id));
    entry.or_else(|| handles.find(&Handle::parse(&lower)?, branch))
}

/// A memory, then the observations that it rests on, then their entries in order, each once.
fn with_evidence<'a>(memory: Piece<'a>, archive: &Archive<'a>) -> Target<'a> {
    let kind = memory.kind;
    let mut pieces = vec![memory];
    let mut missing = Vec::new();
    let mut seen = HashSet::default();
    if let PieceKind::Reflection(reflection, _) = kind {
        for id in reflection.supporting_observation_ids.iter().filter(|id| seen.insert(id.as_str())) {
            match archive.memory(id) {
                Ok(Some(observation)) => pieces.push(observation),
                _ => missing.push(id.as_str()),
            }
        }
    }
    // The set puts them in the branch's order.
    let cited: BTreeSet<(Option<Pos>, &'a EntryId)> = (pieces.iter())
        .flat_map(|piece| match piece.kind {
            PieceKind::Observation(observation, _) => observation.source_entry_ids.as_slice(),
            _ => &[],
        })
        .map(|id| (archive.branch.position(id.as_str()), id))
        .collect();
    for (pos, id) in cited {
        match pos.map(|pos| (pos, archive.entry(pos))) {
            Some((pos, Ok(entry))) => {
                seen.insert(id.as_str());
                // A result comes with its call, unless the reply that made the call is quoted already.
                pieces.extend(archive.call_of(pos).filter(|call| !seen.contains(call.id)));
                pieces.extend(entry);
            }
            _ => missing.push(id.as_str()),
        }
    }
    Target::Pieces { pieces, missing }
}

/// The line for the message at `pos` in the list of a range. `None` if it is no message, or is withheld.
fn listed(pos: Pos, archive: &Archive<'_>) -> Option<Listed> {
    let item = archive.branch.source(pos)?;
    let pieces = archive.entry(pos).ok()?;
    let gists = (pieces.iter())
        .filter(|piece| !matches!(piece.kind, PieceKind::Thinking(_)))
        .map(|piece| format!("{} {:?}", piece.kind_in_words(), piece.gist(archive.branch, GIST_BYTES)));
    Some(Listed { id: archive.shown_id(item.id.as_str()), gist: gists.collect::<Vec<String>>().join(", ") })
}

/// The handles of the results that a look-up has passed, so that none is hashed twice.
#[derive(Clone, Debug, Default)]
pub(crate) struct Handles {
    by_entry: HashMap<EntryId, Handle>,
}

impl Handles {
    /// The position of the tool result whose handle is `wanted`. It looks from the newest back, since the
    /// agent usually asks about a notice that it has just read.
    fn find(&mut self, wanted: &Handle, branch: &Branch) -> Option<Pos> {
        (0..branch.len()).rfind(|&pos| {
            let entry = branch.entry(pos);
            let Body::Message(Message { role: Role::ToolResult(outcome), content }) = &entry.body else {
                return false;
            };
            let cached = self.by_entry.entry(entry.id.clone());
            let handle = cached.or_insert_with(|| Handle::of(&outcome.call_id, &content.text()));
            handle == wanted
        })
    }
}
