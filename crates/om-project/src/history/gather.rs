//! Collects what the earlier sessions hold for one call: from the index where it is up to date, and
//! from the session files where it is not.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::Ordering;

use foldhash::HashSet;
use jiff::SignedDuration;
use om_recall::{Document, Terms, best_documents, each_document, retracted_origins};

use super::candidates::candidates;
use super::index::{Index, IndexError};
use super::indexer::Indexer;
use super::sessions::{Opened, Stored};

/// How much of the files that the index lacks is read while an agent waits: about a second's work.
const DIRECT_BYTES: u64 = 64 << 20;
/// Sessions this close to the newest are read whatever their size.
const ALWAYS_READ: SignedDuration = SignedDuration::from_hours(48);
/// What one session that is read directly may add: a page of hits.
const DOCUMENTS_PER_SESSION: usize = 8;

/// What one call of `recall` wants from the earlier sessions.
pub(super) struct Gather<'a> {
    pub(super) indexer: &'a Indexer,
    /// The words that are searched for, as given and as parsed. `None` in a look-up by id, which needs only
    /// what was retracted.
    pub(super) query: Option<(&'a str, &'a Terms)>,
    /// The local models, if the answer goes to a hosted one. A session in which only these replied is left
    /// out.
    pub(super) private_models: Vec<String>,
    /// Every file that the index lacks is read, however long that takes.
    pub(super) is_patient: bool,
}

/// What the earlier sessions hold for that call.
#[derive(Default)]
pub(super) struct Gathered {
    pub(super) documents: Vec<Document>,
    /// The [origins](Document::origin) of what any of the sessions has hidden or forgotten.
    pub(super) retracted: HashSet<String>,
    /// How many sessions were neither in the index nor read from their files.
    pub(super) unsearched: usize,
    /// The index lacks some session.
    pub(super) is_behind: bool,
}

impl Gather<'_> {
    /// Gathers from `sessions`, which are newest first. If the index cannot be read, all count as missing
    /// from it.
    pub(super) fn run(&self, sessions: &[Stored]) -> Gathered {
        let (mut gathered, unindexed) = self.read_index(sessions).unwrap_or_else(|error| {
            self.indexer.is_damaged.fetch_or(error.is_damage(), Ordering::Relaxed);
            (Gathered::default(), sessions.iter().collect())
        });
        gathered.is_behind = !unindexed.is_empty();
        let mut bytes = 0;
        for stored in unindexed {
            bytes += stored.bytes;
            let is_recent = sessions[0].modified.duration_since(stored.modified) <= ALWAYS_READ;
            let should_read = self.is_patient || is_recent || bytes <= DIRECT_BYTES;
            if should_read && let Ok(session) = self.indexer.sessions.open(stored) {
                self.read_session(stored, &session, &mut gathered);
            } else {
                gathered.unsearched += 1;
            }
        }
        gathered
    }

    /// Whether the asker may see a session in which these `models` replied.
    pub(super) fn is_offered(&self, models: &[String]) -> bool {
        models.is_empty() || !models.iter().all(|model| self.private_models.contains(model))
    }

    /// What the index holds for the query, and those of `sessions` that it lacks or holds in an older
    /// version.
    fn read_index<'s>(&self, sessions: &'s [Stored]) -> Result<(Gathered, Vec<&'s Stored>), IndexError> {
        let index = Index::snapshot(&Index::path(&self.indexer.sessions.project))?;
        let mut indexed = index.sessions()?;
        let mut gathered = Gathered::default();
        let mut unindexed = Vec::new();
        let mut documents_by_slot = BTreeMap::new();
        for stored in sessions {
            let Some(known) = indexed.remove(&stored.key).filter(|known| known.version == stored.version())
            else {
                unindexed.push(stored);
                continue;
            };
            if self.is_offered(&known.models) {
                documents_by_slot.insert(known.slot, known.documents);
            }
            gathered.retracted.extend(known.retracted);
        }
        if let Some((words, _)) = self.query {
            gathered.documents = candidates(&index, words, &documents_by_slot)?;
        }
        Ok((gathered, unindexed))
    }

    /// Adds to `gathered` the best documents of a session that the index lacks. Its retractions count even if
    /// the asker may not see it.
    fn read_session(&self, stored: &Stored, session: &Opened, gathered: &mut Gathered) {
        let Opened { branch, ledger } = session;
        gathered.retracted.extend(retracted_origins(branch, ledger));
        let Some((_, terms)) = self.query.filter(|_| self.is_offered(&session.models())) else { return };
        let mut documents = Vec::new();
        let Ok(()) =
            each_document::<Infallible>(branch, ledger, &stored.id_prefix(), Some(terms), |document| {
                documents.push(document);
                Ok(())
            });
        gathered.documents.extend(best_documents(documents, terms, DOCUMENTS_PER_SESSION));
    }
}
