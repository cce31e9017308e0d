//! `recall` over the current session and the project's earlier ones.

mod candidates;
mod gather;
mod index;
mod indexer;
mod sessions;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

use foldhash::HashSet;
use jiff::tz::TimeZone;
use om_ledger::{Ledger, RETRACTED, Retracted};
use om_recall::{Found, Query, Reader, Recall, RecallError, Scope, Search, Terms, WHOLE_SESSION};
use om_recall::{origin, origins, retracted_origins, search_documents};
use om_session::{Branch, EntryId};
use serde::Serialize;

use self::gather::{Gather, Gathered};
use self::index::Index;
pub use self::index::IndexError;
use self::indexer::Indexer;
pub use self::sessions::{LIMITS, Limits, SessionStore, session_key};
use self::sessions::{Listing, Opened, Sessions, Stored, key_in};
use crate::project::Project;

/// A project's earlier sessions, as seen from one that is open.
pub struct History {
    indexer: Arc<Indexer>,
    /// The latest thread that indexed. Once there has been one, a search that finds the index behind
    /// starts another.
    thread: Option<JoinHandle<()>>,
}

/// Who calls `recall`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asker {
    /// How the current session is read for them.
    pub reader: Reader<'static>,
    /// The answer goes to a hosted model, so sessions that used only local ones are left out.
    pub is_hosted: bool,
    /// They will wait while every session that the index lacks is read. Otherwise only the newest are.
    pub is_patient: bool,
}

/// How complete the index is, for the doctor.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexStatus {
    /// The index's file, which may not exist.
    pub path: PathBuf,
    /// The earlier sessions that are searched.
    pub sessions: usize,
    /// Those of them that the index holds as they are now.
    pub indexed: usize,
    /// The sessions that are past the [`Limits`].
    pub left_out: usize,
    /// Why the index cannot be read or written.
    pub error: Option<String>,
}

impl History {
    /// The history of the session with the id `current`. Reads nothing yet.
    pub fn new(project: Project, store: SessionStore, current: &str, limits: Limits) -> Self {
        let indexer = Indexer::new(Sessions::new(project, store, limits), session_key(current));
        Self { indexer: Arc::new(indexer), thread: None }
    }

    /// Brings the index up to date on another thread, which stops soon after this is dropped.
    pub fn index_in_background(&mut self) {
        if self.thread.as_ref().is_none_or(JoinHandle::is_finished) {
            self.thread = self.indexer.clone().spawn();
        }
    }

    /// Brings the index up to date on this thread, unless another thread or host is updating it.
    pub fn index_now(&self) -> Result<(), IndexError> {
        self.indexer.update()
    }

    /// As [`Recall::find`], but a search also has the earlier sessions' hits, and their ids resolve.
    pub fn find(
        &mut self,
        recall: &mut Recall,
        (branch, ledger): (&Branch, &Ledger),
        query: &Query,
        asker: Asker,
    ) -> Result<Found, RecallError> {
        let mut found = match split_key(query) {
            Some((key, inner)) if key == self.indexer.current => {
                recall.find(branch, ledger, &inner, asker.reader)
            }
            Some((key, inner)) => {
                return self.look_up(&key, &inner, retracted_origins(branch, ledger), asker);
            }
            None => recall.find(branch, ledger, query, asker.reader),
        }?;
        if let Found::Search(search @ Search { scope: Scope::OutOfView | Scope::Everything, .. }) = &mut found
        {
            let terms = Terms::parse(&search.words)?;
            let gather = self.gather(Some((&search.words, &terms)), asker);
            let Gathered { mut documents, retracted, unsearched, is_behind } =
                gather.run(&self.earlier().sessions);
            if is_behind && self.thread.is_some() {
                self.index_in_background();
            }
            // A forked session may still hold what another retracted. Only a copy from which the retracted text
            // has been taken out may be shown.
            documents.retain(|document| {
                !retracted.contains(&document.origin) || document.text.contains(RETRACTED)
            });
            // A forked session starts as a copy of its parent, and what this one holds is no hit in another.
            let own: HashSet<String> = origins(branch, ledger).into_iter().collect();
            documents.retain(|document| !own.contains(&document.origin));
            let zone = TimeZone::system();
            search.earlier =
                search_documents(documents, &terms, |at| zone.to_datetime(at).date().to_string());
            search.unsearched = unsearched;
        }
        Ok(found)
    }

