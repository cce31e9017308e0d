//! Finds and reads a project's session files.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};
use om_ledger::Ledger;
use om_session::{Body, Branch, Entry, Header, Message, Role, SessionFile, Timestamp, short_hash};
use walkdir::{DirEntry, WalkDir};

use crate::project::{Project, model_name};

/// Where hosts keep their sessions, and how they are read.
#[derive(Clone, Debug)]
pub struct SessionStore {
    /// Each holds session files, or a folder of them for each project.
    pub folders: Vec<PathBuf>,
    /// Turns a branch as a host stored it into what happened.
    pub restore: fn(Vec<Entry>) -> Vec<Entry>,
}

/// How much of a project's history is searched. Past these, the oldest sessions are left out.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most sessions.
    pub sessions: usize,
    /// Bytes of session files in all. The index takes up to twice that on disk.
    pub bytes: u64,
    /// Bytes of one file, whose text is in memory while it is read. A larger file is left out.
    pub file_bytes: u64,
}

/// The limits that apply.
pub const LIMITS: Limits = Limits { sessions: 2_000, bytes: 2 << 30, file_bytes: 128 << 20 };

/// How much of a file is read to find its header, which in oh-my-pi follows a line with the title.
const HEAD_BYTES: u64 = 16 << 10;
/// The hexadecimal digits of a key. Of projects with the most sessions, about one in 2,000 has two with the
/// same key.
const KEY_DIGITS: usize = 8;

/// The key of the session with this id: a short name, such as `s1a2b3c4d`. Other sessions refer to its
/// entries as `KEY/ID`.
pub fn session_key(id: &str) -> String {
    format!("s{}", short_hash([id], KEY_DIGITS))
}

/// The session key that `id` starts with, if it has the form `KEY` or `KEY/…`.
pub(super) fn key_in(id: &str) -> Option<&str> {
    let key = id.split('/').next()?;
    let digits = key.strip_prefix('s')?;
    (digits.len() == KEY_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(key)
}

/// One session file, as it was when it was listed.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub(super) key: String,
    pub(super) path: PathBuf,
    pub(super) bytes: u64,
    pub(super) modified: Timestamp,
}

impl Stored {
    /// A text that changes whenever the file does, by which the index tells that it is out of date.
    pub(super) fn version(&self) -> String {
        format!("{} {}", self.bytes, self.modified.as_nanosecond())
    }

    pub(super) fn id_prefix(&self) -> String {
        format!("{}/", self.key)
    }
}

/// A project's sessions.
pub(super) struct Listing {
    /// Those within the limits, newest first.
    pub(super) sessions: Vec<Stored>,
    pub(super) left_out: Vec<Stored>,
}

/// A session's latest branch, and its fold.
pub(super) struct Opened {
    pub(super) branch: Branch,
    pub(super) ledger: Ledger,
}

