use std::fmt;

use om_tokens::Tokens;
use serde::{Deserialize, Serialize};

use crate::{Cache, Measure, Triggers, thrift};

/// The share of the conversation that a compaction must free, unless the request would not fit without it.
const WORTH_A_COMPACTION: f64 = 0.2;
/// A limit that no compaction can meet must not cause one a turn: each must free this share of the context.
const WORTH_FALLING_SHORT: f64 = 0.25;

/// Whether to compact now. The only place that decides it.
pub fn decide(triggers: &Triggers, situation: &Situation) -> Decision {
    let mut decision = Decision::Wait;
    for limit in limits(triggers, situation).filter(|limit| limit.now + situation.incoming >= limit.at) {
        let Situation { measure, removable, .. } = situation;
        let enough = match limit.now + situation.incoming - *removable < limit.at {
            true if limit.reason == Reason::Window => Tokens::ZERO,
            true => measure.conversation().times(WORTH_A_COMPACTION),
            false => measure.context.times(WORTH_FALLING_SHORT),
        };
        if *removable > enough {
            return Decision::Compact(if limit.now >= limit.at { limit.reason } else { Reason::Preflight });
        }
        if decision == Decision::Wait && limit.now >= limit.at {
            decision = Decision::Futile(limit.reason);
        }
    }
    let thrifty = triggers.thrift.and_then(|prices| thrift::reason(&prices, situation));
    thrifty.map_or(decision, Decision::Compact)
}

/// The trigger that is nearest.
pub fn next_trigger(triggers: &Triggers, situation: &Situation) -> Limit {
    let measure = &situation.measure;
    let window = Limit { reason: Reason::Window, now: measure.context, at: triggers.brim() };
    let thrift = triggers.thrift.map(|prices| Limit {
        reason: Reason::Thrift,
        now: measure.context,
        at: measure.context + thrift::distance(&prices, situation),
    });
    limits(triggers, situation).chain(thrift).min_by_key(Limit::distance).unwrap_or(window)
}

/// What a decision rests on. Sizes are in the provider's tokens unless they say otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Situation {
    /// The next request, without `incoming`.
    pub measure: Measure,
    /// The messages in view, by our count.
    pub source: Tokens,
    /// What a compaction would take out of view, with what the summary has over its room.
    pub removable: Tokens,
    /// The file text among that which the agent is still using.
    pub in_use: Tokens,
    /// The summary now in view.
    pub summary: Tokens,
    /// A prompt that is about to be sent, with its images.
    pub incoming: Tokens,
    /// The agent has finished, and a new prompt is arriving.
    pub between_runs: bool,
    /// The provider's cache.
    pub cache: Cache,
}

/// What to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Compact.
    Compact(Reason),
    /// A limit is passed, but a compaction would free too little.
    Futile(Reason),
    /// Nothing is due.
    Wait,
}

/// Why a compaction happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// The context reached its ceiling.
    Ceiling,
    /// Too little is left for the reply.
    Reserve,
    /// The window is nearly full.
    Window,
    /// The messages in view reached their limit.
    SourceTokens,
    /// The context reached the fixed threshold.
    Threshold,
    /// The window is as full as allowed.
    Percentage,
    /// The incoming prompt would pass a limit.
    Preflight,
    /// Carrying the old turns costs more than replacing them.
    Thrift,
    /// The cache is gone, so a smaller context costs nothing to start.
    ColdCache,
    /// The provider refused a request as too large.
    Overflow,
    /// The person asked us.
    Manual,
    /// The host asked, for itself or for the person.
    Requested,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ceiling => "token ceiling",
            Self::Reserve => "reply reserve",
            Self::Window => "full window",
            Self::SourceTokens => "source tokens",
            Self::Threshold => "token threshold",
            Self::Percentage => "window percentage",
            Self::Preflight => "preflight",
            Self::Thrift => "thrift",
            Self::ColdCache => "cold cache",
            Self::Overflow => "overflow",
            Self::Manual => "on request",
            Self::Requested => "asked by the host",
        })
    }
}

/// A trigger, with where its metric stands and where it fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// Which trigger.
    pub reason: Reason,
    /// Its metric now.
    pub now: Tokens,
    /// Its metric when it fires.
    pub at: Tokens,
}

impl Limit {
    /// How far off it is.
    pub fn distance(&self) -> Tokens {
        self.at - self.now
    }
}

/// The live limits, in the order in which they are tried. Safety comes first, and trusts an estimate;
/// the threshold and the percentage wait for the provider's own figure.
fn limits(triggers: &Triggers, situation: &Situation) -> impl Iterator<Item = Limit> {
    let Measure { context, first_request, .. } = situation.measure;
    let gate = |first: Tokens| {
        triggers.min_growth.filter(|_| situation.summary > Tokens::ZERO).map(|gap| first + gap)
    };
    let percent =
        triggers.percent_line().zip(first_request).map(|(line, first)| line.max(gate(first).unwrap_or(line)));
    [
        (Reason::Ceiling, context, triggers.ceiling),
        (Reason::Reserve, context, triggers.reserve_line()),
        (Reason::Window, context, Some(triggers.brim())),
        (Reason::SourceTokens, situation.source, triggers.source),
        (Reason::Threshold, context, first_request.and(triggers.threshold)),
        (Reason::Percentage, context, percent),
    ]
    .into_iter()
    .filter_map(|(reason, now, at)| Some(Limit { reason, now, at: at? }))
}
