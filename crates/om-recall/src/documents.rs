//! A session as documents, for an index that searches many sessions.

use om_ledger::{Ledger, MemoryId, Retracted};
use om_session::{Branch, Timestamp};
use om_text::masked;

use crate::archive::Archive;
use crate::found::Hits;
use crate::label::{NO_IMAGES, description};
use crate::normalize::normalize;
use crate::piece::{Piece, Weight};
use crate::rank::{Searchable, rank};
use crate::search::hits;
use crate::terms::Terms;
use crate::words::parts;

/// A long text is cut into documents of this size, or it would hold every word of every query.
const DOCUMENT_BYTES: usize = 4_000;
/// Three pages of hits.
const MOST_LISTED: usize = 24;
/// A longer run of letters is encoded data, which nobody searches for.
const LONGEST_WORD_BYTES: usize = 80;

/// A stretch of masked text that a search may find, with what a hit says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The id of its entry or memory, with the session's prefix.
    pub id: String,
    /// Names that entry or memory alike in every session that holds a copy of it. See [`origins`].
    pub origin: String,
    /// When its entry was stored. For a memory, when the session's last entry was.
    pub at: Timestamp,
    /// Its turn, and whose words these are.
    pub description: String,
    /// How much a match in it counts.
    pub weight: Weight,
    /// The text.
    pub text: String,
}

impl Searchable for Document {
    fn id(&self) -> &str {
        &self.id
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn weight(&self) -> Weight {
        self.weight
    }
}

/// Calls `each` with every document that a search may find on `branch`, oldest first and memories last,
/// and stops at its first error. With `terms`, texts that hold none of them are left out.
pub fn each_document<E>(
    branch: &Branch,
    ledger: &Ledger,
    id_prefix: &str,
    terms: Option<&Terms>,
    mut each: impl FnMut(Document) -> Result<(), E>,
) -> Result<(), E> {
    let archive = Archive::new(branch, ledger, id_prefix);
    for piece in archive.everything().filter(|piece| terms.is_none_or(|terms| terms.may_be_in(&piece.text))) {
        let entry = branch.position(piece.id).map(|pos| branch.entry(pos));
        let description = description(&piece, &archive, NO_IMAGES);
        for text in stretches(&masked(&piece.text)) {
            each(Document {
                id: archive.shown_id(piece.id),
                origin: origin(branch, piece.id),
                at: entry.or(branch.tip()).map(|entry| entry.at).unwrap_or_default(),
                description: description.clone(),
                weight: Piece::weight(&piece),
                text: text.into(),
            })?;
        }
    }
    Ok(())
}

/// The [origin](Document::origin) of each entry and memory on `branch` whose id passes `keep`.
fn origins_where(branch: &Branch, ledger: &Ledger, keep: impl Fn(&str) -> bool) -> Vec<String> {
    let entries = (0..branch.len()).map(|pos| branch.entry(pos).id.as_str());
    let memories = ledger.memory_ids().map(MemoryId::as_str);
    // A forgotten pin is not among the memories.
    let ids = entries.chain(memories).chain(ledger.forgotten_ids());
    ids.filter(|id| keep(id)).map(|id| origin(branch, id)).collect()
}

/// The [origins](Document::origin) of all that `branch` holds. A session may start as a copy of another,
/// and what the current one holds itself should not be found again in that other.
pub fn origins(branch: &Branch, ledger: &Ledger) -> Vec<String> {
    origins_where(branch, ledger, |_| true)
}

/// The [origins](Document::origin) of what was hidden, edited or forgotten on `branch`, or repeats a
/// forgotten text. A copy of the session may still hold those as they were.
pub fn retracted_origins(branch: &Branch, ledger: &Ledger) -> Vec<String> {
    let retracted = Retracted::on(branch, ledger);
    origins_where(branch, ledger, |id| {
        let is_withheld = MemoryId::parse(id).is_some_and(|id| ledger.is_withheld(branch, &id));
        // From position 0, so that an edit counts whenever it was made.
        is_withheld || ledger.is_retracted(branch, &id.into(), 0) || retracted.is_in_message(branch, id)
    })
}

/// The [origin](Document::origin) of the entry or memory `id`. A memory's id is a hash of its text, and
/// serves as it is. An entry's is unique only within its file, so its time is added.
pub fn origin(branch: &Branch, id: &str) -> String {
    match branch.position(id) {
        Some(pos) => format!("{id}@{}", branch.entry(pos).at.as_millisecond()),
        None => id.into(),
    }
}

/// `text` in stretches of at most [`DOCUMENT_BYTES`], which end with a line or a word where they can.
fn stretches(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let head = &text[..text.floor_char_boundary(DOCUMENT_BYTES)];
        // A break in the first half would make the stretch too short.
        let after_last = |gap| head.rfind(gap).filter(|&at| at > head.len() / 2).map(|at| at + 1);
        let end = if head.len() < text.len() { after_last('\n').or_else(|| after_last(' ')) } else { None };
        let (stretch, rest) = text.split_at(end.unwrap_or(head.len()));
        text = rest;
        (!stretch.is_empty()).then_some(stretch)
    })
}

/// Up to `most` of `documents` that match, best first.
pub fn best_documents(documents: Vec<Document>, terms: &Terms, most: usize) -> Vec<Document> {
    rank(documents.into_iter(), terms).into_iter().take(most).map(|ranked| ranked.item).collect()
}

/// The hits among `documents`. Each description starts with the document's time, as `date` writes it.
pub fn search_documents(
    mut documents: Vec<Document>,
    terms: &Terms,
    date: impl Fn(Timestamp) -> String,
) -> Hits {
    // Of two that match equally well, ranking prefers the later.
    documents.sort_by_key(|document| document.at);
    let describe = |document: &Document| format!("{}, {}", date(document.at), document.description);
    hits(documents.into_iter(), terms, MOST_LISTED, str::to_owned, describe)
}

/// The words of a text for an index, in lower case and without accents.
#[derive(Debug, Default, PartialEq)]
pub struct IndexWords {
    /// Each word or part of a name, in order, with a space after it: `max retry count `.
    pub parts: String,
    /// Each name of several parts as one word, likewise. It lets `github` find `GitHub`.
    pub joined: String,
}

impl IndexWords {
    /// Splits `text` as a search of the current session does.
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        let add = |list: &mut String, word: &str| {
            if word.is_ascii() {
                list.extend(word.chars().filter(|&c| c != '_').map(|c| c.to_ascii_lowercase()));
            } else {
                list.extend(normalize(word).chars().filter(|c| !c.is_ascii() || c.is_ascii_alphanumeric()));
            }
            list.push(' ');
        };
        let names = text.split(|c: char| c.is_ascii() && c != '_' && !c.is_ascii_alphanumeric());
        for name in names.filter(|name| !name.is_empty()) {
            // Other text may be a whole sentence in a script without spaces, so it is never too long.
            if name.is_ascii() && name.len() > LONGEST_WORD_BYTES {
                continue;
            }
            // Most words are plain, and splitting costs more than all the rest.
            if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
                words.parts.extend([name, " "]);
                continue;
            }
            let parts = parts(name);
            parts.iter().for_each(|part| add(&mut words.parts, part));
            if parts.len() > 1 && name.is_ascii() {
                add(&mut words.joined, name);
            }
        }
        words
    }
}
