//! Why a request to a model failed.

use jiff::{SignedDuration, Timestamp};
use om_text::Pattern;

use crate::reset;

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    kind: ErrorKind,
    message: String,
    retry_after: Option<SignedDuration>,
}

/// The failures that call for different answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request does not fit the model's window. The next one is smaller.
    Overflow,
    /// The request alone exceeds the account's tokens per minute, so waiting would not help. The next
    /// one is smaller.
    TooLargeForRate,
    /// The limit on the reply is more than the model or the account allows. The next request asks for less.
    OutputLimit,
    /// Too many requests for now. The same one is sent again later.
    RateLimit,
    /// The account's allowance is spent. None of the provider's models is asked until it resets.
    Quota,
    /// The key or the login was refused, or there is none. The person is told to check it.
    Auth,
    /// Anything else. The same request is sent again later.
    Other,
}

// Providers have no common error codes, and hosts pass on only the text.
static TOO_LARGE_FOR_RATE: Pattern = Pattern::new(r"(?is) request\stoo\slarge .* (per\smin | \bI?TPM\b)");
static OUTPUT_LIMIT: Pattern = Pattern::new(
    r"(?i) fewer\smax_tokens
    | \bmax_?(completion_?|output_?)?tokens\W* (is\stoo\slarge | must\sbe\s(less|at\smost|<) | exceeds | \d+\s>\s\d)",
);
static QUOTA: Pattern = Pattern::new(
    r#"(?i) quota | usage.?limit | billing | out\sof\sbudget | allowance | "code" \s*:\s* "?1308\b
    | (available|credit|insufficient) \sbalance | reached \s (your\smonthly|today's)"#,
);
static RATE_LIMIT: Pattern =
    Pattern::new(r"(?i) rate.?limit | too\smany\srequests | throttl | please\swait | ^service\sunavailable");
static OVERFLOW: Pattern = Pattern::new(
    r"(?i) context [\s_]? (length|window|size|limit) | (prompt|input) \s (is\s)? too\slong | too[\s_]large
    | (prompt|input) \s (length|token\scount) | token\slimit | too\smany\stokens
    | exceeds \s (max\slength | the\slimit\sof\s\d) | reduce\sthe\slength | body\sexceeds",
);
static AUTH: Pattern = Pattern::new(r"(?i) api[\s_-]?key | unauthori[sz]ed | authenticat");
/// An HTTP status, in the places where hosts put one.
static STATUS: Pattern =
    Pattern::new(r#"(?i) (?: ^ | \( | http\s | status (?:\s?code)? [\s":=]* ) ([45]\d\d) \b"#);

impl ModelError {
    /// From the provider's or the host's own words, which are read for the error's kind.
    pub fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        let status = STATUS.captures(message.as_bytes()).and_then(|found| reset::parse(&found[1]));
        Self { kind: ErrorKind::of(status, &message), message, retry_after: None }
    }

    /// From an HTTP status and the body that came with it.
    pub fn from_status(status: u16, body: &str) -> Self {
        Self::of_kind(ErrorKind::of(Some(status), body), format!("{status}: {body}"))
    }

    /// For a client that knows the kind itself.
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    /// Adds how long the provider asked us to wait, as in a `Retry-After` header.
    #[must_use]
    pub fn with_retry_after(self, wait: SignedDuration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the provider refused the request as too large for the model's window.
    pub fn is_overflow(&self) -> bool {
        self.kind == ErrorKind::Overflow
    }

    /// When the provider says that it will answer again.
    pub(crate) fn resets_at(&self, now: Timestamp) -> Option<Timestamp> {
        let wait = self.retry_after.or_else(|| reset::wait_named_in(&self.message, now))?;
        now.checked_add(wait.min(reset::LONGEST_WAIT)).ok().filter(|&at| at > now)
    }
}

impl ErrorKind {
    /// The kind of the error with this HTTP `status` and `text`. The order matters: the texts of the
    /// first kinds also mention billing, rate limits or sizes.
    fn of(status: Option<u16>, text: &str) -> Self {
        if TOO_LARGE_FOR_RATE.is_in(text) {
            Self::TooLargeForRate
        } else if OUTPUT_LIMIT.is_in(text) && !text.contains("context") {
            Self::OutputLimit
        } else if QUOTA.is_in(text) || status == Some(402) {
            Self::Quota
        } else if RATE_LIMIT.is_in(text) || status == Some(429) {
            Self::RateLimit
        } else if OVERFLOW.is_in(text) || status == Some(413) {
            Self::Overflow
        } else if AUTH.is_in(text) || status == Some(401) {
            Self::Auth
        } else {
            Self::Other
        }
    }
}
