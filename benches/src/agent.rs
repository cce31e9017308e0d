use std::hint::black_box;
use std::time::{Duration, Instant};

use jiff::SignedDuration;
use om_engine::{
    Action, Block, Body, CompactionNote, Content, Engine, Event, Job, Json, ModelInfo, Prices, Settings,
    StandIn, Timestamp, Tokens, ToolCall, TurnEnd, Usage,
};
use serde_json::json;

use crate::{lines, source};

const TURNS_PER_PROMPT: usize = 20;
/// The system prompt and tools.
const OVERHEAD: Tokens = Tokens(2_000);

/// An agent at work, on default settings. Its results average 2 KB.
pub struct Agent {
    /// The engine that it drives.
    pub engine: Engine,
    /// Its clock.
    pub now: Timestamp,
    turns: usize,
    /// The size of the last request, which the provider's cache holds.
    cached: Tokens,
    /// What was added since.
    added: Tokens,
}

/// What the engine spent on one turn.
#[derive(Clone, Copy, Debug)]
pub struct Timed {
    /// On all of its events.
    pub time: Duration,
    /// The turn ended in a compaction.
    pub compacted: bool,
}

/// What the engine asked for, beside storing entries.
#[derive(Default)]
struct Asked {
    turn_end: bool,
    jobs: Vec<Job>,
    compaction: Option<CompactionNote>,
}

impl Agent {
    /// After it has stored at least this many entries.
    pub fn with_entries(entries: usize) -> Self {
        let engine = Self::new_engine();
        let mut agent =
            Self { engine, now: Timestamp::UNIX_EPOCH, turns: 0, cached: Tokens::ZERO, added: OVERHEAD };
        while agent.engine.branch().len() < entries {
            agent.turn();
        }
        agent
    }

    /// An engine for its model, with no entries.
    pub fn new_engine() -> Engine {
        let prices = Prices { input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75 };
        let model = ModelInfo { window: Tokens(200_000), prices, ..ModelInfo::default() };
        let mut engine = Engine::new(Settings::default(), model);
        engine.host.can.run_jobs = true;
        engine
    }

    /// The same agent after a restart.
    #[must_use]
    pub fn restarted(&self) -> Self {
        let branch = self.engine.branch();
        let mut engine = Self::new_engine();
        engine.append((0..branch.len()).map(|pos| branch.entry(pos).clone()));
        Self { engine, ..*self }
    }

    /// A reply and its result, with every event that Pi sends for them. The workers then run, untimed.
    pub fn turn(&mut self) -> Timed {
        if self.turns.is_multiple_of(TURNS_PER_PROMPT) {
            self.store(Body::user(format!(
                "Now port reader {}, and keep its tests as they are.",
                self.turns
            )));
        }
        let bodies = self.exchange();
        // A host hands over a copy of each message before it stores it.
        let arrivals = bodies.clone().map(|body| match body {
            Body::Message(message) => Event::Message(message),
            _ => unreachable!("a turn is made of messages"),
        });
        let mut asked = Asked::default();

        let start = Instant::now();
        self.send(Event::Working, &mut asked);
        self.send(Event::RequestKept, &mut asked);
        for (arrival, body) in arrivals.into_iter().zip(bodies) {
            self.send(arrival, &mut asked);
            self.store(body);
        }
        if asked.turn_end {
            self.send(Event::TurnEnd(TurnEnd::default()), &mut asked);
        }
        black_box(self.engine.savings());
        let time = start.elapsed();

        self.run_workers(&mut asked);
        if let Some(note) = asked.compaction {
            self.cached = OVERHEAD;
            self.added = note.after - OVERHEAD;
        }
        Timed { time, compacted: asked.compaction.is_some() }
    }

    fn send(&mut self, event: Event, asked: &mut Asked) {
        for action in self.engine.handle(event, self.now) {
            match action {
                Action::Append(body) => {
                    if let Body::Compaction(compaction) = &body {
                        asked.compaction = CompactionNote::of(compaction);
                    }
                    self.store(body);
                }
                Action::Spend(spend, _) => self.store(Body::Spend(spend)),
                Action::AwaitTurnEnd => asked.turn_end = true,
                Action::RunJob(job) => asked.jobs.push(*job),
                _ => {}
            }
        }
    }

    fn store(&mut self, body: Body) {
        self.engine.append([self.engine.branch().mint(body, self.now)]);
    }

    fn run_workers(&mut self, asked: &mut Asked) {
        let model = StandIn { cached: self.cached, ..StandIn::default() };
        while let Some(job) = asked.jobs.pop() {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
            let outcome = runtime.expect("a runtime starts").block_on(job.run(&model));
            self.send(Event::JobEnded(Box::new(outcome)), asked);
        }
    }

    fn exchange(&mut self) -> [Body; 2] {
        self.turns += 1;
        self.now += SignedDuration::from_secs(10);
        let turn = self.turns;
        let path = format!("src/module_{}/reader.ts", turn / 4);
        let (tool, arguments, output) = match turn % 4 {
            0 => ("read", json!({"path": path}), source(turn, 20 + turn * 37 % 120)),
            1 => ("edit", json!({"path": path, "oldText": "\"key_7\"", "newText": "KEY"}), "Done.".into()),
            2 => (
                "bash",
                json!({"command": format!("rg parseRecord{turn}")}),
                lines(30, "src/app.ts:§: parse(row§)\n"),
            ),
            _ => (
                "bash",
                json!({"command": format!("make part{turn}")}),
                lines(60, "built target § in 35 ms, no change\n"),
            ),
        };
        let call = Block::Call(ToolCall::new("c", tool, Json::of(&arguments)));
        let reply = Content(vec![Block::text("Next I will look at how the reader is used."), call]);
        let usage = Usage { cache_read: self.cached, cache_write: self.added, ..Usage::default() };
        // An estimate, since a count here would warm the tokenizer for the engine.
        self.cached = usage.prompt();
        self.added = Tokens(40 + output.len() as u64 / 3);
        [Body::assistant(reply, usage), Body::result("c", tool, output, false)]
    }
}
