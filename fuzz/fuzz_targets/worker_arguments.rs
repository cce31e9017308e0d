//! What a model answers to the workers. Each line is one reply: a mark for its kind, then its
//! arguments, in which `$1` and `$2` stand for the ids of the first observations.
#![no_main]

use std::str::Lines;
use std::sync::Mutex;

use libfuzzer_sys::fuzz_target;
use om_agents::{
    Forking, JobModel, Model, ModelError, Options, Plan, Request, Response, Scheduler, Turn, Worker,
};
use om_fuzz::{Folding, NOW, json};
use om_ledger::Relevance;
use om_session::{Block, Content, Prices, Stop, ToolCall};
use om_tokens::Tokens;

const MAX_TURNS: u32 = 4;

struct Script<'a> {
    lines: Mutex<Lines<'a>>,
}

#[async_trait::async_trait]
impl Model for Script<'_> {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        let Turn::User(material) = &request.messages[0] else { panic!("a request opens with its material") };
        let line = self.lines.lock().unwrap().next().and_then(|line| line.split_at_checked(1));
        let (mark, text) = line.ok_or_else(|| ModelError::new("no more"))?;
        let ids = material.lines().filter_map(|line| line.strip_prefix('[')?.get(..12));
        let text = ids.zip(["$1", "$2"]).fold(text.to_owned(), |text, (id, name)| text.replace(name, id));
        let call = || Content(vec![Block::Call(ToolCall::new("w", &request.tools[0].name, json(&text)))]);
        let (content, stop) = match mark {
            "!" => return Err(ModelError::new(text)),
            "'" => (text.as_str().into(), Stop::Stop),
            "~" => (call(), Stop::Length),
            _ => (call(), Stop::ToolUse),
        };
        Ok(Response { content, stop, ..Response::default() })
    }
}

fuzz_target!(|text: &str| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let mut session = Folding::started();
    let mut scheduler = Scheduler::default();
    let (script, sources) = (Script { lines: text.lines().into() }, session.branch.len());
    let at_once = Tokens(1);
    let plan = Plan::uniform(&Options {
        observe_after: at_once,
        reflect_after: at_once,
        pool_target: at_once,
        max_turns: MAX_TURNS,
        model: JobModel::default(),
        prices: Prices::default(),
        window: None,
        fork: Forking::Impossible,
        fork_on_clock: false,
        reflect_when_full: false,
        pool_max: Tokens(20_000),
        chunk_max: None,
        max_output: Tokens(32_000),
        clip: true,
        time_zone: om_agents::TimeZone::UTC,
    });

    while let Some(job) = scheduler.next_job(&session.branch, &session.ledger, &plan, NOW) {
        let report =
            scheduler.finish(runtime.block_on(job.run(&script)), &session.branch, &session.ledger, NOW);
        assert!(report.requests <= MAX_TURNS);
        assert!(report.warning.iter().all(|warning| !warning.contains(char::is_control)));
        let covered = session.ledger.observed_to();
        for record in report.records {
            session.add(record);
        }
        let Folding { branch, ledger } = &session;
        if report.worker == Worker::Observer && report.progress.is_none() {
            let is_cited = |id| ledger.observations().iter().any(|seen| seen.source_entry_ids.contains(id));
            // A call is shown, and cited, with its result.
            let passed = branch.sources(covered..ledger.observed_to());
            let mut passed = passed.filter(|item| item.content.calls().next().is_none());
            assert!(passed.all(|item| is_cited(item.id)), "an unfinished answer covers only what it cites");
        }
    }

    let Folding { branch, ledger } = &session;
    assert_eq!(ledger.counts().invalid_records, 0);
    let assert_clean = |content: &str| {
        assert!(!content.contains(char::is_control) && !content.contains("[Source entry id:"));
        assert!(!content.contains(" sk-ant-0a1b2c3d4e5f6g7h8i9j"), "keys are masked");
    };
    for observation in ledger.observations() {
        assert_clean(&observation.content);
        let cited: Vec<_> =
            observation.source_entry_ids.iter().map(|id| branch.position(id.as_str())).collect();
        assert!(cited.iter().all(|pos| pos.is_some_and(|pos| pos < sources)), "no forged source");
        let cites_the_user = cited.contains(&Some(0)) || cited.contains(&Some(4));
        assert!(observation.relevance < Relevance::Critical || cites_the_user);
    }
    for reflection in ledger.reflections() {
        assert_clean(&reflection.content);
        assert!(reflection.supporting_observation_ids.iter().all(|id| ledger.observation(id).is_some()));
    }
});
