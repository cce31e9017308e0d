//! Workers' model calls, made by the host so that every provider and login works and we hold no key.

use std::sync::mpsc::Sender;

use async_trait::async_trait;
use om_engine::{Job, Json, Message, Model, ModelError, Outcome, Request, Response, Role, Turn};
use om_session::well_formed;
use serde_json::{Value, json};

use crate::faults;

/// Carries one request to the host's model registry, and brings back its reply; both are pi-ai's JSON.
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// The reply, or the host's error.
    async fn send(&self, request: String) -> Result<String, String>;
}

/// A job that the shim was told to run. Its outcome goes back to the [`Extension`](crate::Extension).
pub struct PendingJob {
    pub(crate) job: Job,
    pub(crate) done: Sender<Result<Outcome, String>>,
}

impl PendingJob {
    /// Runs it to its end, on tokio.
    pub async fn run(self, transport: impl Transport) {
        let Self { job, done } = self;
        let task = tokio::spawn(async move {
            faults::drill("job");
            job.run(&Registry(transport)).await
        });
        let outcome = task.await.map_err(|error| {
            error.try_into_panic().map(|payload| faults::message(&*payload)).unwrap_or_default()
        });
        // Nobody listens once the session is closed.
        drop(done.send(outcome));
    }
}

struct Registry<T>(T);

#[async_trait]
impl<T: Transport> Model for Registry<T> {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        let reply = self.0.send(encode(&request).to_string()).await.map_err(ModelError::new)?;
        decode(&well_formed(&reply))
    }
}

fn encode(request: &Request) -> Value {
    let messages = request.messages.iter().map(|turn| match turn {
        Turn::User(text) => {
            json!({"role": "user", "content": [{"type": "text", "text": text}], "timestamp": 0})
        }
        Turn::Assistant(response) => json!(response.native),
        Turn::Result { call_id, tool, text, is_error } => json!({
            "role": "toolResult", "toolCallId": call_id, "toolName": tool, "isError": is_error,
            "content": [{"type": "text", "text": text}], "timestamp": 0,
        }),
    });
    let tools = request.tools.iter().map(
        |tool| json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters}),
    );
    json!({
        "systemPrompt": request.system,
        "messages": messages.collect::<Value>(),
        "tools": tools.collect::<Value>(),
        "maxTokens": request.max_tokens,
    })
}

fn decode(json: &str) -> Result<Response, ModelError> {
    let native = serde_json::from_str::<Json>(json).ok();
    let Some(Message { role: Role::Assistant(reply), content }) = native.as_ref().and_then(Json::read) else {
        return Err(ModelError::new("the host's reply could not be read"));
    };
    if reply.stop.is_failure() {
        return Err(ModelError::new(reply.error.unwrap_or_else(|| "the request failed".into())));
    }
    Ok(Response { content, stop: reply.stop, usage: reply.usage, native })
}
