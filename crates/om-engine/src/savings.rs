//! What Throughline saved, against an estimate of the same session without it.
//!
//! That session carries everything we kept out, until its host compacts it at the end of the window
//! with a model's summary. Each request is priced both ways, so the result can be a loss.

use om_compact::Reason;
use om_session::{Body, Branch, Message, Pos, Prices, Role, Usage};
use om_tokens::Tokens;
use pcn_shaping::Mark;

use crate::workers::WORKER_SPEND;
use crate::{CompactionNote, Engine, HOST_KEEPS, HOST_RESERVE, HOST_SUMMARY};

/// The running totals of a branch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Savings {
    /// Everything that moved the totals, oldest first.
    pub events: Vec<Saving>,
    /// Tokens kept out, by strategy or by compaction.
    pub kept_out: Vec<(String, Tokens)>,
    /// Dollars saved by sending less.
    pub gross: f64,
    /// Dollars spent on filling the cache again after our compactions.
    pub lost_cache: f64,
    /// Dollars spent on workers.
    pub workers: f64,
    /// The workers' requests.
    pub worker_requests: u64,
    /// The agent's usage.
    pub usage: Usage,
}

/// One entry's part in the totals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Saving {
    /// The entry.
    pub pos: Pos,
    /// A strategy's name, or one of the three kinds below.
    pub kind: String,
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
    /// The kind of a compaction of ours.
    pub const COMPACTION: &str = "compaction";
    /// The kind of a request of the agent's.
    pub const REQUEST: &str = "request";
    /// The kind of a request of a worker's.
    pub const WORKER: &str = "worker";
}

impl Savings {
    /// All the tokens kept out.
    pub fn total_kept_out(&self) -> Tokens {
        self.kept_out.iter().map(|(_, tokens)| *tokens).sum()
    }

    fn record(&mut self, saving: Saving) {
        match self.kept_out.iter_mut().find(|(kind, _)| *kind == saving.kind) {
            Some((_, total)) => *total += saving.kept_out,
            None if saving.kept_out > Tokens::ZERO => {
                self.kept_out.push((saving.kind.clone(), saving.kept_out))
            }
            None => {}
        }
        self.events.push(saving);
    }
}

#[derive(Default)]
pub(crate) struct Account {
    savings: Savings,
    read_to: Pos,
    /// The prices and the window.
    priced_for: (Prices, Tokens),
    /// The last request, with and without Throughline, and the smallest: about the system prompt.
    last: Tokens,
    bare: Tokens,
    smallest: Option<Tokens>,
    /// Since that request: what shaping kept out, and our compaction.
    shaped: Tokens,
    compaction: Option<CompactionNote>,
}

impl Engine {
    /// What this branch has saved, at the current model's prices.
    pub fn savings(&mut self) -> &Savings {
        let (window, derived) = (self.window(), &mut self.derived);
        let account = &mut derived.account;
        // A restarted engine knows only the current model, and must come to the same figures.
        if account.priced_for != (self.model.prices, window) {
            *account = Account { priced_for: (self.model.prices, window), ..Account::default() };
        }
        for pos in std::mem::replace(&mut account.read_to, derived.branch.len())..derived.branch.len() {
            account.read(&derived.branch, pos, &self.model.prices, window);
        }
        &account.savings
    }
}

impl Account {
    fn read(&mut self, branch: &Branch, pos: Pos, prices: &Prices, window: Tokens) {
        let event = |kind: &str| Saving { pos, kind: kind.into(), ..Saving::default() };
        match &branch.entry(pos).body {
            Body::Edit(edit) => {
                let Some(mark) = edit.own.as_ref().and_then(|own| own.read::<Mark>()) else { return };
                let tool = || match &branch.entry(branch.position(edit.target.as_str())?).body {
                    Body::Message(Message { role: Role::ToolResult(outcome), .. }) => {
                        Some(outcome.tool.clone())
                    }
                    _ => None,
                };
                self.shaped += mark.credits.total();
                for (strategy, kept_out) in mark.credits.iter() {
                    self.savings.record(Saving { tool: tool(), kept_out, ..event(&strategy.to_string()) });
                }
            }
            Body::Compaction(compaction) => {
                let ours = CompactionNote::of(compaction).filter(|note| note.reason != Reason::Requested);
                if let Some(note) = ours {
                    // Of two with no request between them, the first knows how large the context had grown.
                    self.compaction.get_or_insert(note);
                    self.savings
                        .record(Saving { kept_out: note.before - note.after, ..event(Saving::COMPACTION) });
                } else {
                    // It would have happened without us, so from here both sessions are the same.
                    (self.last, self.bare, self.shaped, self.compaction) = Default::default();
                }
            }
            Body::Spend(spend) if spend.kind.starts_with(WORKER_SPEND) => {
                self.savings.workers += spend.dollars;
                self.savings.worker_requests += 1;
                self.savings.record(Saving { dollars: -spend.dollars, ..event(Saving::WORKER) });
            }
            Body::Message(Message { role: Role::Assistant(reply), .. })
                if reply.usage.prompt() > Tokens::ZERO =>
            {
                let dollars = self.request(reply.usage, prices, window);
                self.savings.record(Saving {
                    dollars,
                    context: Some((self.last, self.bare)),
                    ..event(Saving::REQUEST)
                });
            }
            _ => {}
        }
    }

    /// Prices one request both ways, and returns the difference.
    fn request(&mut self, usage: Usage, prices: &Prices, window: Tokens) -> f64 {
        let prompt = usage.prompt();
        let compaction = self.compaction.take();
        let grown_to = compaction.map_or(prompt, |note| note.before);
        let (new, shaped) = (grown_to - self.last, std::mem::take(&mut self.shaped));
        let before = self.bare;
        self.bare = self.bare + grown_to + shaped - self.last;
        let smallest = *self.smallest.insert(self.smallest.map_or(prompt, |smallest| smallest.min(prompt)));

        let warm = compaction
            .map_or(usage.cache_read > self.last.times(0.5), |note| note.reason != Reason::ColdCache);
        let carry = |tokens| if warm { prices.resend(tokens) } else { prices.send(tokens) };
        let rewritten =
            if compaction.is_some() && warm { prompt - usage.cache_read - new } else { Tokens::ZERO };
        let lost = prices.send(rewritten) - prices.resend(rewritten);
        let host_keeps = smallest + HOST_KEEPS + HOST_SUMMARY;
        let gross = if self.bare > prompt.max(window - HOST_RESERVE).max(host_keeps) {
            let summary =
                prices.of(&Usage { input: before - host_keeps, output: HOST_SUMMARY, ..Usage::default() });
            self.bare = host_keeps;
            summary + prices.send(host_keeps) - carry(prompt)
        } else {
            carry(self.bare) - carry(prompt) + prices.send(shaped) - carry(shaped)
        };
        self.last = prompt;
        self.savings.usage += usage;
        self.savings.gross += gross;
        self.savings.lost_cache += lost;
        gross - lost
    }
}
