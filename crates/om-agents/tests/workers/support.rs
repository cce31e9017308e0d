use std::collections::VecDeque;
use std::sync::Mutex;

use jiff::SignedDuration;
use om_agents::{
    Fork, Forking, Job, JobModel, LaneStatus, Model, ModelError, Options, Outcome, Plan, Report, Request,
    Response, Scheduler, StandIn, Turn, Writing,
};
use om_ledger::{Ledger, MemoryId, Observation, Reflection, Relevance};
use om_session::{Block, Body, Branch, Content, EntryId, Json, Prices, Stop, Timestamp, ToolCall, Usage};
use om_tokens::{Tokens, count};
use serde_json::{Value, json};

pub struct Session {
    pub branch: Branch,
    pub ledger: Ledger,
    pub scheduler: Scheduler,
    /// What is tried after `options`.
    pub fallbacks: Vec<JobModel>,
    pub cut_is_near: bool,
    pub options: Options,
    pub now: Timestamp,
    pub model: Script,
}

impl Session {
    /// The observer is due at once, and the reflector never.
    pub fn new() -> Self {
        Self {
            branch: Branch::default(),
            ledger: Ledger::default(),
            scheduler: Scheduler::default(),
            fallbacks: Vec::new(),
            cut_is_near: false,
            options: Options {
                observe_after: Tokens(1),
                reflect_after: Tokens(u64::MAX),
                model: named("home", "first"),
                prices: Prices::default(),
                window: None,
                fork: Forking::Impossible,
                fork_on_clock: false,
                reflect_when_full: false,
                pool_target: Tokens(10_000),
                pool_max: Tokens(20_000),
                chunk_max: None,
                max_turns: 16,
                max_output: Tokens(32_000),
                clip: true,
                time_zone: jiff::tz::TimeZone::UTC,
            },
            now: "2026-01-05T09:30:00Z".parse().unwrap(),
            model: Script::default(),
        }
    }

    /// With a first entry that is no source, as in Pi, and this many prompts of about `words` tokens.
    pub fn with_prompts(prompts: usize, words: usize) -> (Self, Vec<EntryId>) {
        let mut session = Self::new();
        session.add(Body::Other);
        let ids = (0..prompts)
            .map(|n| session.add(Body::user(format!("Prompt {n}{}", " word".repeat(words)))))
            .collect();
        (session, ids)
    }

    pub fn add(&mut self, body: Body) -> EntryId {
        let pos = self.branch.append(body, self.now);
        self.ledger.advance(&self.branch);
        self.branch.entry(pos).id.clone()
    }

    /// A call and its result; the result's id.
    pub fn tool(&mut self, name: &str, arguments: Value, output: &str, is_error: bool) -> EntryId {
        self.add(Body::call("c", name, arguments));
        self.add(Body::result("c", name, output, is_error))
    }

    /// A prompt that is already observed, as `content`.
    pub fn observed(&mut self, content: &str, relevance: Relevance) -> MemoryId {
        let id = self.add(Body::user(content));
        let observation = Observation::new(content, "2026-01-05 09:30", relevance, vec![id.clone()]);
        self.add(om_ledger::observed(vec![observation.clone()], id));
        observation.id
    }

    pub fn reflected(&mut self, content: &str, support: &[MemoryId]) {
        let watermark = self.branch.entry(self.ledger.observed_to() - 1).id.clone();
        self.add(om_ledger::reflected(vec![Reflection::new(content, support.to_vec())], watermark));
    }

    pub fn plan(&self) -> Plan {
        let fallbacks =
            self.fallbacks.iter().map(|model| Options { model: model.clone(), ..self.options.clone() });
        let all: Vec<Options> = [self.options.clone()].into_iter().chain(fallbacks).collect();
        Plan { observer: all.clone(), reflector: all.clone(), dropper: all, cut_is_near: self.cut_is_near }
    }

    pub fn job(&mut self) -> Option<Job> {
        self.scheduler.next_job(&self.branch, &self.ledger, &self.plan(), self.now)
    }

    pub async fn outcome(&mut self) -> Outcome {
        let job = self.job().expect("a job is due");
        job.run(&self.model).await
    }

    pub fn finish(&mut self, outcome: Outcome) -> Report {
        self.scheduler.finish(outcome, &self.branch, &self.ledger, self.now)
    }

    /// Runs the job that is due on these answers, then on good ones, and appends its records.
    pub async fn step(&mut self, answers: impl IntoIterator<Item = Answer>) -> Report {
        *self.model.answers.lock().unwrap() = answers.into_iter().collect();
        let outcome = self.outcome().await;
        let report = self.finish(outcome);
        for record in report.records.clone() {
            self.add(record);
        }
        assert_eq!(self.ledger.counts().invalid_records, 0);
        report
    }

