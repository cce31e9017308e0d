use om_tokens::Tokens;
use serde_json::Value as Json;

use crate::Sources;
use crate::keys::{Keys, LayerId};
use crate::kinds::{Kind, Reading, flag, name, one_of, share, tokens, tokens_in, whole};
use crate::report::Report;
use crate::source::Format;

/// `observational-memory` in the host's settings: the workers and their memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// Source tokens between runs of the observer. Unset: [`OBSERVE_AFTER`], which thrift may stretch.
    pub observe_after_tokens: Option<Tokens>,
    /// Source tokens between runs of the reflector. Unset: [`REFLECT_AFTER`], which thrift may stretch.
    pub reflect_after_tokens: Option<Tokens>,
    /// The most that one run of the observer reads. Unset: a share of its model's window.
    pub observer_chunk_max_tokens: Option<Tokens>,
    /// Source tokens in view at which to compact. Unset: [`COMPACT_AFTER`].
    pub compact_after_tokens: Option<Tokens>,
    /// In ratio mode, the share of the window that takes the place of `compact_after_tokens`.
    pub compact_after_ratio: Option<f64>,
    /// Observation tokens at which a compaction does a full fold.
    pub observations_pool_max_tokens: Tokens,
    /// Observation tokens that the dropper aims for; below the maximum.
    pub observations_pool_target_tokens: Tokens,
    /// Whether the person chose that target; thrift may lower one that they did not.
    pub pool_target_is_set: bool,
    /// The most replies in one run of a worker.
    pub agent_max_turns: u32,
    /// The most output that a worker asks for.
    pub agent_max_tokens: Tokens,
    /// The workers' model. Unset: the session's.
    pub model: Option<WorkerModel>,
    /// The model in the global settings, even if the project names another.
    pub global_model: Option<WorkerModel>,
    /// Whether the workers' routine progress is shown.
    pub show_worker_notifications: bool,
    /// Stops the workers and every compaction that Throughline would start.
    pub passive: bool,
    /// Whether the workers' events are logged.
    pub debug_log: bool,
    /// Whether Throughline calls models. Unset: it depends on the kind of session.
    pub workers: Option<bool>,
    /// Whether to compact and observe at the cadence that costs least.
    pub thrift: bool,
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
    /// The project chose it, so the caller must check that it sends the conversation to no new provider.
    pub from_project: bool,
}

/// The default of `observeAfterTokens`.
pub const OBSERVE_AFTER: Tokens = Tokens(10_000);
/// The default of `reflectAfterTokens`.
pub const REFLECT_AFTER: Tokens = Tokens(20_000);
/// The default of `compactAfterTokens`.
pub const COMPACT_AFTER: Tokens = Tokens(81_000);

const THINKING_LEVELS: &[&str] = &["off", "minimal", "low", "medium", "high", "xhigh", "max"];

impl Memory {
    pub(crate) fn read(sources: &Sources, report: &mut Report) -> Self {
        let mut keys = Keys::new("observational-memory.", report);
        keys.add_file(sources.global_host.as_ref(), Format::ByExtension);
        let project = keys.add_file(sources.project_host.as_ref(), Format::ByExtension);
        keys.add_variable(&sources.env, "PI_OBSERVATIONAL_MEMORY_PASSIVE", "passive", switch);

        let pool_max = keys.get("observationsPoolMaxTokens", tokens, Tokens(20_000));
        let half = pool_max.times(0.5);
        let pool_target = keys.optional("observationsPoolTargetTokens", below(pool_max), half.0);
        let models = models(&mut keys, project);
        let mode = keys.get("compactAfterTokensMode", one_of(&["calibrated", "ratio"]), "calibrated");
        let ratio = keys.get("compactAfterTokensRatio", share, 0.68);
        let memory = Self {
            compact_after_ratio: (mode == "ratio").then_some(ratio),
            compact_after_tokens: keys.optional("compactAfterTokens", tokens, COMPACT_AFTER.0),
            observe_after_tokens: keys.optional("observeAfterTokens", tokens, OBSERVE_AFTER.0),
            reflect_after_tokens: keys.optional("reflectAfterTokens", tokens, REFLECT_AFTER.0),
            observer_chunk_max_tokens: keys.optional(
                "observerChunkMaxTokens",
                tokens_in(256..=u64::MAX),
                "automatic",
            ),
            observations_pool_max_tokens: pool_max,
            observations_pool_target_tokens: pool_target.unwrap_or(half),
            pool_target_is_set: pool_target.is_some(),
            agent_max_turns: keys.get("agentMaxTurns", whole(1), 16),
            agent_max_tokens: keys.get("agentMaxTokens", tokens, Tokens(32_000)),
            model: models.last().cloned(),
            global_model: models.into_iter().find(|model| !model.from_project),
            show_worker_notifications: keys.get("showWorkerNotifications", flag, true),
            passive: keys.get("passive", flag, false),
            debug_log: keys.get("debugLog", flag, false),
            workers: keys.optional("workers", flag, "automatic"),
            thrift: keys.get("thrift", flag, true),
        };
        keys.name_unknown(v2_advice);
        memory
    }
}

