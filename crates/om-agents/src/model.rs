use async_trait::async_trait;
use om_session::{Content, Json, Stop, Usage};
use om_tokens::Tokens;
use serde_json::Value;

use crate::error::ModelError;

/// Whatever answers a worker: a host's model registry, a provider's client or a script.
#[async_trait]
pub trait Model: Send + Sync {
    /// One reply. The future is dropped if the job is cancelled or times out.
    async fn complete(&self, request: Request) -> Result<Response, ModelError>;

    /// The reply to a [`Fork`]. Only an agent that says when it has kept a request is asked for one.
    async fn fork(&self, fork: Fork) -> Result<Response, ModelError> {
        let _ = fork;
        Err(ModelError::new("this model cannot send the agent's request again"))
    }
}

/// The agent's latest request, sent again with one more message from the user.
///
/// All else must stay as it was (system prompt, tools, thinking), so that the provider reads it from
/// its cache. The reply never joins the conversation, and its tool calls are not run.
#[derive(Clone, Debug, PartialEq)]
pub struct Fork {
    /// The text of the added message.
    pub prompt: String,
}

/// What a worker sends.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The worker's instructions, the same on every request.
    pub system: String,
    /// Its material, then any earlier replies and our answers to them.
    pub messages: Vec<Turn>,
    /// The tool that it answers with.
    pub tools: Vec<Tool>,
    /// The limit on the reply, which fits the window beside the request.
    pub max_tokens: Tokens,
}

/// One message of a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    /// Text from us.
    User(String),
    /// An earlier reply.
    Assistant(Response),
    /// Our answer to one of its calls.
    Result {
        /// The call.
        call_id: String,
        /// The tool that it named.
        tool: String,
        /// What we say.
        text: String,
        /// Some of the call was refused.
        is_error: bool,
    },
}

/// A tool that the model may call.
#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// A JSON schema, plain enough for a local server to make a grammar of.
    pub parameters: Value,
}

/// A model's reply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    /// Its text, thinking and calls.
    pub content: Content,
    /// Why it ended.
    pub stop: Stop,
    /// What the provider reported.
    pub usage: Usage,
    /// The adapter's own copy of the reply, sent back untouched so that signed thinking stays valid.
    pub native: Option<Json>,
}
