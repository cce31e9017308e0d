use om_ledger::Ledger;
use om_session::Branch;
use om_text::echo;
use om_tokens::Tokens;

use crate::archive::Archive;
use crate::error::RecallError;
use crate::found::{Found, Hits, Scope, Search};
use crate::lookup::{Handles, Target};
use crate::search::{search, search_within};
use crate::terms::Terms;
use crate::tool::Query;

/// Answers the tool's calls for one session. Between them it does no work, and keeps only a cache of handles.
#[derive(Clone, Debug, Default)]
pub struct Recall {
    handles: Handles,
}

/// Who an answer is for. The default is a model that takes only text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reader<'a> {
    /// It has none of the session in view, so a search reads the whole branch.
    pub sees_nothing: bool,
    /// The caller sends it the images that a page names.
    pub takes_images: bool,
    /// What stands before each id, when the session is not the reader's own.
    pub id_prefix: &'a str,
}

impl Recall {
    /// What `query` asks for. `ledger` is the fold of `branch`.
    pub fn find(
        &mut self,
        branch: &Branch,
        ledger: &Ledger,
        query: &Query,
        reader: Reader<'_>,
    ) -> Result<Found, RecallError> {
        let archive = Archive::new(branch, ledger, reader.id_prefix);
        // Models mix the two arguments up, so either alone may be an id or a search.
        let id_or_words = query.id().or(query.words()).ok_or(RecallError::NothingAsked)?;
        // With both, the words are searched for within what the id names.
        let words_within = query.id().and(query.words());
        let searched = |words: &str, scope, hits| {
            let was_id = query.words().is_none();
            Found::Search(Search {
                words: words.into(),
                scope,
                was_id,
                hits,
                earlier: Hits::default(),
                unsearched: 0,
            })
        };
        Ok(match (Target::find(id_or_words, &archive, &mut self.handles)?, words_within) {
            (Some(target), None) => target.read(&archive, reader.takes_images),
            (Some(Target::Pieces { pieces, .. }), Some(words)) => {
                search_within(&pieces, &Terms::verbatim(words)?, &archive)
            }
            (Some(Target::Range(range)), Some(words)) => {
                let hits = search(archive.searchable(range), &Terms::parse(words)?, &archive);
                searched(words, Scope::Range, hits)
            }
            (None, Some(_)) => return Err(RecallError::NotFound(echo(id_or_words))),
            (None, None) if reader.sees_nothing => {
                let hits = search(archive.everything(), &Terms::parse(id_or_words)?, &archive);
                searched(id_or_words, Scope::Everything, hits)
            }
            (None, None) => {
                let hits = search(archive.out_of_view(), &Terms::parse(id_or_words)?, &archive);
                searched(id_or_words, Scope::OutOfView, hits)
            }
        })
    }

    /// [`find`](Self::find) for the default reader, and the text of the page that `query` asks for.
    pub fn answer(
        &mut self,
        branch: &Branch,
        ledger: &Ledger,
        query: &Query,
        page_size: Tokens,
    ) -> Result<String, RecallError> {
        Ok(self.find(branch, ledger, query, Reader::default())?.page(query.page, page_size)?.text)
    }
}
