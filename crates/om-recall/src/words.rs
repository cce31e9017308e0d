//! Where words, and the parts of names, begin and end.

/// A shorter stem is in too many other words.
const LEAST_STEM_BYTES: usize = 4;

/// Whether a word begins or ends at byte `at`. An underscore joins.
pub(crate) fn is_word_edge(text: &str, at: usize) -> bool {
    let joins = |c: char| c == '_' || is_word_char(c);
    !(text[..at].ends_with(joins) && text[at..].starts_with(joins))
}

/// Whether a word, or a part of `snake_case`, `camelCase` or `HTTPServer`, begins or ends at byte `at`.
pub(crate) fn is_part_edge(text: &str, at: usize) -> bool {
    let mut after = text[at..].chars();
    let (Some(before), Some(next)) = (text[..at].chars().next_back(), after.next()) else { return true };
    if !is_word_char(before) || !is_word_char(next) {
        return true;
    }
    // A capital starts a part after a small letter or a digit, and before a small letter: `HTTP|Server`.
    let follows_small = !before.is_uppercase() && !is_accent(before);
    next.is_uppercase() && (follows_small || after.next().is_some_and(char::is_lowercase))
}

/// The parts of a name or a path. A script without spaces gives each pair of neighbours.
pub(crate) fn parts(text: &str) -> Vec<&str> {
    let mut edges: Vec<usize> =
        text.char_indices().map(|(at, _)| at).filter(|&at| is_part_edge(text, at)).collect();
    edges.push(text.len());
    let unspaced_at = |at: usize| text[at..].starts_with(is_unspaced);
    let part = |(index, pair): (usize, &[usize])| {
        let start = pair[0];
        let end = pair[1];
        match (unspaced_at(start), unspaced_at(end)) {
            // Each unspaced character has edges of its own, so the next edge ends its neighbour.
            (true, true) => Some(&text[start..edges[index + 2]]),
            // The last of several is already in the pair before.
            (true, false) if text[..start].ends_with(is_unspaced) => None,
            _ => Some(&text[start..end]).filter(|part| part.starts_with(char::is_alphanumeric)),
        }
    };
    edges.windows(2).enumerate().filter_map(part).collect()
}

/// An English word without its ending, if enough is left to search for.
pub(crate) fn stem(word: &str) -> Option<&str> {
    ["ing", "ies", "ed", "es", "s", "y"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .filter(|stem| stem.len() >= LEAST_STEM_BYTES)
}

/// Whether `c` is a letter, a digit or an accent, in a script that has spaces between its words.
fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c) || is_accent(c)
}

/// The combining marks that people leave out when they type: those of Latin, Greek and Cyrillic, and the
/// vowel points of Hebrew and Arabic. In other scripts a mark makes another letter.
pub(crate) fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{5c1}'..='\u{5c2}' | '\u{64b}'..='\u{655}')
}

/// Thai, Lao, Burmese, Khmer, kana and Han; and Hangul, whose words take particles without a space.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}
