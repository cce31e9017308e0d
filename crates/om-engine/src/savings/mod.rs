//! What Throughline saved, against an estimate of the same session without it.
//!
//! Each request is priced both ways, so the result can be a loss. `account` does the sums, against the
//! [`BareHost`](crate::BareHost).

mod account;
mod arrived;
mod kind;
mod totals;

use om_session::{EntryId, Prices, Receipt, Tariff};
use om_tokens::Tokens;

pub(crate) use account::Account;
use account::Terms;
use arrived::tokens_in;
pub use kind::SavingKind;
pub use totals::{Saving, Savings};

use crate::{Engine, HostRule};

/// How many of the latest replies are searched for receipts. A few are enough, since a host gives one with
/// every reply or with none.
const RECEIPTS_READ: usize = 8;

impl Engine {
    /// What this branch has saved: at what the host says each request cost, or else at the current
    /// model's prices.
    pub fn savings(&mut self) -> &Savings {
        let rule = HostRule::new(&self.host, self.window());
        let terms = Terms {
            tariff: Tariff::new(self.model.prices, &self.price_tiers),
            // Where the host never compacts, the person would have had to, at the end of the window.
            rule: HostRule { limit: rule.limit.or(Some(self.window())), ..rule },
            cache_lifetime: self.model.cache_lifetime,
            own_overhead: self.own_overhead(),
        };
        let derived = &mut self.derived;
        derived.progress.advance(&derived.branch);
        // If the terms have changed, all is priced again: a restarted engine knows only the current ones, and
        // must come to the same figures.
        derived.account.take_if(|account| account.terms != terms);
        let account = derived.account.get_or_insert_with(|| Account::new(terms));
        account.advance(&derived.branch, derived.progress.refetches());
        &account.savings
    }

    /// About how much Throughline adds to every request: the `recall` tool and the hint that explains it.
    /// It is estimated from bytes, since counting would load the tokenizer before the first prompt.
    pub fn own_overhead(&self) -> Tokens {
        static TOOL_BYTES: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            let tool = Engine::recall_tool();
            tool.name.len() + tool.description.len() + tool.parameters.to_string().len()
        });
        let hint = &self.settings.pcn.system_hint;
        let hint_bytes = if hint.enabled { hint.text.len() } else { 0 };
        tokens_in(*TOOL_BYTES + hint_bytes)
    }

    /// Notes what the host says that a reply cost. Call it just after [`append`](Self::append)ing that reply.
    pub fn attach_receipt(&mut self, reply: &EntryId, receipt: Receipt) {
        self.derived.branch.attach_receipt(reply, receipt);
    }

    /// The prices that the agent's next request will pay, if it is about as large as its last.
    pub fn prices(&self) -> Prices {
        let branch = self.branch();
        let (compacted_at, _) = branch.view_before(branch.len());
        // A request from before the latest compaction says nothing of the next one's size.
        let latest = branch.replies().last().filter(|&&pos| Some(pos) > compacted_at);
        let reply = latest.and_then(|&pos| branch.shown(pos)?.reply());
        self.tariff().at(reply.map_or(Tokens::ZERO, |reply| reply.usage.prompt()))
    }

    /// The prices of the agent's model, as its latest receipts show them.
    pub(crate) fn tariff(&self) -> Tariff {
        let branch = self.branch();
        let replies = branch.replies();
        let mut tariff = Tariff::new(self.model.prices, &self.price_tiers);
        for &pos in &replies[replies.len().saturating_sub(RECEIPTS_READ)..] {
            let reply = branch.shown(pos).and_then(|item| item.reply());
            let is_this_model =
                reply.is_some_and(|reply| reply.is_from(&self.model.provider, &self.model.id));
            if is_this_model && let Some(receipt) = branch.receipt(pos) {
                tariff.learn(receipt);
            }
        }
        tariff
    }
}