    /// Reads the index and lists the sessions, and changes neither.
    pub fn status(&self) -> IndexStatus {
        let path = Index::path(&self.indexer.sessions.project);
        let Listing { sessions, left_out } = self.earlier();
        let read = path.exists().then(|| Index::snapshot(&path)?.sessions()).transpose();
        let error = self.indexer.last_error().or_else(|| read.as_ref().err().map(ToString::to_string));
        let indexed = read.ok().flatten().unwrap_or_default();
        let is_fresh =
            |stored: &&Stored| indexed.get(&stored.key).is_some_and(|it| it.version == stored.version());
        IndexStatus {
            path,
            sessions: sessions.len(),
            indexed: sessions.iter().filter(is_fresh).count(),
            left_out: left_out.len(),
            error,
        }
    }

    /// Answers `query` from the file of the session `key`, without what any session has retracted.
    /// `retracted` has the [`origin`]s of what the current one has.
    fn look_up(
        &self,
        key: &str,
        query: &Query,
        retracted: Vec<String>,
        asker: Asker,
    ) -> Result<Found, RecallError> {
        let id_prefix = format!("{key}/");
        let not_found = || {
            let id = format!("{id_prefix}{}", query.id().unwrap_or_default());
            RecallError::NotFound(om_text::echo(&id))
        };
        let sessions = self.earlier().sessions;
        let stored = sessions.iter().find(|stored| stored.key == key).ok_or_else(not_found)?;
        let session = self.indexer.sessions.open(stored).map_err(|_| not_found())?;
        let gather = self.gather(None, asker);
        if !gather.is_offered(&session.models()) {
            return Err(not_found());
        }
        let retracted: HashSet<String> =
            gather.run(&sessions).retracted.into_iter().chain(retracted).collect();
        let ledger = ledger_without(&session, &retracted);
        let reader = Reader { sees_nothing: true, takes_images: false, id_prefix: &id_prefix };
        match Recall::default().find(&session.branch, &ledger, query, reader) {
            // Given an id that it does not know, `find` searches for it instead.
            Err(RecallError::NotFound(_)) | Ok(Found::Search(Search { was_id: true, .. })) => {
                Err(not_found())
            }
            found => found,
        }
    }

    /// The project's sessions, without the current one among those that are searched.
    fn earlier(&self) -> Listing {
        let mut listing = self.indexer.sessions.list();
        listing.sessions.retain(|stored| stored.key != self.indexer.current);
        listing
    }

    fn gather<'a>(&'a self, query: Option<(&'a str, &'a Terms)>, asker: Asker) -> Gather<'a> {
        let project = &self.indexer.sessions.project;
        let private_models = if asker.is_hosted { project.local_models() } else { Vec::new() };
        Gather { indexer: &self.indexer, query, private_models, is_patient: asker.is_patient }
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.indexer.should_stop.store(true, Ordering::Relaxed);
    }
}

/// If `query` asks for `KEY` or `KEY/ID`: that session's key, and the same query with the key taken off.
fn split_key(query: &Query) -> Option<(String, Query)> {
    let named = om_text::bare_id(query.id().or(query.words())?).to_ascii_lowercase();
    let key = key_in(&named)?;
    let id = if named == key { WHOLE_SESSION.into() } else { named.replace(&format!("{key}/"), "") };
    // Without an id, the words were the id.
    let words = query.id().and(query.words()).map(String::from);
    Some((key.into(), Query { id: Some(id), query: words, page: query.page }))
}

/// A copy of the session's ledger in which the entries with these `retracted` [`origin`]s are forgotten too.
/// They may have been retracted in a forked session, which shares its parent's entries.
fn ledger_without(Opened { branch, ledger }: &Opened, retracted: &HashSet<String>) -> Ledger {
    // An origin is an id, or `ID@TIME`. Only those of this session's own entries and memories count.
    let ids = retracted.iter().filter_map(|it| it.split('@').next().filter(|id| origin(branch, id) == *it));
    // What this session edited or scrubbed itself is not forgotten whole: its edited text may be shown.
    let scrubbed = Retracted::on(branch, ledger);
    let is_edited_here = |id: &&str| {
        branch.position(id).is_some_and(|pos| branch.foreign_edit_of(pos).is_some())
            || scrubbed.is_in_message(branch, id)
    };
    ledger.without(&ids.filter(|id| !is_edited_here(id)).map(EntryId::from).collect::<Vec<_>>())
}
