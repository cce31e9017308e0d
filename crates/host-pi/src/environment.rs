//! The host's models and settings, as the shim reports them.

use std::collections::HashMap;

use jiff::SignedDuration;
use om_engine::{ModelInfo, PriceTier, Prices, Tokens};
use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;
use url::{Host, Url};

/// What may change while a session runs.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub(crate) struct Environment {
    pub(crate) model: Option<HostModel>,
    /// Those of the configured worker models that the registry knows.
    pub(crate) worker_models: Vec<HostModel>,
    /// Of the host's `compaction` settings, only what the person has set.
    #[serde(default)]
    #[ts(type = "unknown")]
    pub(crate) compaction: Value,
    /// oh-my-pi's `providers.cacheRetention`.
    pub(crate) cache_retention: Option<String>,
    /// oh-my-pi's login for this model is a subscription.
    pub(crate) subscription: Option<bool>,
    /// oh-my-pi's `memory.backend`.
    pub(crate) memory_backend: Option<String>,
}

/// A model in the host's registry, without its keys.
#[derive(Debug, Default, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
#[ts(optional_fields)]
pub(crate) struct HostModel {
    pub(crate) provider: String,
    pub(crate) id: String,
    pub(crate) api: String,
    base_url: Option<String>,
    context_window: Option<f64>,
    max_tokens: Option<f64>,
    #[ts(optional, type = "object")]
    cost: Option<Box<Cost>>,
    /// The cache's lifetime in seconds, by retention.
    #[ts(optional, type = "object")]
    prompt_cache: Option<HashMap<String, f64>>,
    /// Pi asks its provider to drop thinking from before a change of the history.
    pub(crate) sends_drop_block: Option<bool>,
}

/// A model's price list. Pi gives it `tiers`, and oh-my-pi at most one, as `longContext`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cost {
    #[serde(flatten)]
    prices: Prices,
    #[serde(default)]
    tiers: Value,
    #[serde(default)]
    long_context: Value,
}

impl HostModel {
    /// The prices for large requests, in either host's form. A tier that cannot be read is left out.
    pub(crate) fn price_tiers(&self) -> Vec<PriceTier> {
        let listed = self
            .cost
            .iter()
            .flat_map(|cost| cost.tiers.as_array().into_iter().flatten().chain([&cost.long_context]));
        listed.filter_map(|tier| PriceTier::deserialize(tier).ok()).collect()
    }

    pub(crate) fn info(&self) -> ModelInfo {
        let retention = if retention_variable().as_deref() == Some("long") { "long" } else { "short" };
        let seconds = self.prompt_cache.as_ref().and_then(|cache| cache.get(retention));
        let url = self.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        ModelInfo {
            provider: self.provider.clone(),
            id: self.id.clone(),
            window: Tokens(self.context_window.unwrap_or_default() as u64),
            max_output: Tokens(self.max_tokens.unwrap_or_default() as u64),
            prices: self.cost.as_ref().map(|cost| cost.prices).unwrap_or_default(),
            cache_lifetime: seconds.map(|&seconds| SignedDuration::from_secs(seconds as i64)),
            loopback: url.as_ref().and_then(Url::host).is_some_and(|host| match host {
                Host::Domain(name) => name == "localhost",
                Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
                Host::Ipv6(address) => address.is_loopback(),
            }),
        }
    }
}

/// `PI_CACHE_RETENTION`, which tells both hosts how long a provider should keep its prompt cache.
pub(crate) fn retention_variable() -> Option<String> {
    std::env::var("PI_CACHE_RETENTION").ok()
}
