//! A cost of compacting: to edit lines that have left its view, an agent must read them again.

use foldhash::HashMap;
use memchr::memmem::Finder;
use om_engine::{Block, Content, Role};
use om_session::FilePath;
use om_session::tools::Change;
use serde_json::Value;

use super::script::Step;

/// A shorter line is ignored, since it could have come from any file.
const MIN_LINE_BYTES: usize = 20;

/// For each line that the agent has read or written, the latest text that held it.
#[derive(Default)]
pub struct Shown<'a>(HashMap<&'a str, &'a str>);

/// What the agent must read again.
pub struct Reread<'a> {
    /// The file of the first line that is out of view.
    pub path: &'a FilePath,
    /// The texts that held the missing lines, joined.
    pub text: String,
}

impl<'a> Shown<'a> {
    /// Remembers the lines that `step` shows in a result, or writes to a file.
    pub fn note(&mut self, step: &Step<'a>) {
        let is_result = matches!(step.message.role, Role::ToolResult(_));
        let mut texts = if is_result { texts_in(&step.message.content) } else { Vec::new() };
        for changed in &step.changes {
            match &changed.change {
                Change::Write(text) => texts.push(text),
                Change::Replace(replacements) => texts.extend(replacements.iter().map(|one| &*one.new)),
                _ => {}
            }
        }
        for text in texts {
            self.0.extend(distinctive_lines(text).map(|line| (line, text)));
        }
    }

    /// What must be read again before the edits of the reply `step`: the texts that held lines which it
    /// replaces and which no text of `view` has. `None` if nothing is missing.
    pub fn to_reread<'v>(
        &self,
        step: &Step<'a>,
        mut view: impl Iterator<Item = &'v str>,
    ) -> Option<Reread<'a>> {
        let mut unseen = Vec::new();
        for &changed in &step.changes {
            let Change::Replace(replacements) = &changed.change else { continue };
            for line in replacements.iter().flat_map(|replacement| distinctive_lines(&replacement.old)) {
                unseen.extend(self.0.get(line).map(|source| (Finder::new(line), *source, &changed.path)));
            }
        }
        while !unseen.is_empty()
            && let Some(text) = view.next()
        {
            unseen.retain(|(line, ..)| line.find(text.as_bytes()).is_none());
        }
        let &(_, _, path) = unseen.first()?;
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
pub fn texts_in(content: &Content) -> Vec<&str> {
    let mut texts = Vec::new();
    for block in &content.0 {
        match block {
            Block::Text { text, .. } => texts.push(text.as_str()),
            Block::Call(call) => collect_strings(call.arguments(), &mut texts),
            _ => {}
        }
    }
    texts
}

fn distinctive_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES)
}

fn collect_strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| collect_strings(field, found)),
        _ => {}
    }
}
