//! One agent's session in a host that compacts as Pi does, with Throughline or without.

use std::collections::{BTreeSet, HashMap, VecDeque};

use om_compact::View;
use om_engine::{
    Body, Event, HOST_SUMMARY, HostRule, Message, Outcome, Piece, PieceKind, Role, Settings, Starter, Tokens,
};
use om_session::{Compaction, Pos};
use serde_json::json;

use super::agent::{Agent, Step};
use crate::rig::{Call, PRICES, Rig, Route, filler, priced, prose, run_with_filler, settings};

/// The system prompt and tools.
const OVERHEAD: Tokens = Tokens(3_000);
/// Pi ends a reply this far short of the window, so a request that reaches it gets none.
const REPLY_MARGIN: Tokens = Tokens(4_096);
/// A worker's answer comes after this many of the agent's requests.
const WORKER_LAG: usize = 2;
/// An agent gives up once a single step has made it fetch its files this many times.
const MOST_PASSES: usize = 4;

/// How a session went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub finished: bool,
    /// Dollars for the agent's input, the workers and the host's summaries.
    pub bill: f64,
    pub requests: usize,
    /// How many times a file was fetched.
    pub fetches: usize,
    pub peak: Tokens,
    pub compactions: usize,
}

/// Plays `agent` with Throughline on this route, or in the bare host.
pub fn play(agent: Agent, window: u64, route: Option<Route>) -> (Score, Rig) {
    let mut rig = match route {
        Some(route) => Rig::with(Settings::default(), priced(window)).on(route),
        None => Rig::with(settings(|settings| settings.memory.passive = true), priced(window)),
    };
    rig.provider.overhead = OVERHEAD;
    rig.engine.host.compacts = true;
    rig.engine.host.shaping = route.is_some();
    let mut session = Session {
        agent,
        rig,
        is_bare: route.is_none(),
        copies: HashMap::new(),
        outcomes: VecDeque::new(),
        score: Score::default(),
    };
    session.score.finished = agent.steps().into_iter().all(|step| session.take(step));
    session.finish()
}

struct Session {
    agent: Agent,
    rig: Rig,
    is_bare: bool,
    /// The results that hold each file.
    copies: HashMap<usize, Vec<Pos>>,
    /// Each with the request after which it arrives.
    outcomes: VecDeque<(usize, Outcome)>,
    score: Score,
}

impl Session {
    /// Says whether the agent can go on.
    fn take(&mut self, step: Step) -> bool {
        let serial = self.score.requests;
        match step {
            Step::Prompt => {
                self.rig.wait(60);
                self.rig.prompt(format!("Task {serial}:{}", prose(100, 1)));
                true
            }
            Step::Need(files) => self.fetch_until_in_view(&files),
            Step::Change(file) => {
                self.turn(vec![Call::edit(&path(file), &prose(100, 2), &prose(200, serial as u32))])
            }
            Step::Note => {
                let note = json!({"path": "findings.md", "content": prose(100, serial as u32)});
                self.turn(vec![Call::new("write", note, "Written.")])
            }
            Step::Test => self.turn(vec![Call::bash("./check.sh", prose(300, serial as u32))]),
            Step::Answer => self.turn(Vec::new()),
        }
    }

    fn fetch_until_in_view(&mut self, files: &[usize]) -> bool {
        let give_up_at = self.score.fetches + MOST_PASSES * files.len();
        loop {
            let missing: BTreeSet<_> = files.iter().copied().filter(|&file| !self.can_see(file)).collect();
            let batch: Vec<_> = missing.into_iter().take(self.agent.batch).collect();
            if batch.is_empty() {
                return true;
            }
            let calls = batch.iter().map(|&file| self.fetch(file)).collect();
            let start = self.rig.stored.len();
            self.score.fetches += batch.len();
            if self.score.fetches > give_up_at || !self.turn(calls) {
                return false;
            }
            let branch = self.rig.engine.branch();
            let results = branch.sources(start..branch.len()).filter(|item| item.outcome().is_some());
            for (file, result) in batch.into_iter().zip(results) {
                self.copies.entry(file).or_default().push(result.pos);
            }
        }
    }

