use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use om_engine::{Due, Engine, Entry, Job, Json, Level, ModelInfo, Notice, Outcome, Role, Settings};
use om_session::{MAX_LINE_BYTES, well_formed};
use om_settings::{Problem, Value, WorkerModel};
use om_text::printable;

use crate::analytics::Analytics;
use crate::faults::{Faults, contain};
use crate::omp::{Omp, Steering};
use crate::protocol::{Action, Event, Reply, Start};
use crate::{HostKind, PendingJob, Places, hooks, rivals};

/// Throughline in one host, for one session at a time. It holds no global state, because oh-my-pi
/// runs one for each subagent in the same process.
pub struct Extension {
    pub(crate) places: Places,
    pub(crate) session: Start,
    pub(crate) engine: Engine,
    pub(crate) values: Vec<Value>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) global_providers: Vec<String>,
    pub(crate) worker_choice: Option<WorkerModel>,
    pub(crate) analytics: Analytics,
    pub(crate) rivals: Vec<String>,
    pub(crate) model_warnings: Vec<String>,
    warned: Vec<String>,
    /// The last line on the screen is ours and is being read. The hosts would put our next news in its place.
    pub(crate) is_showing: bool,
    pub(crate) faults: Faults,
    /// The compaction that we asked the host to start.
    pub(crate) asked: Option<Due>,
    pub(crate) omp: Omp,
    steered: Steering,
    pub(crate) closed: bool,
    pub(crate) actions: Vec<Action>,
    pub(crate) outcomes: Receiver<Result<Outcome, String>>,
    done: Sender<Result<Outcome, String>>,
    job: Option<Job>,
}

impl Extension {
    /// Reads nothing until it is told of a session.
    pub fn new(host: HostKind, agent_dir: PathBuf) -> Self {
        let (done, outcomes) = mpsc::channel();
        Self {
            places: Places { host, agent_dir, project: PathBuf::new(), trusted: false },
            session: Start::default(),
            engine: Engine::new(Settings::default(), ModelInfo::default()),
            values: Vec::new(),
            problems: Vec::new(),
            global_providers: Vec::new(),
            worker_choice: None,
            analytics: Analytics::default(),
            rivals: Vec::new(),
            model_warnings: Vec::new(),
            warned: Vec::new(),
            is_showing: false,
            faults: Faults::default(),
            asked: None,
            omp: Omp::default(),
            steered: Steering::default(),
            closed: true,
            actions: Vec::new(),
            outcomes,
            done,
            job: None,
        }
    }

    /// Handles one event, after the `entries` that were stored since the last; `from_root` says that
    /// they are the whole branch. It never fails: on any fault the reply passes the event through.
    pub fn dispatch(&mut self, event: &str, entries: &[String], from_root: bool, now: Timestamp) -> String {
        let place = event.split('"').nth(1).unwrap_or_default();
        let answers_us = place == "beforeCompact" && self.is_armed();
        let result =
            contain(place, || self.handle(event, entries, from_root, now)).unwrap_or_else(|message| {
                self.faults.note_panic(place, &message);
                self.warn_once(
                    "an internal error was contained, and the agent goes on. /pcn doctor has the details."
                        .into(),
                );
                // The engine may be half updated, so it is built again from the branch.
                self.engine.clear();
                self.analytics.skip_history();
                (self.asked, self.job) = (None, None);
                self.disarm();
                self.actions.retain(|action| matches!(action, Action::Notify(_)));
                self.actions.extend((!self.faults.gave_up()).then_some(Action::Resync));
                if answers_us { hooks::cancel() } else { Json::default() }
            });
        let settings = self.steering();
        if settings != self.steered {
            self.steered = settings.clone();
            self.actions.insert(0, Action::Steer { settings });
        }
        Json::of(&Reply { result, actions: std::mem::take(&mut self.actions) }).as_str().into()
    }

    /// The job that the last reply told the shim to run.
    pub fn take_job(&mut self) -> Option<PendingJob> {
        Some(PendingJob { job: self.job.take()?, done: self.done.clone() })
    }

