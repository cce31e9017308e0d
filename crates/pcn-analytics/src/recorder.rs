use std::mem;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use crate::{Error, Event, Location, Store, Summary};

/// A [`Store`] on a background thread, for one session. Only [`check`](Self::check) and
/// [`close`](Self::close) ever wait.
///
/// Nothing starts until the first event or request for totals, and only an event creates the store. While
/// the store fails, events wait in a bounded queue and it is tried again at growing intervals. The thread is
/// detached, so it keeps no process alive. Dropping the recorder flushes without waiting.
#[derive(Debug)]
pub struct Recorder {
    shared: Arc<Shared>,
    start: Once,
}

/// What a [`Recorder`] writes to, and whose totals it reads.
#[derive(Clone, Debug)]
pub struct RecorderOptions {
    /// Where the store is.
    pub location: Location,
    /// How long events are kept; 0 is for ever.
    pub retention_days: u32,
    /// As in [`Event::project`].
    pub project: String,
}

/// Why a [`Recorder`] has no totals.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    /// The first read has not finished. This is no fault.
    #[error("the store is still opening")]
    Opening,
    /// The last attempt failed, with this cause.
    #[error("{0}")]
    Failed(String),
}

/// The most events in the queue: room for days of work while the store fails.
const MAX_WAITING: usize = 50_000;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// Longer than SQLite waits for a lock.
const CHECK_WAIT: Duration = Duration::from_secs(3);
const CLOSE_WAIT: Duration = Duration::from_millis(500);

/// [`Store::open`], or a test's stand-in for it.
type Open = fn(&Location, u32) -> Result<Store, Error>;

// A queue under a lock rather than `mpsc`: a failed batch goes back to its front, and a full queue must not
// lose a request to refresh or close. The lock is never held across I/O.
#[derive(Debug)]
struct Shared {
    options: RecorderOptions,
    open: Open,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    waiting: Vec<Event>,
    dropped: u64,
    /// The totals should be read even if no event is waiting.
    wants_totals: bool,
    closing: bool,
    /// The thread has started and not yet ended.
    running: bool,
    /// The outcome of the thread's latest use of the store.
    latest: Option<Result<Arc<Summary>, Unavailable>>,
}

impl Recorder {
    /// Starts no thread and touches no file.
    pub fn new(options: RecorderOptions) -> Self {
        Self::opening_with(options, Store::open)
    }

    fn opening_with(options: RecorderOptions, open: Open) -> Self {
        let shared = Shared { options, open, state: Mutex::default(), changed: Condvar::new() };
        Self { shared: Arc::new(shared), start: Once::new() }
    }

    /// Queues an event. If the queue is full or closed, it counts as [`dropped`](Self::dropped).
    pub fn record(&self, event: Event) {
        self.update_and_start(|state| {
            if state.closing || state.waiting.len() >= MAX_WAITING {
                state.dropped += 1;
            } else {
                state.waiting.push(event);
            }
        });
    }

    /// Asks for new totals, to see what other hosts wrote. Our own writes renew them anyway.
    pub fn refresh(&self) {
        self.update_and_start(|state| state.wants_totals = true);
    }

    /// The latest totals, or why there are none. The first call also asks for them.
    pub fn snapshot(&self) -> Result<Arc<Summary>, Unavailable> {
        if !self.start.is_completed() {
            self.refresh();
        }
        self.shared.lock().latest.clone().unwrap_or(Err(Unavailable::Opening))
    }

    /// As [`snapshot`](Self::snapshot), but waits a few seconds for the first answer.
    pub fn check(&self) -> Result<Arc<Summary>, Unavailable> {
        self.refresh();
        let unanswered = |state: &mut State| state.latest.is_none();
        drop(self.shared.changed.wait_timeout_while(self.shared.lock(), CHECK_WAIT, unanswered));
        self.snapshot()
    }

    /// How many events found no room in the queue.
    pub fn dropped(&self) -> u64 {
        self.shared.lock().dropped
    }

    /// Writes what is queued and closes the store, waiting half a second at most.
    pub fn close(&self) {
        self.shared.update(|state| state.closing = true);
        drop(self.shared.changed.wait_timeout_while(self.shared.lock(), CLOSE_WAIT, |state| state.running));
    }

