use std::ops::RangeInclusive;

use om_tokens::Tokens;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value as Json};
use wildmatch::WildMatch;

use crate::Sources;
use crate::keys::{Keys, LayerId};
use crate::kinds::{Reading, clamped_to, flag, tokens_in};
use crate::report::Report;
use crate::source::Format;

/// `compact.json`: when to compact, and the degeneration guard.
#[derive(Clone, Debug, PartialEq)]
pub struct Compact {
    /// Whether Throughline starts compactions.
    pub enabled: bool,
    /// How readily thrift compacts.
    pub frequency: Frequency,
    /// How full the window may get, 1 to 99. Unset: [`THRESHOLD_PERCENT`].
    pub threshold_percent: Option<u8>,
    /// A ceiling on the context, which acts whatever `min_growth_tokens` says.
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
    /// Read through [`for_model`](Self::for_model).
    models: Vec<ModelThresholds>,
}

/// An entry of `models`. `None` leaves the file's own value; `Some(None)` turns a limit off.
#[derive(Clone, Debug, PartialEq)]
struct ModelThresholds {
    /// An id, or `provider/id`, in which `*` stands for any text and `?` for one character.
    pattern: WildMatch,
    threshold_percent: Option<u8>,
    threshold_tokens: Option<Tokens>,
    max_tokens: Option<Option<Tokens>>,
    min_growth_tokens: Option<Option<Tokens>>,
}

/// How often the person wants compactions, where no threshold of theirs decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Frequency {
    /// A smaller context, and less of it word for word.
    More,
    /// Where the bill is least.
    Usual,
    /// More of the conversation word for word, for a larger bill.
    Less,
}

/// The default of `thresholdPercent`.
pub const THRESHOLD_PERCENT: u8 = 80;
/// The default of `thresholdTokens`.
pub const THRESHOLD_TOKENS: Tokens = Tokens(150_000);

const TOKEN_RANGE: RangeInclusive<u64> = 1_000..=4_000_000;

/// Each environment variable, and the key that it overrides.
const VARIABLES: [(&str, &str); 3] = [
    ("PIFY_COMPACT_THRESHOLD", "thresholdPercent"),
    ("PIFY_COMPACT_MAX_TOKENS", "maxTokens"),
    ("PIFY_COMPACT_MIN_GROWTH", "minGrowthTokens"),
];

impl Compact {
    pub(crate) fn read(sources: &Sources, report: &mut Report) -> Self {
        let mut keys = Keys::new("", report);
        // The project's file, if it can be read, takes the place of the global one; the two are not merged.
        let mut file = None;
        for candidate in [&sources.project_compact, &sources.global_compact].into_iter().flatten() {
            if keys.add_file(Some(candidate), Format::Json).is_some() {
                file = Some(candidate);
                break;
            }
        }
        add_variables(&mut keys, sources);
        let (layer, by_model) = keys.in_each_layer("models", groups).pop().unzip();
        if let Some(entries) = &by_model {
            keys.report_value("models", &Vec::from_iter(entries.keys().cloned()).join(", "), layer);
        }
        let mut compact = Self {
            enabled: keys.get("enabled", flag, true),
            frequency: keys.get("frequency", frequency, Frequency::Usual),
            threshold_percent: keys.optional("thresholdPercent", percent, THRESHOLD_PERCENT),
            max_tokens: keys.get("maxTokens", limit_or_off, None),
            min_growth_tokens: keys.get("minGrowthTokens", limit_or_off, None),
            threshold_tokens: keys.optional("thresholdTokens", tokens_in(TOKEN_RANGE), THRESHOLD_TOKENS.0),
            reserve_aware: keys.get("reserveAware", flag, true),
            anchors: keys.get("anchors", flag, true),
            preflight: keys.get("preflight", flag, true),
            degeneration_guard: keys.get("degenerationGuard", flag, true),
            degeneration_min_run: keys.get("degenerationMinRun", run_length, 200),
            models: Vec::new(),
        };
        keys.report_unknown(|_| None);
        if let Some((file, entries)) = file.zip(by_model) {
            for (pattern, entry) in entries {
                let key = format!("models.{pattern}");
                let mut keys = Keys::new("", report);
                keys.add(&format!("{}, {key}", file.name), entry);
                add_variables(&mut keys, sources);
                compact.models.push(ModelThresholds::read(&pattern, keys));
            }
        }
        compact
    }

