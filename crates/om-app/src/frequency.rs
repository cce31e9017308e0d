//! The person's choice of how often to compact, which is saved in `compact.json`.

use std::fs;
use std::path::{Path, PathBuf};

use om_engine::{Engine, Pause};
use om_settings::{Frequency, Source};
use serde_json::{Map, Value};

use crate::{App, read_settings};

/// One of the answers to "how often?".
pub(crate) struct Choice {
    /// The key that picks it in the overlay.
    pub(crate) key: &'static str,
    /// The word that picks it in a command.
    pub(crate) word: &'static str,
    pub(crate) label: &'static str,
    /// `None` is not at all.
    frequency: Option<Frequency>,
}

pub(crate) const CHOICES: [Choice; 4] = [
    Choice { key: "1", word: "more", label: "more often", frequency: Some(Frequency::More) },
    Choice { key: "2", word: "usual", label: "as usual", frequency: Some(Frequency::Usual) },
    Choice { key: "3", word: "less", label: "less often", frequency: Some(Frequency::Less) },
    Choice { key: "4", word: "never", label: "not at all", frequency: None },
];

impl Choice {
    pub(crate) fn is_in_force(&self, engine: &Engine) -> bool {
        let compacts = engine.triggers_paused().is_none();
        self.frequency == compacts.then_some(engine.settings().compact.frequency)
    }
}

impl App {
    /// Saves `choice` for later sessions and applies it to this one. Says what it did.
    pub(crate) fn choose_frequency(&mut self, choice: &Choice) -> Result<String, String> {
        let path = self.compact_file()?;
        save(&path, choice.frequency).map_err(|cause| format!("Not saved: {}: {cause}", path.display()))?;
        let loaded = self.places.load_settings();
        self.engine.set_compaction(loaded.settings.compact.clone());
        self.loaded.values = loaded.values;

        // `/autocompact` overrides the file for this session, so it must be made to agree.
        let is_on = choice.frequency.is_some();
        let pause = self.engine.triggers_paused();
        let is_overridden = if is_on { pause == Some(Pause::AutocompactOff) } else { pause.is_none() };
        if is_overridden {
            self.store(Engine::autocompact(is_on));
        }
        let caveat = match choice.frequency {
            None => " The host still compacts when the window is full.",
            Some(_) if pause == Some(Pause::Passive) => " It has no effect while `passive` is set.",
            Some(_) if self.engine.has_own_threshold() => {
                " It has no effect while your own threshold decides."
            }
            Some(Frequency::More) if !self.engine.uses_thrift() => " It has no effect while thrift is off.",
            Some(_) => "",
        };
        Ok(format!("Throughline compacts {}. Saved in {}.{caveat}", choice.label, path.display()))
    }

    /// The `compact.json` in force: a project's takes the place of the global one.
    fn compact_file(&self) -> Result<PathBuf, String> {
        let folder = self.places.project.join(self.places.host.folder);
        let in_project = folder.join("compact.json");
        if !(self.places.trusted && in_project.exists()) {
            return Ok(self.places.agent_dir.join("compact.json"));
        }
        // A cloned project could point these anywhere.
        if let Some(link) = [&folder, &in_project].into_iter().find(|path| path.is_symlink()) {
            return Err(format!("Not saved: {} is a symbolic link.", link.display()));
        }
        Ok(in_project)
    }
}

/// Sets `enabled` and `frequency` in the `compact.json` at `path`, and keeps its other keys. No `frequency`
/// turns compaction off. A file that cannot be read is left as it is.
fn save(path: &Path, frequency: Option<Frequency>) -> Result<(), String> {
    let text =
        if path.exists() { read_settings(path).map_err(|error| error.to_string())? } else { String::new() };
    let mut keys = match (Source { name: "compact.json".into(), text }).document()? {
        Value::Object(keys) => keys,
        Value::Null => Map::new(),
        _ => return Err("expected keys and values".into()),
    };
    keys.insert("enabled".into(), frequency.is_some().into());
    if let Some(frequency) = frequency {
        keys.insert("frequency".into(), serde_json::json!(frequency));
    }
    fs::write(path, format!("{:#}\n", Value::Object(keys))).map_err(|error| error.to_string())
}
