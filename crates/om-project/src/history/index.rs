//! The SQLite file that holds the earlier sessions' masked text and its words.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use om_recall::{Document, IndexWords, Weight, each_document, retracted_origins};
use om_session::Timestamp;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, params};

use super::sessions::{Opened, Stored};
use crate::private;
use crate::project::Project;

/// Raise it with the schema, or with how texts are masked or split: the index is then built anew.
const VERSION: u32 = 2;
/// Readers wait only while a writer opens or closes the file. After this they read the sessions instead.
const BUSY_TIMEOUT: Duration = Duration::from_millis(500);

// A document's number has three fields, from the high bits down: its session's slot, its place in the
// session, and its weight. A slot is a session's unique number, about the second at which it was last written.
// So the full-text index alone can give matches newest first, and say whose they are and how much they count.
const WEIGHT_BITS: u32 = 2;
const SLOT_SHIFT: u32 = 28;
/// A second in the year 2514. A file dated later is given this slot, so that its documents' numbers fit.
const LAST_SLOT: i64 = 1 << 34;

/// The slot of the session that holds the document with this `number`.
pub(super) fn slot_of(number: i64) -> i64 {
    number >> SLOT_SHIFT
}

/// The lowest document number of the session in `slot`.
pub(super) fn first_number(slot: i64) -> i64 {
    slot << SLOT_SHIFT
}

/// The weight of the document with this `number`.
pub(super) fn weight_of(number: i64) -> Weight {
    Weight::ALL[(number & ((1 << WEIGHT_BITS) - 1)) as usize]
}

/// Why the index cannot be read or written. Searches go on without it.
#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    /// Its folder or file.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Its contents.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl IndexError {
    /// Whether building the index anew would help: the file is corrupt, or a row does not read as our schema
    /// says, which is an error without a SQLite code.
    pub(super) fn is_damage(&self) -> bool {
        let Self::Sqlite(error) = self else { return false };
        matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None)
    }
}

/// What the index holds of one session.
pub(super) struct Indexed {
    pub(super) slot: i64,
    pub(super) path: PathBuf,
    /// The file's [`Stored::version`] when it was indexed.
    pub(super) version: String,
    /// How many documents it has.
    pub(super) documents: i64,
    /// The models that replied in it.
    pub(super) models: Vec<String>,
    /// The [origins](Document::origin) of what was hidden or forgotten in it.
    pub(super) retracted: Vec<String>,
}

pub(super) struct Index {
    pub(super) db: Connection,
}

impl Index {
    pub(super) fn path(project: &Project) -> PathBuf {
        project.folder().join(format!("index/{VERSION}.sqlite"))
    }

    /// Opens the index to read. Every query sees it as the first one did, whatever is written to it meanwhile.
    pub(super) fn snapshot(path: &Path) -> Result<Self, IndexError> {
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.execute_batch("BEGIN")?;
        Ok(Self { db })
    }

    /// Opens the index, and creates it if need be. The caller must be the only writer.
    pub(super) fn open_to_write(path: &Path) -> Result<Self, IndexError> {
        // An older index may hold a secret that is masked now. One that is still in use goes the next time.
        for older in 1..VERSION {
            Self::delete(&path.with_file_name(older.to_string())).ok();
        }
        // SQLite would make the file readable by all. Its journal takes the rights of the file.
        if !path.exists() {
            private::open(path)?;
        }
        let db = Connection::open(path)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;",
        )?;
        db.execute_batch(concat!("BEGIN;", include_str!("schema.sql"), "COMMIT;"))?;
        Ok(Self { db })
    }

    /// Removes the file and its journal.
    pub(super) fn delete(path: &Path) -> io::Result<()> {
        for extension in ["sqlite", "sqlite-wal", "sqlite-shm"] {
            match std::fs::remove_file(path.with_extension(extension)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// The sessions that it holds, by key.
    pub(super) fn sessions(&self) -> Result<HashMap<String, Indexed>, IndexError> {
        let lines = |text: String| text.lines().map(String::from).collect();
        let mut select =
            self.db.prepare("SELECT key, slot, version, documents, models, retracted, path FROM sessions")?;
        let rows = select.query_map([], |row| {
            let indexed = Indexed {
                slot: row.get(1)?,
                version: row.get(2)?,
                documents: row.get(3)?,
                models: lines(row.get(4)?),
                retracted: lines(row.get(5)?),
                path: row.get::<_, String>(6)?.into(),
            };
            Ok((row.get(0)?, indexed))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn document(&self, number: i64) -> Result<Document, IndexError> {
        let mut select = self
            .db
            .prepare_cached("SELECT id, origin, at, description, text FROM documents WHERE number = ?")?;
        Ok(select.query_row([number], |row| {
            Ok(Document {
                id: row.get(0)?,
                origin: row.get(1)?,
                at: Timestamp::from_millisecond(row.get(2)?).unwrap_or_default(),
                description: row.get(3)?,
                weight: weight_of(number),
                text: row.get(4)?,
            })
        })?)
    }

    /// Stores a session in place of its earlier version: wholly or, after a kill, not at all.
    pub(super) fn put(&mut self, stored: &Stored, session: &Opened) -> Result<(), IndexError> {
        let transaction = self.db.transaction()?;
        remove(&transaction, &stored.key)?;
        let mut slot = stored.modified.as_second().clamp(0, LAST_SLOT);
        // Two sessions may have been written in the same second.
        while transaction.prepare_cached("SELECT 1 FROM sessions WHERE slot = ?")?.exists([slot])? {
            slot += 1;
        }
        let Opened { branch, ledger } = session;
        let mut documents: i64 = 0;
        each_document(branch, ledger, &stored.id_prefix(), None, |document| {
            let Document { id, origin, at, description, weight, text } = document;
            let number = first_number(slot) | (documents << WEIGHT_BITS) | weight as i64;
            documents += 1;
            let IndexWords { parts, joined } = IndexWords::of(&text);
            (transaction.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?)
                .execute(params![number, parts + &joined])?;
            (transaction.prepare_cached("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?)")?)
                .execute(params![number, id, origin, at.as_millisecond(), description, text])
                .map(drop)
        })?;
        let models = session.models().join("\n");
        let retracted = retracted_origins(branch, ledger).join("\n");
        transaction.execute(
            "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![
                slot,
                stored.key,
                stored.path.to_string_lossy(),
                stored.version(),
                documents,
                models,
                retracted
            ],
        )?;
        Ok(transaction.commit()?)
    }

    pub(super) fn remove(&mut self, key: &str) -> Result<(), IndexError> {
        let transaction = self.db.transaction()?;
        remove(&transaction, key)?;
        Ok(transaction.commit()?)
    }
}

/// Deletes the session `key` with its documents and their words, if the index holds it.
fn remove(transaction: &Transaction<'_>, key: &str) -> rusqlite::Result<()> {
    let deleted =
        transaction.query_row("DELETE FROM sessions WHERE key = ? RETURNING slot", [key], |row| row.get(0));
    let slot: Option<i64> = deleted.optional()?;
    let Some(slot) = slot else { return Ok(()) };
    let numbers = [first_number(slot), first_number(slot + 1)];
    transaction.execute(
        "DELETE FROM words WHERE rowid IN (SELECT number FROM documents WHERE number >= ? AND number < ?)",
        numbers,
    )?;
    transaction.execute("DELETE FROM documents WHERE number >= ? AND number < ?", numbers).map(drop)
}
