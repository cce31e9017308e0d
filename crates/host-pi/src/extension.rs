//! From the shim's events to the app's, and from the app's actions to the shim's.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use jiff::Timestamp;
use om_app::{App, SessionInfo};
use om_engine::{
    Block, Body, CompactionRequest, Content, Engine, Entry, Json, Message, Outcome, Query, Receipt, Role,
    Starter, TurnEnd,
};
use om_recall::Page;
use om_session::{MAX_LINE_BYTES, well_formed};

use crate::actions::carry_out;
use crate::driver::Driver;
use crate::environment::{Environment, HostModel};
use crate::internals::Internal;
use crate::omp::Omp;
use crate::pi::Pi;
use crate::protocol::{CompactionAnswer, Description, Event, ModelRef, Recalled, Reply, Shortcut, Start};
use crate::transport::{decode, encode_tool};
use crate::{HostCompaction, HostKind, PendingJob, rivals};

/// Throughline in Pi or oh-my-pi, for one session at a time.
pub struct Extension {
    host: HostKind,
    app: App,
    driver: Box<dyn Driver>,
    /// The protocol of the agent's model, such as `anthropic-messages`.
    api: String,
    /// The job that the last reply told the shim to run.
    job: Option<om_engine::Job>,
    /// Receives each job's outcome, or the message of its panic.
    outcomes: Receiver<Result<Outcome, String>>,
    /// The sending end of `outcomes`. Each job gets a clone.
    done: Sender<Result<Outcome, String>>,
}

impl Extension {
    /// Reads nothing until it is told of a session.
    pub fn new(host: HostKind, agent_dir: PathBuf) -> Self {
        let (done, outcomes) = mpsc::channel();
        let app = App::new(host.files(), agent_dir);
        let driver = driver(host, /* has_terminal */ false, &[]);
        Self { host, app, driver, api: String::new(), job: None, outcomes, done }
    }

    /// Handles one event, after the `entries` that were stored since the last; `from_root` says that
    /// they are the whole branch. It never fails: on any fault the reply passes the event through.
    pub fn dispatch(&mut self, event: &str, entries: &[String], from_root: bool, now: Timestamp) -> String {
        // An event is `"name"` or `{"name": …}`, so its name is known even if parsing it fails.
        let name = event.split('"').nth(1).unwrap_or_default();
        let is_our_compaction = name == "beforeCompact" && self.app.engine.awaited_compaction().is_some();
        let handled = om_app::contain(name, || self.handle(event, entries, from_root, now));
        let mut reply = handled.unwrap_or_else(|message| {
            // With no answer the host would call a model, which a compaction of ours never may.
            let compaction = is_our_compaction.then_some(CompactionAnswer::Cancel);
            let mut reply = Reply { compaction, ..Reply::default() };
            let actions = self.app.recover(name, &message);
            self.job = carry_out(actions, &mut *self.driver, /* at_boundary */ false, &mut reply);
            reply
        });
        self.driver.after_event(&self.app, &mut reply);
        Json::of(&reply).as_str().into()
    }

    /// The job that the last reply told the shim to run.
    pub fn take_job(&mut self) -> Option<PendingJob> {
        Some(PendingJob {
            job: self.job.take()?,
            forker: self.driver.forker(&self.api),
            done: self.done.clone(),
        })
    }

    /// The part of `dispatch` that may panic.
    fn handle(&mut self, event: &str, entries: &[String], from_root: bool, now: Timestamp) -> Reply {
        let mut reply = Reply::default();
        let event = parse(event).unwrap_or_else(Event::Fault);
        let at_boundary = matches!(event, Event::TurnEnd(_) | Event::Overflow | Event::CutOff);
        if let Event::Start(start) = &event {
            self.start(start, now);
        }
        if self.app.is_active() {
            self.read(entries, from_root);
            self.answer(event, &mut reply, now);
        } else {
            self.answer_without_a_session(event, &mut reply, now);
        }
        let job = carry_out(self.app.take_actions(now), &mut *self.driver, at_boundary, &mut reply);
        self.job = job.or(self.job.take());
        reply
    }

