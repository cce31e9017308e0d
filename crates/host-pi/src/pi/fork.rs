//! Pi shows us a request only as the provider's own JSON, so a fork's message must be in that form.

use om_engine::Json;
use serde_json::{Value, json};

use crate::protocol::{Addition, ForkCall};

/// How to add a message to a request in the protocol `api`, if we know its form.
pub(super) fn forker(api: &str) -> Option<fn(String) -> ForkCall> {
    Some(match api {
        "anthropic-messages" => |prompt| {
            let message = json!({"role": "user", "content": [{"type": "text", "text": prompt}]});
            // In this protocol only a reply may follow a system message (which also sets the effort), so ours
            // goes before a final one.
            fork(prompt, "messages", &message, Some("system"))
        },
        "openai-completions" => |prompt| {
            let message = json!({"role": "user", "content": [{"type": "text", "text": prompt}]});
            fork(prompt, "messages", &message, None)
        },
        "openai-responses" | "azure-openai-responses" | "openai-codex-responses" => |prompt| {
            let message = json!({"role": "user", "content": [{"type": "input_text", "text": prompt}]});
            fork(prompt, "input", &message, None)
        },
        "google-generative-ai" | "google-vertex" => |prompt| {
            let message = json!({"role": "user", "parts": [{"text": prompt}]});
            fork(prompt, "contents", &message, None)
        },
        "bedrock-converse-stream" => |prompt| {
            let message = json!({"role": "user", "content": [{"text": prompt}]});
            fork(prompt, "messages", &message, None)
        },
        _ => return None,
    })
}

/// A fork that adds `message` to the request's array named `list`, ahead of any final messages of
/// `last_role`.
fn fork(prompt: String, list: &'static str, message: &Value, last_role: Option<&'static str>) -> ForkCall {
    ForkCall { prompt, addition: Some(Addition { list, message: Json::of(message), last_role }) }
}
