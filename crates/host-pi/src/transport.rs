//! Workers' model calls, made by the host so that every provider and login works and we hold no key.

use std::sync::mpsc::Sender;

use async_trait::async_trait;
use om_engine::{Fork, Job, Json, Message, Model, ModelError, Outcome, Request, Response, Role, Tool, Turn};
use om_session::well_formed;
use serde_json::{Value, json};

use crate::protocol::{ForkCall, HostRequest, ModelCall};

/// Carries one request to the host's model registry, and brings back its reply; both are pi-ai's JSON.
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// The reply, or the host's error.
    async fn send(&self, request: String) -> Result<String, String>;
}

/// A job that the shim was told to run. Its outcome goes back to the [`Extension`](crate::Extension).
pub struct PendingJob {
    pub(crate) job: Job,
    /// Turns the observer's prompt into a fork. Absent where the agent's request cannot be sent again.
    pub(crate) forker: Option<fn(String) -> ForkCall>,
    pub(crate) done: Sender<Result<Outcome, String>>,
}

impl PendingJob {
    /// Runs the job to its end on tokio, and sends back its outcome or the message of its panic.
    pub async fn run(self, transport: impl Transport) {
        let Self { job, forker, done } = self;
        let task = tokio::spawn(async move {
            om_app::panic_if_asked("job");
            job.run(&HostModels { transport, forker }).await
        });
        let outcome = task.await.map_err(|error| {
            error.try_into_panic().map(|payload| om_app::panic_message(&*payload)).unwrap_or_default()
        });
        // Nobody listens once the session is closed.
        drop(done.send(outcome));
    }
}

/// The host's models, as a worker sees them.
struct HostModels<T> {
    transport: T,
    forker: Option<fn(String) -> ForkCall>,
}

impl<T: Transport> HostModels<T> {
    async fn call(&self, call: ModelCall) -> Result<Response, ModelError> {
        let reply = self.transport.send(Json::of(&call).as_str().into()).await.map_err(ModelError::new)?;
        decode(&well_formed(&reply))
    }
}

#[async_trait]
impl<T: Transport> Model for HostModels<T> {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        self.call(ModelCall::Complete(encode(&request))).await
    }

    async fn fork(&self, fork: Fork) -> Result<Response, ModelError> {
        let forker =
            self.forker.ok_or_else(|| ModelError::new("this provider's requests cannot be forked"))?;
        self.call(ModelCall::Fork(forker(fork.prompt))).await
    }
}

pub(crate) fn encode(request: &Request) -> HostRequest {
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
    let context = json!({
        "systemPrompt": request.system,
        "messages": messages.collect::<Value>(),
        "tools": request.tools.iter().map(encode_tool).collect::<Value>(),
    });
    // No such request is sent twice, so writing it to a cache would only cost more.
    HostRequest { context, options: json!({"maxTokens": request.max_tokens, "cacheRetention": "none"}) }
}

pub(crate) fn encode_tool(tool: &Tool) -> Value {
    json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters})
}

/// Reads pi-ai's assistant message. One that reports a failure becomes an error.
pub(crate) fn decode(json: &str) -> Result<Response, ModelError> {
    let native = serde_json::from_str::<Json>(json).ok();
    let Some(Message { role: Role::Assistant(reply), content }) = native.as_ref().and_then(Json::read) else {
        return Err(ModelError::new("the host's reply could not be read"));
    };
    if reply.stop.is_failure() {
        return Err(ModelError::new(reply.error.unwrap_or_else(|| "the request failed".into())));
    }
    Ok(Response { content, stop: reply.stop, usage: reply.usage, native })
}
