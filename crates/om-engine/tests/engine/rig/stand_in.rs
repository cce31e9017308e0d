use std::sync::Mutex;

use om_engine::{
    Block, Content, Fork, Job, Json, Model, ModelError, Outcome, Request, Response, StandIn, Stop, Tokens,
    ToolCall, Turn, Usage, Writing,
};
use serde_json::{Value, json};

/// How the workers' model behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conduct {
    /// It records the start of each entry, and reflects on or drops all that it is shown.
    Good,
    /// It says that there is nothing to record.
    Nothing,
    /// Its good answer stops at the output limit.
    CutOff,
    Unavailable,
    OutOfQuota,
    Hangs,
    Prose,
    InventsIds,
    WrongShape,
}

impl Conduct {
    pub const FAILURES: [Self; 6] =
        [Self::Unavailable, Self::OutOfQuota, Self::Hangs, Self::Prose, Self::InventsIds, Self::WrongShape];
}

/// Runs `job` at once, whatever time it takes. Also returns all that the model was shown.
pub fn run(job: Job, conduct: Conduct) -> (Outcome, String) {
    let model = Behaving { conduct, shown: Mutex::default() };
    (block_on(job, &model), model.shown.into_inner().unwrap())
}

/// Runs `job` on a model whose answers cost what real ones do. A fork reads `cached` from the cache.
pub fn run_with_filler(job: Job, cached: Tokens) -> Outcome {
    block_on(job, &StandIn { cached, ..StandIn::default() })
}

fn block_on(job: Job, model: &impl Model) -> Outcome {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(job.run(model))
}

struct Behaving {
    conduct: Conduct,
    shown: Mutex<String>,
}

impl Behaving {
    /// The answer to `material`, as `answer` words the arguments for `tool`.
    async fn respond(
        &self,
        tool: &str,
        material: &str,
        answer: impl Fn(Value) -> (Content, Stop),
    ) -> Result<Response, ModelError> {
        self.shown.lock().unwrap().push_str(material);
        let start = |_: &str, text: &str| Vec::from_iter(text.split_whitespace().take(14)).join(" ");
        let records = |material| {
            StandIn { writes: Writing::Echo(start), ..StandIn::default() }.arguments(tool, material)
        };
        let (content, stop) = match self.conduct {
            Conduct::Good => answer(records(material)),
            Conduct::Nothing => answer(records("")),
            Conduct::CutOff => (answer(records(material)).0, Stop::Length),
            Conduct::Unavailable => return Err(ModelError::new("503 Service Unavailable")),
            Conduct::OutOfQuota => return Err(ModelError::new("429 You have hit your usage limit")),
            Conduct::Hangs => std::future::pending().await,
            Conduct::Prose => ("Sure! Here is a summary.".into(), Stop::Stop),
            Conduct::InventsIds => answer(records("\n[Source entry id: nowhere]\nx\n[0123456789ab] 2026-")),
            Conduct::WrongShape => answer(json!({"observations": 7, "reflections": [[]], "ids": {}})),
        };
        let usage =
            Usage { input: Tokens(material.len() as u64 / 4), output: Tokens(100), ..Usage::default() };
        Ok(Response { content, stop, usage, native: None })
    }
}

#[async_trait::async_trait]
impl Model for Behaving {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        let Turn::User(material) = &request.messages[0] else { panic!("a request opens with its material") };
        let tool = &request.tools[0].name;
        let call = |arguments| Block::Call(ToolCall::new("w", tool, Json::of(&arguments)));
        self.respond(tool, material, |arguments| (Content(vec![call(arguments)]), Stop::ToolUse)).await
    }

    async fn fork(&self, fork: Fork) -> Result<Response, ModelError> {
        let as_text = |arguments: Value| (arguments.to_string().into(), Stop::Stop);
        let mut response = self.respond("record_observations", &fork.prompt, as_text).await?;
        response.usage.cache_read = response.usage.input.times(10.0);
        Ok(response)
    }
}
