//! From the settings, the host and the model to the limits in force.

use std::fmt;

use om_compact::Triggers;
use om_session::{Body, Prices};
use om_settings::{COMPACT_AFTER, Compact, Frequency, THRESHOLD_PERCENT, THRESHOLD_TOKENS};
use om_tokens::Tokens;

use crate::engine::{AUTOCOMPACT, Autocompact};
use crate::{Engine, HOST_RESERVE, ModelInfo};

/// Pi caps a reply at 4,096 tokens short of the window, so less than this would cut replies off.
const LEAST_RESERVE: Tokens = Tokens(6_400);
/// The default reserve takes at most this share of the window, so that a small one has room for work.
const RESERVE_SHARE: f64 = 0.2;
/// To reach [`LEAST_RESERVE`], it may take this share.
const LEAST_RESERVE_SHARE: f64 = 0.4;
/// The person's own reserve, which may be meant for a larger window, takes at most this share.
const OWN_RESERVE_SHARE: f64 = 0.75;
/// Stands in for an undeclared window, and leaves the decision to the other triggers.
const UNKNOWN_WINDOW: Tokens = Tokens(1_000_000);

/// Factors on how much thrift must be able to free, for `frequency: more` and `less`. They move the shortest
/// conversation that it compacts on a warm cache from 40k tokens to 20k and 100k.
const MORE_OFTEN: f64 = 0.5;
const LESS_OFTEN: f64 = 2.5;

/// Why workers or triggers do not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The `passive` setting.
    Passive,
    /// `workers: false`.
    WorkersOff,
    /// `enabled: false` in `compact.json`.
    Disabled,
    /// `/autocompact off`.
    AutocompactOff,
    /// Another extension keeps the ledger.
    OtherMemory,
    /// A subagent's or an in-memory session.
    Ephemeral,
    /// The agent is using the one local server.
    SharedServer,
    /// The workers have spent all that they may.
    SpendingCap,
    /// This version of the host does not allow it.
    Host,
}

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passive => "passive",
            Self::WorkersOff => "workers: false",
            Self::Disabled => "enabled: false in compact.json",
            Self::AutocompactOff => "/autocompact off",
            Self::OtherMemory => "another extension keeps the memory",
            Self::Ephemeral => "subagent or in-memory session",
            Self::SharedServer => "the agent is using the local server",
            Self::SpendingCap => "they have reached their spending cap",
            Self::Host => "not possible in this version of the host",
        })
    }
}

impl ModelInfo {
    /// Whether its requests cost neither money nor quota: it has no prices, and is served locally.
    pub fn is_free(&self) -> bool {
        self.loopback && !self.prices.are_known()
    }
}

impl Engine {
    /// The entry that turns our triggers on or off for the rest of this branch.
    pub fn autocompact(on: bool) -> Body {
        Body::record(AUTOCOMPACT, &Autocompact { on })
    }

    /// Changes the settings of `compact.json` while the session runs.
    pub fn set_compaction(&mut self, settings: Compact) {
        self.settings.compact = settings;
    }

    /// Whether thrift decides when to compact, within the default thresholds.
    pub fn uses_thrift(&self) -> bool {
        self.is_thrifty() && !self.has_own_threshold()
    }

    /// Why our triggers are off, if they are.
    pub fn triggers_paused(&self) -> Option<Pause> {
        let by_choice = if self.settings.memory.passive {
            Some(Pause::Passive)
        } else {
            // `/autocompact` overrides `enabled` in `compact.json`.
            match self.derived.autocompact {
                Some(on) => (!on).then_some(Pause::AutocompactOff),
                None => (!self.settings.compact.enabled).then_some(Pause::Disabled),
            }
        };
        let host_lets_us_compact = self.host.can.append_at_turn_end || self.host.can.force_check;
        by_choice.or((!host_lets_us_compact).then_some(Pause::Host))
    }

    /// Whether thrift is on for this model. Unlike [`uses_thrift`](Self::uses_thrift), this holds under the
    /// person's own threshold too, where thrift still keeps the summary small.
    ///
    /// It is off for a local model, which has no bill to lower, and pays for each compaction with a slow
    /// prefill.
    pub(crate) fn is_thrifty(&self) -> bool {
        self.settings.memory.thrift && !self.model.is_free()
    }

    /// Whether the person has set a threshold, which replaces our defaults and thrift.
    pub fn has_own_threshold(&self) -> bool {
        let memory = &self.settings.memory;
        let compact = self.compact_settings();
        memory.compact_after_tokens.is_some()
            || compact.threshold_tokens.is_some()
            || compact.max_tokens.is_some()
            || memory.compact_after_ratio.is_some()
            || compact.threshold_percent.is_some()
    }

    fn compact_settings(&self) -> Compact {
        self.settings.compact.for_model(&self.model.provider, &self.model.id)
    }

    pub(crate) fn window(&self) -> Tokens {
        known(self.model.window).unwrap_or(UNKNOWN_WINDOW)
    }

    /// The limits that the settings give for this host and model, whether or not they are paused.
    pub(crate) fn triggers(&self) -> Triggers {
        let memory = &self.settings.memory;
        let compact = self.compact_settings();
        let window = self.window();
        let are_defaults = !self.has_own_threshold();
        let by_ratio = memory
            .compact_after_ratio
            .zip(known(self.model.window))
            .map(|(ratio, window)| window.times(ratio));
        // A ratio of an unknown window gives no limit, so the default stands in.
        let for_unknown_window = memory.compact_after_ratio.map(|_| COMPACT_AFTER);
        let prices = if self.model.prices.are_known() { self.prices() } else { Prices::USUAL };
        let least_reserve = LEAST_RESERVE.min(window.times(LEAST_RESERVE_SHARE));
        let default_reserve = HOST_RESERVE.min(window.times(RESERVE_SHARE)).max(least_reserve);
        let reserve =
            self.host.reserve.map_or(default_reserve, |own| own.min(window.times(OWN_RESERVE_SHARE)));
        Triggers {
            window,
            ceiling: compact.max_tokens,
            reserve: compact.reserve_aware.then_some(reserve),
            source: by_ratio.or(memory.compact_after_tokens).or(for_unknown_window),
            source_between_runs: (are_defaults && compact.frequency != Frequency::Less)
                .then_some(COMPACT_AFTER),
            threshold: compact.threshold_tokens.or(are_defaults.then_some(THRESHOLD_TOKENS)),
            percent: compact
                .threshold_percent
                .or((are_defaults && !self.host.compacts).then_some(THRESHOLD_PERCENT)),
            are_defaults,
            min_growth: compact.min_growth_tokens,
            thrift: self.uses_thrift().then_some(prices),
            patience: match compact.frequency {
                Frequency::More => Some(MORE_OFTEN),
                Frequency::Usual => None,
                Frequency::Less => Some(LESS_OFTEN),
            },
        }
    }
}

/// A limit that a model declares; `None` for zero, which means that it is unknown.
pub(crate) fn known(limit: Tokens) -> Option<Tokens> {
    (limit > Tokens::ZERO).then_some(limit)
}
