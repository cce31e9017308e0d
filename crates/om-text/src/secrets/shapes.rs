//! Secrets that their own shape gives away, wherever they stand.

use std::ops::Range;

use regex::bytes::Captures;

use crate::Pattern;

/// In each branch the one group is the secret.
pub(super) static SHAPE: Pattern = Pattern::new(
    r#"
      (?:\b|\\[nt]) (
          sk-[\w-]{20,}                                              # Anthropic, OpenAI, OpenRouter, DeepSeek
        | (?:gh[pousr]|npm|hf|gsk|r8|whsec|[sr]k_live|[sr]k_test|shpat|dop_v1|sbp)_[[:alnum:]]{20,}
        | (?:github_pat_|glpat-|glrt-|gldt-|xai-|pplx-|pypi-AgE|GOCSPX-|AIza|ya29\.|SG\.|hvs\.)[\w.-]{19,}\w
        | (?:xox[abeprs]|xapp)-\d[\w-]{10,}                          # Slack
        | A[KS]IA[A-Z0-9]{16}\b                                      # AWS
        | AGE-SECRET-KEY-1[A-Z0-9]+
        | eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]*                            # JWT
      )
    | \b[Bb]earer\x20+ (?<bearer> [\w.~+/-]{16,}=* )
    | (?:hooks\.slack\.com/services | discord(?:app)?\.com/api/webhooks)/ ([\w/-]{20,})
    # A private key, also one that is cut short, numbered by line or inside a JSON string.
    | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*----- (?:\s|\\[nr])*
      ( (?: (?:[\w-]+:\x20.* | \d+[:|\t])? (?:\s|\\[nr])* [[:alnum:]+/=]{16,} (?:\s|\\[nr])* | [\w-]+:\x20.*\s+ )+
        (?: (?:\d+[:|\t])? [[:alnum:]+/=]+ (?:\s|\\[nr])* )?? (?:\d+[:|\t])? -----END
      | (?: (?:\d+[:|\t])? [[:alnum:]+/=]{16,} (?:\s|\\[nr])* )+ )
    "#,
);

/// The secret in a match of [`SHAPE`]. `None` if it is only words that start as a key does.
pub(super) fn secret_in(text: &str, found: &Captures) -> Option<Range<usize>> {
    let range = found.iter().skip(1).flatten().next()?.range();
    let secret = text[range.clone()].trim_end_matches("-----END").trim_end();
    // `sk-learn-compatible-estimator` and `Bearer authentication_scheme` are words.
    let could_be_words = secret.starts_with("sk-") || found.name("bearer").is_some();
    let is_secret =
        !could_be_words || secret.contains(|character: char| character.is_ascii_digit()) || is_random(secret);
    is_secret.then(|| range.start..range.start + secret.len())
}

/// Whether `value` looks generated: long hex, or frequent changes between letters, digits and capitals. A
/// name or a path has about one such change a word.
pub(super) fn is_random(value: &str) -> bool {
    const LEAST_BYTES: usize = 12;
    const MOST_BYTES_PER_CHANGE: usize = 4;
    /// A key of 128 bits.
    const LEAST_HEX_DIGITS: usize = 32;
    let changes = value.as_bytes().array_windows().filter(|[a, b]| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && (a.is_ascii_digit() != b.is_ascii_digit() || a.is_ascii_lowercase() && b.is_ascii_uppercase())
    });
    let is_hex =
        value.len() >= LEAST_HEX_DIGITS && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_hex || value.len() >= LEAST_BYTES && changes.count() * MOST_BYTES_PER_CHANGE >= value.len()
}
