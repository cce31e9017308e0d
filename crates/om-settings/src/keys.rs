use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::Source;
use crate::kinds::{Kind, Reading};
use crate::report::{Report, echo, quoted};
use crate::source::Format;

/// Reads the keys of one group of settings. Each file or variable is a *layer*, and the last layer with a
/// usable value wins. To *declare* a key is to read it, so that it is not reported as unknown.
pub(crate) struct Keys<'a> {
    /// What stands before each key in the file, with its dot.
    prefix: &'static str,
    layers: Vec<Layer>,
    /// The full path of each key that was declared so far.
    declared: Vec<String>,
    report: &'a mut Report,
}

struct Layer {
    /// The file's path or the variable's name, for messages.
    source: String,
    content: Json,
}

/// Names a layer of a [`Keys`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LayerId(usize);

/// More unknown keys than this, and it is the wrong file: the rest are counted.
const MAX_UNKNOWN_KEYS: usize = 20;

impl<'a> Keys<'a> {
    pub(crate) fn new(prefix: &'static str, report: &'a mut Report) -> Self {
        Self { prefix, layers: Vec::new(), declared: Vec::new(), report }
    }

    /// Lays a file over the layers so far, if it exists and can be read.
    pub(crate) fn add_file(&mut self, file: Option<&Source>, format: Format) -> Option<LayerId> {
        let file = file?;
        let cause = match file.parse(format) {
            Ok(content @ (Json::Object(_) | Json::Null)) => return Some(self.add(&file.name, content)),
            Ok(other) => mismatch("keys and values", &other),
            Err(cause) => cause,
        };
        self.report.problem(&file.name, "", &format!("{cause}; the file is ignored"));
        None
    }

    /// Lays the variable `name` over the layers so far, as the value of `key`. An empty one is not set.
    /// Text that `parse` refuses stays a string, so that reading the key reports it.
    pub(crate) fn add_variable(
        &mut self,
        env: &BTreeMap<String, String>,
        name: &str,
        key: &str,
        parse: fn(&str) -> Option<Json>,
    ) {
        let Some(text) = env.get(name).map(|text| text.trim()).filter(|text| !text.is_empty()) else {
            return;
        };
        let value = parse(text).unwrap_or_else(|| text.into());
        let path = self.path(key);
        // `a.b` becomes `{"a": {"b": value}}`, as it would be in a file.
        let content = path.rsplit('.').fold(value, |inner, level| Json::from_iter([(level, inner)]));
        self.add(name, content);
    }

    /// Lays `content` over the layers so far.
    pub(crate) fn add(&mut self, source: &str, content: Json) -> LayerId {
        self.layers.push(Layer { source: source.to_owned(), content });
        LayerId(self.layers.len() - 1)
    }

    /// Declares `key`, and returns its value or else `default`.
    pub(crate) fn get<T: Serialize>(&mut self, key: &str, kind: impl Kind<T>, default: T) -> T {
        self.optional(key, kind, shown(&default)).unwrap_or(default)
    }

    /// Declares `key`, whose default is already in `field`, and stores any value there.
    pub(crate) fn update<T: Serialize>(&mut self, key: &str, kind: impl Kind<T>, field: &mut T) {
        if let Some(value) = self.optional(key, kind, shown(field)) {
            *field = value;
        }
    }

    /// Declares `key`, and returns its value if any layer sets it. If none does, the report shows `unset`
    /// as its value.
    pub(crate) fn optional<T: Serialize>(
        &mut self,
        key: &str,
        kind: impl Kind<T>,
        unset: impl Display,
    ) -> Option<T> {
        let (layer, value) = self.in_each_layer(key, kind).pop().unzip();
        self.report_value(key, &value.as_ref().map_or_else(|| unset.to_string(), shown), layer);
        value
    }

