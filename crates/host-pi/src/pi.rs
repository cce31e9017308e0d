//! The driver for Pi, which takes edits and a compaction at a turn's end.

use om_engine::{Body, Capabilities, Host, Json};
use serde_json::{Value, json};

use crate::driver::Driver;
use crate::protocol::{Action, Addition, ForkCall, Reply};

pub(crate) struct Pi {
    pub(crate) has_terminal: bool,
}

impl Driver for Pi {
    fn declare(&self, host: &mut Host) {
        host.can = Capabilities { run_jobs: true, ..Capabilities::default() };
    }

    fn carry_out(
        &mut self,
        actions: Vec<om_engine::Action>,
        at_boundary: bool,
        reply: &mut Reply,
    ) -> Vec<om_engine::Action> {
        let mut others = Vec::new();
        for action in actions {
            match action {
                om_engine::Action::Append(entry) if at_boundary => reply.drafts.push(entry),
                om_engine::Action::AwaitTurnEnd => reply.await_turn_end = true,
                other => others.push(other),
            }
        }
        // Pi clears its screen for a compaction among the drafts, but not for one that we store ourselves.
        let compaction = reply.drafts.iter().position(|entry| matches!(entry, Body::Compaction(_)));
        if let Some(last) = compaction.filter(|_| self.has_terminal) {
            reply.actions.extend(reply.drafts.drain(..=last).map(|entry| Action::Append { entry }));
        }
        others
    }

    /// Pi shows us a request only as the provider's own JSON, so the added message must be in that form.
    fn forker(&self, api: &str) -> Option<fn(String) -> ForkCall> {
        Some(match api {
            "anthropic-messages" | "openai-completions" => {
                |prompt| fork("messages", "content", json!({"type": "text", "text": prompt}), prompt)
            }
            "openai-responses" | "azure-openai-responses" | "openai-codex-responses" => {
                |prompt| fork("input", "content", json!({"type": "input_text", "text": prompt}), prompt)
            }
            "google-generative-ai" | "google-vertex" => {
                |prompt| fork("contents", "parts", json!({"text": prompt}), prompt)
            }
            "bedrock-converse-stream" => {
                |prompt| fork("messages", "content", json!({"text": prompt}), prompt)
            }
            _ => return None,
        })
    }
}

/// `messages` and `blocks` are what the protocol calls a request's messages, and a message's blocks.
fn fork(messages: &'static str, blocks: &str, block: Value, prompt: String) -> ForkCall {
    let message = Json::of(&json!({"role": "user", blocks: [block]}));
    ForkCall { prompt, addition: Some(Addition { list: messages, message }) }
}
