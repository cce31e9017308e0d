use std::collections::BTreeMap;

use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

/// Everything that settings are read from. A file that does not exist is `None`.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The host's own settings: Pi's `settings.json`, or omp's `config.yml`.
    pub global_host: Option<Source>,
    /// The same file in the project.
    pub project_host: Option<Source>,
    /// `compact.json` in the agent's folder.
    pub global_compact: Option<Source>,
    /// `compact.json` in the project.
    pub project_compact: Option<Source>,
    /// `pcn/config.yaml`.
    pub pcn: Option<Source>,
    /// The environment.
    pub env: BTreeMap<String, String>,
}

/// A settings file.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Its path, for messages. A host's file is YAML if this ends in `.yml` or `.yaml`.
    pub name: String,
    /// What it holds.
    pub text: String,
}

/// The largest settings file that is read.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// The most YAML values in one file, counting those that aliases repeat.
const MAX_YAML_NODES: usize = 50_000;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Json,
    Yaml,
    ByExtension,
}

impl Source {
    /// What the file holds, as YAML or JSON by its name: for keys that are not ours, or to change one.
    pub fn document(&self) -> Result<Json, String> {
        self.parse(Format::ByExtension)
    }

    /// The file's content, `null` if it has none, or why it cannot be read.
    pub(crate) fn parse(&self, format: Format) -> Result<Json, String> {
        if self.text.len() > MAX_FILE_BYTES {
            return Err(format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
        }
        let text = self.text.trim_start_matches('\u{feff}');
        match format {
            _ if text.trim().is_empty() => Ok(Json::Null),
            Format::Yaml => yaml(text),
            Format::ByExtension if self.name.ends_with(".yml") || self.name.ends_with(".yaml") => yaml(text),
            _ => serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}")),
        }
    }
}

fn yaml(text: &str) -> Result<Json, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: MAX_YAML_NODES, max_total_scalar_bytes: 2 * MAX_FILE_BYTES },
        // As in YAML 1.2, so that `thinking: off` is a word.
        strict_booleans: true,
        // As in JSON.
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        // One bad value must not cost the file.
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| format!("not valid YAML: {error}"))
}
