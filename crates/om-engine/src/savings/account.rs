//! Prices each request of a branch as it was, and as the bare host would have sent it.
//!
//! The provider's usage says how much each request grew. That growth is shared among the new messages by
//! their length, so that nothing need be tokenised. The bare host then gets the same messages, with what
//! shaping kept out and without what the agent only fetched again.

use jiff::{SignedDuration, Timestamp};
use om_compact::{Reason, Refetch, is_false_report};
use om_session::{Body, Branch, Edit, Message, Pos, Reply, Role, Tariff, Usage};
use om_tokens::Tokens;
use pcn_shaping::Mark;

use super::arrived::{Arrived, only_refetched, tokens_in};
use super::kind::SavingKind;
use super::totals::{Saving, Savings};
use crate::workers::WORKER_SPEND;
use crate::{BareHost, BareRequest, CompactionNote, HostRule, Piece, PieceKind};

/// A request that read this share of the last one from the cache found the cache warm.
const WARM_SHARE: f64 = 0.5;

/// What the sums depend on, beside the branch.
#[derive(PartialEq)]
pub(super) struct Terms {
    pub(super) tariff: Tariff,
    pub(super) rule: HostRule,
    pub(super) cache_lifetime: Option<SignedDuration>,
    pub(super) own_overhead: Tokens,
}

pub(crate) struct Account {
    pub(super) terms: Terms,
    pub(super) savings: Savings,
    /// That of `terms`, corrected by the receipts so far.
    tariff: Tariff,
    next: Pos,
    bare: BareHost,
    /// The bare host's system prompt and tools, once a request has shown them.
    system: Option<Tokens>,
    /// `None` at the start, and after a compaction that the bare host would have made too.
    last: Option<Sent>,
    since: SinceRequest,
}

/// The latest request.
struct Sent {
    usage: Usage,
    at: Timestamp,
    model: (String, String),
    /// What the bare host would have saved by not making it.
    avoidable: f64,
}

#[derive(Default)]
struct SinceRequest {
    messages: Vec<Arrived>,
    /// What our edits took out of messages that had been sent already.
    purged: Tokens,
    /// Of two with no request between them, the first, which knows how large the context had grown.
    compaction: Option<(Pos, CompactionNote)>,
}

impl Account {
    pub(super) fn new(terms: Terms) -> Self {
        Self {
            savings: Savings::default(),
            tariff: terms.tariff.clone(),
            next: 0,
            bare: BareHost::new(terms.rule, Tokens::ZERO),
            system: None,
            last: None,
            since: SinceRequest::default(),
            terms,
        }
    }

    pub(super) fn advance(&mut self, branch: &Branch, refetches: &[Refetch]) {
        for pos in std::mem::replace(&mut self.next, branch.len())..branch.len() {
            match &branch.entry(pos).body {
                Body::Message(message) => {
                    if let Role::Assistant(reply) = &message.role {
                        self.note_reply(branch, pos, reply);
                    }
                    let refetch = refetches.binary_search_by_key(&pos, |refetch| refetch.pos).ok();
                    self.note_message(branch, pos, message, refetch.map(|index| refetches[index]));
                }
                Body::Edit(edit) => self.note_edit(branch, pos, edit),
                Body::Compaction(compaction) => match CompactionNote::of(compaction) {
                    Some(note) if note.reason != Reason::Requested => {
                        self.since.compaction.get_or_insert((pos, note));
                        let kept_out = note.before - note.after;
                        self.savings.record(Saving { kept_out, ..Saving::new(pos, SavingKind::Compaction) });
                    }
                    _ => self.start_again(branch, pos, &compaction.summary),
                },
                Body::Spend(spend) if spend.kind.starts_with(WORKER_SPEND) => {
                    self.savings.workers += spend.dollars;
                    self.savings.worker_requests += 1;
                    self.savings
                        .record(Saving { dollars: -spend.dollars, ..Saving::new(pos, SavingKind::Worker) });
                }
                _ => {}
            }
        }
    }

