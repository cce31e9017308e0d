//! From the hosts' JSON to our types. One flat struct for each level is several times faster than
//! tagged enums, which buffer the whole value before they read its tag.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use om_tokens::Tokens;
use om_tools::needs_details;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};

use crate::{
    Block, Body, Compaction, Content, Edit, Entry, EntryId, Json, Message, Record, Reply, Role, Spend, Stop,
    ToolCall, ToolOutcome, Usage, well_formed,
};

impl Entry {
    /// Reads one entry as Pi or oh-my-pi stores it. One that has an id, but fields that make no
    /// sense, becomes [`Body::Other`], so that the branch stays whole.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        let json = well_formed(json);
        let line = Line::parse(&json).or_else(|error| Line::place_of(&json).ok_or(error))?;
        let id = line.id.clone().ok_or_else(|| serde::de::Error::missing_field("id"))?;
        Ok(line.into_entry(id))
    }
}

/// One line of a session file, with the fields of every type of entry.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Line<'a> {
    #[serde(rename = "type", borrow)]
    pub(crate) entry_type: Cow<'a, str>,
    pub(crate) id: Option<EntryId>,
    pub(crate) parent_id: Option<EntryId>,
    pub(crate) first_kept_entry_id: Option<EntryId>,
    pub(crate) first_kept_entry_index: Option<usize>,
    pub(crate) cwd: Option<String>,
    timestamp: Option<Timestamp>,
    message: Option<Message>,
    custom_type: Option<String>,
    content: Content,
    data: Json,
    details: Json,
    summary: Option<String>,
    preserve_data: Json,
    tokens_before: Option<f64>,
    target_id: Option<EntryId>,
    replacement: Option<Replacement>,
    #[serde(alias = "purpose")]
    kind: Option<String>,
    usage: Option<Json>,
}

/// What a `context_edit` puts in its target's place. `throughline` is present on our own edits.
#[derive(Deserialize)]
struct Replacement {
    #[serde(default)]
    content: Content,
    throughline: Option<Json>,
}

impl<'a> Line<'a> {
    pub(crate) fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// A line with only the id and the parent in `json`, for one whose other fields cannot be read.
    pub(crate) fn place_of(json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Place {
            id: EntryId,
            parent_id: Option<EntryId>,
        }
        let Place { id, parent_id } = serde_json::from_str(json).ok()?;
        Some(Self { id: Some(id), parent_id, ..Self::default() })
    }

    pub(crate) fn into_entry(mut self, id: EntryId) -> Entry {
        let parent = self.parent_id.take();
        let at = self.timestamp.unwrap_or_default();
        Entry { id, parent, at, body: self.into_body().unwrap_or(Body::Other) }
    }

    /// `None` for a system prompt, a type that we do not use, or a line without a field that its type
    /// needs.
    fn into_body(self) -> Option<Body> {
        Some(match &*self.entry_type {
            "message" => Body::Message(self.message.filter(|message| !message.is_system())?),
            "custom_message" if self.custom_type.as_deref() == Some("skill-prompt") => {
                Body::Message(Message {
                    role: Role::User,
                    content: as_pi_skill(&self.content, &self.details),
                })
            }
            "custom_message" => {
                let kind = self.custom_type.unwrap_or_default();
                Body::Message(Message { role: Role::Injected { kind }, content: self.content })
            }
            "branch_summary" => {
                Body::Message(Message { role: Role::BranchSummary, content: self.summary?.into() })
            }
            "compaction" => Body::Compaction(Compaction {
                summary: self.summary.filter(|_| !is_archive(&self.preserve_data)).unwrap_or_default(),
                first_kept: self.first_kept_entry_id,
                tokens_before: Tokens(self.tokens_before.unwrap_or_default() as u64),
                details: self.details,
            }),
            "context_edit" => {
                let (content, own) = self.replacement.map(|new| (new.content, new.throughline)).unzip();
                Body::Edit(Edit { target: self.target_id?, content, own: own.flatten() })
            }
            "custom" => Body::Record(Record { kind: self.custom_type?, data: self.data }),
            "usage" | "model_usage" => {
                let usage = self.usage?;
                let dollars =
                    usage.read::<serde_json::Value>()?["cost"]["total"].as_f64().unwrap_or_default();
                Body::Spend(Spend { kind: self.kind?, usage: usage.read()?, dollars })
            }
            "model_change" => Body::ModelChange,
            "reset_boundary" => Body::Reset,
            _ => return None,
        })
    }
}

/// oh-my-pi's message for `/skill:name words`, rewritten as the user message that Pi would send. oh-my-pi
/// keeps the person's words in `details`.
fn as_pi_skill(content: &Content, details: &Json) -> Content {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Details {
        name: String,
        path: String,
        args: String,
    }
    let Details { name, path, args } = details.read().unwrap_or_default();
    format!("<skill name=\"{name}\" location=\"{path}\">\n{}\n</skill>\n\n{args}", content.text()).into()
}

/// Whether a compaction's `preserveData` shows that oh-my-pi kept the history as images or with the
/// provider. Its `summary` then only points there.
fn is_archive(preserved: &Json) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Archives {
        snapcompact: Option<IgnoredAny>,
        openai_remote_compaction: Option<IgnoredAny>,
    }
    preserved
        .read()
        .is_some_and(|held: Archives| held.snapcompact.or(held.openai_remote_compaction).is_some())
}

