//! Which models the workers ask, and in what order.

use std::fmt;

use om_text::one_line;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use crate::keys::{Keys, LayerId};
use crate::kinds::Reading;

/// The settings `model`, `observerModel`, `reflectorModel` and `dropperModel`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkerModels {
    /// For the observer, the reflector and the dropper: the lists that apply, the most specific first.
    lists: [Vec<ModelList>; 3],
    /// The providers that the person's global settings use.
    global_providers: Vec<String>,
}

/// One entry of a worker's list of models.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelChoice {
    /// Whichever model the session uses.
    Session,
    /// A model in the host's registry.
    Named(WorkerModel),
}

/// A model in the host's registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerModel {
    /// Its provider.
    pub provider: String,
    /// Its id.
    pub id: String,
    /// The thinking level, if one was set.
    pub thinking: Option<String>,
    /// The entry counts only while the session uses this provider.
    pub session_provider: Option<String>,
}

/// The value of one of those settings in one file.
#[derive(Clone, Debug, PartialEq)]
struct ModelList {
    choices: Vec<ModelChoice>,
    from_project: bool,
}

/// How hard a worker thinks unless its model's entry says otherwise.
pub const WORKER_THINKING: &str = "low";

const WORKER_KEYS: [&str; 3] = ["observerModel", "reflectorModel", "dropperModel"];
const FIELDS: [&str; 4] = ["provider", "id", "thinking", "sessionProvider"];
const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
/// A project's settings can name a model, so its name is bounded before it is shown.
const NAME_BYTES: usize = 120;
/// The most entries in a list, since the lists are walked on every turn.
const MOST_CHOICES: usize = 16;

impl WorkerModels {
    /// Reads the four settings. `project` is the layer of the project's file, and `host_providers` are
    /// the providers that the host's own global settings use.
    pub(crate) fn read(keys: &mut Keys<'_>, project: Option<LayerId>, host_providers: Vec<String>) -> Self {
        let shared = read_key(keys, "model", "the session's", project);
        // The report gives the thinking level of `model`'s first named entry a row of its own.
        let thinking =
            shared.last().and_then(|(layer, list)| Some((*layer, list.named().next()?.thinking.as_deref()?)));
        keys.report_value(
            "model.thinking",
            thinking.map_or(WORKER_THINKING, |(_, level)| level),
            thinking.map(|(layer, _)| layer),
        );

        let lists = WORKER_KEYS.map(|key| {
            let own = read_key(keys, key, "as model", project);
            let mut lists: Vec<ModelList> =
                own.into_iter().chain(shared.clone()).map(|(_, list)| list).collect();
            // The project's lists come first. The sort is stable, so a worker's own stays ahead of `model`.
            lists.sort_by_key(|list| !list.from_project);
            lists
        });
        let global = lists.iter().flatten().filter(|list| !list.from_project).flat_map(ModelList::named);
        let global_providers = global.map(|model| model.provider.clone()).chain(host_providers).collect();
        Self { lists, global_providers }
    }

    /// Every model that is named, for the host to look up. One may come more than once.
    pub fn named(&self) -> impl Iterator<Item = &WorkerModel> {
        self.lists.iter().flatten().flat_map(ModelList::named)
    }

    /// The models for the observer (0), the reflector (1) or the dropper (2), in the order to try them: those
    /// of the most specific list that has any that can be used. Empty if no list has.
    pub fn choose(
        &self,
        worker: usize,
        session_provider: &str,
        is_available: impl Fn(&WorkerModel) -> bool,
    ) -> Vec<&ModelChoice> {
        for list in &self.lists[worker] {
            let is_usable = |choice: &&ModelChoice| match choice {
                ModelChoice::Session => true,
                ModelChoice::Named(model) => {
                    model.applies(session_provider)
                        && self.allows(list, model, session_provider)
                        && is_available(model)
                }
            };
            let usable: Vec<&ModelChoice> = list.choices.iter().filter(is_usable).collect();
            if !usable.is_empty() {
                return usable;
            }
        }
        Vec::new()
    }

