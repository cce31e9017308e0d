use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use om_engine::{Body, CompactionNote, Engine, Entry, Event, LogEvent, ModelInfo};
use om_settings::{Loaded, Problem, Sources};
use serde_json::Value;

use crate::analytics::Analytics;
use crate::disk::LocalDisk;
use crate::faults::Faults;
use crate::outbox::Outbox;
use crate::project::ProjectState;
use crate::{Action, HostFiles, Places, SessionInfo, debug_log};

/// A rival is another extension that does part of our job. This is the doctor's name for one that is known
/// only by its compactions.
const UNKNOWN_RIVAL: &str = "another extension that compacts";

/// Throughline in one host, for one session at a time. It holds no global state, because a host may run
/// one for each subagent in the same process.
pub struct App {
    /// The open session's engine. A driver tells it of the host and the models.
    pub engine: Engine,
    pub(crate) places: Places,
    pub(crate) session: SessionInfo,
    /// The settings as they were read, with their origins and problems.
    pub(crate) loaded: Loaded,
    pub(crate) analytics: Analytics,
    /// What is wrong with the host's or the workers' models, as they are set now.
    pub(crate) model_warnings: Vec<String>,
    pub(crate) project: ProjectState,
    pub(crate) faults: Faults,
    pub(crate) outbox: Outbox,
    pub(crate) is_open: bool,
}

impl App {
    /// Reads nothing until a session is opened. `agent_dir` is the host's global folder.
    pub fn new(host: HostFiles, agent_dir: PathBuf) -> Self {
        let loaded = om_settings::load(&Sources::default());
        Self {
            engine: Engine::new(loaded.settings.clone(), ModelInfo::default()),
            places: Places { host, agent_dir, project: PathBuf::new(), trusted: false },
            session: SessionInfo::default(),
            loaded,
            analytics: Analytics::default(),
            model_warnings: Vec::new(),
            project: ProjectState::default(),
            faults: Faults::default(),
            outbox: Outbox::default(),
            is_open: false,
        }
    }

    /// Reads the settings and makes a new engine, which cancels any job of the last session.
    pub fn open(&mut self, session: SessionInfo) {
        self.analytics.close();
        self.places.project.clone_from(&session.project);
        self.places.trusted = session.trusted;
        self.loaded = self.places.load_settings();
        self.engine = Engine::new(self.loaded.settings.clone(), ModelInfo::default());
        let host = &mut self.engine.host;
        host.ephemeral = session.subagent || session.file.is_none();
        host.other_memory = session.other_memory;
        host.cwd = session.project.to_string_lossy().into();
        host.disk = Some(Arc::new(LocalDisk));
        host.time_zone = TimeZone::system();
        self.session = session;
        self.project = ProjectState::default();
        self.is_open = true;
        self.read_markers();
        om_engine::preload();

        if !self.loaded.problems.is_empty() {
            let problems: Vec<_> = self.loaded.problems.iter().map(Problem::to_string).collect();
            self.outbox
                .warn_once(&format!("some settings were not used as written.\n{}", problems.join("\n")));
        }
        if !self.session.rivals.is_empty() {
            let rivals = self.session.rivals.join(" and ");
            self.outbox.warn_once(&format!("it replaces {rivals}, which is loaded too. Remove one of them."));
        }
    }

    /// Ends the session, and frees its data at once: the host's garbage collector cannot see how much we
    /// hold.
    pub fn close(&mut self, now: Timestamp) {
        self.is_open = false;
        self.project = ProjectState::default();
        self.report_savings(now);
        self.analytics.close();
        self.engine.clear();
    }

    /// Whether a session is open and Throughline has not given up on it. Otherwise only commands work.
    pub fn is_active(&self) -> bool {
        self.is_open && !self.faults.gave_up()
    }

    /// The host's folders.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// Takes a sentence for each feature that this version of the host cannot support, and warns once. The
    /// doctor lists them.
    pub fn set_host_limits(&mut self, limits: Vec<String>) {
        if !limits.is_empty() {
            let host = self.places.host.name;
            self.outbox.warn_once(&format!(
                "parts of it are off in this version of {host}. /throughline doctor names them."
            ));
        }
        self.engine.host.limits = limits;
    }

    /// Forgets the branch, before another is appended from its root.
    pub fn leave_branch(&mut self) {
        self.engine.clear();
        self.analytics.reported = None;
        self.project.leave_branch();
    }

