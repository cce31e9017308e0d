use std::ops::RangeInclusive;

use om_tokens::Tokens;
use serde_json::{Number, Value as Json};

use crate::Sources;
use crate::keys::Keys;
use crate::kinds::{Reading, flag, held_to, tokens_in};
use crate::report::Report;
use crate::source::Format;

/// `compact.json`: when to compact, and the degeneration guard.
#[derive(Clone, Debug, PartialEq)]
pub struct Compact {
    /// Whether Throughline starts compactions.
    pub enabled: bool,
    /// How full the window may get, 1 to 99. Unset: [`THRESHOLD_PERCENT`].
    pub threshold_percent: Option<u8>,
    /// A ceiling on the context, which the growth gate does not hold back.
    pub max_tokens: Option<Tokens>,
    /// How much the context must grow after a compaction before the percentage acts again.
    pub min_growth_tokens: Option<Tokens>,
    /// The size of context at which to compact. Unset: [`THRESHOLD_TOKENS`].
    pub threshold_tokens: Option<Tokens>,
    /// Whether to compact when only the host's reserve is left of the window.
    pub reserve_aware: bool,
    /// Whether the host's summariser is given the anchors.
    pub anchors: bool,
    /// Whether an incoming prompt counts before it is sent.
    pub preflight: bool,
    /// Whether a reply that collapsed into repetition is repaired.
    pub degeneration_guard: bool,
    /// The shortest run that counts as a collapse.
    pub degeneration_min_run: usize,
}

/// The default of `thresholdPercent`.
pub const THRESHOLD_PERCENT: u8 = 80;
/// The default of `thresholdTokens`.
pub const THRESHOLD_TOKENS: Tokens = Tokens(150_000);

const TOKEN_RANGE: RangeInclusive<u64> = 1_000..=4_000_000;

const VARIABLES: [(&str, &str); 3] = [
    ("PIFY_COMPACT_THRESHOLD", "thresholdPercent"),
    ("PIFY_COMPACT_MAX_TOKENS", "maxTokens"),
    ("PIFY_COMPACT_MIN_GROWTH", "minGrowthTokens"),
];

impl Compact {
    pub(crate) fn read(sources: &Sources, report: &mut Report) -> Self {
        let mut keys = Keys::new("", report);
        // The project's file takes the place of the global one; the two are not merged.
        if keys.add_file(sources.project_compact.as_ref(), Format::Json).is_none() {
            keys.add_file(sources.global_compact.as_ref(), Format::Json);
        }
        for (name, key) in VARIABLES {
            keys.add_variable(&sources.env, name, key, |text| text.parse::<Number>().ok().map(Json::Number));
        }
        let compact = Self {
            enabled: keys.get("enabled", flag, true),
            threshold_percent: keys.optional("thresholdPercent", percent, THRESHOLD_PERCENT),
            max_tokens: keys.get("maxTokens", limit_or_off, None),
            min_growth_tokens: keys.get("minGrowthTokens", limit_or_off, None),
            threshold_tokens: keys.optional("thresholdTokens", tokens_in(TOKEN_RANGE), THRESHOLD_TOKENS.0),
            reserve_aware: keys.get("reserveAware", flag, true),
            anchors: keys.get("anchors", flag, true),
            preflight: keys.get("preflight", flag, true),
            degeneration_guard: keys.get("degenerationGuard", flag, true),
            degeneration_min_run: keys.get("degenerationMinRun", run_length, 200),
        };
        keys.name_unknown(|_| None);
        compact
    }
}

fn percent(json: &Json) -> Reading<u8> {
    held_to(1..=99, json).map(|percent| percent as u8)
}

fn run_length(json: &Json) -> Reading<usize> {
    held_to(8..=u64::MAX, json).map(|length| length as usize)
}

fn limit_or_off(json: &Json) -> Reading<Option<Tokens>> {
    match json.as_f64() {
        Some(..=0.0) => Reading::Good(None),
        _ => held_to(TOKEN_RANGE, json).map(|limit| Some(Tokens(limit))),
    }
}
