use om_engine::{
    Block, Body, CompactionRequest, Content, Engine, Entry, Event, Message, ModelInfo, Outcome, Role,
    Settings, Starter, Tokens, TurnEnd, Worker,
};
use om_session::Spend;

use super::marks::{FAILING_CHECK, FAILURE, assert_nothing_withheld};
use super::steps::{Output, Size, Step, Twist, Words};
use crate::rig::{Call, Conduct, Rig, Route, filler, model, note_in, priced, prose, run, settings};

/// A session, and all that goes on around it.
pub struct World {
    pub rig: Rig,
    /// What happened, for the test to count.
    pub seen: Vec<String>,
    pub recalls_all: bool,
    /// How much of the branch has been audited.
    pub audited: usize,
    left: Vec<Vec<Entry>>,
    job: Option<(Outcome, Worker, Conduct)>,
    /// How the workers' model behaves at present.
    conduct: Conduct,
    marks: usize,
}

const SETTINGS: [fn(&mut Settings); 8] = [
    |_| {},
    |settings| settings.memory.thrift = false,
    |settings| settings.memory.passive = true,
    |settings| settings.memory.workers = Some(false),
    |settings| settings.memory.compact_after_tokens = Some(Tokens(3_000)),
    |settings| settings.compact.max_tokens = Some(Tokens(5_000)),
    |settings| settings.compact.reserve_aware = false,
    |settings| settings.pcn.shaping.strategies.error_purge.immediate = true,
];
/// The most text in one message; images make up the rest of its size.
const MOST_TEXT: u64 = 24_000;

/// All three workers run in a short session.
pub fn eager(settings: &mut Settings) {
    let memory = &mut settings.memory;
    (memory.observe_after_tokens, memory.reflect_after_tokens) = (Some(Tokens(100)), Some(Tokens(200)));
    (memory.observations_pool_target_tokens, memory.pool_target_is_set) = (Tokens(100), true);
}

impl World {
    pub fn new(rig: Rig, recalls_all: bool) -> Self {
        Self {
            rig,
            seen: Vec::new(),
            recalls_all,
            audited: 0,
            left: Vec::new(),
            job: None,
            conduct: Conduct::Good,
            marks: 0,
        }
    }

    pub fn take(&mut self, step: Step) {
        self.seen.push("step".into());
        self.act(step);
        self.start_job();
        self.audit();
    }

