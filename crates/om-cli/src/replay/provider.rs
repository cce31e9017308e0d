//! A simulated provider with a prompt cache. It adds up what one side of the comparison is charged.

use jiff::SignedDuration;
use om_engine::{Prices, Timestamp, Tokens, Usage};

use super::report::Charge;
use super::terms::Terms;

/// Providers cache no shorter prefix.
const SMALLEST_CACHED: Tokens = Tokens(1_024);

pub struct Provider {
    prices: Prices,
    lifetime: SignedDuration,
    last_used: Option<Timestamp>,
    /// The charges since the last recorded reply.
    pub charge: Charge,
}

impl Provider {
    pub fn new(terms: &Terms) -> Self {
        Self {
            prices: terms.model.prices,
            lifetime: terms.cache_lifetime,
            last_used: None,
            charge: Charge::default(),
        }
    }

    /// Charges for the input of one of the agent's requests, of which `unchanged` repeats the last.
    pub fn request(&mut self, size: Tokens, unchanged: Tokens, now: Timestamp) -> Usage {
        let is_warm = self.last_used.is_some_and(|at| now.duration_since(at) <= self.lifetime);
        self.last_used = Some(now);
        let cache_read = if is_warm && unchanged >= SMALLEST_CACHED { unchanged } else { Tokens::ZERO };
        let usage = if self.prices.cache_read > 0.0 && size >= SMALLEST_CACHED {
            Usage { cache_read, cache_write: size - cache_read, ..Usage::default() }
        } else {
            Usage { input: size, ..Usage::default() }
        };
        self.charge.context = size;
        self.charge.input += self.prices.of(&usage);
        usage
    }

    /// Charges for the host's request for a summary, which no cache serves.
    pub fn summarise(&mut self, usage: &Usage) {
        self.charge.helpers += self.prices.of(usage);
        self.charge.helper_requests += 1;
    }
}
