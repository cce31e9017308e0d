//! A host, by default in the manner of Pi. Whatever a test does, it checks each batch against the promises.

mod host;
mod promises;
mod provider;
mod pump;
mod stand_in;

use jiff::SignedDuration;
use om_engine::{
    Block, Body, CompactionNote, Content, Delivery, Engine, Entry, EntryId, Event, Json, Message, ModelInfo,
    Outcome, Prices, Query, Reason, Role, Settings, Stop, Timestamp, Tokens, ToolCall, TurnEnd,
};
use om_session::{Compaction, Edit, Reply};
use serde_json::{Value, json};

pub use host::{Pending, Route};
pub use promises::{accounts_for, same_state};
pub use provider::Provider;
pub use stand_in::{Conduct, run, run_with_filler};

pub const PRICES: Prices = Prices { input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75 };

pub struct Rig {
    pub engine: Engine,
    pub provider: Provider,
    pub now: Timestamp,
    /// The branch, as it reads back from its JSON.
    pub stored: Vec<Entry>,
    /// A restarted engine answers each hook too, and must agree.
    pub twin: bool,
    /// How many turns asked for the boundary.
    pub boundaries: usize,
    pub pending: Pending,
    minted: usize,
}

pub struct Call {
    pub tool: &'static str,
    pub arguments: Value,
    pub output: Content,
    pub failed: bool,
}

impl Call {
    pub fn new(tool: &'static str, arguments: Value, output: impl Into<Content>) -> Self {
        Self { tool, arguments, output: output.into(), failed: false }
    }

    pub fn bash(command: &str, output: impl Into<Content>) -> Self {
        Self::new("bash", json!({"command": command}), output)
    }

    pub fn read(path: &str, output: impl Into<Content>) -> Self {
        Self::new("read", json!({"path": path}), output)
    }

    pub fn edit(path: &str, old: &str, new: &str) -> Self {
        Self::new("edit", json!({"path": path, "oldText": old, "newText": new}), "Done.")
    }

    pub fn failing(self, output: &str) -> Self {
        Self { failed: true, output: output.into(), ..self }
    }
}

/// About this many tokens, in lines that are quick to count.
pub fn filler(tokens: u64) -> String {
    let line = format!("{}\n", " the".repeat(49));
    line.repeat(tokens as usize / 50) + &" the".repeat(tokens as usize % 50)
}

/// As [`filler`], in words that do not repeat, and other words for each `seed`.
pub fn prose(tokens: u64, seed: u32) -> String {
    const WORDS: [&str; 8] = [" the", " and", " for", " not", " but", " all", " one", " you"];
    let mut state = seed;
    let word = |number| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        if number % 50 == 0 { "\n" } else { WORDS[(state >> 29) as usize] }
    };
    (1..=tokens).map(word).collect()
}

/// For replies made of [`filler`], which the degeneration guard would take for a loop.
pub fn unguarded() -> Settings {
    settings(|settings| settings.compact.degeneration_guard = false)
}

/// A model with no prices.
pub fn model(window: u64) -> ModelInfo {
    ModelInfo { provider: "mock".into(), id: "m1".into(), window: Tokens(window), ..ModelInfo::default() }
}

pub fn priced(window: u64) -> ModelInfo {
    ModelInfo { prices: PRICES, cache_lifetime: Some(SignedDuration::from_mins(5)), ..model(window) }
}

pub fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

pub fn note_in(batch: &[Body]) -> Option<CompactionNote> {
    batch.iter().find_map(|body| match body {
        Body::Compaction(compaction) => CompactionNote::of(compaction),
        _ => None,
    })
}

impl Rig {
    pub fn new(model: ModelInfo) -> Self {
        Self::with(Settings::default(), model)
    }

    /// Thrift is on only for a model with prices, so that most tests need not reckon with it.
    pub fn with(mut settings: Settings, model: ModelInfo) -> Self {
        settings.memory.thrift &= model.prices.are_known();
        Self::exactly(settings, model)
    }

    pub fn exactly(settings: Settings, model: ModelInfo) -> Self {
        Self {
            engine: Engine::new(settings, model),
            provider: Provider::default(),
            now: "2026-01-05T09:30:00Z".parse().unwrap(),
            stored: Vec::new(),
            twin: false,
            boundaries: 0,
            pending: Pending::default(),
            minted: 0,
        }
    }

