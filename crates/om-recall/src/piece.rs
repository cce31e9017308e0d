use std::borrow::Cow;

use om_ledger::{Observation, RETRACTED, Reflection, Standing};
use om_session::{Activity, Branch, Item, Role, ToolCall};
use om_text::{gist, one_line};

/// One text that can be found and quoted: a message's text, its thinking, a call's arguments, a memory.
pub(crate) struct Piece<'a> {
    /// The id of its entry or memory.
    pub(crate) id: &'a str,
    pub(crate) kind: PieceKind<'a>,
    pub(crate) text: Cow<'a, str>,
}

#[derive(Clone, Copy)]
pub(crate) enum PieceKind<'a> {
    Text(Item<'a>),
    Thinking(Item<'a>),
    Call(Item<'a>, &'a ToolCall),
    Summary,
    Observation(&'a Observation, Standing),
    Reflection(&'a Reflection, Standing),
    Pin,
}

/// How much a match in a text counts, by where the text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// The model's thinking, and summaries that a model wrote.
    Hearsay,
    /// Replies, calls and results.
    Work,
    /// Observations and reflections.
    Memory,
    /// The person's own words.
    Person,
}

impl Weight {
    /// Every weight, in the order of their discriminants.
    pub const ALL: [Self; 4] = [Self::Hearsay, Self::Work, Self::Memory, Self::Person];

    /// What one match counts for, where one in a tool's result counts for one.
    pub fn factor(self) -> f32 {
        match self {
            Self::Hearsay => 0.5,
            Self::Work => 1.0,
            Self::Memory => 1.5,
            Self::Person => 2.0,
        }
    }
}

/// The most that a label shows of an id or a tool's name.
const NAME_BYTES: usize = 64;
/// The length of `2026-01-05 09:30`.
const TIMESTAMP_BYTES: usize = 16;

impl<'a> Piece<'a> {
    pub(crate) fn new(id: &'a str, kind: PieceKind<'a>, text: impl Into<Cow<'a, str>>) -> Self {
        Self { id, kind, text: text.into() }
    }

    /// The tool that it calls or answers.
    pub(crate) fn tool(&self) -> Option<&'a str> {
        match self.kind {
            PieceKind::Text(item) => item.outcome().map(|outcome| outcome.tool.as_str()),
            PieceKind::Call(_, call) => Some(&call.name),
            _ => None,
        }
    }

    pub(crate) fn weight(&self) -> Weight {
        match self.kind {
            PieceKind::Text(Item { role: Role::User, .. }) | PieceKind::Pin => Weight::Person,
            PieceKind::Observation(..) | PieceKind::Reflection(..) => Weight::Memory,
            PieceKind::Text(_) | PieceKind::Call(..) => Weight::Work,
            PieceKind::Thinking(_) | PieceKind::Summary => Weight::Hearsay,
        }
    }

    /// What it is, in words for a label: `user`, `result of bash`, `reflection, active`.
    pub(crate) fn kind_in_words(&self) -> String {
        match self.kind {
            PieceKind::Text(item) => match item.role {
                Role::User => "user".into(),
                Role::Assistant(_) => "assistant".into(),
                Role::ToolResult(outcome) => {
                    format!("{} of {}", result_or_failure(item), label_safe(&outcome.tool))
                }
                Role::Shell { failed: false, .. } => "user's shell command".into(),
                Role::Shell { failed: true, .. } => "user's failed shell command".into(),
                Role::Injected { kind } => format!("injected {} message", label_safe(kind)),
                Role::BranchSummary => "summary of an abandoned branch".into(),
            },
            PieceKind::Thinking(_) => "assistant's thinking".into(),
            PieceKind::Call(_, call) => format!("call of {}", label_safe(&call.name)),
            PieceKind::Summary => "earlier summary".into(),
            PieceKind::Observation(it, standing) => {
                format!(
                    "observation, {}, {}, {}",
                    state(standing),
                    it.relevance,
                    gist(&it.timestamp, TIMESTAMP_BYTES)
                )
            }
            PieceKind::Reflection(_, standing) => format!("reflection, {}", state(standing)),
            PieceKind::Pin => "pinned by the user".into(),
        }
    }

    /// How it starts; for a call, its command, pattern or path, if it has one.
    pub(crate) fn gist(&self, branch: &Branch, max_bytes: usize) -> String {
        let subject = match self.kind {
            // The call's own arguments still hold what was scrubbed from the text.
            PieceKind::Call(_, call) if !self.text.contains(RETRACTED) => {
                subject(branch.describe(call, None))
            }
            _ => None,
        };
        gist(subject.as_deref().unwrap_or(&self.text), max_bytes)
    }
}

/// What a call is about: its command line, or else its first pattern, or else its first file.
fn subject(activity: Activity) -> Option<String> {
    let pattern = activity.searches.first().map(|search| search.pattern.clone());
    let file = activity.files_read().chain(activity.files_changed()).next().map(|path| path.short().into());
    activity.command_line.or(pattern).or(file)
}

pub(crate) fn result_or_failure(result: Item<'_>) -> &'static str {
    if result.outcome().is_some_and(|outcome| outcome.is_error) { "failure" } else { "result" }
}

fn state(standing: Standing) -> &'static str {
    if standing == Standing::Active { "active" } else { "dropped" }
}

/// An id or a tool's name for a label. An odd one is quoted, so that it cannot pass for more of the label.
pub(crate) fn label_safe(text: &str) -> String {
    let name = one_line(text, NAME_BYTES);
    if name.chars().all(|c| c.is_alphanumeric() || "_-.:/".contains(c)) { name } else { format!("{name:?}") }
}
