use crate::Tokens;

/// How many tokens the provider counts for each one of ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration(f64);

impl Calibration {
    /// Evidence assumed for a ratio of one, so that the first small turns do not swing it.
    const PRIOR: f64 = 1_000.0;
    /// Tokenizers differ by less than this; beyond it the usage measured something else.
    const RANGE: (f64, f64) = (0.7, 2.5);

    /// From the same stretch of conversation as we counted it and as the provider did.
    pub fn from_totals(ours: Tokens, provider: Tokens) -> Self {
        let ratio = (provider.as_f64() + Self::PRIOR) / (ours.as_f64() + Self::PRIOR);
        Self(ratio.clamp(Self::RANGE.0, Self::RANGE.1))
    }

    /// Our count as the provider would give it.
    pub fn to_provider(self, ours: Tokens) -> Tokens {
        ours.times(self.0)
    }

    /// A limit in the provider's tokens as a budget in ours.
    pub fn to_ours(self, provider: Tokens) -> Tokens {
        provider.times(self.0.recip())
    }
}

impl Default for Calibration {
    fn default() -> Self {
        Self(1.0)
    }
}
