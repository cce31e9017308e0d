//! Finds secrets in three ways: by their own shape, by their place in a URL, header or command, and
//! by the name that they are given to.

mod assignments;
mod bare;
mod literal;
mod names;
mod places;
mod shapes;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, RegexSet};

use crate::Pattern;

const MASK: &str = "[masked]";

/// `text` with `[masked]` in place of each key, token and password.
///
/// A literal that is given to a secret's name is masked whatever it looks like. A general scanner
/// knows more providers, but takes source code such as `AccessToken: raw.Token` for a secret, and
/// most of what a coding agent reads is source code.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let secrets = find_secrets(text);
    if secrets.is_empty() {
        return text.into();
    }
    let mut masked = String::with_capacity(text.len());
    let mut end = 0;
    for secret in secrets {
        // Secrets that overlap share one mask.
        if secret.start >= end {
            masked.extend([&text[end..secret.start], MASK]);
        }
        end = end.max(secret.end);
    }
    (masked + &text[end..]).into()
}

/// The bytes that [`mask_secrets`] hides, by where they start. They may overlap.
pub fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = assignments::secrets(text);
    // Most texts hold none of the patterns, and one pass shows that.
    if ANY_FINDER.is_match(text.as_bytes()) {
        for (pattern, secret_in) in FINDERS {
            secrets
                .extend(pattern.captures_iter(text.as_bytes()).filter_map(|found| secret_in(text, &found)));
        }
    }
    secrets.sort_by_key(|secret| secret.start);
    secrets
}

/// Says which part of a match is the secret, if any is.
type SecretIn = fn(&str, &Captures) -> Option<Range<usize>>;

static FINDERS: [(&Pattern, SecretIn); 3] = [
    (&shapes::SHAPE, shapes::secret_in),
    (&places::PLACE, places::secret_in),
    (&places::OPTION, places::secret_in),
];

static ANY_FINDER: LazyLock<RegexSet> = LazyLock::new(|| Pattern::set(&FINDERS.map(|(pattern, _)| pattern)));

pub(crate) fn preload() {
    LazyLock::force(&ANY_FINDER);
    FINDERS.iter().for_each(|(pattern, _)| pattern.preload());
    let patterns = [&names::HINT, &assignments::SIGN, &literal::REFERENCE, &bare::EXPRESSION, &bare::KEYWORD];
    patterns.into_iter().for_each(Pattern::preload);
}
