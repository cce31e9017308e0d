//! The hosts' own `compaction` settings.

use om_engine::{HOST_RESERVE, Host, ModelInfo, Tokens};
use serde_json::Value;

/// The keys that we follow in oh-my-pi, where the shim has to ask for each. Pi gives all of its own at once.
pub(crate) const OMP_COMPACTION_KEYS: [&str; 7] = [
    "enabled",
    "thresholdTokens",
    "thresholdPercent",
    "reserveTokens",
    "keepRecentTokens",
    "supersedeReads",
    "dropUseless",
];

/// oh-my-pi keeps at least this share of the window free.
const OMP_LEAST_RESERVE: f64 = 0.15;
/// Room is kept for a model's longest reply only if that is at most this share of the window. A larger limit
/// would cost the agent too much of it, and is seldom counted against the window.
const LONGEST_RESERVED_REPLY: f64 = 0.2;

/// The keys of the host's `compaction` settings that the person has set. Each value is read by itself, so an
/// invalid one does not affect the others.
#[derive(Clone, Debug, Default)]
pub struct HostCompaction(pub Value);

impl HostCompaction {
    /// Sets whether `host` compacts, its reserve and how much it keeps. An override for `model` wins over the
    /// general value.
    pub fn apply(&self, model: &ModelInfo, host: &mut Host) {
        let for_model = &self.0["modelOverrides"][format!("{}/{}", model.provider, model.id)];
        let tokens = |key: &str| for_model[key].as_u64().or(self.0[key].as_u64()).map(Tokens);
        host.compacts = self.0["enabled"] != false;
        host.reserve = tokens("reserveTokens");
        host.keep_recent = tokens("keepRecentTokens");
    }

    pub(crate) fn is_set(&self, key: &str) -> bool {
        !self.0[key].is_null()
    }

    /// The size at which oh-my-pi would compact by itself.
    pub(crate) fn omp_threshold(&self, window: Tokens) -> Tokens {
        let positive = |key: &str| self.0[key].as_f64().filter(|value| *value > 0.0);
        let reserve = positive("reserveTokens").map_or(HOST_RESERVE, |tokens| Tokens(tokens as u64));
        let by_tokens = positive("thresholdTokens").map(|tokens| Tokens(tokens as u64));
        let by_percent = positive("thresholdPercent").map(|percent| window.times(percent / 100.0));
        by_tokens.or(by_percent).unwrap_or(window - reserve.max(window.times(OMP_LEAST_RESERVE))).min(window)
    }

    /// The least reply reserve on oh-my-pi, unless the person has set a threshold. Unlike Pi, it asks for the
    /// model's longest reply however full the window is, and some providers refuse if the two do not fit.
    pub(crate) fn omp_least_reserve(&self, model: &ModelInfo) -> Option<Tokens> {
        let reply = Some(model.max_output).filter(|&most| most <= model.window.times(LONGEST_RESERVED_REPLY));
        (!self.has_threshold()).then(|| model.window.times(OMP_LEAST_RESERVE).max(reply.unwrap_or_default()))
    }

    /// Whether the person has set a threshold. oh-my-pi takes zero or less to mean none.
    pub(crate) fn has_threshold(&self) -> bool {
        ["thresholdTokens", "thresholdPercent"].iter().any(|key| self.0[key].as_f64() > Some(0.0))
    }
}