/// Each layer's model, lowest first. A model is one value: its parts never mix across layers.
fn models(keys: &mut Keys<'_>, project: Option<LayerId>) -> Vec<WorkerModel> {
    fn part(parts: &[(LayerId, impl ToString)], layer: LayerId) -> Option<String> {
        parts.iter().find(|(from, _)| *from == layer).map(|(_, part)| part.to_string())
    }
    let complete = keys.in_each_layer("model", |json: &Json| {
        let has_both = !json["provider"].is_null() && !json["id"].is_null();
        Reading::of(has_both.then_some(()), "{provider, id}")
    });
    let providers = keys.in_each_layer("model.provider", name);
    let ids = keys.in_each_layer("model.id", name);
    let levels = keys.in_each_layer("model.thinking", one_of(THINKING_LEVELS));
    let model_of = |(layer, ())| {
        let (provider, id, thinking) = (part(&providers, layer)?, part(&ids, layer)?, part(&levels, layer));
        Some((layer, WorkerModel { provider, id, thinking, from_project: Some(layer) == project }))
    };
    let (layers, models): (Vec<LayerId>, Vec<WorkerModel>) =
        complete.into_iter().filter_map(model_of).unzip();

    let (layer, model) = (layers.last().copied(), models.last());
    let chosen = model.map(|model| format!("{}/{}", model.provider, model.id));
    keys.list("model", chosen.as_deref().unwrap_or("the session's"), layer);
    let thinking = model.and_then(|model| model.thinking.as_deref());
    keys.list("model.thinking", thinking.unwrap_or("low"), thinking.and(layer));
    models
}

fn below(pool_max: Tokens) -> impl Kind<Tokens> {
    move |json: &Json| match tokens(json) {
        Reading::Good(target) if target >= pool_max => {
            Reading::Bad(format!("less than observationsPoolMaxTokens ({})", pool_max.0))
        }
        reading => reading,
    }
}

fn switch(text: &str) -> Option<Json> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true.into()),
        "0" | "false" | "no" | "off" => Some(false.into()),
        _ => None,
    }
}

/// What to write instead of a key of pi-observational-memory 2.
fn v2_advice(key: &str) -> Option<String> {
    let advice = match key {
        "observationThresholdTokens" => "use observeAfterTokens",
        "compactionThresholdTokens" => "use compactAfterTokens",
        "reflectionThresholdTokens" => {
            "use reflectAfterTokens, observationsPoolMaxTokens or observationsPoolTargetTokens"
        }
        "compactionModel" => "use model",
        "thinkingLevel" => "use model.thinking",
        "observerMaxTurnsPerRun" | "reflectorMaxTurnsPerPass" | "prunerMaxTurnsPerPass" => {
            "use agentMaxTurns"
        }
        "compactionMaxToolCalls" => "nothing replaces it",
        _ => return None,
    };
    Some(format!("a V2 key, which is ignored; {advice}"))
}
