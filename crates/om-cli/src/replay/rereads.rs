//! The price of forgetting: to edit lines that have left its view, an agent must read them again.

use foldhash::HashMap;
use memchr::memmem::Finder;
use om_engine::{Block, Content, Message, Role};
use serde_json::Value;

/// The arguments in which edit tools quote what they replace, and give what they write.
const QUOTED: [&str; 2] = ["oldText", "old_string"];
const WRITTEN: [&str; 3] = ["newText", "new_string", "content"];
/// A shorter line says too little about where it came from.
const TELLING_BYTES: usize = 20;

/// For each line that the agent has read or written, the latest text that held it.
#[derive(Default)]
pub struct Shown<'a>(HashMap<&'a str, &'a str>);

impl<'a> Shown<'a> {
    pub fn note(&mut self, message: &'a Message) {
        if matches!(message.role, Role::Assistant(_) | Role::ToolResult(_)) {
            let is_result = matches!(message.role, Role::ToolResult(_));
            for text in texts(&message.content, is_result, &WRITTEN) {
                self.0.extend(lines(text).map(|line| (line, text)));
            }
        }
    }

    /// What must be read before the edits in `reply`, with only `view` in sight.
    pub fn to_reread<'v>(&self, reply: &Content, mut view: impl Iterator<Item = &'v str>) -> Option<String> {
        let quoted = texts(reply, false, &QUOTED).into_iter().flat_map(lines);
        let mut unseen: Vec<_> =
            quoted.filter_map(|line| self.0.get(line).map(|source| (Finder::new(line), *source))).collect();
        while !unseen.is_empty()
            && let Some(text) = view.next()
        {
            unseen.retain(|(line, _)| line.find(text.as_bytes()).is_none());
        }
        let mut sources: Vec<&str> = Vec::new();
        for (_, source) in unseen {
            if !sources.iter().any(|known| std::ptr::eq(*known, source)) {
                sources.push(source);
            }
        }
        (!sources.is_empty()).then(|| sources.join("\n"))
    }
}

/// The texts in a message that can show a line of a file.
pub fn in_sight(content: &Content) -> Vec<&str> {
    texts(content, true, &WRITTEN)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| line.len() >= TELLING_BYTES)
}

/// The arguments of these `names`, at any depth, and the text blocks if they are wanted.
fn texts<'a>(content: &'a Content, with_text: bool, names: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    for block in &content.0 {
        match block {
            Block::Text { text, .. } if with_text => found.push(text.as_str()),
            Block::Call(call) => arguments(call.arguments(), names, &mut found),
            _ => {}
        }
    }
    found
}

fn arguments<'a>(value: &'a Value, names: &[&str], found: &mut Vec<&'a str>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| arguments(item, names, found)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match field.as_str() {
                    Some(text) if names.contains(&name.as_str()) => found.push(text),
                    _ => arguments(field, names, found),
                }
            }
        }
        _ => {}
    }
}
