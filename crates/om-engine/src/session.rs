use om_agents::{ModelError, Outcome};
use om_session::{Body, Content, FileError, Message, Pos, Role, SessionFile, Timestamp, ToolCall};
use om_settings::Settings;

use crate::{Action, Engine, Event, ModelInfo, Notice, TurnEnd};

/// An [`Engine`] that is its own session store: it mints the ids, and appends what the engine asks for.
///
/// To keep a session, append [`take_lines`](Self::take_lines) to a file, and [`resume`](Self::resume) from that.
pub struct Session {
    /// For jobs, notices, the status and all else.
    pub engine: Engine,
    /// The first entry that `take_lines` has not given.
    unsaved: Pos,
    /// The stored text breaks off in the middle of a line.
    is_torn: bool,
}

/// The result of a call that was running when the agent stopped.
const INTERRUPTED: &str = "Interrupted: this call has no result, and may or may not have taken effect.";

impl Session {
    /// An empty session.
    pub fn new(settings: Settings, model: ModelInfo) -> Self {
        Self { engine: Engine::new(settings, model), unsaved: 0, is_torn: false }
    }

    /// The session that is `stored`, which may be empty. Each line that cannot be read gives a notice.
    pub fn resume(settings: Settings, model: ModelInfo, stored: &str) -> Result<Self, FileError> {
        let mut engine = Engine::new(settings, model);
        if !stored.trim().is_empty() {
            let SessionFile { branch, skipped, .. } = SessionFile::parse(stored)?;
            engine.append(branch);
            engine.notices.extend(skipped.iter().map(|line| Notice::warning(format!("Throughline: {line}"))));
        }
        let is_torn = !stored.is_empty() && !stored.ends_with('\n');
        Ok(Self { unsaved: engine.branch().len(), is_torn, engine })
    }

    /// The entries that are new since the last call, as lines of JSON.
    pub fn take_lines(&mut self) -> String {
        let mut lines = String::new();
        // End the broken line, or it would take the first new entry with it.
        if self.is_torn {
            lines.push('\n');
            self.is_torn = false;
        }
        let branch = self.engine.branch();
        for pos in self.unsaved..branch.len() {
            lines += &serde_json::to_string(branch.entry(pos)).expect("an entry's keys are strings");
            lines.push('\n');
        }
        self.unsaved = branch.len();
        lines
    }

    /// Adds a message from the person, after a compaction if one is due.
    pub fn prompt(&mut self, prompt: impl Into<Content>, now: Timestamp) {
        for call in self.interrupted_calls() {
            self.push_result(&call, Err(INTERRUPTED.into()), now);
        }
        let content = prompt.into();
        self.send(Event::Prompt(content.clone()), now);
        self.send(Event::Working, now);
        self.push(Body::Message(Message { role: Role::User, content }), now);
    }

    /// Adds a reply, a tool's result or any other entry.
    pub fn push(&mut self, body: Body, now: Timestamp) {
        match &body {
            Body::Message(Message { role: Role::Assistant(_), content }) => {
                let is_final = content.calls().next().is_none();
                self.send(if is_final { Event::RunEnd } else { Event::Working }, now);
            }
            // A reset empties the branch, so positions start again.
            Body::Reset => self.unsaved = 0,
            _ => {}
        }
        self.engine.append([self.engine.branch().mint(body, now)]);
    }

    /// Adds the result of `call`: its output, or the text of its error.
    pub fn push_result(&mut self, call: &ToolCall, result: Result<String, String>, now: Timestamp) {
        let is_error = result.is_err();
        let text = result.unwrap_or_else(|error| error);
        self.push(Body::result(&call.id, &call.name, text, is_error), now);
    }

    /// The answer to a call of [`Engine::recall_tool`], or what is wrong with it, worded for the model.
    pub fn recall(&mut self, call: &ToolCall) -> Result<String, String> {
        let query = serde_json::from_str(call.raw_arguments().as_str()).map_err(|error| error.to_string())?;
        self.engine.recall(&query).map_err(|error| error.to_string())
    }

    /// Call after a reply and all its results: repairs, shapes and compacts.
    pub fn end_turn(&mut self, now: Timestamp) {
        self.send(Event::TurnEnd(TurnEnd::default()), now);
    }

    /// Call when a request fails. `Ok` if it was too large and room has been made, so try again.
    pub fn recover(&mut self, error: ModelError, now: Timestamp) -> Result<(), ModelError> {
        if error.is_overflow() && self.overflowed(now) {
            return Ok(());
        }
        self.send(Event::RunEnd, now);
        Err(error)
    }

    /// Like [`recover`](Self::recover), for an agent that recognises an overflow itself. Returns whether room
    /// was made, so that the request can be sent again.
    pub fn overflowed(&mut self, now: Timestamp) -> bool {
        let before = self.engine.branch().len();
        self.send(Event::Overflow, now);
        self.engine.branch().len() > before
    }

    /// Stores the outcome of a job from [`Engine::next_job`].
    pub fn finish_job(&mut self, outcome: Outcome, now: Timestamp) {
        self.send(Event::JobEnded(Box::new(outcome)), now);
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

    /// The calls of the latest reply that have no result. Providers refuse a request that holds one.
    fn interrupted_calls(&self) -> Vec<ToolCall> {
        let branch = self.engine.branch();
        let latest = branch.replies().last().filter(|&&pos| pos >= branch.view_start());
        let Some(reply) = latest.and_then(|&pos| branch.shown(pos)) else { return Vec::new() };
        let results = || branch.sources(reply.pos..branch.len()).filter_map(|item| item.outcome());
        let open = reply.content.calls().filter(|call| results().all(|result| result.call_id != call.id));
        open.cloned().collect()
    }

    /// Has the engine handle `event`, and stores the entries that it returns. With the default capabilities
    /// it asks nothing else of a host.
    fn send(&mut self, event: Event, now: Timestamp) {
        for action in self.engine.handle(event, now) {
            match action {
                Action::Append(entry) => self.push(entry, now),
                Action::Spend(spend, _) => self.push(Body::Spend(spend), now),
                _ => {}
            }
        }
    }
}
