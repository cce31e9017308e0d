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
use self::sessions::{Opened, Sessions, Stored, key_in};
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
    /// They wait for every session that the index lacks to be read, and not only for the newest.
    pub is_patient: bool,
}

/// How far the index is, for the doctor.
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

    /// Brings the index up to date on this thread, unless another thread or host is at it.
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
            let Gathered { mut documents, retracted, unsearched, is_behind } = gather.run(&self.earlier().0);
            if is_behind && self.thread.is_some() {
                self.index_in_background();
            }
            // The session that retracted a text has taken it out of its own copy of a repeat.
            documents.retain(|document| {
                !retracted.contains(&document.origin) || document.text.contains(RETRACTED)
            });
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
        let (sessions, left_out) = self.earlier();
        let read = path.exists().then(|| Index::snapshot(&path)?.sessions()).transpose();
        let error = self.indexer.last_error().or_else(|| read.as_ref().err().map(ToString::to_string));
        let indexed = read.ok().flatten().unwrap_or_default();
        let is_fresh =
            |stored: &&Stored| indexed.get(&stored.key).is_some_and(|it| it.version == stored.version());
        IndexStatus {
            path,
            sessions: sessions.len(),
            indexed: sessions.iter().filter(is_fresh).count(),
            left_out,
            error,
        }
    }

    /// Answers `query` from the file of the session `key`. The current session has `retracted` these origins.
    fn look_up(
        &self,
        key: &str,
        query: &Query,
        retracted: Vec<String>,
        asker: Asker,
    ) -> Result<Found, RecallError> {
        let id_prefix = format!("{key}/");
        let not_found = || {
            RecallError::NotFound(om_text::gist(&[&id_prefix, query.id().unwrap_or_default()].concat(), 60))
        };
        let sessions = self.earlier().0;
        let stored = sessions.iter().find(|stored| stored.key == key).ok_or_else(not_found)?;
        let session = self.indexer.sessions.open(stored).map_err(|_| not_found())?;
        let gather = self.gather(None, asker);
        if !gather.is_offered(&session.models()) {
            return Err(not_found());
        }
        let retracted: HashSet<String> =
            gather.run(&sessions).retracted.into_iter().chain(retracted).collect();
        let ledger = without(&session, &retracted);
        let reader = Reader { sees_nothing: true, takes_images: false, id_prefix: &id_prefix };
        match Recall::default().find(&session.branch, &ledger, query, reader) {
            Err(RecallError::NotFound(_)) | Ok(Found::Search(Search { was_id: true, .. })) => {
                Err(not_found())
            }
            found => found,
        }
    }

    /// The sessions but the current one, newest first, and how many are past the limits.
    fn earlier(&self) -> (Vec<Stored>, usize) {
        let mut listing = self.indexer.sessions.list();
        listing.sessions.retain(|stored| stored.key != self.indexer.current);
        (listing.sessions, listing.left_out.len())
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

/// If `query` names a session: its key, and the same query within that session.
fn split_key(query: &Query) -> Option<(String, Query)> {
    let named =
        query.id().or(query.words())?.trim_matches(|c: char| !c.is_alphanumeric()).to_ascii_lowercase();
    let key = key_in(&named)?;
    let id = if named == key { WHOLE_SESSION.into() } else { named.replace(&format!("{key}/"), "") };
    let words = query.id().and(query.words()).map(String::from);
    Some((key.into(), Query { id: Some(id), query: words, page: query.page }))
}

/// The session's ledger, in which all that a fork of it has `retracted` is forgotten too.
fn without(Opened { branch, ledger }: &Opened, retracted: &HashSet<String>) -> Ledger {
    // An origin starts with its id. The session's own edits already apply, and leave an edited text.
    let ids = retracted.iter().filter_map(|it| it.split('@').next().filter(|id| origin(branch, id) == *it));
    let scrubbed = Retracted::on(branch, ledger);
    let is_edited_here = |id: &&str| {
        branch.position(id).is_some_and(|pos| branch.foreign_edit_of(pos).is_some())
            || scrubbed.is_in_message(branch, id)
    };
    ledger.without(&ids.filter(|id| !is_edited_here(id)).map(EntryId::from).collect::<Vec<_>>())
}
