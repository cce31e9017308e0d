use std::time::Duration;

use om_session::{Stop, ToolCall, Usage};
use om_tokens::{Tokens, count};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::arguments::List;
use crate::budget::{Budget, Size};
use crate::error::ModelError;
use crate::failure::Failure;
use crate::listing::sanitized_line;
use crate::model::{Fork, Model, Request, Response, Tool, Turn};

/// One job's conversation with its model: a request, and more if the answer needs correcting.
pub(crate) struct Exchange<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) cancel: &'a CancellationToken,
    pub(crate) spec: &'static WorkerSpec,
    pub(crate) budget: Budget,
    pub(crate) tally: Tally,
    /// The latest `notes` that came with a call.
    pub(crate) notes: Option<Value>,
}

/// A worker's instructions and its one tool, which takes one list.
pub(crate) struct WorkerSpec {
    pub(crate) system: &'static str,
    pub(crate) tool: &'static str,
    pub(crate) description: &'static str,
    /// The name of the tool's argument that holds the list.
    pub(crate) list: &'static str,
    pub(crate) item_schema: fn() -> Value,
    /// The tool also takes notes on the work in hand.
    pub(crate) takes_notes: bool,
}

/// What an exchange cost and how it ended.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) usage: Vec<Usage>,
    pub(crate) requests: u32,
    /// The size of the first request.
    pub(crate) sent: Option<Size>,
    /// How many items or calls were refused as invalid.
    pub(crate) rejected: usize,
    pub(crate) failure: Option<Failure>,
    /// For a fork: the provider read little of the agent's request from its cache.
    pub(crate) mostly_uncached: bool,
}

/// Long enough for a local model to read a chunk and answer.
const TIME_OUT: Duration = Duration::from_secs(300);
/// A model that adds nothing valid in this many replies in a row will not with more.
const MOST_FRUITLESS: u32 = 3;
/// One reply that repeats this many of its own items is in a loop.
const MOST_REPEATS: usize = 3;
/// How much the model is told of its mistakes: enough to see their kind.
const ERRORS_TOLD: usize = 5;
const ERROR_BYTES: usize = 200;

