//! Brings the index up to date with the session files.

use std::fs::TryLockError;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use foldhash::HashSet;

use super::index::{Index, IndexError};
use super::sessions::{Listing, Sessions};
use crate::private;

/// How far the indexing thread's priority is lowered: the default of `nice`.
#[cfg(target_os = "linux")]
const NICENESS: i32 = 10;

/// What a search and the background thread share.
pub(super) struct Indexer {
    pub(super) sessions: Sessions,
    /// The key of the session that is open. It changes all the time, and is searched in memory.
    pub(super) current: String,
    /// A search found the index damaged.
    pub(super) is_damaged: AtomicBool,
    pub(super) should_stop: AtomicBool,
    last_error: Mutex<Option<String>>,
}

impl Indexer {
    pub(super) fn new(sessions: Sessions, current: String) -> Self {
        Self {
            sessions,
            current,
            is_damaged: false.into(),
            should_stop: false.into(),
            last_error: Mutex::default(),
        }
    }

    /// Why the latest update on the thread failed, if it did.
    pub(super) fn last_error(&self) -> Option<String> {
        self.last_error.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Updates the index on a thread of its own. `None` if none can be started; searches then read the
    /// session files.
    pub(super) fn spawn(self: Arc<Self>) -> Option<JoinHandle<()>> {
        let work = move || {
            // On Linux a thread has its own priority, and the agent's commands should come first.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(NICENESS);
            let error = self.update().err().map(|error| error.to_string());
            *self.last_error.lock().unwrap_or_else(PoisonError::into_inner) = error;
        };
        thread::Builder::new().name("throughline-index".into()).spawn(work).ok()
    }

    /// Brings the index up to date, and builds it anew if it is damaged. Does nothing while another thread or
    /// host is updating it.
    pub(super) fn update(&self) -> Result<(), IndexError> {
        let project = &self.sessions.project;
        project.note_worktree()?;
        let path = Index::path(project);
        let listing = self.sessions.list();
        // A project with no earlier session needs no index yet.
        if !path.exists() && listing.sessions.iter().all(|session| session.key == self.current) {
            return Ok(());
        }
        // The system releases the lock when its holder is killed.
        let lock = private::open(&path.with_extension("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(()),
            locked => locked.map_err(std::io::Error::from)?,
        }
        // A journal that was left beside a deleted index must not be played into a new one.
        if self.is_damaged.swap(false, Ordering::Relaxed) || !path.exists() {
            Index::delete(&path)?;
        }
        let write = || self.write(&mut Index::open_to_write(&path)?, &listing);
        match write() {
            Err(error) if error.is_damage() => {
                Index::delete(&path)?;
                write()
            }
            written => written,
        }
    }

    /// Removes the sessions that are deleted or past the limits, and stores those that are new or changed. It
    /// goes newest first, so that what is likeliest to be wanted is there soonest.
    fn write(&self, index: &mut Index, Listing { sessions, left_out }: &Listing) -> Result<(), IndexError> {
        let indexed = index.sessions()?;
        // A session that is merely not listed stays: it may be in a folder that only the other host knows.
        let left_out: HashSet<&String> = left_out.iter().map(|session| &session.key).collect();
        for (key, _) in indexed.iter().filter(|(key, known)| left_out.contains(key) || !known.path.exists()) {
            index.remove(key)?;
        }
        let indexed = index.sessions()?;
        for stored in sessions.iter().take_while(|_| !self.should_stop.load(Ordering::Relaxed)) {
            let is_fresh = indexed.get(&stored.key).is_some_and(|known| known.version == stored.version());
            if is_fresh || stored.key == self.current {
                continue;
            }
            match self.sessions.open(stored) {
                Ok(session) => index.put(stored, &session)?,
                Err(_) => index.remove(&stored.key)?,
            }
        }
        Ok(())
    }
}
