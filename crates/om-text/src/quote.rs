//! Quoting a tool's text. Control codes are removed before masking, since one beside a key hides its shape.

use std::borrow::Cow;

use crate::{clip, mask_secrets, one_line, printable};

/// How many bytes past the end of a gist are masked too, so that a key which the cut would split is still
/// recognised.
const MARGIN: usize = 4_000;
/// Enough of an id or a query to recognise it.
const ECHO_BYTES: usize = 60;

/// `text` without control codes or keys.
pub fn masked(text: &str) -> Cow<'_, str> {
    match printable(text) {
        Cow::Borrowed(text) => mask_secrets(text),
        Cow::Owned(text) => mask_secrets(&text).into_owned().into(),
    }
}

/// The start of `text` on one line, [`masked`].
pub fn gist(text: &str, max_bytes: usize) -> String {
    one_line(&masked(&clip(text.trim_start(), max_bytes + MARGIN)), max_bytes)
}

/// An id or a query as an error repeats it.
pub fn echo(input: &str) -> String {
    gist(input, ECHO_BYTES)
}

#[cfg(test)]
mod tests {
    #[test]
    fn row_22_a_key_between_colour_codes_is_masked() {
        let key = format!("ghp_{}", "aB3dE5fG7hJ9".repeat(3));
        let line = super::gist(&format!("token \x1b[32m{key}\x1b[0m end"), 200);
        assert!(line.ends_with("end") && !line.contains(&key[4..]), "{line}");
    }
}
