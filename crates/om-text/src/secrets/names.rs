//! What a name says of its value.

use crate::Pattern;

/// The end of a name that may be a secret's, from the word that suggests it. It is for text in lower
/// case: ignoring case would give the regex too many spellings to search for quickly.
pub(super) static HINT: Pattern =
    Pattern::new(r"(?: pass | pw | secret | token | key | cred | auth | salt | sig | sess ) [\w-]*");

/// The kind of secret that a name suggests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Holds {
    /// A person chose it, so it can be any word or number.
    Password,
    /// A key or a token. A small number under such a name is a count, and a path is where it is kept.
    Key,
    /// A secret only if it looks like one, as with `storageKey` or `TOKEN_URL`.
    Unsure,
}

/// Last words that only say which copy of a secret this is, as in `API_KEY_PROD`.
const VARIANTS: [&str; 16] = [
    "base",
    "value",
    "hash",
    "confirm",
    "confirmation",
    "old",
    "new",
    "prod",
    "production",
    "live",
    "staging",
    "dev",
    "test",
    "local",
    "b64",
    "base64",
];
/// Before `key`, these make it a secret.
const SECRET_KEYS: [&str; 17] = [
    "api",
    "access",
    "secret",
    "private",
    "auth",
    "account",
    "signing",
    "encryption",
    "master",
    "license",
    "app",
    "client",
    "subscription",
    "hmac",
    "jwt",
    "shared",
    "service",
];
/// Before `key`, these make it no secret, however random its value looks.
const OPEN_KEYS: [&str; 7] = ["public", "pub", "cache", "primary", "foreign", "partition", "idempotency"];

/// What `name` holds, in any convention: `db_password`, `apiKey`, `X-Auth-Token`, `PGPASSWORD`.
pub(super) fn holds(name: &str) -> Option<Holds> {
    let lowered = snake_case(name);
    let mut words: Vec<&str> = lowered.split('_').filter(|word| !word.is_empty()).collect();
    while words.last().is_some_and(|word| VARIANTS.contains(word) || word.parse::<u32>().is_ok()) {
        words.pop();
    }
    let last = words.pop()?.trim_end_matches(|character: char| character.is_ascii_digit());
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));

    if ends_with(&["password", "passwd", "passphrase", "storepass", "keypass", "requirepass", "sshpass"]) {
        return Some(Holds::Password);
    }
    if ends_with(&["secret", "token", "credential", "credentials", "sessionid", "sessid"])
        || ["pass", "pw", "pwd", "dbpass"].contains(&last)
    {
        return Some(Holds::Key);
    }
    if let Some(prefix) = last.strip_suffix("key") {
        let kind = if prefix.is_empty() { words.last().copied().unwrap_or_default() } else { prefix };
        let holds = if SECRET_KEYS.contains(&kind) { Holds::Key } else { Holds::Unsure };
        return (!OPEN_KEYS.contains(&kind)).then_some(holds);
    }
    // `token_id` only identifies a secret.
    let is_unsure = ["auth", "authorization", "salt", "sig", "signature"].contains(&last)
        || last != "id" && mentions_secret(name);
    is_unsure.then_some(Holds::Unsure)
}

/// Whether `name` has a word for a secret anywhere in it.
pub(super) fn mentions_secret(name: &str) -> bool {
    let words = ["password", "passwd", "pass", "pwd", "secret", "token", "key", "credential"];
    // Plurals count too. `pass` only looks like one.
    snake_case(name)
        .split('_')
        .any(|word| words.contains(&word.strip_suffix('s').unwrap_or(word)) || word == "pass")
}

fn snake_case(name: &str) -> String {
    let mut snake = String::with_capacity(name.len() + 4);
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_ascii_uppercase() && (previous.is_ascii_lowercase() || previous.is_ascii_digit()) {
            snake.push('_');
        }
        snake.push(if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '_' });
        previous = character;
    }
    snake
}