    /// A warning for each named model that [`choose`](Self::choose) cannot use, because it is not
    /// available or the project may not name its provider. One meant for another `sessionProvider` gets
    /// none.
    pub fn warnings(
        &self,
        session_provider: &str,
        is_available: impl Fn(&WorkerModel) -> bool,
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        for (worker, lists) in self.lists.iter().enumerate() {
            let instead = match self.choose(worker, session_provider, &is_available).first() {
                Some(ModelChoice::Named(model)) => model.to_string(),
                Some(ModelChoice::Session) | None => "the session's model".into(),
            };
            let models = lists.iter().flat_map(|list| list.named().map(move |model| (list, model)));
            for (list, model) in models.filter(|(_, model)| model.applies(session_provider)) {
                let warning = if !self.allows(list, model, session_provider) {
                    format!(
                        "this project's worker model {model} is ignored, because neither the session nor your global \
                         settings use that provider. Set it in your global settings to allow it."
                    )
                } else if !is_available(model) {
                    format!("the worker model {model} is not available, so workers use {instead}.")
                } else {
                    continue;
                };
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        warnings
    }

    /// Whether `list` may name `model`. A cloned project may not send the conversation to a provider that
    /// the person does not already use.
    fn allows(&self, list: &ModelList, model: &WorkerModel, session_provider: &str) -> bool {
        !list.from_project
            || model.provider == session_provider
            || self.global_providers.contains(&model.provider)
    }
}

impl WorkerModel {
    fn applies(&self, session_provider: &str) -> bool {
        self.session_provider.as_deref().is_none_or(|wanted| wanted == session_provider)
    }
}

impl ModelList {
    fn named(&self) -> impl Iterator<Item = &WorkerModel> {
        self.choices.iter().filter_map(|choice| match choice {
            ModelChoice::Session => None,
            ModelChoice::Named(model) => Some(model),
        })
    }
}

/// Declares `key`, and returns each layer's list under it, lowest layer first. A list is one value: its
/// parts never mix across layers. `unset` is what the report shows if no layer has one.
fn read_key(
    keys: &mut Keys<'_>,
    key: &str,
    unset: &str,
    project: Option<LayerId>,
) -> Vec<(LayerId, ModelList)> {
    let mut lists = keys.in_each_layer(key, model_list);
    for (layer, list) in &mut lists {
        list.from_project = Some(*layer) == project;
    }
    let shown = lists.last().map_or_else(|| unset.into(), |(_, list)| list.to_string());
    keys.report_value(key, &shown, lists.last().map(|(layer, _)| *layer));
    lists
}

/// One entry or a list of them. A bad entry spoils the list; a bad thinking level or an unknown field is
/// only reported and left out.
fn model_list(json: &Json) -> Reading<ModelList> {
    let entries = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
    let choices: Option<Vec<ModelChoice>> = entries.iter().map(choice).collect();
    let Some(choices) = choices.filter(|all| (1..=MOST_CHOICES).contains(&all.len())) else {
        return Reading::Bad(format!(
            "{{provider, id}}, \"session\", or a list of up to {MOST_CHOICES} of these"
        ));
    };
    let list = ModelList { choices, from_project: false };
    let mut fields = entries.iter().filter_map(Json::as_object).flatten();
    if entries.iter().any(|entry| !entry["thinking"].is_null() && thinking(entry).is_none()) {
        Reading::Adjusted(list, format!("thinking to be one of {}", THINKING_LEVELS.join(", ")))
    } else if fields.any(|(field, _)| !FIELDS.contains(&field.as_str())) {
        Reading::Adjusted(list, format!("only the keys {}", FIELDS.join(", ")))
    } else {
        Reading::Good(list)
    }
}

/// One entry of a list: `"session"`, or a model with at least a provider and an id.
fn choice(entry: &Json) -> Option<ModelChoice> {
    if entry == "session" {
        return Some(ModelChoice::Session);
    }
    let name =
        |field: &str| entry[field].as_str().map(str::trim).filter(|name| !name.is_empty()).map(String::from);
    // An entry whose condition cannot be read must not count everywhere.
    let session_provider =
        if entry["sessionProvider"].is_null() { None } else { Some(name("sessionProvider")?) };
    Some(ModelChoice::Named(WorkerModel {
        provider: name("provider")?,
        id: name("id")?,
        thinking: thinking(entry),
        session_provider,
    }))
}

fn thinking(entry: &Json) -> Option<String> {
    entry["thinking"].as_str().filter(|level| THINKING_LEVELS.contains(level)).map(String::from)
}

impl fmt::Display for WorkerModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&one_line(&format!("{}/{}", self.provider, self.id), NAME_BYTES))
    }
}

impl fmt::Display for ModelList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |choice: &ModelChoice| match choice {
            ModelChoice::Session => "session".into(),
            ModelChoice::Named(model) => model.to_string(),
        };
        f.pad(&Vec::from_iter(self.choices.iter().map(name)).join(", "))
    }
}

/// As a problem with the setting quotes it.
impl Serialize for ModelList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