    fn handle(&mut self, event: &str, entries: &[String], from_root: bool, now: Timestamp) -> Json {
        let event = (event.len() <= MAX_LINE_BYTES).then(|| serde_json::from_str(&well_formed(event)));
        let event = match event {
            Some(Ok(Event::Start(start))) => {
                self.start(start);
                Event::Start(Start::default())
            }
            Some(Ok(event)) => event,
            Some(Err(error)) => Event::Fault { message: format!("an event could not be read: {error}") },
            None => Event::Fault {
                message: format!("an event was over the limit of {} MiB", MAX_LINE_BYTES >> 20),
            },
        };
        if self.closed || self.faults.gave_up() {
            return self.answer_without_a_session(event, now);
        }
        self.read(entries, from_root);
        self.is_showing &= !event.moves_the_screen();
        let may_start_work = self.may_start_work(&event);
        let result = self.answer(event, now);
        if may_start_work {
            self.start_job(now);
        }
        self.report(now);
        for notice in self.engine.take_notices() {
            self.notify(notice);
        }
        result
    }

    fn start(&mut self, mut start: Start) {
        self.analytics.close();
        // A job of the last session is cancelled with its engine, and its outcome goes nowhere.
        (self.done, self.outcomes) = mpsc::channel();
        self.omp = Omp::default();
        (self.places.project, self.places.trusted) = (start.cwd.clone(), start.trusted);
        let loaded = self.places.load_settings();
        self.engine = Engine::new(loaded.settings, ModelInfo::default());
        (self.values, self.problems, self.global_providers) =
            (loaded.values, loaded.problems, loaded.global_providers);
        self.rivals = std::mem::take(&mut start.neighbours).rivals();
        let host = &mut self.engine.host;
        host.ephemeral = start.subagent || start.session_file.is_none();
        host.other_memory = self.rivals.iter().any(|rival| rival == rivals::MEMORY);
        host.cwd = start.cwd.to_string_lossy().into();
        host.screen = start.mode == "tui";
        host.time_zone = TimeZone::system();
        (self.session, self.asked, self.closed) = (start, None, false);
        self.read_markers();
        om_engine::preload();

        if !self.problems.is_empty() {
            let problems: Vec<_> = self.problems.iter().map(Problem::to_string).collect();
            self.warn_once(format!("some settings were not used as written.\n{}", problems.join("\n")));
        }
        if !self.rivals.is_empty() {
            self.warn_once(format!(
                "it replaces {}, which is loaded too. Remove one of them.",
                self.rivals.join(" and ")
            ));
        }
    }

    fn read(&mut self, entries: &[String], from_root: bool) {
        if from_root {
            self.engine.clear();
            self.analytics.skip_history();
            self.omp.originals = Default::default();
        }
        let faults = &mut self.faults;
        let entries = entries.iter().filter_map(|json| {
            Entry::from_json(json)
                .map_err(|error| faults.note(&format!("an entry could not be read: {error}")))
                .ok()
        });
        self.engine.append(self.omp.originals.restore(entries.collect()));
    }

    /// Looking at a session spends nothing: workers start only when the conversation moves.
    fn may_start_work(&self, event: &Event) -> bool {
        match event {
            Event::Request {} | Event::RunEnd {} => true,
            Event::Message { message } => matches!(message.role, Role::Assistant(_)),
            // Until Pi's turn boundary is over, another extension may yet hide a new result.
            Event::JobEnded {} | Event::Sync {} => {
                let awaits_boundary = self.places.host == HostKind::Pi && self.engine.is_running();
                let latest = self.engine.branch().view().next_back();
                !awaits_boundary || latest.is_none_or(|latest| latest.outcome().is_none())
            }
            _ => false,
        }
    }

    fn start_job(&mut self, now: Timestamp) {
        // Records on their way to the session must be read back first.
        if self.actions.iter().any(|action| matches!(action, Action::Append { .. })) {
            return;
        }
        let Some(job) = self.engine.next_job(now) else { return };
        self.debug(&format!("{}.start", job.worker()), None, &serde_json::Value::Null, now);
        let (model, thinking) = self.worker_target();
        self.actions.push(Action::RunJob { model, thinking });
        self.job = Some(job);
    }

    pub(crate) fn warn_once(&mut self, text: String) {
        if !self.warned.contains(&text) {
            self.notify(Notice::warning(format!("Throughline: {text}")));
            self.warned.push(text);
        }
    }

    pub(crate) fn notify(&mut self, notice: Notice) {
        if self.is_showing && notice.level == Level::Info {
            return;
        }
        self.actions.push(Action::Notify(Notice { text: printable(&notice.text).into(), ..notice }));
    }
}
