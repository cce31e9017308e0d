//! What a call found, before it is put into words and pages.

use om_session::EntryId;
use serde::Serialize;

/// The result of a call. [`page`](Self::page) renders it.
#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    /// An entry, or a memory and its evidence, whole.
    Texts {
        /// Each text, the one that was asked for first.
        quotes: Vec<Quote>,
        /// The ids of the evidence that cannot be recalled.
        missing: Vec<String>,
    },
    /// The messages of a range.
    Messages(Vec<Listed>),
    /// The passages of one entry or memory that match, best first.
    Passages {
        /// Word for word.
        quotes: Vec<Quote>,
        /// Whether others match too.
        more: bool,
    },
    /// A search of many entries.
    Search(Search),
}

impl Found {
    /// Whether it is a search that nothing matched.
    pub fn is_nothing(&self) -> bool {
        match self {
            Self::Texts { .. } | Self::Messages(_) => false,
            Self::Passages { quotes, .. } => quotes.is_empty(),
            Self::Search(search) => search.hits.listed.is_empty() && search.earlier.listed.is_empty(),
        }
    }
}

/// A text, word for word.
#[derive(Clone, Debug, PartialEq)]
pub struct Quote {
    /// One line with its id in brackets and whose words these are.
    pub label: String,
    /// The text.
    pub text: String,
    /// The images of its message.
    pub images: Vec<ImageRef>,
}

/// Where the host finds an image, whose data we never hold.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ImageRef {
    /// The message.
    pub entry: EntryId,
    /// The index among the blocks of its original content.
    pub block: usize,
}

/// One message of a range.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// Its id.
    pub id: String,
    /// Whose it is and how it starts, masked.
    pub gist: String,
}

/// A search and its hits.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// What was searched for.
    pub words: String,
    /// What was read of the session.
    pub scope: Scope,
    /// The words were given as an id, and nothing has it.
    pub was_id: bool,
    /// The hits in the session.
    pub hits: Hits,
    /// The hits in the project's earlier sessions. This crate leaves it empty, for the caller to fill in.
    pub earlier: Hits,
    /// How many earlier sessions could not be searched.
    pub unsearched: usize,
}

/// What a search reads of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// What the model can no longer see whole.
    OutOfView,
    /// The whole branch.
    Everything,
    /// The range that was given as `id`.
    Range,
}

/// The entries and memories that match.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Hits {
    /// How many hold the whole query.
    pub exact: usize,
    /// How many hold only some of it.
    pub partial: usize,
    /// The best of them, best first.
    pub listed: Vec<Hit>,
}

/// One entry or memory that matches.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// The id that recalls it whole.
    pub id: String,
    /// When it was said, and by whom.
    pub description: String,
    /// The part that matches best: one line, masked.
    pub passage: String,
    /// The ids of others that show the same passage.
    pub repeats: Vec<String>,
}
