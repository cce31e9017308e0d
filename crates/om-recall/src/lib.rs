//! The `recall` tool: brings back what left the context, by id, by handle or by search.
//!
//! [`Recall::answer`] takes the tool's arguments, a [`Query`], and gives one page of text for the
//! model. Whatever it quotes stands in a fence or on a `>` line, under a label of ours, so a tool's
//! output cannot pass for the user's words. Hidden and forgotten text is in no answer.
//!
//! Search keeps no index. An index would cost memory and work in every session, for a tool that most
//! turns never call, and would have to follow each edit and retraction. Instead a query is one pass of
//! Aho-Corasick over the originals, which gathers what BM25 needs as it goes, and finds parts of
//! names and unspaced scripts that a tokenizer would have to foresee.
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
mod lookup;
mod pages;
mod passages;
mod rank;
mod recall;
mod search;
mod section;
mod terms;
mod tool;
mod words;

pub use pages::MIN_PAGE_SIZE;
pub use recall::Recall;
pub use terms::MAX_QUERY_BYTES;
pub use tool::{Query, RecallError, TOOL_DESCRIPTION, TOOL_NAME, tool_parameters};
