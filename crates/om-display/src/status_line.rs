//! Our item in the host's footer.

use om_tokens::Tokens;

use crate::line::clean;

/// `Throughline 12.3k kept out`, then any notes that the person should not miss, such as `passive`.
pub fn status_line(kept_out: Tokens, notes: &[String]) -> String {
    notes
        .iter()
        .fold(format!("Throughline {kept_out} kept out"), |line, note| format!("{line} · {}", clean(note)))
}
