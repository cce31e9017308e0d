use crate::Tokens;

/// How many tokens the provider counts for each one of ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration(f64);

impl Calibration {
    /// Tokens added to both totals. They pull the ratio towards one, so that the first small turns do not
    /// swing it.
    const PRIOR: f64 = 1_000.0;
    /// Real tokenizers lie between these ratios; outside them the usage measured something else.
    const LEAST_RATIO: f64 = 0.7;
    const MOST_RATIO: f64 = 2.5;

    /// The ratio between two counts of the same stretch of conversation: ours and the provider's.
    pub fn from_totals(ours: Tokens, provider: Tokens) -> Self {
        let ratio = (provider.as_f64() + Self::PRIOR) / (ours.as_f64() + Self::PRIOR);
        Self(ratio.clamp(Self::LEAST_RATIO, Self::MOST_RATIO))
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