    fn act(&mut self, step: Step) {
        let rig = &mut self.rig;
        match step {
            Step::Prompt(size) => {
                let prompt = self.content(size);
                // The prompt always goes through, even if it alone is too large.
                let can_fit =
                    self.rig.provider.overhead + prompt.tokens() < self.rig.engine.model.window.times(0.9);
                let can_compact = self.host_can_compact();
                self.rig.prompt(prompt);
                if can_fit && can_compact {
                    self.assert_fits();
                }
            }
            Step::Turn { words, outputs, twist } => self.turn(words, outputs, twist),
            Step::Answer(words) => {
                if self.can_send() {
                    let words = self.words(words);
                    self.rig.answer(&words);
                }
            }
            Step::FailedRequest => rig.refuse(),
            Step::Shell { hidden } => {
                let content = format!("$ env\n{}", self.mark()).into();
                self.rig.add(Body::Message(Message { role: Role::Shell { failed: false, hidden }, content }));
            }
            Step::Wait { seconds, warmed } => {
                rig.wait(seconds);
                if warmed {
                    rig.provider.last_use = rig.now;
                    rig.add(Body::Spend(Spend { kind: "cache_warm".into(), ..Spend::default() }));
                }
            }
            Step::WorkersBehave(conduct) => self.conduct = conduct,
            Step::JobEnds { discarded } => self.end_job(discarded),
            Step::PersonCompacts => rig.compact(),
            Step::HostCompacts { has_instructions } => {
                let request =
                    CompactionRequest { starter: Starter::Command, overflow: false, has_instructions };
                rig.send(|| Event::CompactionRequest(request));
                if let Some(anchors) = rig.pending.hosts_summary.take() {
                    assert_nothing_withheld(&rig.engine, &anchors.unwrap_or_default());
                    rig.host_compacts("The host's own summary.");
                    rig.send(|| Event::Compacted);
                }
            }
            Step::ForeignEdit { target, hides } => {
                let branch = rig.engine.branch();
                let editable = branch.sources(0..branch.len()).filter(|item| hides || item.reply().is_none());
                let ids: Vec<_> = editable.map(|item| item.id.clone()).collect();
                if !ids.is_empty() {
                    rig.foreign_edit(target.get(&ids).clone(), (!hides).then_some("Redacted."));
                }
            }
            Step::Pin => drop(rig.add(Engine::pin(&format!("Deploy on day {} only.", rig.stored.len())))),
            Step::Forget { target, memory } => {
                let observations = rig.engine.ledger().observations().iter();
                let ids: Vec<_> = if memory {
                    observations.map(|observation| observation.id.to_string()).collect()
                } else {
                    rig.stored.iter().map(|entry| entry.id.to_string()).collect()
                };
                if let Some(Ok(entry)) =
                    (!ids.is_empty()).then(|| rig.engine.forget(target.get::<String>(&ids)))
                {
                    rig.add(entry);
                }
            }
            Step::Autocompact(on) => drop(rig.add(Engine::autocompact(on))),
            Step::Tree { branch, length } => {
                self.left.push(rig.stored.clone());
                rig.stored = branch.get(&self.left).clone();
                rig.stored.truncate(length.index(rig.stored.len() + 1));
                rig.engine.clear();
                rig.engine.append(rig.stored.iter().cloned());
                (rig.provider.rewritten, self.audited) = (true, rig.stored.len());
            }
            Step::Fork(length) => {
                rig.stored.truncate(length.index(rig.stored.len() + 1));
                (rig.provider.rewritten, self.audited) = (true, rig.stored.len());
                self.act(Step::Restart);
            }
            Step::Restart => rig.engine = rig.restarted(rig.engine.settings().clone()),
            Step::ChangeSettings(change) => {
                let mut settings = settings(eager);
                change.get(&SETTINGS)(&mut settings);
                rig.engine = rig.restarted(settings);
            }
            Step::ChangeModel { window, priced: has_prices } => {
                let new = if has_prices { priced(window) } else { model(window) };
                rig.engine.model = ModelInfo { id: format!("m{window}"), ..new };
                rig.add(Body::ModelChange);
            }
        }
    }

    fn turn(&mut self, words: Words, outputs: Vec<Output>, twist: Twist) {
        if !self.can_send() {
            return;
        }
        let words = self.words(words);
        let calls = outputs.into_iter().map(|output| self.call(output)).collect();
        // Only Pi lets other extensions act at a turn's end.
        if twist == Twist::None || self.rig.route() == Route::Omp {
            self.rig.turn(&words, calls);
            return self.assert_fits();
        }
        self.rig.exchange(&words, calls);
        // A job that was handed out during the turn has read the branch before anyone's edit.
        self.start_job();
        let rig = &mut self.rig;
        let newest = || rig.engine.branch().view().rev().filter(|item| item.reply().is_none());
        let contested = newest().step_by(4).take(if twist == Twist::Contested { 2 } else { 0 });
        let contested: Vec<_> = contested.map(|item| item.id.clone()).collect();
        if twist == Twist::Interjection {
            rig.add(Body::Message(Message {
                role: Role::Injected { kind: "todo".into() },
                content: "3 left".into(),
            }));
        }
        let actions = rig.ask(|| Event::TurnEnd(TurnEnd { edited: contested.clone(), compacts: false }));
        if twist != Twist::Discarded {
            contested.into_iter().for_each(|target| rig.foreign_edit(target, Some("Redacted.")));
            rig.carry_out(actions);
            self.assert_fits();
        }
    }

