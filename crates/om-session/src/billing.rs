//! What a provider charges beyond its list of four prices, and what a host says that a reply cost.

use om_tokens::Tokens;
use serde::Deserialize;
use serde_json::Value;

use crate::{Prices, Usage};

/// Prices that apply to the whole of a request once it is large enough.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct PriceTier {
    /// They apply to a request larger than this.
    #[serde(rename = "inputTokensAbove", alias = "inputThreshold")]
    pub above: Tokens,
    /// The prices.
    #[serde(flatten)]
    pub prices: Prices,
}

/// What a host recorded of one request's cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Receipt {
    /// The tokens that it is for.
    pub usage: Usage,
    /// The provider's own figure if it gives one, and otherwise the host's. Zero if neither is known.
    pub dollars: f64,
    /// Most of what it wrote to the cache is kept for an hour.
    pub cached_for_an_hour: bool,
}

impl Receipt {
    /// The receipt in the JSON of an entry or a message of Pi or oh-my-pi.
    pub fn find(json: &str) -> Option<Self> {
        // Inside a string the quotes would be escaped, so this finds a key without parsing the whole reply.
        const KEY: &str = r#""usage":{"#;
        let start = memchr::memmem::rfind(json.as_bytes(), KEY.as_bytes())? + KEY.len() - "{".len();
        let fields = Value::deserialize(&mut serde_json::Deserializer::from_str(&json[start..])).ok()?;
        let usage = Usage::deserialize(&fields).ok()?;
        let for_an_hour = fields["cacheWrite1h"].as_u64().or(fields["cttl"]["ephemeral1h"].as_u64());
        Some(Self {
            usage,
            dollars: fields["cost"]["total"].as_f64().unwrap_or_default().max(0.0),
            cached_for_an_hour: for_an_hour
                .is_some_and(|tokens| Tokens(tokens) > usage.cache_write.times(0.5)),
        })
    }
}

/// A model's prices for requests of any size, as corrected by what it has really charged.
#[derive(Clone, Debug, PartialEq)]
pub struct Tariff {
    listed: Prices,
    tiers: Vec<PriceTier>,
    caches_for_an_hour: bool,
    /// What was billed for each dollar that the list asks: a discount, a priority fee or a gateway's fee.
    billed_share: f64,
}

/// Anthropic's price for a cache write that lasts an hour, in units of the input price.
const HOUR_WRITE_PRICE: f64 = 2.0;

impl Tariff {
    /// From the model's price list alone.
    pub fn new(listed: Prices, tiers: &[PriceTier]) -> Self {
        Self { listed, tiers: tiers.to_vec(), caches_for_an_hour: false, billed_share: 1.0 }
    }

    /// Corrects the prices by `receipt`, on the assumption that later requests are billed as that one
    /// was.
    pub fn learn(&mut self, receipt: &Receipt) {
        if receipt.usage.cache_write > Tokens::ZERO {
            self.caches_for_an_hour = receipt.cached_for_an_hour;
        }
        // Reset first, so that `of` gives the list price.
        self.billed_share = 1.0;
        let listed = self.of(&receipt.usage);
        if receipt.dollars > 0.0 && listed > 0.0 {
            self.billed_share = receipt.dollars / listed;
        }
    }

    /// The prices for a request of this size.
    pub fn at(&self, size: Tokens) -> Prices {
        let tier = self.tiers.iter().filter(|tier| size > tier.above).max_by_key(|tier| tier.above);
        let listed = tier.map_or(self.listed, |tier| tier.prices);
        let cache_write =
            if self.caches_for_an_hour { HOUR_WRITE_PRICE * listed.input } else { listed.cache_write };
        Prices {
            input: listed.input * self.billed_share,
            output: listed.output * self.billed_share,
            cache_read: listed.cache_read * self.billed_share,
            cache_write: cache_write * self.billed_share,
        }
    }

    /// Dollars for one request.
    pub fn of(&self, usage: &Usage) -> f64 {
        self.at(usage.prompt()).of(usage)
    }
}
