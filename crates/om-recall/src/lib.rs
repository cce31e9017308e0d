//! The `recall` tool: brings back what left the context, by id, by handle or by search.
//!
//! [`Recall::find`] takes the tool's arguments, a [`Query`], and says what it [`Found`], which renders as
//! a [`Page`] for the model. [`Recall::answer`] does both.
//! Whatever a page quotes stands in a fence or on a `>` line, under a label of ours, so a tool's
//! output cannot pass for the user's words. Hidden and forgotten text is in no answer.
//!
//! A search of one session keeps no index. An index would cost memory and work in every session, for a
//! tool that most turns never call, and would have to follow each edit and retraction. Instead a query
//! is one pass of Aho-Corasick over the originals, which gathers what BM25 needs as it goes, and finds
//! parts of names and unspaced scripts that a tokenizer would have to foresee. For an index over many
//! sessions, a branch can be read as [`Document`]s, which are then ranked in the same way.
//!
//! ```
//! use om_ledger::Ledger;
//! use om_recall::{Query, Recall};
//! use om_session::{Body, Branch, Compaction, Timestamp};
//! use om_tokens::Tokens;
//!
//! let (mut branch, now) = (Branch::default(), Timestamp::UNIX_EPOCH);
//! branch.append(Body::user("Keep maxRetryCount at 7"), now);
//! branch.append(Body::Compaction(Compaction::default()), now);
//!
//! let query = Query { query: Some("retry count".into()), ..Query::default() };
//! let page = Recall::default().answer(&branch, &Ledger::default(), &query, Tokens(2_000))?;
//! assert!(page.contains("[00000001] turn 0, user\n> Keep maxRetryCount at 7"));
//! # Ok::<(), om_recall::RecallError>(())
//! ```

mod archive;
mod documents;
mod error;
mod found;
mod label;
mod lookup;
mod normalize;
mod pages;
mod passages;
mod piece;
mod rank;
mod recall;
mod render;
mod search;
mod terms;
mod tool;
mod words;

pub use documents::{
    Document, IndexWords, best_documents, each_document, origin, origins, retracted_origins, search_documents,
};
pub use error::{MAX_QUERY_BYTES, MIN_PAGE_SIZE, RecallError};
pub use found::{Found, Hit, Hits, ImageRef, Listed, Quote, Scope, Search};
pub use lookup::{WHOLE_SESSION, stored_id};
pub use pages::{Page, page_size};
pub use piece::Weight;
pub use recall::{Reader, Recall};
pub use terms::Terms;
pub use tool::{Query, TOOL_DESCRIPTION, TOOL_NAME, tool_parameters};
