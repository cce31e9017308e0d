use std::sync::Mutex;

use om_engine::{
    Block, Content, Job, Json, Model, ModelError, Outcome, Request, Response, Stop, Tokens, ToolCall, Turn,
    Usage,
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
    let model = StandIn { conduct, shown: Mutex::default() };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    (runtime.block_on(job.run(&model)), model.shown.into_inner().unwrap())
}

struct StandIn {
    conduct: Conduct,
    shown: Mutex<String>,
}

#[async_trait::async_trait]
impl Model for StandIn {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        let Turn::User(material) = &request.messages[0] else { panic!("a request opens with its material") };
        self.shown.lock().unwrap().push_str(material);
        let tool = &request.tools[0].name;
        let call =
            |arguments: Value| Content(vec![Block::Call(ToolCall::new("w", tool, Json::of(&arguments)))]);
        let (content, stop) = match self.conduct {
            Conduct::Good => (call(records(tool, material)), Stop::ToolUse),
            Conduct::Nothing => (call(records(tool, "")), Stop::ToolUse),
            Conduct::CutOff => (call(records(tool, material)), Stop::Length),
            Conduct::Unavailable => return Err(ModelError::new("503 Service Unavailable")),
            Conduct::OutOfQuota => return Err(ModelError::new("429 You have hit your usage limit")),
            Conduct::Hangs => std::future::pending().await,
            Conduct::Prose => ("Sure! Here is a summary.".into(), Stop::Stop),
            Conduct::InventsIds => {
                (call(records(tool, "\n[Source entry id: nowhere]\nx\n[0123456789ab] 2026-")), Stop::ToolUse)
            }
            Conduct::WrongShape => {
                (call(json!({"observations": 7, "reflections": [[]], "ids": {}})), Stop::ToolUse)
            }
        };
        let usage =
            Usage { input: Tokens(material.len() as u64 / 4), output: Tokens(100), ..Usage::default() };
        Ok(Response { content, stop, usage, native: None })
    }
}

fn records(tool: &str, material: &str) -> Value {
    let sources = material.split("\n[Source entry id: ").skip(1).filter_map(|source| source.split_once(']'));
    let memories = material.lines().filter_map(|line| line.strip_prefix('[')?.split_once("] 2026-"));
    match tool {
        "record_observations" => {
            let observe = |(id, text): (&str, &str)| {
                let start: Vec<_> = text.split_whitespace().take(14).collect();
                json!({"content": format!("Saw {}", start.join(" ")), "relevance": "medium", "sourceEntryIds": [id]})
            };
            json!({"observations": Value::from_iter(sources.map(observe))})
        }
        "record_reflections" => {
            let reflect =
                |(id, text)| json!({"content": format!("Learnt {text}"), "supportingObservationIds": [id]});
            json!({"reflections": Value::from_iter(memories.map(reflect))})
        }
        _ => json!({"ids": Value::from_iter(memories.map(|(id, _)| id))}),
    }
}
