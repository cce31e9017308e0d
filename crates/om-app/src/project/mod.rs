//! What outlives the session: `recall` over earlier sessions, and project memory.

pub(crate) mod commands;
mod findings;
mod rules;
mod state;
mod stores;

use std::path::Path;

use jiff::Timestamp;
use om_display::counted;
use om_engine::{ModelInfo, Notice, Query, RecallError};
use om_project::{Asker, Briefing, Project, RuleFinder, SessionStore};
use om_recall::{Page, Reader};

pub use self::commands::memory_text;
pub(crate) use self::state::ProjectState;
use self::state::Rules;
pub use self::stores::ProjectStores;
use crate::App;

impl App {
    /// Connects the session that was just opened to its project, and starts to index in the background.
    /// `home` is the person's home folder. Without this call, nothing outlives the session.
    pub fn open_project(&mut self, home: &Path, store: SessionStore, now: Timestamp) {
        let session = &self.session;
        let project = Project::at(&session.project, home);
        let mut stores = ProjectStores::new(&project, store, &session.id, self.engine.settings());
        if session.subagent {
            // Its prompts are its parent's words, and the parent has been told the project's memory.
            stores.memory = None;
        } else if let Some(history) = &mut stores.history {
            history.index_in_background();
        }
        // A session that is not stored should leave nothing behind.
        let file = session.file.as_ref().filter(|_| stores.memory.is_some());
        let rules = Rules::new(file.map(|file| RuleFinder::new(&project, &session.id, file.into(), now)));
        self.project = ProjectState { project: Some(project), stores, rules, ..ProjectState::default() };
    }

    /// The answer to the agent's call of `recall`. The host sends the page's images after its text.
    pub fn recall(&mut self, query: &Query) -> Result<Page, RecallError> {
        let reader = Reader { takes_images: true, ..Reader::default() };
        self.recall_for(query, Asker { reader, is_hosted: !self.engine.model.is_free(), is_patient: false })
    }

    /// One page of what `query` asks for: from this session, and from earlier ones unless their search is
    /// off.
    fn recall_for(&mut self, query: &Query, asker: Asker) -> Result<Page, RecallError> {
        self.project.stores.find(&self.engine, query, asker)?.page(query.page, self.engine.recall_page_size())
    }

    /// Takes note of a model that the host knows. If it is local, its sessions are kept from hosted ones.
    pub fn note_model(&mut self, model: &ModelInfo) {
        let ProjectState { project: Some(project), noted_local, .. } = &mut self.project else { return };
        let name = (model.provider.clone(), model.id.clone());
        if !model.is_free() || *noted_local == name {
            return;
        }
        *noted_local = name;
        if let Err(error) = project.note_local_model(&model.provider, &model.id) {
            self.outbox.warn_once(&format!("it could not note that {} is a local model: {error}", model.id));
        }
    }

    /// What the system prompt should hold of the project's memory, the same in every request. Before a
    /// session's first request, it is read from the file and stored on the branch.
    pub(crate) fn project_memory(&mut self) -> Option<String> {
        let memory = self.project.stores.memory.as_ref()?;
        let branch = self.engine.branch();
        let stored = Briefing::on(branch);
        // Once a request has been sent, the system prompt must not gain anything.
        if stored.is_some() || !branch.replies().is_empty() {
            return stored?.text_without_forgotten(self.engine.ledger());
        }
        let warn = |error| self.outbox.warn_once(&format!("the project's memory cannot be read. {error}"));
        let mut items = memory.items().map_err(warn).ok()?;
        items.retain(|item| !item.is_local || self.engine.model.is_free());
        let briefing = Briefing::of(&items)?;
        let told = counted(briefing.items as u64, "item");
        let rest = if briefing.left_out > 0 {
            format!(" ({} more did not fit)", briefing.left_out)
        } else {
            String::new()
        };
        self.outbox.notify(Notice::info(format!(
            "Throughline: the agent was given {told} of project memory{rest}. See /throughline memory."
        )));
        self.store(briefing.record());
        briefing.text_without_forgotten(self.engine.ledger())
    }

    /// Brings the project's memory up to date with the branch. It is called after each event.
    pub(crate) fn follow_project(&mut self, now: Timestamp) {
        // The request for new rules lists the kept ones, so those that were forgotten are removed first.
        self.drop_forgotten_rules();
        self.read_prompts(now);
    }
}
