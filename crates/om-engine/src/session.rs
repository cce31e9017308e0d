use om_agents::Outcome;
use om_session::{Body, Content, Message, Role, Timestamp};
use om_settings::Settings;

use crate::{Engine, ModelInfo};

/// An [`Engine`] that is its own session store: it mints the ids, and appends what the engine asks for.
///
/// To keep a session, serialise the entries of [`Engine::branch`]; to resume, [`Engine::append`] them.
pub struct Session {
    /// For jobs, `recall`, the status and all else.
    pub engine: Engine,
}

impl Session {
    /// An empty session.
    pub fn new(settings: Settings, model: ModelInfo) -> Self {
        Self { engine: Engine::new(settings, model) }
    }

    /// Adds a message from the person, after a compaction if one is due.
    pub fn prompt(&mut self, prompt: impl Into<Content>, now: Timestamp) {
        let content = prompt.into();
        if let Some(compaction) =
            self.engine.before_prompt(&content, now).and_then(|due| self.engine.compact(due, now))
        {
            self.push(Body::Compaction(compaction), now);
        }
        self.engine.set_running(true);
        self.push(Body::Message(Message { role: Role::User, content }), now);
    }

    /// Adds a reply, a tool's result or any other entry.
    pub fn push(&mut self, body: Body, now: Timestamp) {
        if let Body::Message(Message { role: Role::Assistant(_), content }) = &body {
            self.engine.set_running(content.calls().next().is_some());
        }
        self.engine.append([self.engine.branch().mint(body, now)]);
    }

    /// Call after a reply and all its results: repairs, shapes and compacts.
    pub fn end_turn(&mut self, now: Timestamp) {
        let entries = self.engine.turn_end(&[], now);
        self.push_all(entries, now);
    }

    /// Call when the provider refuses a request as too large. Says whether to try again.
    pub fn overflowed(&mut self, now: Timestamp) -> bool {
        let entries = self.engine.after_overflow(now);
        let retry = !entries.is_empty();
        self.push_all(entries, now);
        retry
    }

    /// Stores what a job from [`Engine::next_job`] came to.
    pub fn finish_job(&mut self, outcome: Outcome, now: Timestamp) {
        let finished = self.engine.finish_job(outcome, now);
        self.push_all(finished.entries, now);
    }

    /// What to send the model: the latest summary as a user's message, then the messages in view.
    pub fn messages(&self) -> Vec<Message> {
        let branch = self.engine.branch();
        let summary = branch.compactions().next_back().map(|(_, compaction)| Message {
            role: Role::Injected { kind: "summary".into() },
            content: compaction.summary.as_str().into(),
        });
        let view =
            branch.view().map(|item| Message { role: item.role.clone(), content: item.content.clone() });
        summary.into_iter().chain(view).collect()
    }

    fn push_all(&mut self, entries: Vec<Body>, now: Timestamp) {
        entries.into_iter().for_each(|body| self.push(body, now));
    }
}
