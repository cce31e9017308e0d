use std::borrow::Cow;
use std::ops::Range;

use regex::bytes::Captures;

use crate::Pattern;

const MASK: &str = "[masked]";

/// `text` with `[masked]` in place of each key, token and password that its shape gives away.
///
/// A general scanner knows more providers, but takes source code such as `AccessToken: raw.Token`
/// for a secret, and most of what a coding agent reads is source code.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    for (pattern, secret_in) in SHAPES {
        // Making room for captures costs more than searching a short text.
        if pattern.is_in(text) {
            secrets
                .extend(pattern.captures_iter(text.as_bytes()).filter_map(|found| secret_in(text, &found)));
        }
    }
    if secrets.is_empty() {
        return text.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut end) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        if secret.start >= end {
            masked.extend([&text[end..secret.start], MASK]);
        }
        end = end.max(secret.end);
    }
    (masked + &text[end..]).into()
}

/// Says which part of a match is the secret, if any is.
type Judge = fn(&str, &Captures) -> Option<Range<usize>>;

static SHAPES: [(&Pattern, Judge); 2] = [(&MARKED, marked), (&ASSIGNED, assigned)];

/// Secrets that a prefix or a frame marks as such. In each branch the one group is the secret.
static MARKED: Pattern = Pattern::new(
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
    | (?i:authorization) ["']?[:=]\x20*["']? (?i:basic|token)\x20+ ([[:alnum:]+/]{8,}=*)
    | :// [\w.%+-]* : ([^\s/@"'`$<{\[*][^\s/"'`]*) @ [\w\[]          # a URL's password
    | hooks\.slack\.com/services/ ([\w/]{20,})
    # A private key, also one that is cut short, numbered by line or inside a JSON string.
    | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*----- (?:\s|\\[nr])*
      ( (?: (?:[\w-]+:\x20.* | \d+[:|\t])? (?:\s|\\[nr])* [[:alnum:]+/=]{16,} (?:\s|\\[nr])* | [\w-]+:\x20.*\s+ )+
        (?: (?:\d+[:|\t])? [[:alnum:]+/=]+ (?:\s|\\[nr])* )?? (?:\d+[:|\t])? -----END
      | (?: (?:\d+[:|\t])? [[:alnum:]+/=]{16,} (?:\s|\\[nr])* )+ )
    "#,
);

fn marked(text: &str, found: &Captures) -> Option<Range<usize>> {
    let range = found.iter().skip(1).flatten().next()?.range();
    let secret = text[range.clone()].trim_end_matches("-----END").trim_end();
    // `sk-learn-compatible-estimator` and `Bearer authentication_scheme` are words.
    let could_be_words = secret.starts_with("sk-") || found.name("bearer").is_some();
    let is_secret =
        !could_be_words || secret.contains(|character: char| character.is_ascii_digit()) || is_random(secret);
    is_secret.then(|| range.start..range.start + secret.len())
}

/// A value given to a name that says it is secret. Most such lines are source code.
static ASSIGNED: Pattern = Pattern::new(
    r#"
    (?: (?<password> (?i:passw(?:or)?d|passphrase) | _PASS | _PWD )
      | (?i:secret|token|credentials?|(?:api|access|secret|private|auth|account|signing|encryption)[_-]?key)
      | _KEY(?:_BASE)? )
    (?: \\?["']? (?<sign> [\x20\t]* (?::=|=>|[:=]) [\x20\t]* ) | \x20 )
    (?<quote> \\?["'] )? (?<value> [\w+!@\#^*-] [\w+/=.~!@\#$%^*?:-]{5,} ) (?<call> [(\[<] )?
    "#,
);

fn assigned(text: &str, found: &Captures) -> Option<Range<usize>> {
    let range = found.name("value").filter(|_| found.name("call").is_none())?.range();
    let value = &text[range.clone()];
    let before = &text[..found.get(0)?.start()];
    if value.contains("://")
        || value.contains("::")
        || ["PUBLIC", "CACHE"].iter().any(|kind| before.ends_with(kind))
    {
        return None;
    }
    // With only a space between them, it is an option of a command, or else prose.
    let Some(sign) = found.name("sign") else {
        let is_option = before.trim_end_matches(|next: char| next.is_ascii_alphabetic()).ends_with('-');
        return (is_option && is_random(value)).then_some(range);
    };
    // A person chose a password, so it need not look random; it is enough that it cannot be code.
    let is_chosen = found.name("password").is_some_and(|name| {
        let in_environment = sign.as_bytes() == b"=" && !name.as_bytes().iter().any(u8::is_ascii_lowercase);
        let is_word = value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_.-*".contains(&byte));
        let may_be_code =
            value.contains(['.', '_']) || value.starts_with(['*', '!']) || sign.as_bytes().starts_with(b" ");
        in_environment || !is_word && (found.name("quote").is_some() || !may_be_code)
    });
    (is_chosen || is_random(value)).then_some(range)
}

/// Names and paths change between letters, digits and capitals once a word; keys do so all the time.
fn is_random(value: &str) -> bool {
    const LEAST_BYTES: usize = 12;
    const MOST_BYTES_PER_CHANGE: usize = 4;
    let changes = value.as_bytes().windows(2).filter(|pair| {
        let (a, b) = (pair[0], pair[1]);
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && (a.is_ascii_digit() != b.is_ascii_digit() || a.is_ascii_lowercase() && b.is_ascii_uppercase())
    });
    let is_hex = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_hex || value.len() >= LEAST_BYTES && changes.count() * MOST_BYTES_PER_CHANGE >= value.len()
}

pub(crate) fn preload() {
    SHAPES.iter().for_each(|(pattern, _)| pattern.preload());
}
