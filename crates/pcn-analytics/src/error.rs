use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// Why the folder or the store could not be used. Each message names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A write would have gone wherever this link points.
    #[error("refused to follow a symbolic link: {0}")]
    Symlink(PathBuf),
    /// A report's name is not a plain file name.
    #[error("not a plain file name: {0:?}")]
    ReportName(String),
    /// There is no store to read.
    #[error("no analytics store yet: {0}")]
    Missing(PathBuf),
    /// The file is another program's database.
    #[error("another program's database, left untouched: {0}")]
    Foreign(PathBuf),
    /// A later version of Throughline wrote the store, with this schema.
    #[error("the store needs a newer Throughline (schema {1}): {0}")]
    Newer(PathBuf, i32),
    /// SQLite failed on this file.
    #[error("{cause}: {0}", cause = cause(.1))]
    Sqlite(PathBuf, rusqlite::Error),
    /// The file system failed on this path.
    #[error("{1}: {0}")]
    Io(PathBuf, io::Error),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |error| Self::Io(path.to_owned(), error)
    }

    pub(crate) fn sqlite(path: &Path) -> impl Fn(rusqlite::Error) -> Self {
        |error| Self::Sqlite(path.to_owned(), error)
    }
}

fn cause(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "the store is corrupt or not a database; move it away to start anew".into()
        }
        Some(ErrorCode::ReadOnly) => "the store is read-only".into(),
        Some(ErrorCode::DatabaseBusy) => "the store is locked by another program".into(),
        Some(ErrorCode::DiskFull) => "the store's disk is full".into(),
        _ => error.to_string(),
    }
}
