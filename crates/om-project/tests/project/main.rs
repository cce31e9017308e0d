//! Real files and a real index, in a home of their own.

mod index;
mod memory;
mod rules;
mod search;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use om_ledger::Ledger;
use om_project::{Asker, History, LIMITS, Limits, Project, SessionStore};
use om_recall::{Query, Recall, RecallError};
use om_session::{Body, Branch, Timestamp};
use om_tokens::Tokens;
use serde_json::{Value, json};

struct Home(tempfile::TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(home.path("shop/.git")).unwrap();
        fs::create_dir_all(home.path("sessions/all")).unwrap();
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn project(&self) -> Project {
        Project::at(&self.path("shop"), self.0.path())
    }

    fn history(&self) -> History {
        history_in(self.0.path(), LIMITS)
    }

    /// Stores a session of the project. Sessions whose ids are as long start at the same time, as forks do.
    fn store(&self, id: &str, bodies: impl IntoIterator<Item = Body>) -> PathBuf {
        self.store_in("shop", id, bodies)
    }

    fn store_in(&self, cwd: &str, id: &str, bodies: impl IntoIterator<Item = Body>) -> PathBuf {
        let Session { branch, .. } = Session::of(id, bodies);
        let header = json!({"type": "session", "version": 3, "id": id, "cwd": self.path(cwd)});
        let entries = (0..branch.len()).map(|pos| json!(branch.entry(pos)));
        let text: String = [header].into_iter().chain(entries).map(|line| format!("{line}\n")).collect();
        let path = self.path(&format!("sessions/all/{id}.jsonl"));
        fs::write(&path, text).unwrap();
        path
    }

    /// Runs `check` on the session files alone, and again with all of them in the index.
    fn with_and_without_index(&self, check: impl Fn(&mut History)) {
        let mut history = self.history();
        check(&mut history);
        history.index_now().unwrap();
        assert_eq!(history.status().indexed, history.status().sessions);
        check(&mut history);
    }
}

fn history_in(home: &Path, limits: Limits) -> History {
    let store = SessionStore { folders: vec![home.join("sessions")], restore: |entries| entries };
    History::new(Project::at(&home.join("shop"), home), store, "today", limits)
}

#[derive(Default)]
struct Session {
    branch: Branch,
    ledger: Ledger,
}

impl Session {
    fn of(id: &str, bodies: impl IntoIterator<Item = Body>) -> Self {
        let mut session = Self::default();
        bodies.into_iter().for_each(|body| session.add(body, noon(id.len() as i64)));
        session
    }

    fn add(&mut self, body: Body, at: Timestamp) {
        self.branch.append(body, at);
        self.ledger.advance(&self.branch);
    }

    fn ask(&self, history: &mut History, arguments: Value, asker: Asker) -> Result<String, RecallError> {
        let query: Query = serde_json::from_value(arguments).unwrap();
        let found = history.find(&mut Recall::default(), (&self.branch, &self.ledger), &query, asker)?;
        Ok(found.page(query.page, Tokens(4_000))?.text)
    }
}

/// Of the first of January 2027, and so many seconds.
fn noon(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_798_804_800 + seconds).unwrap()
}

fn search(history: &mut History, words: &str) -> String {
    Session::default().ask(history, json!({"query": words}), Asker::default()).unwrap()
}

fn look_up(history: &mut History, id: &str) -> Result<String, RecallError> {
    Session::default().ask(history, json!({"id": id}), Asker::default())
}

fn age(path: &Path, days: u64) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
}
