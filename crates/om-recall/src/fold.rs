//! Text without its case and accents, so that `autenticacion` finds `Autenticación`.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::char::decompose_compatible;

use crate::words::{is_accent, is_unspaced};

/// `text` in lower case and without accents.
pub(crate) fn fold(text: &str) -> String {
    Folded::of(text).text().to_ascii_lowercase()
}

/// A text with all but its ASCII folded, and the way back from a place in it to the original.
/// ASCII keeps its case, so that most texts need no copy.
pub(crate) struct Folded<'a> {
    original: &'a str,
    text: Cow<'a, str>,
    /// After each character that folding made longer or shorter: the offset here, and in the original.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Folded<'a> {
    pub(crate) fn of(original: &'a str) -> Self {
        let mut shifts = Vec::new();
        if original.is_ascii() {
            return Self { original, text: original.into(), shifts };
        }
        let mut text = String::with_capacity(original.len());
        for (at, character) in original.char_indices() {
            let start = text.len();
            push_folded(character, &mut text);
            if text.len() - start != character.len_utf8() {
                shifts.push((text.len(), at + character.len_utf8()));
            }
        }
        Self { original, text: text.into(), shifts }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The whole characters of the original that `range` was folded from.
    pub(crate) fn original(&self, range: Range<usize>) -> Range<usize> {
        self.original.floor_char_boundary(self.offset(range.start))
            ..self.original.ceil_char_boundary(self.offset(range.end))
    }

    fn offset(&self, at: usize) -> usize {
        let next = self.shifts.partition_point(|&(folded, _)| folded <= at);
        let (folded, original) = self.shifts[..next].last().copied().unwrap_or_default();
        // Inside a character that grew, counting on would run past its end.
        let limit = self.shifts.get(next).map_or(self.original.len(), |&(_, original)| original);
        (original + at - folded).min(limit)
    }
}

fn push_folded(character: char, text: &mut String) {
    // Scripts without spaces have no case, and Hangul would come apart into its letters.
    if character.is_ascii() || is_unspaced(character) {
        return text.push(character);
    }
    decompose_compatible(character, |part| {
        // By way of upper case, `ß` meets `ss`, and `ς` meets `σ`.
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
