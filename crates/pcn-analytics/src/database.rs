//! Finds and opens the SQLite file, and never writes to one that is not ours.

use std::io::ErrorKind;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::Error::SqliteFailure;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, ffi};

use crate::{Error, Location};

/// "Thru", in the header field that SQLite reserves for a file's owner.
const APPLICATION_ID: i32 = 0x5468_7275;
const SCHEMA_VERSION: i32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const WAL_RETRY: Duration = Duration::from_millis(10);

/// What a usable path holds: no file or an empty database, or else our store.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contents {
    Nothing,
    Ours,
}

/// Where our store is or will be, and whether it is there yet. Creates nothing.
pub(crate) fn find(location: &Location) -> Result<(Location, Contents), Error> {
    let beside = location.beside();
    // A store that was put beside another program's database stays there, even if that one is removed.
    if !beside.path().exists() {
        match probe(location) {
            Err(Error::Foreign(_)) => {}
            contents => return Ok((location.clone(), contents?)),
        }
    }
    probe(&beside).map(|contents| (beside, contents))
}

/// What is at `location`, found without writing. Fails if it is neither empty nor our store.
fn probe(location: &Location) -> Result<Contents, Error> {
    location.refuse_links()?;
    let path = location.path();
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Contents::Nothing),
        Err(error) => Err(Error::Io(path.into(), error)),
        // SQLite takes a file of one byte for an empty one, and would write over it.
        Ok(file) if file.len() == 1 => {
            Err(Error::Sqlite(path.into(), SqliteFailure(ffi::Error::new(ffi::SQLITE_NOTADB), None)))
        }
        Ok(_) => contents(&open_to_read(location)?, path),
    }
}

/// Whether the open database is empty or our store. Fails if it is another program's, or has a newer schema.
pub(crate) fn contents(db: &Connection, path: &Path) -> Result<Contents, Error> {
    let sql = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let header = db.query_row(sql, [], |row| <(i32, i32, bool)>::try_from(row));
    let (application_id, version, has_tables) = header.map_err(Error::sqlite(path))?;
    match (application_id, version) {
        (0, 0) if !has_tables => Ok(Contents::Nothing),
        (APPLICATION_ID, SCHEMA_VERSION) => Ok(Contents::Ours),
        (APPLICATION_ID, _) if version > SCHEMA_VERSION => Err(Error::Newer(path.into(), version)),
        _ => Err(Error::Foreign(path.into())),
    }
}

pub(crate) fn open_to_read(location: &Location) -> Result<Connection, Error> {
    // Even a read-only connection creates -wal and -shm files, unless it is `immutable`. That is true enough
    // when there is no log: no host has the store open, and the main file holds everything.
    let query = if location.companion("-wal").exists() { "" } else { "?immutable=1" };
    connect(location.path(), query, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

pub(crate) fn open_to_write(location: &Location) -> Result<Connection, Error> {
    let path = location.path();
    location.prepare()?;
    let mut db = connect(path, "", OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    let failed = Error::sqlite(path);
    enter_wal(&db).map_err(&failed)?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(&failed)?;
    // Asked again under the lock, since another host may be creating the store too.
    if contents(&transaction, path)? == Contents::Nothing {
        let stamp =
            format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};");
        transaction.execute_batch(&(stamp + include_str!("schema.sql"))).map_err(&failed)?;
    }
    transaction.commit().map_err(&failed)?;
    Ok(db)
}

/// Opens the database at `path`. `query` is the end of its URI: empty, or `?` and SQLite's parameters.
fn connect(path: &Path, query: &str, flags: OpenFlags) -> Result<Connection, Error> {
    let uri =
        format!("file:{}{query}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    let open = || {
        let db = Connection::open_with_flags(&uri, flags | OpenFlags::SQLITE_OPEN_URI)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        // The file may have come with a cloned project: run none of its SQL.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        Ok(db)
    };
    // SQLite's message is dropped, since it repeats the path in encoded form.
    open().map_err(|error| match error {
        SqliteFailure(code, _) => Error::Sqlite(path.into(), SqliteFailure(code, None)),
        other => Error::Sqlite(path.into(), other),
    })
}

/// Switches to the write-ahead log, and retries while the file is busy: when two hosts switch a new file at
/// once, SQLite fails one of them without waiting.
fn enter_wal(db: &Connection) -> rusqlite::Result<()> {
    let switch = || db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;");
    let started = Instant::now();
    loop {
        match switch() {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                thread::sleep(WAL_RETRY);
            }
            result => return result,
        }
    }
}
