//! The types and ranges that a key can have.

use std::ops::RangeInclusive;

use om_tokens::Tokens;
use serde::Deserialize;
use serde_json::Value as Json;

/// Judges what a file or variable gives for a key.
pub(crate) trait Kind<T>: Fn(&Json) -> Reading<T> {}

impl<T, F: Fn(&Json) -> Reading<T>> Kind<T> for F {}

/// What a [`Kind`] makes of one value.
pub(crate) enum Reading<T> {
    Good(T),
    /// Brought into range: the value to use, and what was expected.
    Adjusted(T, String),
    /// What was expected.
    Bad(String),
}

impl<T> Reading<T> {
    /// `Good` if there is a value, and otherwise `Bad`.
    pub(crate) fn of(value: Option<T>, expected: impl Into<String>) -> Self {
        value.map_or_else(|| Self::Bad(expected.into()), Self::Good)
    }

    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Reading<U> {
        match self {
            Self::Good(value) => Reading::Good(convert(value)),
            Self::Adjusted(value, expected) => Reading::Adjusted(convert(value), expected),
            Self::Bad(expected) => Reading::Bad(expected),
        }
    }
}

pub(crate) fn flag(json: &Json) -> Reading<bool> {
    Reading::of(json.as_bool(), "true or false")
}

pub(crate) fn text(json: &Json) -> Reading<String> {
    Reading::of(json.as_str().map(str::to_owned), "text")
}

pub(crate) fn name(json: &Json) -> Reading<String> {
    Reading::of(json.as_str().map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned), "a name")
}

pub(crate) fn names(json: &Json) -> Reading<Vec<String>> {
    Reading::of(Vec::deserialize(json).ok(), "a list that holds only names")
}

pub(crate) fn one_of(words: &'static [&'static str]) -> impl Kind<&'static str> {
    move |json: &Json| {
        Reading::of(words.iter().copied().find(|word| json == word), format!("one of {}", words.join(", ")))
    }
}

pub(crate) fn share(json: &Json) -> Reading<f64> {
    Reading::of(json.as_f64().filter(|&share| 0.0 < share && share < 1.0), "a number between 0 and 1")
}

/// A whole number of `least` or more. As in JavaScript, `1e4` and `10000.0` are whole.
pub(crate) fn whole<T: TryFrom<u64>>(least: u64) -> impl Kind<T> {
    move |json: &Json| match json.as_f64().filter(|&number| number.fract() == 0.0 && number >= least as f64) {
        Some(number) => Reading::of(T::try_from(number as u64).ok(), "a smaller number"),
        None => Reading::Bad(format!("a whole number, {least} or more")),
    }
}

pub(crate) fn tokens(json: &Json) -> Reading<Tokens> {
    whole(1)(json).map(Tokens)
}

/// Any number, rounded and clamped to `range`.
pub(crate) fn clamped_to(range: RangeInclusive<u64>, json: &Json) -> Reading<u64> {
    let expected = match (range.start(), range.end()) {
        (least, &u64::MAX) => format!("a whole number, {least} or more"),
        (least, most) => format!("a whole number from {least} to {most}"),
    };
    let Some(number) = json.as_f64() else { return Reading::Bad(expected) };
    let clamped = (number.round() as u64).clamp(*range.start(), *range.end());
    if clamped as f64 == number { Reading::Good(clamped) } else { Reading::Adjusted(clamped, expected) }
}

/// A count of tokens, clamped to `range`. Zero is refused rather than raised, since whoever wrote it did
/// not mean the minimum.
pub(crate) fn tokens_in(range: RangeInclusive<u64>) -> impl Kind<Tokens> {
    move |json: &Json| match tokens(json) {
        Reading::Good(_) => clamped_to(range.clone(), json).map(Tokens),
        bad => bad,
    }
}
