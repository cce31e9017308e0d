use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Names a tool result in a notice: `r` and ten hex digits.
///
/// It derives from the call's id and the result's text, because a host may shape a result before
/// the result has an entry id. Anything that already has an entry id goes by that.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Handle(String);

impl Handle {
    const DIGITS: usize = 10;

    /// The handle of the original `text` that answered the call `call_id`.
    pub fn of(call_id: &str, text: &str) -> Self {
        Self(format!("r{}", short_hash([call_id, text], Self::DIGITS)))
    }

    /// `text` as a handle, if it has the form of one.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('r')?;
        (digits.len() == Self::DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| Self(text.to_ascii_lowercase()))
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The first `digits` (at most 64) hex digits of a SHA-256 over `parts`. Stored ids depend on it.
pub fn short_hash<'a>(parts: impl IntoIterator<Item = &'a str>, digits: usize) -> String {
    // No UTF-8 text holds this byte, so `["ab", "c"]` and `["a", "bc"]` differ.
    const SEPARATOR: [u8; 1] = [0xff];
    let hash =
        parts.into_iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update(SEPARATOR));
    let mut hex = format!("{:x}", hash.finalize());
    hex.truncate(digits);
    hex
}