    /// Declares `key`, and returns its usable value in each layer that has one, lowest layer first. Bad
    /// values are reported as problems. Unlike [`optional`](Self::optional), it adds no row to the
    /// report's values: [`report_value`](Self::report_value) does that.
    pub(crate) fn in_each_layer<T: Serialize>(&mut self, key: &str, kind: impl Kind<T>) -> Vec<(LayerId, T)> {
        let path = self.path(key);
        let mut values = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            if let Some(value) = layer.read(&path, &kind, self.report) {
                values.push((LayerId(index), value));
            }
        }
        self.declared.push(path);
        values
    }

    /// Adds a row to the report: `key` has `value`, from that layer or else by default.
    pub(crate) fn report_value(&mut self, key: &str, value: &str, from: Option<LayerId>) {
        let origin = from.map(|LayerId(index)| self.layers[index].source.as_str());
        self.report.value(&self.path(key), value, origin);
    }

    /// Reports each key in the layers that was not declared, with what `advice` says of it if anything.
    pub(crate) fn report_unknown(self, advice: impl Fn(&str) -> Option<String>) {
        for Layer { source, content } in &self.layers {
            let mut unknown = Vec::new();
            let group = self.prefix.split_terminator('.').try_fold(content, |group, level| group.get(level));
            if let Some(Json::Object(group)) = group {
                self.find_unknown(self.prefix, group, &mut unknown);
            }
            for path in unknown.iter().take(MAX_UNKNOWN_KEYS) {
                let cause =
                    advice(&path[self.prefix.len()..]).unwrap_or_else(|| "unknown key; ignored".into());
                self.report.problem(source, path, &cause);
            }
            let more = unknown.len().saturating_sub(MAX_UNKNOWN_KEYS);
            if more > 0 {
                self.report.problem(source, "", &format!("{more} more unknown keys; ignored"));
            }
        }
    }

    /// Adds to `unknown` the path of each undeclared key in `group`, which stands at `prefix`. A key with
    /// a dot in its own name is always unknown, since reading looks for nested groups.
    fn find_unknown(&self, prefix: &str, group: &Map<String, Json>, unknown: &mut Vec<String>) {
        for (key, value) in group {
            let path = format!("{prefix}{key}");
            let inner_prefix = format!("{path}.");
            if self.declared.iter().any(|declared| declared.starts_with(&inner_prefix)) {
                if let Some(inner) = value.as_object() {
                    self.find_unknown(&inner_prefix, inner, unknown);
                }
            } else if key.contains('.') || !self.declared.contains(&path) {
                // Unquoted, a key with a stray space would look like the one that was meant.
                let is_plain = key.chars().all(|character| character.is_ascii_graphic());
                unknown.push(if is_plain { path } else { format!("{prefix}{}", quoted(key)) });
            }
        }
    }

    fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

impl Layer {
    /// The usable value at `path`. A bad or adjusted one is added to `report`. A `null` is a key that is
    /// not set.
    fn read<T: Serialize>(&self, path: &str, kind: &impl Kind<T>, report: &mut Report) -> Option<T> {
        let mut json = &self.content;
        // The bytes of `path` that lead to `json`, with the dot after them.
        let mut walked: usize = 0;
        for level in path.split('.') {
            if !json.is_object() && !json.is_null() {
                let cause = format!("{}; ignored", mismatch("keys and values", json));
                report.problem(&self.source, &path[..walked.saturating_sub(1)], &cause);
            }
            json = json.get(level).filter(|json| !json.is_null())?;
            walked += level.len() + 1;
        }
        let (expected, outcome, value) = match kind(json) {
            Reading::Good(value) => return Some(value),
            Reading::Adjusted(value, expected) => (expected, format!("using {}", shown(&value)), Some(value)),
            Reading::Bad(expected) => (expected, "ignored".to_owned(), None),
        };
        report.problem(&self.source, path, &format!("{}; {outcome}", mismatch(&expected, json)));
        value
    }
}

/// The message `expected …, found …`.
fn mismatch(expected: &str, found: &Json) -> String {
    // A list or a group is not repeated: it may hold a password that has no shape to be masked by.
    let found = match found {
        Json::Array(_) => "a list".to_owned(),
        Json::Object(group) => {
            echo(&format!("{{{}}}", Vec::from_iter(group.keys().map(String::as_str)).join(", ")))
        }
        Json::String(text) => quoted(text),
        other => other.to_string(),
    };
    format!("expected {expected}, found {found}")
}

/// `value` as the report prints it: a string without its quotes, and `None` as `off`.
fn shown(value: &impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        Json::Null => "off".to_owned(),
        Json::String(text) => text,
        other => other.to_string(),
    }
}
