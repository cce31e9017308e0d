//! The price of forgetting: to edit lines that have left its view, an agent must read them again.

use foldhash::HashMap;
use memchr::memmem::Finder;
use om_engine::{Block, Content, Role};
use om_session::FilePath;
use om_session::tools::Change;
use serde_json::Value;

use super::script::Step;

/// A shorter line says too little about where it came from.
const TELLING_BYTES: usize = 20;

/// For each line that the agent has read or written, the latest text that held it.
#[derive(Default)]
pub struct Shown<'a>(HashMap<&'a str, &'a str>);

/// What the agent must read again.
pub struct Reread<'a> {
    /// The first of the files that it is about to edit there.
    pub path: &'a FilePath,
    pub text: String,
}

impl<'a> Shown<'a> {
    pub fn note(&mut self, step: &Step<'a>) {
        let is_result = matches!(step.message.role, Role::ToolResult(_));
        let mut texts = if is_result { in_sight(&step.message.content) } else { Vec::new() };
        for changed in &step.changes {
            match &changed.change {
                Change::Write(text) => texts.push(text),
                Change::Replace(replacements) => texts.extend(replacements.iter().map(|one| &*one.new)),
                _ => {}
            }
        }
        for text in texts {
            self.0.extend(lines(text).map(|line| (line, text)));
        }
    }

    /// What must be read before the edits of the reply `step`, with only `view` in sight.
    pub fn to_reread<'v>(
        &self,
        step: &Step<'a>,
        mut view: impl Iterator<Item = &'v str>,
    ) -> Option<Reread<'a>> {
        let mut unseen = Vec::new();
        for &changed in &step.changes {
            let Change::Replace(replacements) = &changed.change else { continue };
            for line in replacements.iter().flat_map(|replacement| lines(&replacement.old)) {
                unseen.extend(self.0.get(line).map(|source| (Finder::new(line), *source, &changed.path)));
            }
        }
        while !unseen.is_empty()
            && let Some(text) = view.next()
        {
            unseen.retain(|(line, ..)| line.find(text.as_bytes()).is_none());
        }
        let path = unseen.first()?.2;
        let mut sources: Vec<&str> = Vec::new();
        for (_, source, _) in unseen {
            if !sources.iter().any(|known| std::ptr::eq(*known, source)) {
                sources.push(source);
            }
        }
        Some(Reread { path, text: sources.join("\n") })
    }
}

/// The texts in a message that can show a line of a file.
pub fn in_sight(content: &Content) -> Vec<&str> {
    let mut texts = Vec::new();
    for block in &content.0 {
        match block {
            Block::Text { text, .. } => texts.push(text.as_str()),
            Block::Call(call) => strings(call.arguments(), &mut texts),
            _ => {}
        }
    }
    texts
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| line.len() >= TELLING_BYTES)
}

fn strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings(field, found)),
        _ => {}
    }
}
