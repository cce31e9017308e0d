use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::Source;
use crate::kinds::{Kind, Reading};
use crate::report::{Report, echo};
use crate::source::Format;

/// Reads the keys of one group of settings from its layers, of which the last to have a good value wins.
pub(crate) struct Keys<'a> {
    /// What stands before each key in the file, with its dot.
    prefix: &'static str,
    layers: Vec<Layer>,
    declared: Vec<String>,
    report: &'a mut Report,
}

struct Layer {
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

    /// Lays a variable over the layers so far, as the value of `key`. An empty one is not set.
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
        self.add(name, path.rsplit('.').fold(value, |inner, level| Json::from_iter([(level, inner)])));
    }

    /// Lays `content` over the layers so far.
    pub(crate) fn add(&mut self, source: &str, content: Json) -> LayerId {
        self.layers.push(Layer { source: source.to_owned(), content });
        LayerId(self.layers.len() - 1)
    }

    /// Declares a key that has a default.
    pub(crate) fn get<T: Serialize>(&mut self, key: &str, kind: impl Kind<T>, default: T) -> T {
        self.optional(key, kind, shown(&default)).unwrap_or(default)
    }

    /// Declares a key whose default is already in `field`.
    pub(crate) fn update<T: Serialize>(&mut self, key: &str, kind: impl Kind<T>, field: &mut T) {
        if let Some(value) = self.optional(key, kind, shown(field)) {
            *field = value;
        }
    }

    /// Declares a key of which it matters whether anyone set it. `unset` says what applies otherwise.
    pub(crate) fn optional<T: Serialize>(
        &mut self,
        key: &str,
        kind: impl Kind<T>,
        unset: impl Display,
    ) -> Option<T> {
        let (layer, value) = self.in_each_layer(key, kind).pop().unzip();
        self.list(key, &value.as_ref().map_or_else(|| unset.to_string(), shown), layer);
        value
    }

    /// Declares a key, and gives its good values, lowest layer first. The caller chooses, and [lists](Self::list) it.
    pub(crate) fn in_each_layer<T: Serialize>(&mut self, key: &str, kind: impl Kind<T>) -> Vec<(LayerId, T)> {
        let path = self.path(key);
        let values = self.layers.iter().enumerate();
        let values = values
            .filter_map(|(index, layer)| Some((LayerId(index), layer.read(&path, &kind, self.report)?)));
        let values = values.collect();
        self.declared.push(path);
        values
    }

    /// Gives a key its row among the values.
    pub(crate) fn list(&mut self, key: &str, value: &str, from: Option<LayerId>) {
        let origin = from.map(|LayerId(index)| self.layers[index].source.as_str());
        self.report.value(&self.path(key), value, origin);
    }

    /// Names each key that was not declared. `advice` may know what became of it.
    pub(crate) fn name_unknown(self, advice: impl Fn(&str) -> Option<String>) {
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
            if let more @ 1.. = unknown.len().saturating_sub(MAX_UNKNOWN_KEYS) {
                self.report.problem(source, "", &format!("{more} more unknown keys; ignored"));
            }
        }
    }

    fn find_unknown(&self, prefix: &str, group: &Map<String, Json>, unknown: &mut Vec<String>) {
        for (key, value) in group {
            let (path, inner_prefix) = (format!("{prefix}{key}"), format!("{prefix}{key}."));
            if self.declared.iter().any(|declared| declared.starts_with(&inner_prefix)) {
                value.as_object().inspect(|inner| self.find_unknown(&inner_prefix, inner, unknown));
            } else if key.contains('.') || !self.declared.contains(&path) {
                unknown.push(path);
            }
        }
    }

    fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

impl Layer {
    /// The usable value at `path`. A `null` is a key that is not set.
    fn read<T: Serialize>(&self, path: &str, kind: &impl Kind<T>, report: &mut Report) -> Option<T> {
        let mut json = &self.content;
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

fn mismatch(expected: &str, found: &Json) -> String {
    // A list or a group is not repeated: it may hold a password that has no shape to be masked by.
    let found = match found {
        Json::Array(_) => "a list".to_owned(),
        Json::Object(group) => {
            echo(&format!("{{{}}}", Vec::from_iter(group.keys().map(String::as_str)).join(", ")))
        }
        Json::String(text) => format!("\"{}\"", echo(text)),
        other => other.to_string(),
    };
    format!("expected {expected}, found {found}")
}

fn shown(value: &impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        Json::Null => "off".to_owned(),
        Json::String(text) => text,
        other => other.to_string(),
    }
}