    /// These settings, with the thresholds of the entry in `models` that fits this model most closely: one
    /// that names it exactly, or else the one whose pattern spells out the most.
    #[must_use]
    pub fn for_model(&self, provider: &str, id: &str) -> Self {
        let general = Self { models: Vec::new(), ..*self };
        let fits = |entry: &&ModelThresholds| {
            entry.pattern.matches(id) || entry.pattern.matches(&format!("{provider}/{id}"))
        };
        let closeness = |entry: &&ModelThresholds| {
            let pattern = entry.pattern.pattern_chars();
            let spelled_out = pattern.iter().filter(|character| !matches!(character, '*' | '?')).count();
            let is_exact = spelled_out == pattern.len();
            (is_exact, spelled_out)
        };
        let Some(entry) = self.models.iter().filter(fits).max_by_key(closeness) else { return general };
        Self {
            threshold_percent: entry.threshold_percent.or(self.threshold_percent),
            threshold_tokens: entry.threshold_tokens.or(self.threshold_tokens),
            max_tokens: entry.max_tokens.unwrap_or(self.max_tokens),
            min_growth_tokens: entry.min_growth_tokens.unwrap_or(self.min_growth_tokens),
            ..general
        }
    }
}

impl ModelThresholds {
    fn read(pattern: &str, mut keys: Keys) -> Self {
        /// The value of the highest layer.
        fn last<T>(values: Vec<(LayerId, T)>) -> Option<T> {
            values.into_iter().next_back().map(|(_, value)| value)
        }
        let thresholds = Self {
            pattern: WildMatch::new_case_insensitive(pattern),
            threshold_percent: last(keys.in_each_layer("thresholdPercent", percent)),
            threshold_tokens: last(keys.in_each_layer("thresholdTokens", tokens_in(TOKEN_RANGE))),
            max_tokens: last(keys.in_each_layer("maxTokens", limit_or_off)),
            min_growth_tokens: last(keys.in_each_layer("minGrowthTokens", limit_or_off)),
        };
        keys.report_unknown(|_| Some("not a key that a model can have of its own; ignored".into()));
        thresholds
    }
}

/// Lays the environment's variables over `keys`. A variable outranks the file, and so also the file's
/// entry for a model.
fn add_variables(keys: &mut Keys, sources: &Sources) {
    for (name, key) in VARIABLES {
        keys.add_variable(&sources.env, name, key, |text| text.parse::<Number>().ok().map(Json::Number));
    }
}

fn groups(json: &Json) -> Reading<Map<String, Json>> {
    Reading::of(json.as_object().cloned(), "a group of thresholds for each model")
}

fn frequency(json: &Json) -> Reading<Frequency> {
    Reading::of(Frequency::deserialize(json).ok(), "one of more, usual, less")
}

fn percent(json: &Json) -> Reading<u8> {
    clamped_to(1..=99, json).map(|percent| percent as u8)
}

fn run_length(json: &Json) -> Reading<usize> {
    clamped_to(8..=u64::MAX, json).map(|length| length as usize)
}

/// A limit in tokens; zero or less turns it off.
fn limit_or_off(json: &Json) -> Reading<Option<Tokens>> {
    match json.as_f64() {
        Some(..=0.0) => Reading::Good(None),
        _ => clamped_to(TOKEN_RANGE, json).map(|limit| Some(Tokens(limit))),
    }
}
