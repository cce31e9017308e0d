//! Any provider that the genai crate speaks to.

mod messages;

use async_trait::async_trait;
use genai::adapter::AdapterKind;
use genai::chat::{self, CacheControl, ChatOptions, ChatRequest, ChatResponse, MessageContent, StopReason};
use genai::{Client, ModelSpec, webc};
use om_agents::{Model, ModelError, Request, Response, Tool, Turn};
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

impl Genai {
    /// The agent's next reply to [`Session::messages`](crate::Session::messages).
    pub async fn reply(
        &self,
        system: &str,
        messages: &[Message],
        tools: &[Tool],
    ) -> Result<Message, ModelError> {
        let target = self.client.resolve_service_target(self.model.clone()).await.map_err(error)?;
        let mut request = request(system, messages, tools);
        // Anthropic caches only up to a marker, and thrift counts on the cache.
        if let (AdapterKind::Anthropic, Some(last)) = (target.model.adapter_kind, request.messages.last_mut())
        {
            last.options = Some(CacheControl::Ephemeral.into());
        }
        let (provider, model) =
            (target.model.adapter_kind.as_lower_str().into(), target.model.model_name.to_string());
        // In the milliseconds that are stored, so that a resumed session is the same.
        let sent_at = Timestamp::now().round(jiff::Unit::Millisecond).ok();
        let Response { content, stop, usage, .. } =
            response(self.client.exec_chat(target, request, None).await.map_err(error)?);
        Ok(Message {
            role: Role::Assistant(Reply { provider, model, usage, stop, error: None, sent_at }),
            content,
        })
    }

    /// A prompt or a tool's result with images or files, in a form that is stored and sent again.
    pub fn content(parts: impl Into<MessageContent>) -> Content {
        messages::content(parts.into())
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
    let (cache_read, cache_write) = (tokens(cache.cached_tokens), tokens(cache.cache_creation_tokens));
    // genai's prompt count takes in the cache's.
    let input = tokens(usage.prompt_tokens) - cache_read - cache_write;
    let usage = Usage { input, output: tokens(usage.completion_tokens), cache_read, cache_write };
    Response { content: messages::content(content), stop, usage, native: None }
}

/// The provider's own words, which tell an overflow or a spent quota from the rest.
fn error(error: genai::Error) -> ModelError {
    ModelError::new(match error {
        genai::Error::WebModelCall {
            webc_error: webc::Error::ResponseFailedStatus { status, body, headers },
            ..
        } => {
            let seconds =
                headers.get("retry-after").and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
            format!(
                "{status}: {body}{}",
                seconds.map(|wait| format!(" (retry after {wait}s)")).unwrap_or_default()
            )
        }
        // Its text would quote the whole request.
        genai::Error::ChatResponseGeneration { cause, .. } => format!("the reply cannot be read: {cause}"),
        other => other.to_string(),
    })
}
