//! The project's memory: one Markdown file.

mod briefing;
mod markdown;

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use om_session::Timestamp;
use om_text::{bare_id, echo, masked, one_line};
use om_tokens::{Tokens, count};

pub use self::briefing::{Briefing, SESSION_TOKENS};
pub use self::markdown::Item;
use crate::private::{self, Flush};
use crate::project::Project;

/// A third of what a session is told, so that one item cannot crowd out all others.
const ITEM_TOKENS: Tokens = Tokens(500);
/// Far more than any session is told. A larger file is something else.
const FILE_BYTES: u64 = 256 << 10;
/// A change holds the lock for milliseconds, so a host that holds it longer has been suspended.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(2);

/// Why the memory was not read or changed.
#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    /// The file cannot be used. It is left as it is.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
    /// There are no words to keep.
    #[error("there is nothing to remember in that")]
    Empty,
    /// The text is too long for one item.
    #[error("it is {0} tokens, and an item may have {ITEM_TOKENS}. Put it in a file and remember the path")]
    TooLong(Tokens),
    /// No item has this id.
    #[error("no item has the id {0:?}")]
    Unknown(String),
}

/// What every later session of a project is told. Each call reads the file anew, so edits by hand and by
/// another host always count.
#[derive(Clone, Debug)]
pub struct Memory {
    path: PathBuf,
    /// The first lines of a new file.
    preamble: String,
}

impl Memory {
    /// The memory of `project`. Its file is made when the first item is added.
    pub fn of(project: &Project) -> Self {
        let preamble = format!(
            "# Memory of {}\n\n<!-- New sessions are told each list item and paragraph below. Edit them freely. -->\n\n",
            one_line(&project.root().to_string_lossy(), usize::MAX),
        );
        Self { path: project.folder().join("memory.md"), preamble }
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its items, in the file's order.
    pub fn items(&self) -> Result<Vec<Item>, MemoryError> {
        let text = self.read().map_err(|error| self.failed(error))?;
        Ok(markdown::parse(&text).into_iter().map(|(item, _)| item).collect())
    }

    /// Adds `text` as an item, with secrets masked, in place of any item with the same words.
    pub fn remember(&self, text: &str, now: Timestamp) -> Result<Item, MemoryError> {
        let lines: Vec<String> = masked(text).trim().lines().map(|line| line.trim_end().into()).collect();
        let item = Item { text: lines.join("\n"), stated: Some(now), ..Item::default() };
        match count(&item.text) {
            Tokens::ZERO => return Err(MemoryError::Empty),
            size if size > ITEM_TOKENS => return Err(MemoryError::TooLong(size)),
            _ => {}
        }
        self.change(|other| other.id() == item.id(), Some(&item))?;
        Ok(item)
    }

    /// Removes the item with this id.
    pub fn remove(&self, id: &str) -> Result<Item, MemoryError> {
        let id = bare_id(id);
        self.remove_where(|item| item.id().eq_ignore_ascii_case(id))?
            .pop()
            .ok_or_else(|| MemoryError::Unknown(echo(id)))
    }

    /// Removes the items that `is_removed` picks, and returns them.
    pub fn remove_where(&self, is_removed: impl Fn(&Item) -> bool) -> Result<Vec<Item>, MemoryError> {
        // `change` would create and rewrite the file even with nothing to remove.
        if !self.items()?.iter().any(&is_removed) {
            return Ok(Vec::new());
        }
        self.change(is_removed, None)
    }

    /// In one step, removes the items that `is_removed` picks and adds `added`. Returns those removed.
    pub(crate) fn change(
        &self,
        is_removed: impl Fn(&Item) -> bool,
        added: Option<&Item>,
    ) -> Result<Vec<Item>, MemoryError> {
        let change = || {
            let _lock = self.lock()?;
            let mut text = self.read()?;
            if text.is_empty() {
                text.clone_from(&self.preamble);
            }
            let line_break = markdown::line_break(&text);
            let mut removed = Vec::new();
            // From the end, so that the earlier items' ranges stay valid.
            for (item, bytes) in markdown::parse(&text).into_iter().rev().filter(|(item, _)| is_removed(item))
            {
                text.replace_range(bytes, "");
                removed.insert(0, item);
            }
            if let Some(item) = added {
                let gap = if text.is_empty() || text.ends_with(['\n', '\r']) { "" } else { line_break };
                text.extend([gap, &item.written().replace('\n', line_break)]);
                check_size(text.len() as u64)?;
            }
            // The person may have made it a link into their dotfiles, or read-only.
            let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
            if target.metadata().is_ok_and(|file| file.permissions().readonly()) {
                return Err(io::Error::other("it is read-only"));
            }
            private::replace(&target, &text, Flush::ToDisk).map(|()| removed)
        };
        change().map_err(|error| self.failed(error))
    }

    /// The file's text; empty if there is no file yet.
    fn read(&self) -> io::Result<String> {
        match self.path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            Err(error) => Err(error),
            // Opening a pipe would block the host for good.
            Ok(file) if !file.is_file() => Err(io::Error::other("not a regular file")),
            Ok(file) => check_size(file.len()).and_then(|()| std::fs::read_to_string(&self.path)),
        }
    }

    /// Keeps other hosts from changing the file until the result is dropped.
    fn lock(&self) -> io::Result<File> {
        let lock = private::open(&self.path.with_extension("lock"))?;
        let started = Instant::now();
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(LOCK_RETRY)
                }
                locked => return locked.map(|()| lock).map_err(io::Error::from),
            }
        }
    }

    fn failed(&self, error: io::Error) -> MemoryError {
        MemoryError::File(self.path.clone(), error)
    }
}

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes > FILE_BYTES {
        return Err(io::Error::other(format!("larger than the limit of {} KiB", FILE_BYTES >> 10)));
    }
    Ok(())
}
