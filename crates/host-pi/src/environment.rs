//! The host's models and its own compaction settings, as the engine needs them.

use std::collections::HashMap;

use jiff::SignedDuration;
use om_engine::{Json, ModelInfo, Prices, Tokens};
use om_settings::WorkerModel;
use om_text::one_line;
use serde::Deserialize;
use url::{Host, Url};

use crate::Extension;
use crate::protocol::ModelRef;

const DEFAULT_THINKING: &str = "low";

/// What may change while a session runs.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Environment {
    model: Option<HostModel>,
    /// Those of the configured worker models that the registry knows.
    worker_models: Vec<HostModel>,
    /// Only what the person has set.
    compaction: Json,
    /// oh-my-pi's `providers.cacheRetention`, and whether the session's login is a subscription.
    cache_retention: Option<String>,
    subscription: bool,
    /// oh-my-pi's `memory.backend`.
    memory_backend: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HostModel {
    provider: String,
    id: String,
    api: String,
    base_url: Option<String>,
    context_window: Option<f64>,
    max_tokens: Option<f64>,
    cost: Option<Prices>,
    /// Seconds, by retention.
    prompt_cache: Option<HashMap<String, f64>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HostCompaction {
    enabled: Option<bool>,
    reserve_tokens: Option<Tokens>,
    keep_recent_tokens: Option<Tokens>,
    model_overrides: HashMap<String, HostCompaction>,
}

impl HostModel {
    fn info(&self) -> ModelInfo {
        let long = retention_variable().as_deref() == Some("long");
        let seconds =
            self.prompt_cache.as_ref().and_then(|cache| cache.get(if long { "long" } else { "short" }));
        let url = self.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        ModelInfo {
            provider: self.provider.clone(),
            id: self.id.clone(),
            window: Tokens(self.context_window.unwrap_or_default() as u64),
            max_output: Tokens(self.max_tokens.unwrap_or_default() as u64),
            prices: self.cost.unwrap_or_default(),
            cache_lifetime: seconds.map(|&seconds| SignedDuration::from_secs(seconds as i64)),
            loopback: url.as_ref().and_then(Url::host).is_some_and(|host| match host {
                Host::Domain(name) => name == "localhost",
                Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
                Host::Ipv6(address) => address.is_loopback(),
            }),
        }
    }
}

impl Environment {
    /// oh-my-pi's models declare no lifetime, but on Anthropic's API its requests choose one.
    fn omp_cache_lifetime(&self) -> Option<SignedDuration> {
        let model = self.model.as_ref().filter(|model| model.api == "anthropic-messages")?;
        let chosen = Some(self.cache_retention.clone()?).filter(|retention| retention != "auto");
        let long = chosen.or_else(retention_variable).map_or(self.subscription, |chosen| chosen == "long");
        Some(SignedDuration::from_mins(match model.provider.as_str() {
            _ if long => 60,
            // There it also refreshes an idle cache three times, and stores no trace of that.
            "anthropic" => 20,
            _ => 5,
        }))
    }
}

fn retention_variable() -> Option<String> {
    std::env::var("PI_CACHE_RETENTION").ok()
}

impl Extension {
    pub(crate) fn set_environment(&mut self, environment: &Environment) {
        let mut model = environment.model.as_ref().map(HostModel::info).unwrap_or_default();
        model.cache_lifetime = model.cache_lifetime.or_else(|| environment.omp_cache_lifetime());
        let all: HostCompaction = environment.compaction.read().unwrap_or_default();
        self.omp.chosen = environment.compaction.read().unwrap_or_default();
        let own = all.model_overrides.get(&format!("{}/{}", model.provider, model.id));
        let host = &mut self.engine.host;
        host.compacts = all.enabled != Some(false);
        host.reserve = own.and_then(|own| own.reserve_tokens).or(all.reserve_tokens);
        host.keep_recent = own.and_then(|own| own.keep_recent_tokens).or(all.keep_recent_tokens);
        self.engine.model = model;

        self.model_warnings.clear();
        if let backend @ ("hindsight" | "mnemopi") = environment.memory_backend.as_str() {
            self.warn_of_model(format!(
                "its `recall` tool takes the place of {backend}'s, which has the same name."
            ));
        }
        self.worker_choice = self.allowed_worker_model();
        self.engine.worker_model = self.worker_choice.clone().and_then(|choice| {
            let mut known = environment.worker_models.iter();
            let found = known.find(|model| (&model.provider, &model.id) == (&choice.provider, &choice.id));
            if found.is_none() {
                self.warn_of_model(format!(
                    "the worker model {} is not available, so workers use the session's model.",
                    name(&choice)
                ));
            }
            found.map(HostModel::info)
        });
    }

    /// The models that the shim should look up.
    pub(crate) fn configured_worker_models(&self) -> Vec<ModelRef> {
        let memory = &self.engine.settings().memory;
        let configured = memory.model.iter().chain(&memory.global_model);
        configured.map(|model| ModelRef { provider: model.provider.clone(), id: model.id.clone() }).collect()
    }

    /// A cloned project may not send the conversation to a provider that the person does not already use.
    fn allowed_worker_model(&mut self) -> Option<WorkerModel> {
        let memory = &self.engine.settings().memory;
        let (chosen, global) = (memory.model.clone()?, memory.global_model.clone());
        let is_used = self.global_providers.contains(&chosen.provider)
            || self.engine.model.provider == chosen.provider
            || global.as_ref().is_some_and(|global| global.provider == chosen.provider);
        if is_used || !chosen.from_project {
            return Some(chosen);
        }
        self.warn_of_model(format!(
            "this project's worker model {} is ignored, because neither the session nor your global settings use \
             that provider. Set it in your global settings to allow it.",
            name(&chosen),
        ));
        global
    }

    /// The model that workers call, and how hard it thinks.
    pub(crate) fn worker_target(&self) -> (ModelRef, Option<String>) {
        let model = self.engine.worker_model.as_ref().unwrap_or(&self.engine.model);
        let thinking = self
            .worker_choice
            .as_ref()
            .and_then(|choice| choice.thinking.as_deref())
            .unwrap_or(DEFAULT_THINKING);
        (
            ModelRef { provider: model.provider.clone(), id: model.id.clone() },
            (thinking != "off").then(|| thinking.into()),
        )
    }

    fn warn_of_model(&mut self, text: String) {
        self.model_warnings.push(text.clone());
        self.warn_once(text);
    }
}

fn name(model: &WorkerModel) -> String {
    one_line(&format!("{}/{}", model.provider, model.id), 120)
}