    /// Runs jobs on good answers until none is due.
    pub async fn drain(&mut self) -> Vec<Report> {
        let mut reports = Vec::new();
        while let Some(job) = self.job() {
            let outcome = job.run(&self.model).await;
            let report = self.finish(outcome);
            assert_eq!(report.warning, None);
            for record in report.records.clone() {
                self.add(record);
            }
            reports.push(report);
        }
        reports
    }

    pub fn status(&mut self) -> LaneStatus {
        self.scheduler.status(&self.branch, &self.ledger, &self.plan(), self.now)
    }

    pub fn wait(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    /// Waits until the pause ends, and says how many seconds that took.
    pub fn wait_out_pause(&mut self) -> i64 {
        let seconds = self.status().paused_until.expect("a pause").duration_since(self.now).as_secs();
        self.wait(seconds - 1);
        assert!(self.job().is_none());
        self.wait(1);
        seconds
    }

    pub fn contents(&self) -> Vec<&str> {
        self.ledger.full(&self.branch).observations.iter().map(|observation| &*observation.content).collect()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.model.requests.lock().unwrap().clone()
    }

    pub fn last_request(&self) -> Request {
        self.requests().pop().unwrap()
    }
}

pub fn named(provider: &str, id: &str) -> JobModel {
    JobModel { provider: provider.into(), id: id.into(), thinking: None }
}

pub enum Answer {
    Reply(Content, Stop),
    Error(String),
    Hang,
}

#[derive(Default)]
pub struct Script {
    pub answers: Mutex<VecDeque<Answer>>,
    requests: Mutex<Vec<Request>>,
    pub forks: Mutex<Vec<String>>,
    /// What a fork reads from the cache.
    pub cached: Tokens,
}

#[async_trait::async_trait]
impl Model for Script {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        let answer = self.answers.lock().unwrap().pop_front().unwrap_or_else(|| good_answer(&request));
        let usage = Usage { input: size(&request), ..Usage::default() };
        self.requests.lock().unwrap().push(request);
        answer.give(usage).await
    }

    async fn fork(&self, fork: Fork) -> Result<Response, ModelError> {
        self.forks.lock().unwrap().push(fork.prompt);
        let answer = self.answers.lock().unwrap().pop_front().expect("a fork's answer is scripted");
        answer.give(Usage { cache_read: self.cached, ..Usage::default() }).await
    }
}

impl Answer {
    async fn give(self, usage: Usage) -> Result<Response, ModelError> {
        match self {
            Answer::Reply(content, stop) => {
                Ok(Response { content, stop, usage, native: Some(Json::of(&"signed")) })
            }
            Answer::Error(text) => Err(ModelError::new(text)),
            Answer::Hang => std::future::pending().await,
        }
    }
}

fn good_answer(request: &Request) -> Answer {
    let stand_in = StandIn { writes: Writing::Echo(|id, _| id.to_owned()), ..StandIn::default() };
    let tool = &request.tools[0].name;
    call(tool, stand_in.arguments(tool, material(request)))
}

pub fn call(tool: &str, arguments: Value) -> Answer {
    Answer::Reply(Content(vec![Block::Call(ToolCall::new("w", tool, Json::of(&arguments)))]), Stop::ToolUse)
}

pub fn observations(list: Value) -> Answer {
    call("record_observations", json!({"observations": list}))
}

pub fn note(content: &str, sources: impl serde::Serialize) -> Value {
    json!({"content": content, "relevance": "medium", "sourceEntryIds": sources})
}

pub fn prose(text: &str) -> Answer {
    Answer::Reply(text.into(), Stop::Stop)
}

pub fn error(text: &str) -> Answer {
    Answer::Error(text.into())
}

pub fn stopped(answer: Answer, stop: Stop) -> Answer {
    let Answer::Reply(content, _) = answer else { unreachable!() };
    Answer::Reply(content, stop)
}

pub fn material(request: &Request) -> &str {
    let Turn::User(text) = &request.messages[0] else { panic!("a request opens with its material") };
    text
}

fn lines(request: &Request) -> impl Iterator<Item = &str> {
    material(request).split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'])
}

pub fn source_ids(request: &Request) -> Vec<EntryId> {
    lines(request)
        .filter_map(|line| Some(line.strip_prefix("[Source entry id: ")?.split_once(']')?.0.into()))
        .collect()
}

pub fn memory_ids(request: &Request) -> Vec<MemoryId> {
    lines(request).filter_map(|line| MemoryId::parse(line.strip_prefix('[')?.split_once("] 20")?.0)).collect()
}

pub fn size(request: &Request) -> Tokens {
    let message = |turn: &Turn| match turn {
        Turn::User(text) | Turn::Result { text, .. } => count(text),
        Turn::Assistant(reply) => reply.content.tokens(),
    };
    count(&request.system)
        + count(&request.tools[0].parameters.to_string())
        + request.messages.iter().map(message).sum()
}
