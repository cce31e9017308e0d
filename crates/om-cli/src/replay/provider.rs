//! A provider with a prompt cache, which keeps one side's account.

use jiff::SignedDuration;
use om_engine::{Prices, Timestamp, Tokens, Usage};
use om_tokens::Calibration;

use super::report::Charge;
use super::script::Script;
use super::terms::Terms;

/// Providers cache no shorter prefix.
const SMALLEST_CACHED: Tokens = Tokens(1_024);

/// One message of a request, or a summary.
#[derive(Clone, Copy, PartialEq)]
pub struct Piece {
    /// Equal for equal text.
    pub key: usize,
    /// By our count.
    pub tokens: Tokens,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Summary,
    ToolResult,
    Other,
}

pub struct Provider {
    prices: Prices,
    lifetime: SignedDuration,
    system: Tokens,
    pub calibration: Calibration,
    last: Option<(Timestamp, Vec<Piece>)>,
    /// What has run up since the last recorded reply.
    pub charge: Charge,
}

impl Provider {
    /// `overhead` joins the script's system prompt.
    pub fn new(terms: &Terms, script: &Script, overhead: Tokens) -> Self {
        Self {
            prices: terms.model.prices,
            lifetime: terms.cache_lifetime,
            system: script.system + script.calibration.to_provider(overhead),
            calibration: script.calibration,
            last: None,
            charge: Charge::default(),
        }
    }

    /// The size of a request.
    pub fn size(&self, pieces: &[Piece]) -> Tokens {
        self.system + self.calibration.to_provider(pieces.iter().map(|piece| piece.tokens).sum())
    }

    /// Charges for the input of one of the agent's requests. The cache holds what it shares with the last.
    pub fn request(&mut self, pieces: Vec<Piece>, now: Timestamp) -> Usage {
        let size = self.size(&pieces);
        let warm = self.last.take().filter(|(at, _)| now.duration_since(*at) <= self.lifetime);
        let shared =
            warm.map(|(_, last)| last.iter().zip(&pieces).take_while(|(old, new)| old == new).count());
        let hit = shared.map(|count| self.size(&pieces[..count])).filter(|hit| *hit >= SMALLEST_CACHED);
        let cache_read = hit.unwrap_or_default();
        let usage = match self.prices.cache_read > 0.0 && size >= SMALLEST_CACHED {
            true => Usage { cache_read, cache_write: size - cache_read, ..Usage::default() },
            false => Usage { input: size, ..Usage::default() },
        };
        self.last = Some((now, pieces));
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
