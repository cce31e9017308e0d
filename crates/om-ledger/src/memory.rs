use std::fmt;

use om_session::{EntryId, Pos};
use om_tokens::{Tokens, count};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::MemoryId;

/// Something that happened, with the entries that show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    /// What `recall` finds it by.
    pub id: MemoryId,
    /// What it says.
    pub content: String,
    /// When it happened, in local time: `YYYY-MM-DD HH:MM`.
    pub timestamp: String,
    /// How much it would cost to forget.
    pub relevance: Relevance,
    /// Its evidence.
    pub source_entry_ids: Vec<EntryId>,
    /// The size of its [`line`](Self::line).
    #[serde(deserialize_with = "rounded_up_count")]
    pub token_count: Tokens,
}

/// Something that stays true, with the observations that it rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reflection {
    /// What `recall` finds it by.
    pub id: MemoryId,
    /// What it says, on one line.
    pub content: String,
    /// Its evidence.
    pub supporting_observation_ids: Vec<MemoryId>,
    /// The earlier reflections that it corrects or merges, which leave memory. Our addition to V3.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<MemoryId>,
    /// The size of its [`line`](Self::line).
    #[serde(deserialize_with = "rounded_up_count")]
    pub token_count: Tokens,
}

/// The observer's account of the work in hand: the plan, its state, and all that is still open.
#[derive(Clone, Debug, PartialEq)]
pub struct Notes {
    /// What they say, on any number of lines.
    pub text: String,
    /// The first position that their author had not read.
    pub covers_to: Pos,
}

/// Text that the person asked to keep word for word.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    /// What they can forget it by.
    pub id: MemoryId,
    /// Their words.
    pub text: String,
}

/// How much it would cost to forget an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Relevance {
    /// Routine.
    Low,
    /// Useful context.
    Medium,
    /// A decision, a cause or a result.
    High,
    /// A rule or a correction from the person.
    Critical,
}

/// The format's limit on the content of an observation or a reflection.
pub const MAX_CONTENT_CHARS: usize = 10_000;

impl Observation {
    /// An observation with its id and size. The id is a hash of the content and the sources, so an
    /// event that recurs after being dropped is recorded again.
    pub fn new(content: &str, timestamp: &str, relevance: Relevance, source_entry_ids: Vec<EntryId>) -> Self {
        let content = stored(content);
        let id = MemoryId::of([&*content].into_iter().chain(source_entry_ids.iter().map(EntryId::as_str)));
        let timestamp = timestamp.into();
        let new = Self { id, content, timestamp, relevance, source_entry_ids, token_count: Tokens::ZERO };
        Self { token_count: count(&new.line()), ..new }
    }

    /// `[id] YYYY-MM-DD HH:MM [relevance] content`, always one line.
    pub fn line(&self) -> String {
        on_one_line(&format!("[{}] {} [{}] {}", self.id, self.timestamp, self.relevance, self.content))
    }

    pub(crate) fn is_valid(&self) -> bool {
        !self.content.is_empty()
            && !self.timestamp.is_empty()
            && !self.source_entry_ids.is_empty()
            && self.source_entry_ids.iter().all(|id| !id.as_str().is_empty())
    }
}

impl Reflection {
    /// A reflection with its id and size. The id is of the content alone, so one that the person
    /// retracted does not come back on new evidence.
    pub fn new(content: &str, supporting_observation_ids: Vec<MemoryId>) -> Self {
        Self::replacing(content, supporting_observation_ids, Vec::new())
    }

    /// A reflection that takes the place of earlier ones. Their ids are hashed into its own, so that a
    /// decision can return to its earlier wording without getting the id of a replaced reflection.
    pub fn replacing(
        content: &str,
        supporting_observation_ids: Vec<MemoryId>,
        replaces: Vec<MemoryId>,
    ) -> Self {
        let content = stored(content);
        let id = MemoryId::of([&*content].into_iter().chain(replaces.iter().map(MemoryId::as_str)));
        let new = Self { id, content, supporting_observation_ids, replaces, token_count: Tokens::ZERO };
        Self { token_count: count(&new.line()), ..new }
    }

    /// `[id] content`, always one line.
    pub fn line(&self) -> String {
        on_one_line(&format!("[{}] {}", self.id, self.content))
    }

    pub(crate) fn is_valid(&self) -> bool {
        !self.content.is_empty()
            && !self.content.contains(['\n', '\r'])
            && !self.supporting_observation_ids.is_empty()
    }
}

impl Pin {
    /// The pin that [`pin`](crate::pin) makes of `text`. The same text is the same pin.
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { id: MemoryId::of([&*text, "pinned"]), text }
    }
}

impl fmt::Display for Relevance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// `content` as the format allows it: on one line, and cut to [`MAX_CONTENT_CHARS`].
fn stored(content: &str) -> String {
    on_one_line(content).chars().take(MAX_CONTENT_CHARS).collect()
}

/// `text` with a space for each control code and line break. Another writer's record may hold line
/// breaks, and what follows one could pass for a memory of its own.
fn on_one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

/// Reads a count of tokens, rounded up. JavaScript has one kind of number, so a stored count need not be
/// whole.
fn rounded_up_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tokens, D::Error> {
    let count = f64::deserialize(deserializer)?;
    (count >= 0.0).then(|| Tokens(count.ceil() as u64)).ok_or_else(|| D::Error::custom("a negative count"))
}
