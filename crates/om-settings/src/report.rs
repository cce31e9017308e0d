use std::fmt;

use om_text::{mask_secrets, one_line};

/// Something in a file or variable that was ignored or adjusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The file's path, or the variable's name.
    pub source: String,
    /// The key, with dots between its levels; empty when the whole file is at fault.
    pub key: String,
    /// What is wrong, and what was done about it.
    pub cause: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key.as_str() {
            "" => write!(f, "{}: {}", self.source, self.cause),
            key => write!(f, "{}: {key}: {}", self.source, self.cause),
        }
    }
}

/// One setting as it applies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// The key as it is written in its file, with dots between its levels.
    pub key: String,
    /// Its value, for people.
    pub value: String,
    /// The file or variable that set it, or `default`.
    pub origin: String,
}

/// Collects problems and values. All text passes through here, so all of it is safe to print.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) problems: Vec<Problem>,
    pub(crate) values: Vec<Value>,
}

/// The most that is printed of a file's path, of a problem's cause, and of text from a file.
const SOURCE_BYTES: usize = 1_024;
const CAUSE_BYTES: usize = 300;
const ECHO_BYTES: usize = 80;

impl Report {
    /// Adds a problem, unless that key of that source already has one.
    pub(crate) fn problem(&mut self, source: &str, key: &str, cause: &str) {
        let source = one_line(source, SOURCE_BYTES);
        let key = echo(key);
        if !self.problems.iter().any(|named| named.source == source && named.key == key) {
            self.problems.push(Problem { source, key, cause: one_line(&mask_secrets(cause), CAUSE_BYTES) });
        }
    }

    /// Adds a setting's row. `origin` is the file or variable that set it.
    pub(crate) fn value(&mut self, key: &str, value: &str, origin: Option<&str>) {
        let origin = one_line(origin.unwrap_or("default"), SOURCE_BYTES);
        self.values.push(Value { key: key.to_owned(), value: echo(value), origin });
    }
}

/// Text from a file as we repeat it: masked, on one short line.
pub(crate) fn echo(text: &str) -> String {
    one_line(&mask_secrets(text), ECHO_BYTES)
}

/// Like [`echo`], but in quotes, and with an escape for each character that could not be seen otherwise.
pub(crate) fn quoted(text: &str) -> String {
    echo(&format!("{:?}", mask_secrets(text)))
}