    fn note_message(&mut self, branch: &Branch, pos: Pos, message: &Message, refetch: Option<Refetch>) {
        let refetch = refetch.filter(|refetch| refetch.origin >= self.bare.view_start());
        let share =
            |refetch: Refetch| (refetch.tokens.as_f64() / branch.stored_tokens(pos).as_f64()).min(1.0);
        self.since
            .messages
            .push(Arrived { refetched: refetch.map_or(0.0, share), ..Arrived::new(pos, message) });
    }

    fn note_edit(&mut self, branch: &Branch, pos: Pos, edit: &Edit) {
        let mark = edit.own.as_ref().and_then(|own| own.read::<Mark>());
        let Some((mark, target)) = mark.zip(branch.position(edit.target.as_str())) else { return };
        match self.since.messages.iter_mut().rfind(|message| message.piece.pos == target) {
            Some(message) => message.shaped += mark.credits.total(),
            None => self.since.purged += mark.credits.total(),
        }
        let tool = match &branch.entry(target).body {
            Body::Message(Message { role: Role::ToolResult(outcome), .. }) => Some(&outcome.tool),
            _ => None,
        };
        for (strategy, kept_out) in mark.credits.iter() {
            let saving = Saving::new(pos, SavingKind::Shaping(strategy));
            self.savings.record(Saving { tool: tool.cloned(), kept_out, ..saving });
        }
    }

    /// The compaction at `pos` would have happened without us, so from here both sessions are the same.
    fn start_again(&mut self, branch: &Branch, pos: Pos, summary: &str) {
        let first_kept = branch.view_before(pos + 1).1;
        let piece = Piece { pos: first_kept, kind: PieceKind::Summary, tokens: tokens_in(summary.len()) };
        let kept = (first_kept..pos).filter_map(|pos| match &branch.entry(pos).body {
            Body::Message(message) => Some(Arrived::new(pos, message)),
            _ => None,
        });
        let summary = Arrived { piece, shaped: Tokens::ZERO, refetched: 0.0, is_ours: false };
        self.since =
            SinceRequest { messages: [summary].into_iter().chain(kept).collect(), ..SinceRequest::default() };
        self.last = None;
    }

    fn note_reply(&mut self, branch: &Branch, pos: Pos, reply: &Reply) {
        let usage = reply.usage;
        if usage.prompt() == Tokens::ZERO || is_false_report(branch, pos) {
            return;
        }
        branch.receipt(pos).inspect(|receipt| self.tariff.learn(receipt));
        let since = std::mem::take(&mut self.since);
        let growth = self.growth(usage.prompt(), &since);
        let refetched = self.carry_over(&since.messages, growth);
        let request = self.bare.request();

        let at = reply.sent_at.unwrap_or(branch.entry(pos).at);
        let (cached, rewritten) = self.cache_use(reply, at, &request, &since, growth);
        let prices = self.tariff.at(usage.prompt());
        let bare_cost = self.tariff.of(&resized(usage, request.size, cached))
            + request.summary.map_or(0.0, |summary| self.tariff.of(&summary));
        let lost_cache = prices.send(rewritten) - prices.resend(rewritten);
        let text_again = prices.send(refetched);
        let gross = bare_cost - self.tariff.of(&usage) + lost_cache + text_again;
        let context = Some((usage.prompt(), request.size));
        self.savings.usage += usage;
        self.savings.gross += gross;
        self.savings.lost_cache += lost_cache;
        self.savings.record(Saving {
            dollars: gross - lost_cache,
            context,
            ..Saving::new(pos, SavingKind::Request)
        });

        if refetched > Tokens::ZERO {
            let wasted_request = self.last.as_ref().filter(|_| only_refetched(&since.messages));
            let dollars = text_again + wasted_request.map_or(0.0, |last| last.avoidable);
            self.savings.refetched += dollars;
            self.savings.record(Saving { dollars: -dollars, ..Saving::new(pos, SavingKind::Refetch) });
        }
        // Its new messages would only have been paid for one request later.
        let carried = Usage { cache_read: request.unchanged, output: usage.output, ..Usage::default() };
        let model = (reply.provider.clone(), reply.model.clone());
        self.last = Some(Sent { usage, at, model, avoidable: self.tariff.at(request.size).of(&carried) });
    }