impl Exchange<'_> {
    /// The tokens that the worker's material (the memories and entries that it is shown) may take.
    pub(crate) fn room(&self) -> Tokens {
        self.budget.material(self.spec.tokens())
    }

    /// Sends `material`, and returns the items of the model's answers that `read` accepts. A failure
    /// goes into `tally.failure`. The items so far are still returned after a bad answer, but after no
    /// other failure.
    pub(crate) async fn ask<T: PartialEq>(
        &mut self,
        material: String,
        read: impl Fn(&Value) -> Result<T, String>,
    ) -> Vec<T> {
        let mut items = Vec::new();
        self.tally.failure = self.converse(material, &read, &mut items).await.err();
        if self.tally.failure.as_ref().is_some_and(|failure| !failure.is_misbehaviour()) {
            items.clear();
        }
        items
    }

    /// Asks, tells the model what was wrong, and asks again, until it makes a call with nothing to correct or
    /// a limit is reached. Valid items are added to `items` as they come.
    async fn converse<T: PartialEq>(
        &mut self,
        material: String,
        read: &impl Fn(&Value) -> Result<T, String>,
        items: &mut Vec<T>,
    ) -> Result<(), Failure> {
        let material_tokens = count(&material);
        let mut size = self.spec.tokens() + material_tokens;
        let mut messages = vec![Turn::User(material)];
        // The model's latest mistake, which the job fails with unless it is corrected.
        let mut mistake: Option<Failure> = None;
        let mut fruitless = 0;
        while self.tally.requests < self.budget.max_turns && fruitless < MOST_FRUITLESS {
            let Some(output) = self.budget.output(size) else { break };
            self.tally.sent.get_or_insert(Size { material: material_tokens, output });
            let response = self.request(&messages, output).await?;
            let before = items.len();
            let cut_off = response.stop == Stop::Length;
            let mut answers = Vec::new();
            let mut errors = Vec::new();
            for call in response.content.calls() {
                let refused = self.read_call(call, cut_off, read, items)?;
                if let Some(notes) = call.arguments().get("notes") {
                    self.notes = Some(notes.clone());
                }
                answers.push(answer(call, &refused));
                errors.extend(refused);
            }
            self.tally.rejected += errors.len();
            if cut_off {
                return Err(Failure::CutOff);
            } else if let Some(error) = errors.into_iter().next() {
                mistake = Some(Failure::Uncorrected(error));
            } else if !answers.is_empty() {
                // An empty list after nothing but refused items is giving up, not "nothing to record".
                return match mistake {
                    Some(refused @ Failure::Uncorrected(_)) if items.is_empty() => Err(refused),
                    _ => Ok(()),
                };
            } else if mistake.is_some() || response.content.text().trim().is_empty() {
                // Only a first reply in text earns the reminder below.
                return Err(mistake.unwrap_or(Failure::NoCall));
            } else {
                mistake = Some(Failure::NoCall);
                answers.push(Turn::User(format!("Answer by calling {}, not with text.", self.spec.tool)));
            }
            fruitless = if items.len() > before { 0 } else { fruitless + 1 };
            for turn in [Turn::Assistant(response)].into_iter().chain(answers) {
                size += tokens(&turn);
                messages.push(turn);
            }
        }
        Err(mistake.unwrap_or(Failure::NoRoom))
    }

    /// The reply to the agent's latest request with `prompt` added.
    pub(crate) async fn fork(&mut self, prompt: String) -> Result<Response, Failure> {
        let model = self.model;
        self.send(|| model.fork(Fork { prompt })).await
    }

    async fn request(&mut self, messages: &[Turn], max_tokens: Tokens) -> Result<Response, Failure> {
        let request = Request {
            system: self.spec.system.trim_end().into(),
            messages: messages.to_vec(),
            tools: vec![self.spec.as_tool()],
            max_tokens,
        };
        let model = self.model;
        self.send(|| model.complete(request)).await
    }

    /// Makes one request through `call`, within the time-out and unless cancelled, and adds it to the tally.
    async fn send<F>(&mut self, call: impl FnOnce() -> F) -> Result<Response, Failure>
    where
        F: Future<Output = Result<Response, ModelError>>,
    {
        let sent = async {
            self.tally.requests += 1;
            tokio::time::timeout(TIME_OUT, call()).await
        };
        let answered = self.cancel.run_until_cancelled(sent).await.ok_or(Failure::Cancelled)?;
        let response = answered.map_err(|_| Failure::TimedOut)??;
        self.tally.usage.push(response.usage);
        if response.stop.is_failure() {
            return Err(ModelError::new("the provider ended the reply early").into());
        }
        Ok(response)
    }

    /// Adds the valid, new items of one call to `items`, and returns what is wrong with the rest. Fails
    /// if the call repeats its own items.
    fn read_call<T: PartialEq>(
        &self,
        call: &ToolCall,
        cut_off: bool,
        read: &impl Fn(&Value) -> Result<T, String>,
        items: &mut Vec<T>,
    ) -> Result<Vec<String>, Failure> {
        if call.name != self.spec.tool {
            return Ok(vec![format!("there is no such tool; call {}", self.spec.tool)]);
        }
        let mut list = List::read(call.arguments(), self.spec.list);
        // Hosts close cut-off JSON, so a last item that ends in its `content` may hold half a sentence.
        let ends_in_text = |item: &mut Value| {
            item.as_object().and_then(|fields| fields.keys().next_back()).is_some_and(|key| key == "content")
        };
        list.items.pop_if(|last| cut_off && ends_in_text(last));
        let mut errors = Vec::from_iter(list.error);
        let mut repeats = 0;
        for (index, item) in list.items.iter().enumerate() {
            repeats += usize::from(list.items[..index].contains(item));
            match read(item) {
                _ if repeats >= MOST_REPEATS => return Err(Failure::Repetition),
                Ok(item) if items.contains(&item) => {}
                Ok(item) => items.push(item),
                Err(error) => errors.push(format!("item {}: {error}", index + 1)),
            }
        }
        Ok(errors)
    }
}

impl WorkerSpec {
    fn as_tool(&self) -> Tool {
        let list = json!({"type": "array", "items": (self.item_schema)()});
        let mut parameters =
            json!({"type": "object", "properties": {self.list: list}, "required": [self.list]});
        if self.takes_notes {
            parameters["properties"]["notes"] = json!({"type": "string"});
        }
        Tool { name: self.tool.into(), description: self.description.into(), parameters }
    }

    /// The size of the instructions and the tool, which every request carries.
    fn tokens(&self) -> Tokens {
        let Tool { name, description, parameters } = self.as_tool();
        [self.system, &name, &description, &parameters.to_string()].into_iter().map(count).sum()
    }
}

/// Our result for `call`: that it is accepted, or the first of its `errors`.
fn answer(call: &ToolCall, errors: &[String]) -> Turn {
    let told: Vec<String> =
        errors.iter().take(ERRORS_TOLD).map(|error| sanitized_line(error, ERROR_BYTES)).collect();
    let text = match errors.len() {
        0 => "Accepted.".into(),
        refused => format!(
            "{refused} refused; any others are accepted. Call again with the refused ones corrected.\n{}",
            told.join("\n")
        ),
    };
    Turn::Result { call_id: call.id.clone(), tool: call.name.clone(), text, is_error: !errors.is_empty() }
}

fn tokens(turn: &Turn) -> Tokens {
    match turn {
        Turn::User(text) | Turn::Result { text, .. } => count(text),
        // The provider's figure includes JSON's punctuation and reasoning that we cannot see.
        Turn::Assistant(reply) => reply.content.tokens().max(reply.usage.output),
    }
}
