use serde::Deserialize;
use serde_json::{Value, json};

use crate::{MAX_QUERY_BYTES, MIN_PAGE_SIZE};

/// The tool's arguments. Empty text counts as absent, since some models fill in every field.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Query {
    /// A memory id, a handle, an entry id, or a range `ID..ID` of entries.
    pub id: Option<String>,
    /// What to search for: within `id` if there is one, else in all that is out of view.
    pub query: Option<String>,
    /// Which page, from one.
    pub page: Option<usize>,
}

/// The tool's name.
pub const TOOL_NAME: &str = "recall";

/// What the model is told of the tool. It is in every request, so each word is paid for.
pub const TOOL_DESCRIPTION: &str = "Get back exact text from earlier in this session that was summarised or \
    shortened. Use it before guessing or redoing work. Give id, query, or both to search within id.";

/// The JSON Schema of [`Query`], plain enough for any local server.
pub fn tool_parameters() -> Value {
    json!({
        "type": "object",
        "properties": {
            "id": {"type": "string", "description": "An id or handle from a summary, notice or hit, or a range ID..ID"},
            "query": {"type": "string", "description": "Keywords, a name, a path or error text"},
            "page": {"type": "integer"},
        },
    })
}

/// Why there is no answer, worded for the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecallError {
    /// Neither `id` nor `query` was given.
    #[error("Give an id from a summary or notice, or a query to search for.")]
    NothingAsked,
    /// The id names nothing on this branch.
    #[error("Nothing on this branch of the session has the id {0:?}. Try a query with no id.")]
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
