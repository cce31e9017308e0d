//! Why a call gets no answer, and the limits that it can run into.

use om_tokens::Tokens;

/// The longest query that is searched for.
pub const MAX_QUERY_BYTES: usize = 2_000;

/// The smallest page that has room for a heading, a label and some text.
pub const MIN_PAGE_SIZE: Tokens = Tokens(100);

/// Why there is no answer, worded for the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecallError {
    /// Neither `id` nor `query` was given.
    #[error("Give an id from a summary or notice, or a query to search for.")]
    NothingAsked,
    /// The id names nothing that can be recalled from here.
    #[error("Nothing has the id {0:?}. Try a query with no id.")]
    NotFound(String),
    /// The person or another extension took it out of the conversation.
    #[error("That was hidden or retracted, or rests on something that was. It cannot be recalled.")]
    Withheld,
    /// A summary or an earlier answer, which may repeat what has been withheld since.
    #[error("That text may repeat something that was retracted. Recall its originals, by id or query.")]
    Outdated,
    /// The entry is bookkeeping.
    #[error("That entry is not a message and holds no text.")]
    NotAMessage,
    /// The page is past the end.
    #[error("There is no page {asked}: the last is {last}.")]
    NoSuchPage {
        /// The page that was asked for.
        asked: usize,
        /// The last that there is.
        last: usize,
    },
    /// The query is over [`MAX_QUERY_BYTES`].
    #[error("The query is over {MAX_QUERY_BYTES} bytes. Search for its most telling line.")]
    QueryTooLong,
    /// The caller's page size is under [`MIN_PAGE_SIZE`].
    #[error("There is no room for an answer: a page needs {MIN_PAGE_SIZE} tokens.")]
    PageTooSmall,
}
