use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::tz::offset;
use jiff::{SignedDuration, Timestamp};
use om_text::Pattern;
use regex::bytes::Captures;

use crate::ModelError;
use crate::listing::data_line;

/// Why a job did not finish.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{}", data_line(.0, MESSAGE_BYTES))]
    Provider(String),
    #[error("the model did not answer in time")]
    TimedOut,
    #[error("cancelled")]
    Cancelled,
    #[error("the model's context window is too small for the request")]
    NoRoom,
    #[error("the model answered without calling its tool")]
    NoCall,
    #[error("the model's answer was cut off at the output limit")]
    CutOff,
    #[error("the model repeated itself")]
    Repetition,
    #[error("the model did not correct its call: {}", data_line(.0, MESSAGE_BYTES))]
    Uncorrected(String),
}

const MESSAGE_BYTES: usize = 300;
/// No quota lasts longer, so a later reset is a misreading.
const LONGEST_RESET: SignedDuration = SignedDuration::from_hours(31 * 24);

// Providers have no common error codes, and hosts pass on only the text.
static OVERFLOW: Pattern = Pattern::new(
    r"(?i) context [\s_]? (length|window|size) | (prompt|input) \s (is\s)? too\slong | too[\s_]large
    | ^413\b | \(413\) | (prompt|input) \s (length|token\scount) | token\slimit | too\smany\stokens
    | exceeds \s (max\slength | the\slimit\sof\s\d) | reduce\sthe\slength | body\sexceeds",
);
static THROTTLE: Pattern =
    Pattern::new(r"(?i) rate.?limit | too\smany\srequests | throttl | ^429\b | ^service\sunavailable");
static QUOTA: Pattern = Pattern::new(
    r#"(?i) quota | usage.?limit | billing | out\sof\sbudget | allowance | "code" \s*:\s* "?1308\b
    | (available|credit|insufficient) \sbalance | reached \s (your\smonthly|today's)"#,
);
static RESET_IN: Pattern = Pattern::new(
    r#"(?i) (?: (?:again|retry|resets?) \s (?:in|after) | server\srequested | retry_?delay"?: ) [\s~"]*
    ( (?: [0-9.]+ \s? [a-z]+ [\s,]* (?:and\s)? )+ )"#,
);
static SPAN: Pattern = Pattern::new(r"([0-9.]+) \s? (ms|milli|s|mo|m|h|d|w)");
static RESET_IN_MS: Pattern = Pattern::new(r"(?i) retry-after-ms \s?[:=]\s? (\d+)");
static RESET_AT: Pattern = Pattern::new(
    r"(?: [Rr]esets? \s (?:at|on) | 将在 ) \s? (\d{4}-\d\d-\d\d [\sT] [0-9:.]{7,}\d) (Z | [+-]\d\d:?\d\d)?",
);
static RESET_AT_EPOCH: Pattern = Pattern::new(r#"resets_at"?: \s? (\d{10})\b"#);

impl Failure {
    /// The model answered, however badly, so what was valid in its answers can be kept.
    pub(crate) fn is_misbehaviour(&self) -> bool {
        matches!(self, Self::NoCall | Self::CutOff | Self::Repetition | Self::Uncorrected(_))
    }

    /// The request and its reply do not fit the model's real window.
    pub(crate) fn is_overflow(&self) -> bool {
        matches!(self, Self::Provider(text)
            if OVERFLOW.is_in(text) && !THROTTLE.is_in(text) && !QUOTA.is_in(text))
    }

    pub(crate) fn is_quota(&self) -> bool {
        matches!(self, Self::Provider(text) if QUOTA.is_in(text))
    }

    /// When the provider says that it will answer again.
    pub(crate) fn reset(&self, now: Timestamp) -> Option<Timestamp> {
        let Self::Provider(text) = self else { return None };
        let wait = reset_at(text.as_bytes())
            .map(|at| now.duration_until(at))
            .or_else(|| SignedDuration::try_from_secs_f64(seconds_to_reset(text.as_bytes())?).ok())?;
        now.checked_add(wait.min(LONGEST_RESET)).ok().filter(|&at| at > now)
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::Provider(error.to_string())
    }
}

fn seconds_to_reset(text: &[u8]) -> Option<f64> {
    if let Some(found) = RESET_IN_MS.captures(text) {
        return Some(parse::<f64>(&found[1])? / 1e3);
    }
    let spans = RESET_IN.captures(text)?[1].to_ascii_lowercase();
    let seconds = |span: Captures| {
        let unit = match &span[2] {
            b"ms" | b"milli" => 1e-3,
            b"s" => 1.0,
            b"m" => 60.0,
            b"h" => 3_600.0,
            b"d" => 86_400.0,
            b"w" => 7.0 * 86_400.0,
            _ => 30.0 * 86_400.0,
        };
        Some(parse::<f64>(&span[1])? * unit)
    };
    SPAN.captures_iter(&spans).map(seconds).sum()
}

fn reset_at(text: &[u8]) -> Option<Timestamp> {
    if let Some(found) = RESET_AT_EPOCH.captures(text) {
        return Timestamp::from_second(parse(&found[1])?).ok();
    }
    let found = RESET_AT.captures(text)?;
    match found.get(2) {
        Some(zone) => parse(&[&found[1], zone.as_bytes()].concat()),
        // Z.ai names no zone and means China's. For a provider further west, we only ask again early.
        None => offset(8).to_timestamp(parse::<DateTime>(&found[1])?).ok(),
    }
}

fn parse<T: FromStr>(bytes: &[u8]) -> Option<T> {
    str::from_utf8(bytes).ok()?.parse().ok()
}
