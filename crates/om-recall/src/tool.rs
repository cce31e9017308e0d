use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

/// The tool's arguments. Empty text counts as absent, since some models fill in every field. So does a
/// value that makes no sense: the other arguments are still answered.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Query {
    /// A memory id, a handle, an entry id, or a range `ID..ID` of entries.
    #[serde(deserialize_with = "lenient_text")]
    pub id: Option<String>,
    /// What to search for: within `id` if there is one, else in all that is out of view.
    #[serde(deserialize_with = "lenient_text")]
    pub query: Option<String>,
    /// Which page, from one.
    #[serde(deserialize_with = "lenient_page")]
    pub page: Option<usize>,
}

impl Query {
    /// `id`, trimmed, unless it is empty.
    pub fn id(&self) -> Option<&str> {
        given(&self.id)
    }

    /// `query`, trimmed, unless it is empty.
    pub fn words(&self) -> Option<&str> {
        given(&self.query)
    }
}

fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// The tool's name.
pub const TOOL_NAME: &str = "recall";

/// What the model is told of the tool. It is in every request, so each word is paid for.
pub const TOOL_DESCRIPTION: &str = "Get back exact text that was summarised or \
    shortened, or search earlier sessions. Use it before guessing or redoing work. Give id, query, or both to search within id.";

/// The JSON Schema of [`Query`], plain enough for any local server.
pub fn tool_parameters() -> Value {
    json!({
        "type": "object",
        "properties": {
            "id": {"type": "string", "description": "An id or handle from a summary, notice or hit, or a range ID..ID"},
            "query": {"type": "string", "description": "Keywords, a name, a path or error text"},
            "page": {"type": "integer"},
        },
    })
}

/// Reads an argument as text, since some models send a number for an id, or a list for keywords.
fn lenient_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    fn text(value: &Value) -> Option<String> {
        match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            Value::Array(items) => Some(items.iter().filter_map(text).collect::<Vec<_>>().join(" ")),
            _ => None,
        }
    }
    Ok(text(&Value::deserialize(deserializer)?))
}

/// `2`, `2.0` and `"2"` are the second page. What is no page number, such as `-1`, counts as absent.
fn lenient_page<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    let number = lenient_text(deserializer)?.and_then(|text| text.trim().parse::<f64>().ok());
    Ok(number.filter(|number| *number >= 1.0).map(|number| number as usize))
}