impl Opened {
    /// The models that replied in it.
    pub(super) fn models(&self) -> Vec<String> {
        let models = self.branch.replies().iter().filter_map(|&pos| match &self.branch.entry(pos).body {
            Body::Message(Message { role: Role::Assistant(reply), .. }) => {
                Some(model_name(&reply.provider, &reply.model))
            }
            _ => None,
        });
        models.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// One project's sessions in a store.
pub(super) struct Sessions {
    pub(super) project: Project,
    store: SessionStore,
    limits: Limits,
    /// For each file whose header has been read: its key, if it is this project's.
    keys: Mutex<HashMap<PathBuf, Option<String>>>,
}

impl Sessions {
    pub(super) fn new(project: Project, store: SessionStore, limits: Limits) -> Self {
        Self { project, store, limits, keys: Mutex::default() }
    }

    /// The project's sessions. A file counts by the working folder in its header, since the hosts name a
    /// project's folder of sessions differently, and two projects' names can collide.
    pub(super) fn list(&self) -> Listing {
        let mut is_ours_by_cwd = HashMap::default();
        let entries = self.store.folders.iter().flat_map(|folder| files_in(folder)).flatten();
        let paths = entries.map(DirEntry::into_path);
        let stored =
            paths.filter(|path| path.extension().is_some_and(|it| it == "jsonl")).filter_map(|path| {
                let key = self.key_of(&path, &mut is_ours_by_cwd)?;
                let file = path.metadata().ok()?;
                Some(Stored {
                    key,
                    path,
                    bytes: file.len(),
                    modified: file.modified().ok()?.try_into().ok()?,
                })
            });
        let mut sessions: Vec<Stored> = stored.collect();
        sessions.sort_by_key(|session| Reverse(session.modified));
        // A session can be found twice: one of the store's folders may lie in another, or a file was copied.
        let mut seen = HashSet::default();
        sessions.retain(|session| seen.insert(session.key.clone()));

        let (mut sessions, mut left_out): (Vec<_>, Vec<_>) =
            sessions.into_iter().partition(|session| session.bytes <= self.limits.file_bytes);
        let mut kept = 0;
        let mut bytes = 0;
        for session in sessions.iter().take(self.limits.sessions) {
            bytes += session.bytes;
            if bytes > self.limits.bytes {
                break;
            }
            kept += 1;
        }
        left_out.extend(sessions.drain(kept..));
        Listing { sessions, left_out }
    }

    /// The key of the session in the file at `path`. `None` if it is another project's, or has no header.
    ///
    /// `is_ours_by_cwd` caches, for each working folder that a header has named, whether it is in this
    /// project.
    fn key_of(&self, path: &Path, is_ours_by_cwd: &mut HashMap<String, bool>) -> Option<String> {
        if let Some(known) = self.keys().get(path) {
            return known.clone();
        }
        // A file with no header yet may be one that a host is just writing, so that is not remembered.
        let Header { id, cwd } = header(path)?;
        let is_ours =
            *is_ours_by_cwd.entry(cwd).or_insert_with_key(|cwd| self.project.contains(cwd.as_ref()));
        let key = is_ours.then(|| session_key(&id));
        self.keys().insert(path.into(), key.clone());
        key
    }

    fn keys(&self) -> MutexGuard<'_, HashMap<PathBuf, Option<String>>> {
        self.keys.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads the session's file, and folds the ledger of its latest branch.
    pub(super) fn open(&self, session: &Stored) -> io::Result<Opened> {
        // The parser takes plain lines, so a read error ends them early and is returned afterwards.
        let mut failure = Ok(());
        let lines = BufReader::new(File::open(&session.path)?.take(self.limits.file_bytes)).split(b'\n');
        let lines = lines.map_while(|line| line.map_err(|error| failure = Err(error)).ok()).map(lossy);
        let file = SessionFile::from_lines(lines).map_err(io::Error::other)?;
        failure?;
        let branch: Branch = (self.store.restore)(file.branch).into_iter().collect();
        let mut ledger = Ledger::default();
        ledger.advance(&branch);
        Ok(Opened { branch, ledger })
    }
}

/// What is in `folder` and in the folders directly below it, without the sessions of subagents.
fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    // A folder beside a session file of the same name holds that session's subagents.
    let holds_subagents = |entry: &DirEntry| {
        entry.depth() > 0 && entry.file_type().is_dir() && entry.path().with_added_extension("jsonl").exists()
    };
    WalkDir::new(folder).max_depth(2).into_iter().filter_entry(move |entry| !holds_subagents(entry))
}

/// The header of the session file at `path`, if it has one with an id.
fn header(path: &Path) -> Option<Header> {
    // Opening a pipe would block for good.
    if !path.is_file() {
        return None;
    }
    let file = File::open(path).ok()?;
    // The header is the first line, or the second after a title.
    let lines = BufReader::new(file.take(HEAD_BYTES)).split(b'\n').map_while(Result::ok).take(2).map(lossy);
    Some(SessionFile::from_lines(lines).ok()?.header).filter(|header| !header.id.is_empty())
}

/// `line` as text, with invalid UTF-8 replaced, so that a half-written character spoils only its own line.
fn lossy(line: Vec<u8>) -> String {
    String::from_utf8(line).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}
