//! A model that gives the workers valid answers without understanding anything, for replays, benchmarks
//! and tests. It measures cost and wiring, never the quality of memory.

use async_trait::async_trait;
use om_ledger::MemoryId;
use om_session::{Block, Content, Json, Stop, ToolCall, Usage};
use om_tokens::{Calibration, Tokens, count};
use serde_json::{Value, json};

use crate::error::ModelError;
use crate::listing::LABEL;
use crate::model::{Fork, Model, Request, Response, Turn};

/// Answers every worker, and forks, at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct StandIn {
    /// What it writes.
    pub writes: Writing,
    /// Turns our counts into the usage that it reports.
    pub calibration: Calibration,
    /// The size of the agent's latest request, which a fork reads from the cache.
    pub cached: Tokens,
}

/// What a [`StandIn`] writes.
#[derive(Clone, Copy, Debug, Default)]
pub enum Writing {
    /// Filler, as much of it as a strong model writes.
    #[default]
    Filler,
    /// One memory for each item that it is shown, worded by this function of the item's id and text. The
    /// dropper drops all that it is shown.
    Echo(fn(&str, &str) -> String),
}

// The sizes of real answers. A memory is one observation or reflection.
const MEMORY_BYTES: usize = 200;
const SOURCES_PER_MEMORY: usize = 3;
const FORK_MEMORY_BYTES: usize = 400;
const MEMORIES_PER_FORK: usize = 10;
const WORK_NOTES_BYTES: usize = 800;
const REFLECTIONS_PER_RUN: usize = 2;
/// The dropper retires one observation in this many.
const DROPS_ONE_IN: usize = 3;
/// With names and numbers, so that it takes as many tokens a byte as a real memory.
const FILLER: &str =
    "stands in for what a worker would note about src/some_module.rs, someFunction() and 12 tests; ";

/// An entry or an observation in a worker's material: its id, and its text.
type Item<'a> = (&'a str, &'a str);

impl StandIn {
    /// How each line of filler begins.
    pub const FILLER_LABEL: &str = "Filler, not a memory";

    /// One line of `bytes` that says what it is. `about` makes it differ from the others.
    pub fn filler(about: &str, bytes: usize) -> String {
        format!("{} ({about}): ", Self::FILLER_LABEL)
            .chars()
            .chain(FILLER.chars().cycle())
            .take(bytes)
            .collect()
    }

    /// The arguments with which it calls a worker's `tool`, having been shown `material`.
    pub fn arguments(&self, tool: &str, material: &str) -> Value {
        let mut observations = observations(material);
        match tool {
            "record_observations" => self.observe(&sources(material), SOURCES_PER_MEMORY, MEMORY_BYTES),
            "record_reflections" => {
                if let Writing::Filler = self.writes {
                    observations.drain(..observations.len().saturating_sub(REFLECTIONS_PER_RUN));
                }
                let reflect = |(id, text): Item| {
                    let content = self.write("Learnt", (id, text), MEMORY_BYTES);
                    json!({"content": content, "supportingObservationIds": [id]})
                };
                json!({"reflections": observations.into_iter().map(reflect).collect::<Value>()})
            }
            _ => {
                if let Writing::Filler = self.writes {
                    observations.truncate(observations.len().div_ceil(DROPS_ONE_IN));
                }
                json!({"ids": observations.into_iter().map(|(id, _)| id).collect::<Value>()})
            }
        }
    }

    /// The JSON with which it answers a fork's `prompt`.
    pub fn fork_answer(&self, prompt: &str) -> Value {
        let sources = sources(prompt);
        // A real answer is as long for a few large steps as for many small ones.
        let wanted = sources.len().clamp(1, MEMORIES_PER_FORK);
        let per_memory = sources.len().div_ceil(wanted).max(1);
        let written = sources.len().div_ceil(per_memory).max(1);
        let bytes = (FORK_MEMORY_BYTES * MEMORIES_PER_FORK / written).min(2 * FORK_MEMORY_BYTES);
        self.observe(&sources, per_memory, bytes)
    }

    /// An observer's answer. Filler is one observation of `bytes` for every `sources_per_memory`
    /// sources, with notes. An echo is one observation for each source.
    fn observe(&self, sources: &[Item], sources_per_memory: usize, bytes: usize) -> Value {
        let is_filler = matches!(self.writes, Writing::Filler);
        let observe = |cited: &[Item]| {
            let ids: Vec<_> = cited.iter().map(|(id, _)| id).collect();
            json!({"content": self.write("Saw", cited[0], bytes), "relevance": "medium", "sourceEntryIds": ids})
        };
        let observations: Value =
            sources.chunks(if is_filler { sources_per_memory } else { 1 }).map(observe).collect();
        match sources.last().filter(|_| is_filler) {
            Some((id, _)) => {
                json!({"observations": observations, "notes": Self::filler(id, WORK_NOTES_BYTES)})
            }
            None => json!({"observations": observations}),
        }
    }

    fn write(&self, verb: &str, (id, text): Item, bytes: usize) -> String {
        match self.writes {
            Writing::Filler => Self::filler(&format!("{verb} {id}"), bytes),
            Writing::Echo(word) => format!("{verb} {}", word(id, text)),
        }
    }

    fn respond(&self, input: Tokens, content: Content, stop: Stop) -> Response {
        let input = self.calibration.to_provider(input);
        let output = self.calibration.to_provider(content.tokens());
        Response { content, stop, usage: Usage { input, output, ..Usage::default() }, native: None }
    }
}

#[async_trait]
impl Model for StandIn {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        let (Some(tool), Some(Turn::User(material))) = (request.tools.first(), request.messages.first())
        else {
            return Err(ModelError::new("the stand-in answers only a worker's request"));
        };
        let call = ToolCall::new("stand-in", &tool.name, Json::of(&self.arguments(&tool.name, material)));
        let input = count(&request.system) + count(&tool.parameters.to_string()) + count(material);
        Ok(self.respond(input, Content(vec![Block::Call(call)]), Stop::ToolUse))
    }

    async fn fork(&self, fork: Fork) -> Result<Response, ModelError> {
        let answer = self.fork_answer(&fork.prompt).to_string();
        let mut response = self.respond(count(&fork.prompt), answer.into(), Stop::Stop);
        response.usage.cache_read = self.cached;
        Ok(response)
    }
}

/// The entries in an observer's `material`. Only our own labels start a line there, since all else is quoted.
fn sources(material: &str) -> Vec<Item<'_>> {
    let labelled = material.split(&*format!("\n{LABEL} ")).skip(1).collect::<Vec<_>>();
    labelled.into_iter().filter_map(|source| source.split_once(']')).collect()
}

/// The observations listed in `material`. They have a date after their id, which a reflection has not.
fn observations(material: &str) -> Vec<Item<'_>> {
    let listed = material.lines().filter_map(|line| line.strip_prefix('[')?.split_once("] "));
    listed
        .filter(|(id, text)| MemoryId::parse(id).is_some() && text.starts_with(|c: char| c.is_ascii_digit()))
        .collect()
}