    /// Opens the session in the app, with a new driver.
    fn start(&mut self, start: &Start, now: Timestamp) {
        // A job of the last session is cancelled with its engine, and its outcome goes nowhere.
        (self.done, self.outcomes) = mpsc::channel();
        let rivals = start.neighbours.rivals();
        let has_terminal = start.mode == "tui";
        self.app.open(SessionInfo {
            id: start.session_id.clone(),
            file: start.session_file.clone(),
            project: start.cwd.clone(),
            trusted: start.trusted,
            subagent: start.subagent,
            has_ui: start.has_ui,
            has_terminal,
            other_memory: rivals.iter().any(|rival| rival == rivals::MEMORY),
            rivals,
        });
        if let Some(home) = std::env::home_dir() {
            let store = self
                .host
                .session_store(&self.app.places().agent_dir, start.session_file.as_ref().map(AsRef::as_ref));
            self.app.open_project(&home, store, now);
        }
        self.driver = driver(self.host, has_terminal, &start.missing);
        self.app.set_host_limits(start.missing.iter().map(|internal| internal.missing_warning()).collect());
        self.driver.declare(&mut self.app.engine.host);
    }

    /// Parses stored entries and appends them to the app's branch, with what the host says each reply cost.
    fn read(&mut self, lines: &[String], from_root: bool) {
        if from_root {
            self.app.leave_branch();
        }
        let mut entries = Vec::with_capacity(lines.len());
        let mut receipts = Vec::new();
        for line in lines {
            match Entry::from_json(line) {
                Ok(entry) => {
                    if let Body::Message(Message { role: Role::Assistant(_), .. }) = entry.body {
                        receipts.extend(Receipt::find(line).map(|receipt| (entry.id.clone(), receipt)));
                    }
                    entries.push(entry);
                }
                Err(error) => self.app.note_fault(&format!("an entry could not be read: {error}")),
            }
        }
        self.app.append(self.driver.read(entries, from_root));
        for (reply, receipt) in receipts {
            self.app.engine.attach_receipt(&reply, receipt);
        }
    }

