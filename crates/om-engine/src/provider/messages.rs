//! Between genai's messages and ours. A part that our blocks cannot hold goes whole into a [`Block::Native`].

use genai::ModelIden;
use genai::chat::{self, ChatMessage, ContentPart, CustomPart, MessageContent, ToolResponse};
use om_session::{Block, Content, Json, Message, Role, ToolCall};
use serde_json::json;

/// genai's `parts` as our blocks. A call's thought signatures and an image's data follow it as a native
/// block.
pub(super) fn content(parts: MessageContent) -> Content {
    let signed = parts.contains_thought_signature();
    let mut blocks = Vec::new();
    for part in parts {
        let native = || Block::Native(Json::of(&part));
        match &part {
            ContentPart::Text(text) => blocks.push(Block::text(text)),
            ContentPart::ReasoningContent(text) => {
                blocks.push(Block::Thinking { text: text.clone(), signed })
            }
            ContentPart::ToolCall(call) => {
                blocks.push(Block::Call(ToolCall::new(
                    &call.call_id,
                    &call.fn_name,
                    Json::of(&call.fn_arguments),
                )));
                blocks.extend(call.thought_signatures.as_ref().map(|all| Block::Native(Json::of(all))));
            }
            ContentPart::Binary(_) => blocks.extend([Block::Image, native()]),
            ContentPart::Custom(CustomPart { data, model_iden }) => {
                // genai writes a model's name in a form that it cannot read back.
                let name = |model: &ModelIden| json!({"adapter_kind": model.adapter_kind, "model_name": model.model_name.as_str()});
                let custom = json!({"Custom": {"data": data, "model_iden": model_iden.as_ref().map(name)}});
                blocks.push(Block::Native(Json::of(&custom)));
            }
            _ => blocks.push(native()),
        }
    }
    Content(blocks)
}

/// The reverse of [`content`].
fn parts(content: &Content) -> Vec<ContentPart> {
    let mut parts = Vec::new();
    for block in &content.0 {
        match block {
            Block::Text { text, .. } => parts.push(text.into()),
            Block::Thinking { text, .. } => parts.push(ContentPart::ReasoningContent(text.clone())),
            Block::Call(call) => parts.push(ContentPart::ToolCall(chat::ToolCall {
                call_id: call.id.clone(),
                fn_name: call.name.clone(),
                fn_arguments: call.arguments().clone(),
                thought_signatures: None,
            })),
            // A native block is either the signatures of the call before it, or a whole part.
            Block::Native(native) => match (native.read(), parts.last_mut()) {
                (Some(signatures), Some(ContentPart::ToolCall(call))) => {
                    call.thought_signatures = Some(signatures)
                }
                _ => parts.extend(native.read()),
            },
            Block::Image | Block::Kept(_) | Block::Other => {}
        }
    }
    parts
}

/// Our messages as genai's. The results of one turn become one message, and empty messages are left out.
pub(super) fn chat(messages: &[Message]) -> Vec<ChatMessage> {
    let is_result = |message: &Message| matches!(message.role, Role::ToolResult(_));
    let mut chat = Vec::new();
    for group in messages.chunk_by(|one, next| is_result(one) && is_result(next)) {
        match &group[0].role {
            Role::Assistant(_) => chat.push(ChatMessage::assistant(parts(&group[0].content))),
            Role::ToolResult(_) => chat.extend(results(group)),
            _ => chat.push(ChatMessage::user(parts(&group[0].content))),
        }
    }
    chat.retain(|message| !message.content.is_empty());
    chat
}

/// The results of one turn as one message, then their images as a user's message. genai's results are bare
/// text, with no place for an image and no mark for a failure.
fn results(group: &[Message]) -> [ChatMessage; 2] {
    let result = |Message { role, content }: &Message| {
        let Role::ToolResult(outcome) = role else { return None };
        let text = format!("{}{}", if outcome.is_error { "Error: " } else { "" }, content.text());
        Some(ToolResponse::new(&outcome.call_id, text).with_fn_name(&outcome.tool))
    };
    let images: Vec<_> =
        group.iter().flat_map(|result| parts(&result.content)).filter(ContentPart::is_binary).collect();
    [group.iter().filter_map(result).collect::<Vec<_>>().into(), ChatMessage::user(images)]
}
