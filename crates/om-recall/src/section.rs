use std::borrow::Cow;

use om_ledger::{Observation, Reflection, Standing};
use om_session::{Item, Role, Stop, ToolCall};
use om_text::{gist, one_line};

use crate::archive::Archive;

/// One text that can be found and quoted: a message's text, its thinking, a call's arguments, a memory.
pub(crate) struct Section<'a> {
    /// Of its entry or memory.
    pub(crate) id: &'a str,
    pub(crate) kind: Kind<'a>,
    pub(crate) text: Cow<'a, str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Text(Item<'a>),
    Thinking(Item<'a>),
    Call(Item<'a>, &'a ToolCall),
    Summary,
    Observation(&'a Observation, Standing),
    Reflection(&'a Reflection, Standing),
    Pin,
}

const NAME_BYTES: usize = 64;
const CALL_BYTES: usize = 80;

impl<'a> Section<'a> {
    pub(crate) fn new(id: &'a str, kind: Kind<'a>, text: impl Into<Cow<'a, str>>) -> Self {
        Self { id, kind, text: text.into() }
    }

    /// The tool that it calls or answers.
    pub(crate) fn tool(&self) -> Option<&'a str> {
        match self.kind {
            Kind::Text(item) => item.outcome().map(|outcome| outcome.tool.as_str()),
            Kind::Call(_, call) => Some(&call.name),
            _ => None,
        }
    }

    /// How much a match here counts: the person's words and memory most, guesses and hearsay least.
    pub(crate) fn weight(&self) -> f32 {
        match self.kind {
            Kind::Text(Item { role: Role::User, .. }) | Kind::Pin => 2.0,
            Kind::Observation(..) | Kind::Reflection(..) => 1.5,
            Kind::Text(_) | Kind::Call(..) => 1.0,
            Kind::Thinking(_) | Kind::Summary => 0.5,
        }
    }

    /// Whose words these are.
    pub(crate) fn what(&self) -> String {
        match self.kind {
            Kind::Text(item) => match item.role {
                Role::User => "user".into(),
                Role::Assistant(_) => "assistant".into(),
                Role::ToolResult(outcome) => format!("{} of {}", ending(item), name(&outcome.tool)),
                Role::Shell { failed: false, .. } => "user's shell command".into(),
                Role::Shell { failed: true, .. } => "user's failed shell command".into(),
                Role::Injected { kind } => format!("injected {} message", name(kind)),
                Role::BranchSummary => "summary of an abandoned branch".into(),
            },
            Kind::Thinking(_) => "assistant's thinking".into(),
            Kind::Call(_, call) => format!("call of {}", name(&call.name)),
            Kind::Summary => "earlier summary".into(),
            Kind::Observation(it, standing) => {
                format!("observation, {}, {}, {}", state(standing), it.relevance, gist(&it.timestamp, 16))
            }
            Kind::Reflection(_, standing) => format!("reflection, {}", state(standing)),
            Kind::Pin => "pinned by the user".into(),
        }
    }

    /// One line with its id, its turn, whose words these are, and the other half of a call or result.
    pub(crate) fn label(&self, archive: &Archive<'_>) -> String {
        let (id, what) = (name(self.id), self.what());
        let (item, more) = match self.kind {
            Kind::Thinking(item) => (item, String::new()),
            Kind::Text(item) => {
                let call = archive.call_of(item.pos);
                let call =
                    call.map(|call| format!(" {:?}, called in [{}]", call.gist(CALL_BYTES), name(call.id)));
                (item, call.unwrap_or_default() + &remarks(item, archive))
            }
            Kind::Call(item, call) => match archive.result_of(item.pos, &call.id) {
                Some(result) => (item, format!(", {} in [{}]", ending(result), name(result.id.as_str()))),
                None => (item, ", no result".into()),
            },
            _ => return format!("[{id}] {what}"),
        };
        format!("[{id}] turn {}, {what}{more}", archive.branch.turn_of(item.pos))
    }

    /// How it starts; for a call, its command, pattern or path, if it has one.
    pub(crate) fn gist(&self, max_bytes: usize) -> String {
        let subject = match self.kind {
            Kind::Call(_, call) => {
                call.command().or_else(|| call.argument(&["pattern", "query"])).or_else(|| call.path())
            }
            _ => None,
        };
        gist(subject.unwrap_or(&self.text), max_bytes)
    }
}

fn ending(result: Item<'_>) -> &'static str {
    if result.outcome().is_some_and(|outcome| outcome.is_error) { "failure" } else { "result" }
}

/// What the text alone would not tell.
fn remarks(item: Item<'_>, archive: &Archive<'_>) -> String {
    let remarks = [
        (
            item.reply().is_some_and(|reply| reply.stop.is_failure() || reply.stop == Stop::Length),
            ", unfinished",
        ),
        (item.outcome().is_some_and(|outcome| outcome.pruned), ", pruned by the host"),
        (archive.branch.foreign_edit_of(item.pos).is_some(), ", as another extension edited it"),
        (item.content.images() > 0, ", images not shown"),
    ];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
}

fn state(standing: Standing) -> &'static str {
    if standing == Standing::Active { "active" } else { "dropped" }
}

/// An id or a tool's name for a label. An odd one is quoted, so that it cannot pass for more of the label.
pub(crate) fn name(text: &str) -> String {
    let name = one_line(text, NAME_BYTES);
    if name.chars().all(|c| c.is_alphanumeric() || "_-.:/".contains(c)) { name } else { format!("{name:?}") }
}
