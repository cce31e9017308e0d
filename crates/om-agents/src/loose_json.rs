//! Finding a fork's answer in text that may have prose or fences around it, or be broken or cut off.

use serde_json::{Deserializer, Value};

use crate::arguments::List;

/// As much of an answer as could be read.
#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) items: Vec<Value>,
    pub(crate) notes: Value,
    /// The list was read to its end.
    pub(crate) is_complete: bool,
}

const NOTES_KEY: &str = "\"notes\"";

impl Answer {
    /// The last object in `text` with a list under `key`; or else every item that can be read by itself.
    pub(crate) fn find(text: &str, key: &str) -> Self {
        // Models put raw line breaks into strings, which JSON forbids. A space is valid anywhere.
        let text = text.replace(['\n', '\r', '\t'], " ");
        let mut whole = None;
        // What was found outside such an object, in case there is none.
        let mut loose = Self::default();
        let mut rest = text.as_str();
        while let Some(start) = rest.find(['{', '[']) {
            let Some((value, after)) = leading_value(&rest[start..]) else {
                rest = &rest[start + 1..];
                continue;
            };
            rest = after;
            if value.get(key).is_some() {
                let List { items, error } = List::read(&value, key);
                whole = Some(Self { items, notes: value["notes"].clone(), is_complete: error.is_none() });
            } else if is_item(&value) {
                loose.items.push(value);
            } else if let Value::Array(items) = value
                && items.iter().any(is_item)
            {
                loose = Self { items, notes: Value::Null, is_complete: true };
            }
        }
        whole.unwrap_or_else(|| loose.with_notes_from(&text))
    }

    /// Adds the notes of an answer whose outer object could not be parsed.
    fn with_notes_from(mut self, text: &str) -> Self {
        let Some((_, after_key)) = text.rsplit_once(NOTES_KEY) else { return self };
        let Some(notes) = after_key.trim_start().strip_prefix(':') else { return self };
        // The notes come last, so a model that wrote them has finished the list, if with a flaw.
        let an_item_follows = notes.contains("\"content\"");
        self.is_complete |= !an_item_follows && !self.items.is_empty();
        self.notes = leading_value(notes).map(|(notes, _)| notes).unwrap_or_default();
        self
    }
}

fn is_item(value: &Value) -> bool {
    value.get("content").is_some()
}

/// The JSON value that `text` starts with, and the text after it.
fn leading_value(text: &str) -> Option<(Value, &str)> {
    let mut stream = Deserializer::from_str(text).into_iter();
    let value = stream.next()?.ok()?;
    Some((value, &text[stream.byte_offset()..]))
}