    /// How much the messages since the last request added, as they were sent.
    fn growth(&mut self, prompt: Tokens, since: &SinceRequest) -> Tokens {
        let estimate = |from: Pos| {
            since.messages.iter().filter(|message| message.piece.pos >= from).map(Arrived::as_sent).sum()
        };
        let grown_to = match since.compaction {
            // Any other is made with the next request in mind, its prompt included.
            Some((pos, note)) if note.reason == Reason::Manual => note.before + estimate(pos),
            Some((_, note)) => note.before,
            None => prompt,
        } + since.purged;
        let before = match &self.last {
            Some(last) => last.usage.prompt(),
            None => {
                let system = self.system.get_or_insert(grown_to - estimate(0) - self.terms.own_overhead);
                self.bare = BareHost::new(self.terms.rule, *system);
                *system + self.terms.own_overhead
            }
        };
        self.bare.shrink(before - grown_to);
        grown_to - before
    }

    /// Gives the bare host the messages that made this `growth`. Returns the part that it had already.
    fn carry_over(&mut self, messages: &[Arrived], growth: Tokens) -> Tokens {
        let mut weight: Tokens = messages.iter().map(Arrived::as_sent).sum();
        let mut unshared = growth;
        let mut refetched = Tokens::ZERO;
        for message in messages {
            let sent = unshared.times(message.as_sent().as_f64() / weight.as_f64());
            unshared -= sent;
            weight -= message.as_sent();
            refetched += sent.times(message.refetched);
            if !message.is_ours {
                let tokens = (sent + message.shaped).times(1.0 - message.refetched);
                self.bare.push(Piece { tokens, ..message.piece });
            }
        }
        refetched
    }

    /// How much of the bare host's request the cache would have served, and how much of ours it would have
    /// served if we had not changed it.
    fn cache_use(
        &self,
        reply: &Reply,
        at: Timestamp,
        request: &BareRequest,
        since: &SinceRequest,
        growth: Tokens,
    ) -> (Tokens, Tokens) {
        let served = reply.usage.cache_read;
        let cold = (served - self.terms.own_overhead, Tokens::ZERO);
        let Some(last) = &self.last else { return cold };
        if since.compaction.is_none() && since.purged == Tokens::ZERO {
            let is_warm = served > last.usage.prompt().times(WARM_SHARE);
            return if is_warm {
                (request.unchanged - (last.usage.prompt() - served), Tokens::ZERO)
            } else {
                cold
            };
        }
        // Our own change hides whether the cache was warm.
        let is_warm = since.compaction.is_none_or(|(_, note)| note.reason != Reason::ColdCache)
            && last.usage.cache_read + last.usage.cache_write > Tokens::ZERO
            && (&last.model.0, &last.model.1) == (&reply.provider, &reply.model)
            && self.terms.cache_lifetime.is_none_or(|lifetime| at.duration_since(last.at) <= lifetime);
        if is_warm { (request.unchanged, reply.usage.prompt() - served - growth) } else { cold }
    }
}

/// The usage of a request of another `size`, from a provider that treats uncached input as it did in `ours`.
fn resized(ours: Usage, size: Tokens, cached: Tokens) -> Usage {
    let cache_read = cached.min(size);
    let uncached = size - cache_read;
    let input = if ours.cache_write > Tokens::ZERO { ours.input.min(uncached) } else { uncached };
    Usage { input, cache_read, cache_write: uncached - input, output: ours.output }
}
