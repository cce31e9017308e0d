//! Text without its case and accents, so that `autenticacion` finds `Autenticación`.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::char::decompose_compatible;

use crate::words::{is_accent, is_unspaced};

/// `text` in lower case and without accents.
pub(crate) fn normalize(text: &str) -> String {
    Normalized::of(text).text().to_ascii_lowercase()
}

/// A text with its non-ASCII characters normalized, and a map from its offsets back to the original's.
/// ASCII keeps its case, so that most texts need no copy.
pub(crate) struct Normalized<'a> {
    original: &'a str,
    text: Cow<'a, str>,
    /// After each character that normalizing made longer or shorter: the offset here, and in the original.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Normalized<'a> {
    pub(crate) fn of(original: &'a str) -> Self {
        let mut shifts = Vec::new();
        if original.is_ascii() {
            return Self { original, text: original.into(), shifts };
        }
        let mut text = String::with_capacity(original.len());
        for (at, character) in original.char_indices() {
            let start = text.len();
            push_normalized(character, &mut text);
            if text.len() - start != character.len_utf8() {
                shifts.push((text.len(), at + character.len_utf8()));
            }
        }
        Self { original, text: text.into(), shifts }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The whole characters of the original that `range` was normalized from.
    pub(crate) fn original(&self, range: Range<usize>) -> Range<usize> {
        self.original.floor_char_boundary(self.offset(range.start))
            ..self.original.ceil_char_boundary(self.offset(range.end))
    }

    /// The offset in the original that corresponds to `at` in the normalized text.
    fn offset(&self, at: usize) -> usize {
        let next = self.shifts.partition_point(|&(normalized, _)| normalized <= at);
        let (normalized, original) = self.shifts[..next].last().copied().unwrap_or_default();
        // Inside a character that grew, counting on would run past its end.
        let limit = self.shifts.get(next).map_or(self.original.len(), |&(_, original)| original);
        (original + at - normalized).min(limit)
    }
}

/// Appends `character` in lower case and without accents. ASCII is appended as it is.
fn push_normalized(character: char, text: &mut String) {
    // Scripts without spaces have no case, and Hangul would come apart into its letters.
    if character.is_ascii() || is_unspaced(character) {
        return text.push(character);
    }
    decompose_compatible(character, |part| {
        // Going through upper case turns `ß` into `ss`, and `ς` into `σ`.
        for letter in part.to_uppercase().flat_map(char::to_lowercase).filter(|&letter| !is_accent(letter)) {
            // Unicode gives these no decomposition.
            match letter {
                'ø' => text.push('o'),
                'ł' => text.push('l'),
                'đ' => text.push('d'),
                'æ' => text.push_str("ae"),
                'œ' => text.push_str("oe"),
                _ => text.push(letter),
            }
        }
    });
}
