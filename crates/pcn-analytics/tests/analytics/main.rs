//! The folder, the store and the recorder, on real files and real SQLite.

mod folder;
mod recorder;
mod store;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use om_tokens::Tokens;
use pcn_analytics::{Event, Location, ProjectFolder};
use tempfile::TempDir;

/// The name has all that a SQLite URI must escape.
fn project() -> (TempDir, Location) {
    let dir = tempfile::Builder::new().prefix("café 100%25 #&=").tempdir().unwrap();
    let location = ProjectFolder::new(dir.path(), ".pi").store(None);
    (dir, location)
}

fn event(key: &str, kept_out: u64) -> Event {
    Event {
        key: key.into(),
        session: "first".into(),
        project: "shop".into(),
        at: "2026-01-01T12:00:00Z".parse().unwrap(),
        kind: "truncation".into(),
        tool: Some("bash".into()),
        kept_out: Tokens(kept_out),
        dollars_saved: 0.25,
    }
}

fn place(location: &Location, bytes: &[u8]) {
    fs::create_dir_all(location.path().parent().unwrap()).unwrap();
    fs::write(location.path(), bytes).unwrap();
}

/// Everything under `dir`, with the bytes of each file.
fn tree(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(tree(&path));
        }
        files.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    files
}