    /// With a task given.
    pub fn started(mut self) -> Self {
        self.prompt("Port the exporter to the new API.");
        self
    }

    pub fn add(&mut self, body: Body) -> EntryId {
        self.minted += 1;
        let id = EntryId::from(&*format!("e{:07x}", self.minted));
        let parent = self.stored.last().map(|tip| tip.id.clone());
        self.provider.note(&body, &self.engine);
        let entry = Entry { id: id.clone(), parent, at: self.now, body };
        let read_back = Entry::from_json(&serde_json::to_string(&entry).unwrap()).unwrap();
        self.stored.push(read_back.clone());
        // Dollars may differ in their last digit once they have been JSON.
        self.engine.append([if matches!(entry.body, Body::Spend(_)) { read_back } else { entry }]);
        id
    }

    /// Stores a batch of the engine's.
    pub fn apply(&mut self, batch: &[Body]) {
        for body in batch {
            promises::may_append(&self.engine, body);
            self.add(body.clone());
        }
    }

    pub fn wait(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    pub fn restarted(&self, settings: Settings) -> Engine {
        let mut engine = Engine::new(settings, self.engine.model.clone());
        engine.host = self.engine.host.clone();
        engine.append(self.stored.iter().cloned());
        engine.set_running(self.engine.is_running());
        engine
    }

    /// Why it compacted first, if it did.
    pub fn prompt(&mut self, prompt: impl Into<Content>) -> Option<Reason> {
        let content = prompt.into();
        let batch = [self.send(|| Event::Prompt(content.clone())), self.check()].concat();
        self.add(Body::Message(Message { role: Role::User, content }));
        self.deliver(Delivery::NextPrompt);
        self.send(|| Event::Working);
        note_in(&batch).map(|note| note.reason)
    }

    /// Sends a request, and stores a reply and its results. Returns what the engine made of them on arrival.
    pub fn exchange(&mut self, words: &str, calls: Vec<Call>) -> Vec<Body> {
        self.wait(5);
        self.send(|| Event::Working);
        let usage = self.provider.serve(&self.engine, self.now);
        if self.engine.host.can.run_jobs {
            self.send(|| Event::RequestKept);
        }
        let id = |index| format!("call{index}");
        let blocks = calls
            .iter()
            .enumerate()
            .map(|(index, call)| Block::Call(ToolCall::new(id(index), call.tool, Json::of(&call.arguments))));
        let said = (!words.is_empty()).then(|| Block::text(words));
        let stop = if calls.is_empty() { Stop::Stop } else { Stop::ToolUse };
        let reply = Reply { model: self.engine.model.id.clone(), usage, stop, ..Reply::default() };
        let content = Content(said.into_iter().chain(blocks).collect());
        let mut bodies = vec![Body::Message(Message { role: Role::Assistant(reply), content })];
        for (index, call) in calls.into_iter().enumerate() {
            bodies.push(Body::result(&id(index), call.tool, call.output, call.failed));
        }
        self.pending.turn_end = false;
        let mut batch = Vec::new();
        for body in bodies {
            let Body::Message(message) = body else { unreachable!() };
            batch.extend(self.arrive(message));
        }
        self.boundaries += usize::from(self.pending.turn_end);
        batch
    }

    /// What the engine appends once a reply and its results are stored.
    pub fn end_turn(&mut self) -> Vec<Body> {
        if self.route() == Route::Omp {
            return [self.check(), self.deliver(Delivery::NextRequest)].concat();
        }
        let batch = self.send(|| Event::TurnEnd(TurnEnd::default()));
        assert!(
            self.pending.turn_end || batch.is_empty(),
            "the turn's end was not asked for, but has entries"
        );
        batch
    }

    /// A whole turn, and what the engine appended in it.
    pub fn turn(&mut self, words: &str, calls: Vec<Call>) -> Vec<Body> {
        [self.exchange(words, calls), self.end_turn()].concat()
    }

    /// A turn of one call; the id of its result.
    pub fn call(&mut self, call: Call) -> EntryId {
        let result = self.stored.len() + 1;
        self.turn("", vec![call]);
        self.stored[result].id.clone()
    }

    /// A turn that adds about `tokens` which nothing shapes or reads again, and the compaction after it.
    /// Under thrift it also changes a file, since thrift leaves alone what nothing has come of.
    pub fn grow(&mut self, tokens: u64) -> Option<CompactionNote> {
        let mut calls = vec![Call::read("https://example.com/notes.txt", filler(tokens))];
        if self.engine.settings().memory.thrift {
            calls.push(Call::edit("src/exporter.rs", "a", "b"));
        }
        note_in(&self.turn("", calls))
    }

    /// Turns of `tokens` until one compacts.
    pub fn grow_until_compacted(&mut self, tokens: u64) -> CompactionNote {
        (0..2_000).find_map(|_| self.grow(tokens)).expect("it never compacts")
    }

    /// Turns of `tokens` up to a request of `context`, none of which compacts.
    pub fn grow_to(&mut self, context: u64, tokens: u64) {
        while self.request_size() < Tokens(context) {
            assert_eq!(self.grow(tokens), None);
        }
    }

    /// A final reply; its id.
    pub fn answer(&mut self, text: &str) -> EntryId {
        let reply = self.stored.len();
        assert_eq!(note_in(&self.turn(text, Vec::new())), None, "it compacted after a final reply");
        self.send(|| Event::RunEnd);
        self.stored[reply].id.clone()
    }

    /// The provider fails a request.
    pub fn refuse(&mut self) {
        let reply = Reply { stop: Stop::Error, error: Some("refused".into()), ..Reply::default() };
        self.add(Body::Message(Message { role: Role::Assistant(reply), content: Content::default() }));
    }

    /// The provider refuses a request as too large. Returns what the engine appended to mend that.
    pub fn overflow(&mut self) -> Vec<Body> {
        self.refuse();
        [self.send(|| Event::Overflow), self.check()].concat()
    }

    /// The person asks for a compaction.
    pub fn compact(&mut self) {
        self.send(|| Event::CompactNow);
    }

    /// Moves all that was said so far out of view, and returns the summary.
    pub fn cut_all(&mut self) -> String {
        let end = self.stored.len();
        while self.engine.branch().view_start() < end {
            self.grow(4_000);
            self.compact();
        }
        self.summary().to_owned()
    }

    /// The host compacts with a summary of its own, and keeps nothing.
    pub fn host_compacts(&mut self, summary: &str) {
        self.add(Body::Compaction(Compaction { summary: summary.into(), ..Compaction::default() }));
    }

    /// Another extension replaces a message, or hides it.
    pub fn foreign_edit(&mut self, target: EntryId, text: Option<&str>) {
        self.add(Body::Edit(Edit { target, content: text.map(Content::from), own: None }));
    }

    /// Runs every job that is due, and says how many there were.
    pub fn work(&mut self, conduct: Conduct) -> usize {
        let mut jobs = 0;
        while let Some(job) = self.pending.jobs.pop_front().or_else(|| self.engine.next_job(self.now)) {
            self.end_job(run(job, conduct).0);
            jobs += 1;
        }
        jobs
    }

    /// Hands a job's outcome back, and returns what the engine stored of it.
    pub fn end_job(&mut self, outcome: Outcome) -> Vec<Body> {
        let actions = self.engine.handle(Event::JobEnded(Box::new(outcome)), self.now);
        self.carry_out(actions)
    }

    pub fn tip(&self) -> EntryId {
        self.stored.last().unwrap().id.clone()
    }

    pub fn summary(&self) -> &str {
        self.engine.branch().compactions().next_back().map_or("", |(_, compaction)| &compaction.summary)
    }

    /// The text of the next request.
    pub fn request_text(&self) -> String {
        self.engine
            .branch()
            .view()
            .fold(self.summary().to_owned(), |all, item| all + "\n" + &item.content.text())
    }

    /// The next request, as the provider will count it.
    pub fn request_size(&self) -> Tokens {
        self.provider.size(self.engine.branch())
    }

    pub fn recall(&mut self, id: &str) -> String {
        self.engine.recall(&Query { id: Some(id.into()), ..Query::default() }).unwrap()
    }
}
