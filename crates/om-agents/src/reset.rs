//! When a provider says that it will answer again, read from the text of its error.

use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::tz::offset;
use jiff::{SignedDuration, Timestamp};
use om_text::Pattern;
use regex::bytes::Captures;

/// No quota lasts longer, so a later reset is a misreading.
pub(crate) const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(31 * 24);

/// `try again in 2h 15min`, `"retryDelay": "95s"`. It captures all the spans.
static RESET_IN: Pattern = Pattern::new(
    r#"(?i) (?: (?:again|retry|resets?) \s (?:in|after) | server\srequested | retry_?delay"?: ) [\s~"]*
    ( (?: [0-9.]+ \s? [a-z]+ [\s,]* (?:and\s)? )+ )"#,
);
/// One number, and the start of its unit.
static SPAN: Pattern = Pattern::new(r"([0-9.]+) \s? (ms|milli|s|mo|m|h|d|w)");
static RESET_IN_MS: Pattern = Pattern::new(r"(?i) retry-after-ms \s?[:=]\s? (\d+)");
/// `resets at 2026-01-05T11:30:00Z`, or the same in Chinese. It captures the time, and the zone if
/// there is one.
static RESET_AT: Pattern = Pattern::new(
    r"(?: [Rr]esets? \s (?:at|on) | 将在 ) \s? (\d{4}-\d\d-\d\d [\sT] [0-9:.]{7,}\d) (Z | [+-]\d\d:?\d\d)?",
);
static RESET_AT_EPOCH: Pattern = Pattern::new(r#"resets_at"?: \s? (\d{10})\b"#);

/// The wait that `text` names, as a span or as the time when it ends.
pub(crate) fn wait_named_in(text: &str, now: Timestamp) -> Option<SignedDuration> {
    let until = reset_at(text.as_bytes()).map(|at| now.duration_until(at));
    until.or_else(|| SignedDuration::try_from_secs_f64(seconds_to_reset(text.as_bytes())?).ok())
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
            // `mo`, for months.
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

pub(crate) fn parse<T: FromStr>(bytes: &[u8]) -> Option<T> {
    str::from_utf8(bytes).ok()?.parse().ok()
}
