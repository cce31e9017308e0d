use om_ledger::Ledger;
use om_session::Branch;
use om_tokens::Tokens;

use crate::archive::Archive;
use crate::lookup::{Handles, Target};
use crate::pages::{Part, page};
use crate::search::{search, search_within};
use crate::terms::Terms;
use crate::{Query, RecallError};
use om_text::gist;

/// Answers the tool's calls for one session. It does nothing between them.
#[derive(Clone, Debug, Default)]
pub struct Recall {
    handles: Handles,
}

impl Recall {
    /// One page of the answer, of at most `page_size` tokens. `ledger` is the fold of `branch`.
    ///
    /// An entry is quoted as it was, escape codes included: make the page printable for a terminal.
    pub fn answer(
        &mut self,
        branch: &Branch,
        ledger: &Ledger,
        query: &Query,
        page_size: Tokens,
    ) -> Result<String, RecallError> {
        let archive = Archive::new(branch, ledger);
        let parts = match (given(&query.id), given(&query.query)) {
            (None, None) => return Err(RecallError::NothingAsked),
            (Some(id), Some(words)) => {
                let terms = Terms::parse(words)?;
                match Target::find(id, &archive, &mut self.handles)?.ok_or_else(|| not_found(id))? {
                    Target::Range(range) => search(archive.searchable(range), &terms, &archive),
                    Target::Sections { sections, .. } => search_within(&sections, &terms, &archive),
                }
                .unwrap_or_else(|| {
                    vec![Part::Line("Nothing there matches. Leave out query to read it all.".into())]
                })
            }
            // Models mix the two up, so either may be an id or a search.
            (Some(text), None) | (None, Some(text)) => match Target::find(text, &archive, &mut self.handles)?
            {
                Some(target) => target.into_parts(&archive),
                None => {
                    let hits = search(archive.out_of_view(), &Terms::parse(text)?, &archive);
                    match (hits, given(&query.id)) {
                        (Some(hits), None) => hits,
                        (Some(hits), Some(_)) => {
                            [Part::Line(SEARCHED.into())].into_iter().chain(hits).collect()
                        }
                        (None, None) => vec![Part::Line(NO_MATCH.into())],
                        (None, Some(id)) => return Err(not_found(id)),
                    }
                }
            },
        };
        page(&parts, query.page.unwrap_or_default().max(1), page_size)
    }
}

const SEARCHED: &str = "Nothing has that id, so it was searched for.";
const NO_MATCH: &str = "Nothing matches. What is still in your context is not searched.";

fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn not_found(id: &str) -> RecallError {
    RecallError::NotFound(gist(id, 60))
}