impl Message {
    fn is_system(&self) -> bool {
        matches!(&self.role, Role::Injected { kind } if kind == "system")
    }
}

/// A message, with the fields of every role.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MessageFields {
    role: String,
    content: Content,
    provider: Option<String>,
    model: Option<String>,
    /// Unparsed, because a provider's odd usage must not cost us the reply.
    usage: Option<Json>,
    stop_reason: Option<Stop>,
    error_message: Option<String>,
    timestamp: Option<Json>,
    tool_call_id: Option<String>,
    tool_name: Option<String>,
    is_error: Option<bool>,
    pruned_at: Option<IgnoredAny>,
    details: Option<Json>,
    nested_calls: Option<Json>,
    #[serde(alias = "code")]
    command: Option<String>,
    output: Option<String>,
    exit_code: Option<i64>,
    cancelled: Option<bool>,
    exclude_from_context: Option<bool>,
    custom_type: Option<String>,
    summary: Option<String>,
    files: Option<Vec<MentionedFile>>,
}

/// A file whose text the host attached to a message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct MentionedFile {
    path: String,
    content: String,
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = MessageFields::deserialize(deserializer)?;
        let mut content = fields.content;
        let role = match fields.role.as_str() {
            "user" => Role::User,
            "assistant" => Role::Assistant(Reply {
                provider: fields.provider.unwrap_or_default(),
                model: fields.model.unwrap_or_default(),
                usage: fields.usage.and_then(|usage| usage.read::<Usage>()).unwrap_or_default(),
                stop: fields.stop_reason.unwrap_or_default(),
                error: fields.error_message,
                sent_at: fields.timestamp.and_then(|at| Timestamp::from_millisecond(at.read()?).ok()),
            }),
            "toolResult" => Role::ToolResult(ToolOutcome {
                call_id: fields.tool_call_id.unwrap_or_default(),
                details: fields.details.filter(|details| {
                    needs_details(fields.tool_name.as_deref().unwrap_or_default(), details.as_str())
                }),
                nested_calls: fields.nested_calls,
                tool: fields.tool_name.unwrap_or_default(),
                is_error: fields.is_error.unwrap_or_default(),
                pruned: fields.pruned_at.is_some(),
            }),
            "bashExecution" | "pythonExecution" => {
                let command = fields.command.unwrap_or_default();
                let output = fields.output.unwrap_or_default();
                content = format!("$ {command}\n{output}").into();
                Role::Shell {
                    failed: fields.cancelled == Some(true) || fields.exit_code.is_some_and(|code| code != 0),
                    hidden: fields.exclude_from_context.unwrap_or_default(),
                }
            }
            "branchSummary" => {
                content = fields.summary.unwrap_or_default().into();
                Role::BranchSummary
            }
            _ => {
                let files = fields.files.into_iter().flatten();
                content.0.extend(files.map(|file| Block::text(format!("{}\n{}", file.path, file.content))));
                Role::Injected { kind: fields.custom_type.unwrap_or(fields.role) }
            }
        };
        Ok(Self { role, content })
    }
}

/// A block of content, with the fields of every type.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BlockFields<'a> {
    #[serde(rename = "type", borrow)]
    block_type: Cow<'a, str>,
    text: Option<String>,
    thinking: Option<String>,
    #[serde(alias = "textSignature")]
    thinking_signature: Option<&'a serde_json::value::RawValue>,
    id: Option<String>,
    name: Option<String>,
    arguments: Json,
    index: Option<usize>,
    signed: bool,
    native: Option<Json>,
}

impl From<BlockFields<'_>> for Block {
    fn from(fields: BlockFields<'_>) -> Self {
        let signed =
            fields.signed || fields.thinking_signature.is_some_and(|signature| !is_unsigned(signature.get()));
        match &*fields.block_type {
            "text" => Self::Text { text: fields.text.unwrap_or_default(), signed },
            "thinking" => Self::Thinking { text: fields.thinking.unwrap_or_default(), signed },
            "toolCall" => Self::Call(ToolCall::new(
                fields.id.unwrap_or_default(),
                fields.name.unwrap_or_default(),
                fields.arguments,
            )),
            "image" => Self::Image,
            "native" => Self::Native(fields.native.unwrap_or_default()),
            "kept" => fields.index.map_or(Self::Other, Self::Kept),
            _ => Self::Other,
        }
    }
}

/// Whether `signature`, as raw JSON, is no real signature. For OpenAI-style servers Pi stores there the
/// name of the field that held the reasoning.
fn is_unsigned(signature: &str) -> bool {
    matches!(signature.trim_matches('"'), "" | "reasoning" | "reasoning_content" | "reasoning_text")
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a list of blocks or null")
    }

    fn visit_str<E>(self, text: &str) -> Result<Content, E> {
        Ok(text.into())
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        let mut blocks = Vec::with_capacity(1);
        while let Some(fields) = items.next_element::<Option<BlockFields>>()? {
            blocks.push(fields.map_or(Block::Other, Block::from));
        }
        Ok(Content(blocks))
    }
}
