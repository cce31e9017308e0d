//! Answers the workers' real requests with filler as long as real answers. It measures cost, not memory.

use async_trait::async_trait;
use om_display::counted;
use om_engine::{
    Block, Content, Json, Model, ModelError, Request, Response, Stop, ToolCall, Turn, Usage, Worker,
};
use om_tokens::{Calibration, count};
use serde_json::{Value, json};

pub const NOTE_BYTES: usize = 200;
pub const SOURCES_PER_NOTE: usize = 3;
const REFLECTIONS_PER_RUN: usize = 2;
/// The dropper retires one observation in this many.
const DROPS_ONE_IN: usize = 3;

const LABEL: &str = "Replay's filler, not a memory";
/// With names and numbers, so that it takes as many tokens a byte as a real note.
const FILLER: &str =
    "stands in for what a worker would note about src/some_module.rs, someFunction() and 12 tests; ";

pub struct StandIn {
    pub worker: Worker,
    pub calibration: Calibration,
}

#[async_trait]
impl Model for StandIn {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        let (Some(tool), [Turn::User(material)]) = (request.tools.first(), &*request.messages) else {
            return Err(ModelError::new("the stand-in's answer was refused"));
        };
        let arguments = Json::of(&self.answer(material));
        let input = count(&request.system) + count(&tool.parameters.to_string()) + count(material);
        let [input, output] =
            [input, count(arguments.as_str())].map(|ours| self.calibration.to_provider(ours));
        Ok(Response {
            content: Content(vec![Block::Call(ToolCall::new("stand-in", &tool.name, arguments))]),
            stop: Stop::ToolUse,
            usage: Usage { input, output, ..Usage::default() },
            native: None,
        })
    }
}

impl StandIn {
    fn answer(&self, material: &str) -> Value {
        // Only the worker's own labels start a line with a bracket; each ends in an id.
        let labels = material.lines().filter_map(|line| Some(line.strip_prefix('[')?.split_once(']')?.0));
        let ids: Vec<_> = labels.filter_map(|label| label.rsplit(' ').next()).collect();
        match self.worker {
            Worker::Observer => {
                let note = |ids: &[&str]| {
                    json!({
                        "content": note(ids[0]), "relevance": "medium", "sourceEntryIds": ids,
                    })
                };
                json!({"observations": ids.chunks(SOURCES_PER_NOTE).map(note).collect::<Value>()})
            }
            Worker::Reflector => {
                let note = |id: &&str| json!({"content": note(id), "supportingObservationIds": [id]});
                let latest = ids.iter().rev().take(REFLECTIONS_PER_RUN);
                json!({"reflections": latest.map(note).collect::<Value>()})
            }
            Worker::Dropper => json!({"ids": ids[..ids.len().div_ceil(DROPS_ONE_IN)]}),
        }
    }
}

fn note(about: &str) -> String {
    filler(about, NOTE_BYTES)
}

/// One line of `bytes` that says what it is. `about` makes it differ from the others.
pub fn filler(about: &str, bytes: usize) -> String {
    format!("{LABEL} ({about}): ").chars().chain(FILLER.chars().cycle()).take(bytes).collect()
}

/// `summary` with each run of filler as one line that says so.
pub fn without_filler(summary: &str) -> String {
    let lines: Vec<_> = summary.lines().collect();
    let runs = lines.chunk_by(|a, b| a.contains(LABEL) && b.contains(LABEL));
    let shown = runs.map(|run| match run[0].contains(LABEL) {
        true => format!("[{} of filler, where a model would write]", counted(run.len() as u64, "line")),
        false => run[0].to_owned(),
    });
    shown.collect::<Vec<_>>().join("\n")
}
