use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

use crate::Json;

/// A tool call in a reply.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The id that its result repeats. Some providers reuse ids from turn to turn.
    pub id: String,
    /// The tool.
    pub name: String,
    raw: Json,
    parsed: OnceLock<Value>,
}

impl ToolCall {
    /// A call with these arguments.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Json) -> Self {
        Self { id: id.into(), name: name.into(), raw: arguments, parsed: OnceLock::new() }
    }

    /// The arguments as the model wrote them.
    pub fn raw_arguments(&self) -> &Json {
        &self.raw
    }

    /// The arguments, parsed on first use. An argument that is nested deeper than
    /// [`MAX_NESTING`](crate::MAX_NESTING) becomes a string of its JSON, so it is still counted and
    /// recalled.
    pub fn arguments(&self) -> &Value {
        let value_or_text = |json: &Json| json.read().unwrap_or_else(|| Value::from(json.as_str()));
        let field_by_field = || {
            let fields: BTreeMap<String, Json> = self.raw.read()?;
            Some(fields.into_iter().map(|(name, field)| (name, value_or_text(&field))).collect())
        };
        self.parsed.get_or_init(|| {
            self.raw.read().or_else(field_by_field).unwrap_or_else(|| value_or_text(&self.raw))
        })
    }

    /// The first of these arguments that is a string.
    pub fn argument(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.arguments().get(name)?.as_str())
    }

    /// The arguments as plain text, a `name: value` for each, without JSON's escapes.
    pub fn text(&self) -> String {
        let mut text = String::new();
        flatten("", self.arguments(), &mut text);
        // Drop the last line break.
        text.pop();
        text
    }
}

impl PartialEq for ToolCall {
    fn eq(&self, other: &Self) -> bool {
        (&self.id, &self.name, &self.raw) == (&other.id, &other.name, &other.raw)
    }
}

/// Appends a line `name: value` to `text` for each leaf of `value`, under the name of its nearest field.
fn flatten(name: &str, value: &Value, text: &mut String) {
    match value {
        Value::Null => {}
        Value::Object(fields) => fields.iter().for_each(|(name, field)| flatten(name, field, text)),
        Value::Array(items) => items.iter().for_each(|item| flatten(name, item, text)),
        Value::String(string) => text.extend([name, ": ", string, "\n"]),
        other => text.extend([name, ": ", &other.to_string(), "\n"]),
    }
}
