//! Ids as people and models type them.

/// An id without the brackets, quotes or `id:` that it was copied with.
pub fn bare_id(text: &str) -> &str {
    let text = text.trim_matches(|c: char| !c.is_alphanumeric());
    match text.split_once([':', '=', ' ']) {
        Some((word, id)) if word.eq_ignore_ascii_case("id") => {
            id.trim_matches(|c: char| !c.is_alphanumeric())
        }
        _ => text,
    }
}
