use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};

/// A number of tokens. Arithmetic saturates: a spent budget is zero, and a stored count cannot overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tokens(pub u64);

impl Tokens {
    /// No tokens.
    pub const ZERO: Self = Self(0);
    /// What providers charge for one image, near enough.
    pub const IMAGE: Self = Self(1_600);

    /// This many times `factor`, rounded down.
    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self((self.as_f64() * factor) as u64)
    }

    /// The count as a float, for prices and ratios.
    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }
}

/// Short, for people: `950`, `12.3k`, `150k`, `1.2M`.
impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scaled, unit) = match self.0 {
            ..1_000 => return self.0.fmt(f),
            // From 999,950 on, rounding would give `1000k`.
            1_000..999_950 => (self.as_f64() / 1e3, 'k'),
            _ => (self.as_f64() / 1e6, 'M'),
        };
        let digits = format!("{scaled:.1}");
        f.pad(&format!("{}{unit}", digits.trim_end_matches(".0")))
    }
}

impl Add for Tokens {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Tokens {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Tokens {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_short() {
        let shown = [950, 1_000, 12_340, 150_000, 999_999, 1_250_001].map(|n| Tokens(n).to_string());
        assert_eq!(shown, ["950", "1k", "12.3k", "150k", "1M", "1.3M"]);
    }
}
