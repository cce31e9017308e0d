use om_engine::{Engine, Query, RecallError, Settings};
use om_project::{Asker, History, LIMITS, Memory, Project, SessionStore};
use om_recall::{Found, Recall};

/// What a session can reach of its project. A part that is switched off is absent.
#[derive(Default)]
pub struct ProjectStores {
    /// The earlier sessions.
    pub history: Option<History>,
    /// The project's memory.
    pub memory: Option<Memory>,
    /// What searches of the open branch have cached.
    pub(super) recall: Recall,
}

impl ProjectStores {
    /// Those that `settings` allow to the session with this id. Reads nothing yet.
    pub fn new(project: &Project, sessions: SessionStore, session_id: &str, settings: &Settings) -> Self {
        let history = || History::new(project.clone(), sessions, session_id, LIMITS);
        Self {
            history: settings.memory.search_earlier_sessions.then(history),
            memory: settings.memory.project_memory.then(|| Memory::of(project)),
            recall: Recall::default(),
        }
    }

    /// Looks `query` up in the session of `engine`, and in the earlier ones.
    pub fn find(&mut self, engine: &Engine, query: &Query, asker: Asker) -> Result<Found, RecallError> {
        match &mut self.history {
            Some(history) => history.find(&mut self.recall, (engine.branch(), engine.ledger()), query, asker),
            None => self.recall.find(engine.branch(), engine.ledger(), query, asker.reader),
        }
    }
}
