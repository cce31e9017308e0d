//! Any provider that the genai crate speaks to.

mod messages;

use async_trait::async_trait;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, MessageContent, StopReason,
};
use genai::{Client, ModelSpec, ServiceTarget, webc};
use jiff::SignedDuration;
use om_agents::{Fork, Model, ModelError, Request, Response, Tool, Turn};
use om_session::{Content, Message, Reply, Role, Stop, Timestamp, ToolOutcome, Usage};
use om_tokens::Tokens;

/// One model behind a genai [`Client`]. It is a [`Model`] for the workers, and answers the agent too.
#[derive(Clone, Debug)]
pub struct Genai {
    /// Holds the keys, and options such as the reasoning effort.
    pub client: Client,
    /// A name, or an endpoint with its key.
    pub model: ModelSpec,
}

/// A request of the agent's. Keep the latest, and run jobs on it: it is a [`Model`] that can also fork.
#[derive(Clone, Debug)]
pub struct GenaiRequest {
    genai: Genai,
    target: ServiceTarget,
    chat: ChatRequest,
}

impl Genai {
    /// The agent's next reply to [`Session::messages`](crate::Session::messages).
    pub async fn reply(
        &self,
        system: &str,
        messages: &[Message],
        tools: &[Tool],
    ) -> Result<Message, ModelError> {
        self.request(system, messages, tools).await?.send().await
    }

    /// The request that [`reply`](Self::reply) sends, for an agent that keeps it for the observer.
    pub async fn request(
        &self,
        system: &str,
        messages: &[Message],
        tools: &[Tool],
    ) -> Result<GenaiRequest, ModelError> {
        let target = self.client.resolve_service_target(self.model.clone()).await.map_err(error)?;
        let mut chat = request(system, messages, tools);
        // Anthropic caches only up to a marker, and thrift counts on the cache.
        if let (AdapterKind::Anthropic, Some(last)) = (target.model.adapter_kind, chat.messages.last_mut()) {
            last.options = Some(CacheControl::Ephemeral.into());
        }
        Ok(GenaiRequest { genai: self.clone(), target, chat })
    }

    /// A prompt or a tool's result with images or files, in a form that is stored and sent again.
    pub fn content(parts: impl Into<MessageContent>) -> Content {
        messages::content(parts.into())
    }
}

impl GenaiRequest {
    /// The agent's reply.
    pub async fn send(&self) -> Result<Message, ModelError> {
        // Rounded to the milliseconds that are stored, so that a resumed session has the same time.
        let sent_at = Timestamp::now().round(jiff::Unit::Millisecond).ok();
        let Response { content, stop, usage, .. } = self.exec(self.chat.clone()).await?;
        let provider = self.target.model.adapter_kind.as_lower_str().into();
        let model = self.target.model.model_name.to_string();
        Ok(Message {
            role: Role::Assistant(Reply { provider, model, usage, stop, sent_at, ..Reply::default() }),
            content,
        })
    }

    async fn exec(&self, chat: ChatRequest) -> Result<Response, ModelError> {
        self.genai.client.exec_chat(self.target.clone(), chat, None).await.map(response).map_err(error)
    }
}

#[async_trait]
impl Model for GenaiRequest {
    async fn complete(&self, request: Request) -> Result<Response, ModelError> {
        self.genai.complete(request).await
    }

    async fn fork(&self, fork: Fork) -> Result<Response, ModelError> {
        self.exec(self.chat.clone().append_message(ChatMessage::user(fork.prompt))).await
    }
}

#[async_trait]
impl Model for Genai {
    async fn complete(
        &self,
        Request { system, messages, tools, max_tokens }: Request,
    ) -> Result<Response, ModelError> {
        let messages: Vec<Message> = messages.into_iter().map(message).collect();
        let options = ChatOptions::default().with_max_tokens(max_tokens.0.try_into().unwrap_or(u32::MAX));
        let answer =
            self.client.exec_chat(self.model.clone(), request(&system, &messages, &tools), Some(&options));
        answer.await.map(response).map_err(error)
    }
}

fn message(turn: Turn) -> Message {
    let (role, content) = match turn {
        Turn::User(text) => (Role::User, text.into()),
        Turn::Assistant(response) => (Role::Assistant(Reply::default()), response.content),
        Turn::Result { call_id, tool, text, is_error } => {
            (Role::ToolResult(ToolOutcome { call_id, tool, is_error, ..ToolOutcome::default() }), text.into())
        }
    };
    Message { role, content }
}

fn request(system: &str, messages: &[Message], tools: &[Tool]) -> ChatRequest {
    let tool = |Tool { name, description, parameters }: &Tool| {
        chat::Tool::new(name.as_str()).with_description(description).with_schema(parameters.clone())
    };
    ChatRequest::new(messages::chat(messages)).with_system(system).with_tools(tools.iter().map(tool))
}

fn response(
    ChatResponse { mut content, reasoning_content, stop_reason, usage, .. }: ChatResponse,
) -> Response {
    if let Some(reasoning) = reasoning_content.filter(|_| !content.contains_reasoning_content()) {
        content.prepend(chat::ContentPart::ReasoningContent(reasoning));
    }
    let stop = match stop_reason {
        Some(StopReason::MaxTokens(_)) => Stop::Length,
        _ if content.contains_tool_call() => Stop::ToolUse,
        _ => Stop::Stop,
    };
    let tokens = |count: Option<i32>| Tokens(count.unwrap_or_default().try_into().unwrap_or_default());
    let cache = usage.prompt_tokens_details.unwrap_or_default();
    let cache_read = tokens(cache.cached_tokens);
    let cache_write = tokens(cache.cache_creation_tokens);
    // genai's prompt count includes the cached tokens; our `input` does not.
    let input = tokens(usage.prompt_tokens) - cache_read - cache_write;
    let usage = Usage { input, output: tokens(usage.completion_tokens), cache_read, cache_write };
    Response { content: messages::content(content), stop, usage, native: None }
}

fn error(error: genai::Error) -> ModelError {
    match error {
        genai::Error::WebModelCall {
            webc_error: webc::Error::ResponseFailedStatus { status, body, headers },
            ..
        } => {
            let error = ModelError::from_status(status.as_u16(), &body);
            match headers.get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok()) {
                Some(seconds) => error.with_retry_after(SignedDuration::from_secs(seconds)),
                None => error,
            }
        }
        // Only the cause, since this error's own text would quote the whole request.
        genai::Error::ChatResponseGeneration { cause, .. } => {
            ModelError::new(format!("the reply cannot be read: {cause}"))
        }
        other => ModelError::new(other.to_string()),
    }
}
