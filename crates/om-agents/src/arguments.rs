//! Reading a model's arguments. Sloppiness with one meaning is accepted; the rest is told to the model.

use std::collections::HashSet;

use om_ledger::MAX_CONTENT_CHARS;
use serde_json::{Deserializer, Value};

use crate::listing::{LABEL, data_line};

/// The list that a worker's tool takes.
pub(crate) struct List {
    pub(crate) items: Vec<Value>,
    /// Why there may have been more.
    pub(crate) error: Option<String>,
}

const QUOTED_ID_BYTES: usize = 40;
/// Content this long is checked for a loop: few distinct runs of `RUN` bytes for its length.
const LOOP_BYTES: usize = 2_000;
const RUN: usize = 8;

impl List {
    /// The list under `key`. It may come bare, as a string of JSON, or as its only item.
    pub(crate) fn read(arguments: &Value, key: &str) -> Self {
        let whole = |items: Vec<Value>| Self { items, error: None };
        match arguments.get(key).unwrap_or(arguments) {
            Value::Array(items) => whole(items.clone()),
            item if item.get("content").is_some() => whole(vec![item.clone()]),
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ (Value::Array(_) | Value::Object(_))) => Self::read(&inner, key),
                _ if text.contains('{') || text.trim().is_empty() => {
                    Self { items: whole_items(text), error: Some(format!("\"{key}\" is not valid JSON")) }
                }
                _ => whole(vec![text.as_str().into()]),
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

/// A memory's content: one line, with secrets masked.
pub(crate) fn text(content: &Value) -> Result<String, String> {
    let content = data_line(content.as_str().unwrap_or_default(), MAX_CONTENT_CHARS);
    let distinct_runs = || content.as_bytes().windows(RUN).collect::<HashSet<_>>().len();
    if content.is_empty() {
        Err("\"content\" must be text".into())
    } else if content.len() > LOOP_BYTES && distinct_runs() * RUN < content.len() {
        Err("\"content\" repeats itself".into())
    } else {
        Ok(content)
    }
}

/// The ids that `value` names.
pub(crate) fn ids(value: &Value) -> Vec<String> {
    // As text, a list, a list in a string, a bare id and an id of digits alone all read the same.
    let text = if value.is_null() { String::new() } else { value.to_string().replace(&LABEL[1..], "") };
    let words = text.split(|c: char| c.is_whitespace() || "[]\",'\\".contains(c));
    words.filter(|id| !id.is_empty()).map(String::from).collect()
}

/// The indices, in order, of the ids that `value` cites, as `find` gives them. It must cite at least one.
pub(crate) fn cited(
    value: &Value,
    key: &str,
    find: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<usize>, String> {
    let index = |id: &String| {
        find(id).ok_or_else(|| format!("\"{}\" is not one of the ids shown", data_line(id, QUOTED_ID_BYTES)))
    };
    let mut indices = ids(value).iter().map(index).collect::<Result<Vec<_>, _>>()?;
    indices.sort_unstable();
    indices.dedup();
    if indices.is_empty() { Err(format!("\"{key}\" must list at least one id")) } else { Ok(indices) }
}