    /// Takes the next entries of the branch, as they were stored.
    pub fn append(&mut self, entries: Vec<Entry>) {
        self.engine.append(entries);
    }

    /// Passes an event to the engine, and queues the actions that it returns.
    pub fn handle(&mut self, event: Event, now: Timestamp) {
        match &event {
            // A run is starting.
            Event::Working if !self.engine.is_running() => self.read_markers(),
            // These put something new on the screen, below our last answer.
            Event::Prompt(_) | Event::Message(_) | Event::CompactionRequest(_) => {
                self.outbox.answer_is_on_screen = false
            }
            Event::TurnEnd(others) if others.compacts => self.note_unknown_rival(),
            _ => {}
        }
        for action in self.engine.handle(event, now) {
            self.pass_on(action, now);
        }
    }

    /// What the host should do now. Call it after each event or command.
    pub fn take_actions(&mut self, now: Timestamp) -> Vec<Action> {
        if self.is_active() {
            self.follow_project(now);
            self.report_savings(now);
            for notice in self.engine.take_notices() {
                self.outbox.notify(notice);
            }
        }
        std::mem::take(&mut self.outbox.actions)
    }

    /// The text to add to the system prompt, the same in every request: the hint that explains shaping, and
    /// the project's memory.
    pub fn hint(&mut self) -> Option<String> {
        let hint = &self.engine.settings().pcn.system_hint;
        let hint = (hint.enabled && self.engine.host.shaping).then(|| hint.text.clone());
        hint.into_iter().chain(self.project_memory()).reduce(|hint, memory| format!("{hint}\n\n{memory}"))
    }

    /// Says that the latest compaction came from an extension. If it is not ours, the doctor names a rival.
    pub fn note_compaction_by_extension(&mut self) {
        let latest = self.engine.branch().compactions().next_back();
        if latest.and_then(|(_, compaction)| CompactionNote::of(compaction)).is_none() {
            self.note_unknown_rival();
        }
    }

    /// Keeps an error of the driver's for the doctor.
    pub fn note_fault(&mut self, message: &str) {
        self.faults.note(message);
    }

    /// Goes on after a panic in `place`, and returns what the host should do. The engine may be half updated,
    /// so its pending actions are dropped and it is built again from the branch.
    pub fn recover(&mut self, place: &str, message: &str) -> Vec<Action> {
        self.faults.note_panic(place, message);
        self.outbox.warn_once(
            "an internal error was contained, and the agent goes on. /throughline doctor has the details.",
        );
        self.leave_branch();
        self.outbox.actions.retain(|action| matches!(action, Action::Notify(_)));
        if !self.faults.gave_up() {
            self.outbox.push(Action::Resync);
        }
        std::mem::take(&mut self.outbox.actions)
    }

    /// Asks the host to append `entry` to the session.
    pub(crate) fn store(&mut self, entry: Body) {
        self.outbox.push(Action::Engine(om_engine::Action::Append(entry)));
    }

    /// Queues one of the engine's actions for the host, except `Log`, which is written to the debug log here.
    /// The start of a job is logged too.
    pub(crate) fn pass_on(&mut self, action: om_engine::Action, now: Timestamp) {
        if let om_engine::Action::RunJob(job) = &action {
            let event = format!("{}.start", job.worker());
            self.log(&LogEvent { event, run_id: None, data: Value::Null }, now);
        }
        match action {
            om_engine::Action::Log(event) => self.log(&event, now),
            other => self.outbox.push(Action::Engine(other)),
        }
    }

    pub(crate) fn log(&self, event: &LogEvent, now: Timestamp) {
        if self.engine.settings().memory.debug_log {
            // A log that cannot be written must change nothing else.
            drop(debug_log::append(&self.places.agent_dir, &self.session, event, now));
        }
    }

    /// Switches shaping, analytics and the dashboard as the project's marker files say. `/pcn disable` writes
    /// those, and may have been run in another host.
    pub(crate) fn read_markers(&mut self) {
        self.engine.host.shaping =
            self.analytics.follow_markers(&self.places, self.engine.settings(), self.is_open);
    }

    fn note_unknown_rival(&mut self) {
        if self.session.rivals.is_empty() {
            self.session.rivals.push(UNKNOWN_RIVAL.into());
        }
    }
}