    /// Whether the provider takes the next request, if need be after the engine has mended an overflow.
    fn can_send(&mut self) -> bool {
        let fits = |rig: &Rig| rig.request_size() <= rig.engine.model.window;
        if !fits(&self.rig) {
            self.seen.push("overflow".into());
            let batch = self.rig.overflow();
            assert!(
                note_in(&batch).is_none() || !self.is_measured() || fits(&self.rig),
                "it overflows again"
            );
        }
        fits(&self.rig)
    }

    /// Runs the job that the engine has handed out, if any. Its outcome arrives with a later step.
    fn start_job(&mut self) {
        let Some(job) = self.rig.pending.jobs.pop_front() else { return };
        let worker = job.worker();
        let is_fork = job.is_fork();
        let (outcome, shown) = run(job, self.conduct);
        assert_nothing_withheld(&self.rig.engine, &shown);
        self.end_job(false);
        // A range with nothing left to read is passed over without a request, so the model cannot fail it.
        // Nor does a fork fail for a wrong id: it has only a short legend to cite from.
        let cannot_fail = shown.is_empty() || (is_fork && self.conduct == Conduct::InventsIds);
        let conduct = if cannot_fail { Conduct::Nothing } else { self.conduct };
        self.job = Some((outcome, worker, conduct));
    }

    fn end_job(&mut self, discarded: bool) {
        let Some((outcome, worker, conduct)) = self.job.take() else { return };
        let uncovered = self.rig.engine.ledger().uncovered(self.rig.stored.len());
        let before = self.rig.stored.len();
        if discarded {
            self.rig.engine.handle(Event::JobEnded(Box::new(outcome)), self.rig.now);
            return;
        }
        let records = self.rig.end_job(outcome).iter().any(|body| matches!(body, Body::Record(_)));
        if Conduct::FAILURES.contains(&conduct) {
            self.seen.push("failed job".into());
            let still = self.rig.engine.ledger().uncovered(before);
            assert_eq!(still, uncovered, "a failed job has covered something");
        } else if records {
            self.seen.extend(["records".into(), format!("records: {worker}")]);
        }
    }

    /// A word that stands in one message only.
    fn mark(&mut self) -> String {
        self.marks += 1;
        format!("mark{}x ", self.marks)
    }

    fn content(&mut self, size: Size) -> Content {
        let window = self.rig.engine.model.window;
        let (text, rest) = match size {
            Size::Tokens(tokens) => (tokens, Tokens::ZERO),
            Size::Text(share) => {
                (window.times(share).0.min(MOST_TEXT), window.times(share) - Tokens(MOST_TEXT))
            }
            Size::Screenshots(images) => (0, Tokens(Tokens::IMAGE.0 * images)),
            Size::Images(share) => (0, window.times(share)),
        };
        let images = rest.0 / Tokens::IMAGE.0;
        let text = Block::text(self.mark() + &prose(text, self.marks as u32));
        Content([text].into_iter().chain(vec![Block::Image; images as usize]).collect())
    }

    fn words(&mut self, words: Words) -> String {
        match words {
            Words::Plain(size) => self.content(size).text().into_owned(),
            Words::Degenerate => self.mark() + &"【".repeat(250),
        }
    }

    fn call(&mut self, output: Output) -> Call {
        match output {
            Output::Read(size) => Call::read(&format!("src/file{}.rs", self.marks % 5), self.content(size)),
            Output::Report(size) => Call::new("task", serde_json::Value::Null, self.content(size)),
            Output::Edit { failed: false } => Call::edit("src/file1.rs", " the\n", " a\n"),
            Output::Edit { failed: true } => Call::edit("src/file2.rs", "a", "b").failing(FAILURE),
            Output::Log => {
                let half = "a\nb\n".repeat(200);
                Call::bash("make", format!("{}\n{half}{FAILURE}\n{half}", self.mark()))
            }
            Output::Copy => Call::bash("make check", format!("{}\n{FAILURE}", filler(150))),
            Output::Error => {
                Call::bash(FAILING_CHECK, "").failing(&format!("{}\n{FAILURE}\n{}", self.mark(), filler(150)))
            }
        }
    }
}
