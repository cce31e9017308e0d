use std::hint::black_box;
use std::time::{Duration, Instant};

use jiff::SignedDuration;
use om_engine::{
    Block, Body, CompactionNote, Content, Engine, Json, ModelInfo, Prices, Settings, Timestamp, Tokens,
    ToolCall, Usage, Worker,
};
use om_ledger::{Observation, Reflection, Relevance};
use serde_json::json;

use crate::{lines, source};

const TURNS_PER_PROMPT: usize = 20;
const OBSERVATIONS_PER_RUN: usize = 12;
/// The observations that stay active.
const POOL: usize = 150;
const OVERHEAD: Tokens = Tokens(2_000);

/// An agent at work, on default settings. Its results average 2 KB.
pub struct Agent {
    /// The engine that it drives.
    pub engine: Engine,
    /// Its clock.
    pub now: Timestamp,
    turns: usize,
    /// The provider's view: the last request, and what was added since.
    cached: Tokens,
    added: Tokens,
}

/// What the engine spent on one turn.
#[derive(Clone, Copy, Debug)]
pub struct Timed {
    /// In all of its hooks.
    pub time: Duration,
    /// The turn ended in a compaction.
    pub compacted: bool,
}

impl Agent {
    /// After it has stored at least this many entries.
    pub fn with_entries(entries: usize) -> Self {
        let (engine, now) = (Self::new_engine(), Timestamp::UNIX_EPOCH);
        let mut agent = Self { engine, now, turns: 0, cached: Tokens::ZERO, added: OVERHEAD };
        while agent.engine.branch().len() < entries {
            agent.turn();
        }
        agent
    }

    /// An engine for its model, with no entries.
    pub fn new_engine() -> Engine {
        let prices = Prices { input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75 };
        Engine::new(
            Settings::default(),
            ModelInfo { window: Tokens(200_000), prices, ..ModelInfo::default() },
        )
    }

    /// The same agent after a restart.
    #[must_use]
    pub fn restarted(&self) -> Self {
        let (mut engine, branch) = (Self::new_engine(), self.engine.branch());
        engine.append((0..branch.len()).map(|pos| branch.entry(pos).clone()));
        Self { engine, ..*self }
    }

    /// A reply and its result, through every hook that a host calls for them.
    pub fn turn(&mut self) -> Timed {
        if self.turns.is_multiple_of(TURNS_PER_PROMPT) {
            self.store(Body::user(format!(
                "Now port reader {}, and keep its tests as they are.",
                self.turns
            )));
        }
        let (bodies, now) = (self.exchange(), self.now);
        let start = Instant::now();
        for body in bodies {
            if let Body::Message(message) = &body {
                black_box(self.engine.needs_turn_end(message, now));
            }
            self.store(body);
        }
        let batch = self.engine.turn_end(&[], now);
        let note = batch.iter().find_map(|body| match body {
            Body::Compaction(compaction) => CompactionNote::of(compaction),
            _ => None,
        });
        batch.into_iter().for_each(|body| self.store(body));
        let job = self.engine.next_job(now);
        black_box(self.engine.savings());
        let time = start.elapsed();

        if let Some(note) = note {
            (self.cached, self.added) = (OVERHEAD, note.after - OVERHEAD);
        }
        job.inspect(|job| self.record(job.worker()));
        Timed { time, compacted: note.is_some() }
    }

    fn store(&mut self, body: Body) {
        self.engine.append([self.engine.branch().mint(body, self.now)]);
    }

    fn exchange(&mut self) -> [Body; 2] {
        self.turns += 1;
        self.now += SignedDuration::from_secs(10);
        let (turn, path) = (self.turns, format!("src/module_{}/reader.ts", self.turns / 4));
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
        (self.cached, self.added) = (usage.prompt(), Tokens(40 + output.len() as u64 / 3));
        [Body::assistant(reply, usage), Body::result("c", tool, output, false)]
    }

    /// What a model would have recorded. The reflector's run stands for the dropper's too.
    fn record(&mut self, worker: Worker) {
        let (branch, ledger) = (self.engine.branch(), self.engine.ledger());
        let tip = branch.entry(branch.len() - 1).id.clone();
        let said =
            |n| format!("Ported parseRecord{} to the new table API; its tests pass (step {n})", self.turns);
        let records = if worker == Worker::Observer {
            let observe =
                |n| Observation::new(&said(n), "2026-01-05 09:30", Relevance::Medium, vec![tip.clone()]);
            vec![om_ledger::observed((0..OBSERVATIONS_PER_RUN).map(observe).collect(), tip)]
        } else {
            let active: Vec<_> =
                ledger.newest_observations(branch, 0).map(|observation| observation.id).collect();
            let reflected =
                om_ledger::reflected(vec![Reflection::new(&said(0), active[..1].to_vec())], tip.clone());
            let old = active.get(POOL..).filter(|old| !old.is_empty());
            [reflected].into_iter().chain(old.map(|old| om_ledger::dropped(old.to_vec(), tip))).collect()
        };
        records.into_iter().for_each(|record| self.store(record));
    }
}