    /// Changes the shared state, and starts the thread if this is the first call.
    fn update_and_start(&self, change: impl FnOnce(&mut State)) {
        self.shared.update(change);
        self.start.call_once(|| {
            let shared = Arc::clone(&self.shared);
            let mut state = self.shared.lock();
            match thread::Builder::new().name("pcn-analytics".into()).spawn(move || shared.run()) {
                Ok(_detached) => state.running = true,
                Err(error) => state.latest = Some(Err(Unavailable::Failed(format!("no thread: {error}")))),
            }
        });
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.shared.update(|state| state.closing = true);
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    /// The thread's loop: writes each batch and renews the totals, until the recorder closes.
    fn run(&self) {
        let mut store = None;
        let mut retry = FIRST_RETRY;
        loop {
            let (mut batch, is_closing) = self.next_batch();
            if is_closing && batch.is_empty() {
                break;
            }
            let result = self.write_and_read(&mut store, &mut batch);
            let failed = result.is_err();
            self.update(|state| {
                state.latest =
                    Some(result.map(Arc::new).map_err(|error| Unavailable::Failed(error.to_string())));
                state.wants_totals |= failed;
                // A batch that was not written goes back to the front of the queue.
                batch.append(&mut state.waiting);
                state.dropped += batch.len().saturating_sub(MAX_WAITING) as u64;
                batch.truncate(MAX_WAITING);
                state.waiting = batch;
            });
            if is_closing {
                break;
            }
            if failed {
                store = None;
                drop(self.changed.wait_timeout_while(self.lock(), retry, |state| !state.closing));
            }
            retry = if failed { LONGEST_RETRY.min(retry * 2) } else { FIRST_RETRY };
        }
        drop(store);
        self.update(|state| state.running = false);
    }

    /// Waits for work. Returns all that is queued, and whether the recorder is closing.
    fn next_batch(&self) -> (Vec<Event>, bool) {
        let idle = |state: &mut State| state.waiting.is_empty() && !state.wants_totals && !state.closing;
        let mut state = self.changed.wait_while(self.lock(), idle).unwrap_or_else(PoisonError::into_inner);
        state.wants_totals = false;
        (mem::take(&mut state.waiting), state.closing)
    }

    /// Writes the batch, emptying it if that succeeds, and reads the totals. `held` is the store that stays
    /// open between calls.
    fn write_and_read(&self, held: &mut Option<Store>, batch: &mut Vec<Event>) -> Result<Summary, Error> {
        let RecorderOptions { location, retention_days, project } = &self.options;
        // If the file was deleted, as by `git clean`, writes to the open store would be lost. Open it anew.
        held.take_if(|store| !store.path().exists());
        let store = match held {
            Some(store) => store,
            // Only an event creates the store.
            None if batch.is_empty() => {
                return match Store::open_read_only(location) {
                    Err(Error::Missing(_)) => Ok(Summary::default()),
                    store => store?.summary(project),
                };
            }
            None => held.insert((self.open)(location, *retention_days)?),
        };
        if !batch.is_empty() {
            store.record(batch, Timestamp::now())?;
            batch.clear();
        }
        store.summary(project)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use om_tokens::Tokens;

    use super::*;
    use crate::ProjectFolder;

    static FULL: AtomicBool = AtomicBool::new(true);

    fn open_on_a_full_disk(location: &Location, days: u32) -> Result<Store, Error> {
        let store = Store::open(location, days)?;
        if FULL.load(Ordering::SeqCst) {
            store.db.execute_batch("PRAGMA max_page_count = 1").unwrap();
        }
        Ok(store)
    }

    #[test]
    fn row_37_a_full_disk_is_named_and_the_bounded_queue_is_written_once_there_is_room() {
        let dir = tempfile::tempdir().unwrap();
        let location = ProjectFolder::new(dir.path(), ".pi").store(None);
        let options = RecorderOptions { location, retention_days: 0, project: "p".into() };
        let recorder = Recorder::opening_with(options, open_on_a_full_disk);
        let wait_until = |done: &dyn Fn(&mut State) -> bool| {
            let Shared { changed, .. } = &*recorder.shared;
            let waited = changed.wait_timeout_while(recorder.shared.lock(), 2 * LONGEST_RETRY, |s| !done(s));
            assert!(!waited.unwrap().1.timed_out());
        };
        let offered = MAX_WAITING as u64 + 1_000;
        for key in 0..offered {
            recorder.record(Event {
                key: key.to_string(),
                session: "s".into(),
                project: "p".into(),
                at: Timestamp::UNIX_EPOCH,
                kind: "request".into(),
                tool: None,
                kept_out: Tokens(1),
                dollars_saved: 0.0,
            });
        }
        wait_until(&|state| matches!(state.latest, Some(Err(_))) && state.waiting.len() == MAX_WAITING);
        assert!(recorder.snapshot().unwrap_err().to_string().contains("disk is full"));
        assert!(recorder.dropped() > 0);

        FULL.store(false, Ordering::SeqCst);
        wait_until(
            &|state| matches!(&state.latest, Some(Ok(s)) if s.lifetime.all.events + state.dropped == offered),
        );
    }
}
