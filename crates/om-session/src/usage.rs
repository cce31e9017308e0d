use std::ops::AddAssign;

use om_tokens::Tokens;
use serde::{Deserialize, Serialize};

/// A request counts as a cache hit if it read more than this share of the request that it extends.
const HIT_SHARE: f64 = 0.5;

/// What a provider reported for one request. The three kinds of input do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// Input that the cache neither held nor took.
    pub input: Tokens,
    /// The reply, reasoning included.
    pub output: Tokens,
    /// Input read from the cache.
    pub cache_read: Tokens,
    /// Input written to the cache.
    pub cache_write: Tokens,
}

impl Usage {
    /// The size of the request.
    pub fn prompt(&self) -> Tokens {
        self.input + self.cache_read + self.cache_write
    }

    /// Whether the cache served most of the `earlier` request that this one extends.
    pub fn is_cache_hit(&self, earlier: Tokens) -> bool {
        self.cache_read > earlier.times(HIT_SHARE)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
    }
}

/// A model's prices, in dollars per million tokens. All zero when it declares none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Prices {
    /// Uncached input.
    pub input: f64,
    /// Output.
    pub output: f64,
    /// A cache hit; zero when the provider has no cache.
    pub cache_read: f64,
    /// A cache write; zero when it costs no more than input.
    pub cache_write: f64,
}

impl Prices {
    /// The usual ratios between a provider's prices, which also hold for a subscription's quota. They weigh one
    /// request against another, and are never shown as dollars.
    pub const USUAL: Self = Self { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25 };

    /// Whether the model declares a price for input. One that does not counts as having no prices.
    pub fn are_known(&self) -> bool {
        self.input > 0.0
    }

    /// Dollars for one request.
    pub fn of(&self, usage: &Usage) -> f64 {
        (usage.input.as_f64() * self.input + usage.output.as_f64() * self.output) / 1e6
            + self.resend(usage.cache_read)
            + self.send(usage.cache_write)
    }

    /// Dollars to send tokens that the cache does not hold.
    pub fn send(&self, tokens: Tokens) -> f64 {
        tokens.as_f64() * self.cache_write.max(self.input) / 1e6
    }

    /// Dollars to send tokens again while the cache is warm.
    pub fn resend(&self, tokens: Tokens) -> f64 {
        tokens.as_f64() * if self.cache_read > 0.0 { self.cache_read } else { self.input } / 1e6
    }
}