    /// Handles `event` in an open session.
    fn answer(&mut self, event: Event, reply: &mut Reply, now: Timestamp) {
        let app = &mut self.app;
        match event {
            Event::Start(_) => {
                let configured = app.configured_models().into_iter();
                reply.worker_models = configured.map(|(provider, id)| ModelRef { provider, id }).collect();
            }
            Event::Environment(environment) => self.set_environment(&environment),
            Event::Input(typed) => app.note_input(typed.as_deref()),
            Event::Prompt { text, images } => {
                let blocks = [Block::text(text)].into_iter().chain(vec![Block::Image; images]);
                app.handle(om_engine::Event::Prompt(Content(blocks.collect())), now);
                reply.hint = app.hint();
            }
            Event::Working => {
                app.handle(om_engine::Event::Working, now);
                reply.hint = app.hint();
            }
            Event::RequestKept if self.driver.forker(&self.api).is_some() => {
                app.handle(om_engine::Event::RequestKept, now);
            }
            Event::Message(message) => {
                self.driver.arriving(&message);
                app.handle(om_engine::Event::Message(message), now);
            }
            Event::TurnEnd(drafts) => {
                let compacts = drafts.iter().any(|draft| draft.r#type == "compaction");
                let edited = drafts.into_iter().filter_map(|draft| draft.target_id).collect();
                app.handle(om_engine::Event::TurnEnd(TurnEnd { edited, compacts }), now);
            }
            Event::Overflow => app.handle(om_engine::Event::Overflow, now),
            Event::CutOff => app.handle(om_engine::Event::CutOff, now),
            Event::SeekingCut => app.handle(om_engine::Event::SeekingCut, now),
            Event::Context | Event::Warming | Event::Failed => self.driver.answer(&event, app, reply),
            Event::RunEnd => app.handle(om_engine::Event::RunEnd, now),
            Event::BeforeCompact { reason, has_instructions, ours } => {
                let starter = match reason.as_deref() {
                    _ if ours => Starter::Engine,
                    None | Some("manual") => Starter::Command,
                    Some(_) => Starter::HostCheck,
                };
                let overflow = reason.as_deref() == Some("overflow");
                let request = CompactionRequest { starter, overflow, has_instructions };
                app.handle(om_engine::Event::CompactionRequest(request), now);
            }
            Event::Compacted { from_extension } => {
                app.handle(om_engine::Event::Compacted, now);
                if from_extension {
                    app.note_compaction_by_extension();
                }
            }
            Event::CompactionEnded => app.handle(om_engine::Event::CompactionEnded, now),
            Event::JobEnded => {
                for outcome in self.outcomes.try_iter() {
                    // A job's panic is raised again here, so that `dispatch` recovers as from any other.
                    let outcome =
                        outcome.unwrap_or_else(|message| std::panic::resume_unwind(Box::new(message)));
                    app.handle(om_engine::Event::JobEnded(Box::new(outcome)), now);
                }
            }
            Event::Answered(message) => app.answered(decode(message.as_str()), now),
            Event::Unpriced(models) => models.iter().for_each(|model| app.note_model(&model.info())),
            Event::Sync => app.handle(om_engine::Event::Stored, now),
            Event::Recall(query) => reply.recalled = Some(self.recall(&query)),
            Event::Render { width, height, palette } => {
                reply.lines = app.render_dashboard(width, height, &palette, now);
            }
            Event::Key(key) => app.press(&key),
            Event::Shutdown => app.close(now),
            other => self.answer_without_a_session(other, reply, now),
        }
    }

    /// Handles the events that also work before a session opens, and after we have given up on one.
    fn answer_without_a_session(&mut self, event: Event, reply: &mut Reply, now: Timestamp) {
        match event {
            Event::Describe => reply.description = Some(self.describe()),
            Event::Command { name, args } => self.app.command(&name, &args, now),
            Event::Unrecognised(line) => reply.handled = self.app.run_if_command(&line, now),
            Event::Complete { name, prefix } => reply.completions = om_app::completions(&name, &prefix),
            Event::Fault(message) => self.app.note_fault(&message),
            _ => {}
        }
    }

    fn set_environment(&mut self, environment: &Environment) {
        let model = environment.model.as_ref();
        self.api = model.map(|model| model.api.clone()).unwrap_or_default();
        let known = environment.worker_models.iter().map(HostModel::info).collect();
        self.app.set_models(model.map(HostModel::info).unwrap_or_default(), known);
        let engine = &mut self.app.engine;
        engine.price_tiers = model.map(HostModel::price_tiers).unwrap_or_default();
        HostCompaction(environment.compaction.clone()).apply(&engine.model, &mut engine.host);
        self.driver.set_environment(environment, &mut self.app);
    }

    fn recall(&mut self, query: &Query) -> Recalled {
        match self.app.recall(query) {
            Ok(Page { text, mut images }) => {
                for image in &mut images {
                    image.entry = self.driver.original_of(&image.entry);
                }
                Recalled { text, images, is_error: false }
            }
            Err(error) => Recalled { text: error.to_string(), images: Vec::new(), is_error: true },
        }
    }

    fn describe(&self) -> Description {
        let dashboard = self.app.places().load_settings().settings.pcn.dashboard;
        let shortcut = Shortcut {
            key: dashboard.shortcut,
            description: "Throughline's dashboard",
            command: "pcn",
            args: "dashboard",
        };
        Description {
            commands: om_app::COMMANDS,
            tool: encode_tool(&Engine::recall_tool()),
            shortcut: dashboard.enabled.then_some(shortcut),
        }
    }
}

fn driver(host: HostKind, has_terminal: bool, missing: &[Internal]) -> Box<dyn Driver> {
    match host {
        HostKind::Pi => Box::new(Pi::new(has_terminal, missing)),
        HostKind::Omp => Box::new(Omp::new(missing)),
    }
}

fn parse(event: &str) -> Result<Event, String> {
    if event.len() > MAX_LINE_BYTES {
        return Err(format!("an event was over the limit of {} MiB", MAX_LINE_BYTES >> 20));
    }
    serde_json::from_str(&well_formed(event)).map_err(|error| format!("an event could not be read: {error}"))
}
