//! Reading a model's arguments. Sloppiness with one meaning is accepted; the rest is told to the model.

use std::collections::HashSet;

use om_ledger::MAX_CONTENT_CHARS;
use serde_json::{Deserializer, Value};

use crate::listing::{LABEL, sanitized_line};

/// The list that a worker's tool takes.
pub(crate) struct List {
    pub(crate) items: Vec<Value>,
    /// What was wrong with the list, for the model. `items` then has only those that could be read.
    pub(crate) error: Option<String>,
}

/// How much of an unknown id is repeated in the error about it.
const QUOTED_ID_BYTES: usize = 40;
/// Longer content is checked for a loop: fewer distinct runs of `RUN_BYTES` than would cover its length.
const LOOP_BYTES: usize = 2_000;
const RUN_BYTES: usize = 8;

impl List {
    /// The list under `key` in `arguments`. Also accepted: the list without its key, the list as a string of
    /// JSON, and a single item in place of a list.
    pub(crate) fn read(arguments: &Value, key: &str) -> Self {
        let valid = |items: Vec<Value>| Self { items, error: None };
        match arguments.get(key).unwrap_or(arguments) {
            Value::Array(items) => valid(items.clone()),
            item if item.get("content").is_some() => valid(vec![item.clone()]),
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ (Value::Array(_) | Value::Object(_))) => Self::read(&inner, key),
                _ if text.contains('{') || text.trim().is_empty() => {
                    Self { items: whole_items(text), error: Some(format!("\"{key}\" is not valid JSON")) }
                }
                _ => valid(vec![text.as_str().into()]),
            },
            _ => Self { items: Vec::new(), error: Some(format!("\"{key}\" must be a list")) },
        }
    }
}

/// The items of a JSON list, up to where it breaks off.
fn whole_items(text: &str) -> Vec<Value> {
    let mut items = Vec::new();
    let mut rest = text.split_once('[').map_or("", |(_, rest)| rest);
    loop {
        let mut stream = Deserializer::from_str(rest).into_iter();
        let Some(Ok(item)) = stream.next() else { return items };
        items.push(item);
        rest = rest[stream.byte_offset()..].trim_start().trim_start_matches(',');
    }
}

/// A memory's `content` on one line, with secrets masked; or what is wrong with it, for the model.
pub(crate) fn text(content: &Value) -> Result<String, String> {
    let content = sanitized_line(content.as_str().unwrap_or_default(), MAX_CONTENT_CHARS);
    let distinct_runs = || content.as_bytes().windows(RUN_BYTES).collect::<HashSet<_>>().len();
    if content.is_empty() {
        Err("\"content\" must be text".into())
    } else if content.len() > LOOP_BYTES && distinct_runs() * RUN_BYTES < content.len() {
        Err("\"content\" repeats itself".into())
    } else {
        Ok(content)
    }
}

/// The ids that `value` names.
pub(crate) fn ids(value: &Value) -> Vec<String> {
    // As text, a list, a list in a string, a bare id and an id of digits alone all read the same.
    // An id may be copied with its label. Brackets separate words below, so the label's is left out here.
    let label = LABEL.trim_start_matches('[');
    let text = if value.is_null() { String::new() } else { value.to_string().replace(label, "") };
    let words = text.split(|c: char| c.is_whitespace() || "[]\",'\\".contains(c));
    words.filter(|id| !id.is_empty()).map(String::from).collect()
}

/// The index that `find` gives for each id in `value`, sorted and each once. An unknown id, or none at all,
/// is an error for the model, in which the field is called `key`.
pub(crate) fn cited(
    value: &Value,
    key: &str,
    find: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<usize>, String> {
    let index = |id: &String| {
        find(id)
            .ok_or_else(|| format!("\"{}\" is not one of the ids shown", sanitized_line(id, QUOTED_ID_BYTES)))
    };
    let mut indices = ids(value).iter().map(index).collect::<Result<Vec<_>, _>>()?;
    indices.sort_unstable();
    indices.dedup();
    if indices.is_empty() { Err(format!("\"{key}\" must list at least one id")) } else { Ok(indices) }
}
