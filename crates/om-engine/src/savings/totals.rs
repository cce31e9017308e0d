use om_session::{Pos, Usage};
use om_tokens::Tokens;

use super::kind::SavingKind;

/// The running totals of a branch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Savings {
    /// Everything that moved the totals, oldest first.
    pub events: Vec<Saving>,
    /// Tokens kept out, by strategy or by compaction.
    pub kept_out: Vec<(SavingKind, Tokens)>,
    /// Dollars saved by sending less, after what our own tool and hint add to each request.
    pub gross: f64,
    /// Dollars spent on filling the cache again after our compactions.
    pub lost_cache: f64,
    /// Dollars spent on what the agent fetched again after our compactions: the text, and the requests.
    pub refetched: f64,
    /// Dollars spent on workers.
    pub workers: f64,
    /// The workers' requests.
    pub worker_requests: u64,
    /// The agent's usage.
    pub usage: Usage,
}

/// One entry's part in the totals.
#[derive(Clone, Debug, PartialEq)]
pub struct Saving {
    /// The entry.
    pub pos: Pos,
    /// What happened there.
    pub kind: SavingKind,
    /// The tool whose result was shaped.
    pub tool: Option<String>,
    /// What it kept out.
    pub kept_out: Tokens,
    /// What it saved; negative for a cost.
    pub dollars: f64,
    /// For a request: its size, and its size without Throughline.
    pub context: Option<(Tokens, Tokens)>,
}

impl Saving {
    pub(super) fn new(pos: Pos, kind: SavingKind) -> Self {
        Self { pos, kind, tool: None, kept_out: Tokens::ZERO, dollars: 0.0, context: None }
    }
}

impl Savings {
    /// Dollars saved after all that Throughline cost; negative for a loss.
    pub fn net(&self) -> f64 {
        self.gross - self.lost_cache - self.refetched - self.workers
    }

    /// All the tokens kept out.
    pub fn total_kept_out(&self) -> Tokens {
        self.kept_out.iter().map(|(_, tokens)| *tokens).sum()
    }

    /// Adds `saving` to `events`, and its tokens to `kept_out`. The caller updates the totals in dollars.
    pub(super) fn record(&mut self, saving: Saving) {
        match self.kept_out.iter_mut().find(|(kind, _)| *kind == saving.kind) {
            Some((_, total)) => *total += saving.kept_out,
            None if saving.kept_out > Tokens::ZERO => self.kept_out.push((saving.kind, saving.kept_out)),
            None => {}
        }
        self.events.push(saving);
    }
}