    fn fetch(&self, file: usize) -> Call {
        let text = prose(self.agent.file_tokens, 1_000 + file as u32);
        if self.agent.uses_the_shell {
            Call::bash(&format!("cat -n {}", path(file)), text)
        } else {
            Call::read(&path(file), text)
        }
    }

    /// Whether the next request holds the whole file.
    fn can_see(&self, file: usize) -> bool {
        let branch = self.rig.engine.branch();
        let is_whole = |&pos: &Pos| pos >= branch.view_start() && branch.edit_of(pos).is_none();
        self.copies.get(&file).is_some_and(|copies| copies.iter().any(is_whole))
    }

    /// Says whether the request fitted the window.
    fn turn(&mut self, calls: Vec<Call>) -> bool {
        let size = self.rig.request_size();
        if size + REPLY_MARGIN >= self.rig.engine.model.window {
            return false;
        }
        self.score.peak = self.score.peak.max(size);
        self.score.requests += 1;
        let is_final = calls.is_empty();
        if is_final {
            self.rig.answer(&prose(500, self.score.requests as u32));
        } else {
            self.rig.turn(&prose(40, self.score.requests as u32), calls);
        }
        self.run_workers(is_final);
        self.host_check();
        true
    }

    /// While the person reads a final reply, the workers catch up.
    fn run_workers(&mut self, is_idle: bool) {
        loop {
            while let Some(job) = self.rig.pending.jobs.pop_front() {
                let outcome = run_with_filler(job, self.rig.provider.last_request);
                self.outcomes.push_back((self.score.requests + WORKER_LAG, outcome));
            }
            let has_arrived = |(at, _): &mut (usize, Outcome)| is_idle || *at <= self.score.requests;
            let Some((_, outcome)) = self.outcomes.pop_front_if(has_arrived) else { return };
            self.rig.end_job(outcome);
        }
    }

    /// Near the end of the window the host compacts, if it finds anything older than what it keeps.
    fn host_check(&mut self) {
        // oh-my-pi's own threshold is lifted while Throughline's triggers are on.
        if self.rig.engine.host.can.force_check {
            return;
        }
        let engine = &self.rig.engine;
        let branch = engine.branch();
        let rule = HostRule::new(&engine.host, engine.model.window);
        let size = self.rig.request_size();
        let just_compacted =
            branch.compactions().next_back().map(|(at, _)| at) > branch.replies().last().copied();
        if just_compacted || Some(size) <= rule.limit {
            return;
        }
        let summary = Piece { pos: 0, kind: PieceKind::Summary, tokens: View::of(branch).summary() };
        let messages = branch.view().map(|item| Piece {
            pos: item.pos,
            kind: PieceKind::of(item.role),
            tokens: branch.shown_tokens(item.pos),
        });
        let pieces: Vec<_> = [summary].into_iter().chain(messages).collect();
        let Some(cut) = rule.cut(&pieces, size) else { return };
        let compaction = Compaction {
            summary: filler(HOST_SUMMARY.0),
            first_kept: Some(branch.entry(pieces[cut.first_kept].pos).id.clone()),
            tokens_before: size,
            ..Compaction::default()
        };
        if !self.is_bare {
            self.rig.request_compaction(Starter::HostCheck, false);
            if self.rig.pending.hosts_summary.take().is_none() {
                return;
            }
        }
        self.score.bill += PRICES.of(&cut.usage);
        self.rig.add(Body::Compaction(compaction));
        self.rig.send(|| Event::Compacted);
    }

    fn finish(mut self) -> (Score, Rig) {
        for entry in &self.rig.stored {
            match &entry.body {
                Body::Message(Message { role: Role::Assistant(reply), .. }) => {
                    self.score.bill += PRICES.of(&reply.usage);
                }
                Body::Spend(spend) => self.score.bill += spend.dollars,
                Body::Compaction(_) => self.score.compactions += 1,
                _ => {}
            }
        }
        (self.score, self.rig)
    }
}

fn path(file: usize) -> String {
    format!("src/module_{file}.rs")
}
