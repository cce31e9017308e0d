//! What the doctor says of the earlier sessions and the project's memory.

use om_display::counted;
use om_project::{Briefing, History, IndexStatus, LIMITS, Memory, SESSION_TOKENS};

use super::stores::ProjectStores;
use crate::{App, Checkup};

impl Checkup {
    /// Adds what it finds of a project's history and memory.
    pub fn add_project(&mut self, stores: &ProjectStores) {
        let history = stores
            .history
            .as_ref()
            .map_or("off (searchEarlierSessions: false)".into(), |history| self.check_history(history));
        let memory = stores
            .memory
            .as_ref()
            .map_or("off (projectMemory: false)".into(), |memory| self.check_memory(memory));
        self.facts.extend([("Earlier sessions", history), ("Project memory", memory)]);
    }

    /// Adds the problems of the index, and returns how many sessions it holds, in words.
    fn check_history(&mut self, history: &History) -> String {
        let IndexStatus { path, sessions, indexed, left_out, error } = history.status();
        if let Some(error) = error {
            let problem = format!(
                "{}: {error}. Search is slower meanwhile; the file is safe to delete",
                path.display()
            );
            self.problems.push(("Index", problem));
        }
        if left_out > 0 {
            let problem = format!(
                "search leaves out {}: it reads the newest {}, up to {} GiB in all and {} MiB each",
                counted(left_out as u64, "session"),
                LIMITS.sessions,
                LIMITS.bytes >> 30,
                LIMITS.file_bytes >> 20,
            );
            self.problems.push(("Earlier sessions", problem));
        }
        format!("{sessions}, of which {indexed} are indexed")
    }

    /// Adds the problems of the project's memory, and returns its size and place, in words.
    fn check_memory(&mut self, memory: &Memory) -> String {
        let items = match memory.items() {
            Ok(items) => items,
            Err(error) => {
                self.problems.push(("Project memory", error.to_string()));
                return "cannot be read".into();
            }
        };
        let left_out = Briefing::of(&items).map_or(0, |briefing| briefing.left_out);
        if left_out > 0 {
            let left_out = counted(left_out as u64, "item");
            self.problems.push((
                "Project memory",
                format!("a session's {SESSION_TOKENS} tokens have no room for {left_out}"),
            ));
        }
        format!("{} in {}", counted(items.len() as u64, "item"), memory.path().display())
    }
}

impl App {
    pub(crate) fn check_project(&self, checkup: &mut Checkup) {
        checkup.add_project(&self.project.stores);
        checkup
            .problems
            .extend(self.project.rules.last_error.iter().map(|error| ("Worker", format!("rules: {error}"))));
    }
}
