use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// JSON that belongs to someone else, kept as text until its owner reads it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Json(Box<RawValue>);

/// The deepest JSON that is read as a value: serde_json's limit, which spares the stack. Deeper JSON
/// is kept as text, and the rest of its entry is still read.
pub const MAX_NESTING: usize = 127;

impl Json {
    /// The JSON of `value`; `null` if it cannot be written as JSON, like a map whose keys are lists.
    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).unwrap_or_default())
    }

    /// The value, if it has the shape of `T`.
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_str(self.0.get()).ok()
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

/// `json` with each lone surrogate escape, which JavaScript writes and serde_json refuses, as U+FFFD.
pub fn well_formed(json: &str) -> Cow<'_, str> {
    static STARTS: LazyLock<[Finder; 2]> = LazyLock::new(|| [Finder::new(r"\ud"), Finder::new(r"\uD")]);
    // An escaped backslash and a whole surrogate pair are matched only to be passed over. The group is a
    // lone surrogate.
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})")
            .expect("the pattern is valid")
    });
    if STARTS.iter().all(|start| start.find(json.as_bytes()).is_none()) {
        return Cow::Borrowed(json);
    }
    ESCAPES.replace_all(json, |found: &Captures| match found.get(1) {
        Some(_) => r"\ufffd".to_owned(),
        None => found[0].to_owned(),
    })
}
