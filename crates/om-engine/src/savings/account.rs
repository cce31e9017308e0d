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

/// What the sums depend on, beside the branch.
#[derive(PartialEq)]
pub(super) struct Terms {
    pub(super) tariff: Tariff,
    pub(super) rule: HostRule,
    pub(super) cache_lifetime: Option<SignedDuration>,
    /// What our tool and hint add to each request.
    pub(super) own_overhead: Tokens,
}

/// The savings of a branch, brought up to date one entry at a time.
pub(crate) struct Account {
    pub(super) terms: Terms,
    pub(super) savings: Savings,
    /// The tariff of `terms`, corrected by the receipts so far.
    tariff: Tariff,
    /// The first entry that has not been read.
    next: Pos,
    bare: BareHost,
    /// The bare host's system prompt and tools, once a request has shown them.
    system: Option<Tokens>,
    /// The latest request. `None` at the start, and after a compaction that the bare host would have made too.
    last: Option<Sent>,
    since: SinceRequest,
}

/// The latest request.
struct Sent {
    usage: Usage,
    at: Timestamp,
    provider: String,
    model: String,
    /// The dollars that the bare host would have saved by not making it.
    avoidable: f64,
}

/// What has happened since the latest request.
#[derive(Default)]
struct SinceRequest {
    messages: Vec<Arrived>,
    /// What our edits took out of messages that had been sent already.
    purged: Tokens,
    /// Our compaction, if there was one. Of several, the first, whose note says how large the context had
    /// grown.
    compaction: Option<(Pos, CompactionNote)>,
}

/// What the prompt cache would have served of one request, had we changed nothing.
struct CacheUse {
    /// The tokens of the bare host's request that it would have served.
    bare_cached: Tokens,
    /// The tokens of our request that missed it only because of our compaction or edit.
    rewritten: Tokens,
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

    /// Reads the entries that are new on `branch`. `refetches` are those of the whole branch, in order.
    pub(super) fn advance(&mut self, branch: &Branch, refetches: &[Refetch]) {
        let unread = self.next..branch.len();
        self.next = branch.len();
        for pos in unread {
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

    /// Counts a message toward the next request, with the share of it that our cut made the agent fetch again.
    fn note_message(&mut self, branch: &Branch, pos: Pos, message: &Message, refetch: Option<Refetch>) {
        // If the bare host would have cut that text too, fetching it again is not our cost.
        let refetch = refetch.filter(|refetch| refetch.origin >= self.bare.view_start());
        let share =
            |refetch: Refetch| (refetch.tokens.as_f64() / branch.stored_tokens(pos).as_f64()).min(1.0);
        self.since
            .messages
            .push(Arrived { refetched: refetch.map_or(0.0, share), ..Arrived::new(pos, message) });
    }

    /// Records the tokens that an edit of ours kept out, by strategy. Other extensions' edits have no mark,
    /// and are ignored.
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

    /// The compaction at `pos` would have happened without us, so the bare host starts again from the same
    /// summary and tail.
    fn start_again(&mut self, branch: &Branch, pos: Pos, summary: &str) {
        let (_, first_kept) = branch.view_before(pos + 1);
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

    /// Prices the request that `reply` answers, as it was and as the bare host would have sent it, and
    /// records the difference.
    fn note_reply(&mut self, branch: &Branch, pos: Pos, reply: &Reply) {
        let usage = reply.usage;
        // Without a usage to trust, the new messages wait for the next reply that has one.
        if usage.prompt() == Tokens::ZERO || is_false_report(branch, pos) {
            return;
        }
        if let Some(receipt) = branch.receipt(pos) {
            self.tariff.learn(receipt);
        }
        let since = std::mem::take(&mut self.since);
        let growth = self.measure_growth(usage.prompt(), &since);
        let refetched = self.feed_bare_host(&since.messages, growth);
        let request = self.bare.request();

        let at = reply.sent_at.unwrap_or(branch.entry(pos).at);
        let CacheUse { bare_cached, rewritten } = self.cache_use(reply, at, &request, &since, growth);
        let prices = self.tariff.at(usage.prompt());
        let bare_cost = self.tariff.of(&resized(usage, request.size, bare_cached))
            + request.summary.map_or(0.0, |summary| self.tariff.of(&summary));
        let lost_cache = prices.send(rewritten) - prices.resend(rewritten);
        let text_again = prices.send(refetched);
        // These two costs are part of what the request cost. They are reported apart, so `gross` is the
        // saving before them.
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
            // If the last reply did nothing but fetch old text again, its request was our cost too.
            let wasted_request = self.last.as_ref().filter(|_| only_refetched(&since.messages));
            let dollars = text_again + wasted_request.map_or(0.0, |last| last.avoidable);
            self.savings.refetched += dollars;
            self.savings.record(Saving { dollars: -dollars, ..Saving::new(pos, SavingKind::Refetch) });
        }
        // Skipping this request would save only its cache read and its output: the next would pay for its new
        // messages.
        let carried = Usage { cache_read: request.unchanged, output: usage.output, ..Usage::default() };
        self.last = Some(Sent {
            usage,
            at,
            provider: reply.provider.clone(),
            model: reply.model.clone(),
            avoidable: self.tariff.at(request.size).of(&carried),
        });
    }

    /// Returns the tokens that the messages since the last request added, as they were sent; `prompt` is the
    /// size of this request. It also starts the bare host if there is no last request, and shrinks it if the
    /// context shrank for a reason that is not ours.
    fn measure_growth(&mut self, prompt: Tokens, since: &SinceRequest) -> Tokens {
        let estimate = |from: Pos| {
            since.messages.iter().filter(|message| message.piece.pos >= from).map(Arrived::as_sent).sum()
        };
        // The size that this request would have had without our compaction and our edits of older messages.
        let grown_to = match since.compaction {
            // A manual compaction's `before` lacks the messages that came after it. Any other's includes the
            // coming prompt.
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
        // Subtraction stops at zero, so at most one of these two differences is above it.
        self.bare.shrink(before - grown_to);
        grown_to - before
    }

    /// Shares `growth` among `messages` by their estimated sizes, and gives each to the bare host unshaped,
    /// leaving out our own messages and refetched text. Returns the refetched tokens.
    fn feed_bare_host(&mut self, messages: &[Arrived], growth: Tokens) -> Tokens {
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

    /// Estimates what the cache would have served without us. `request` is the bare host's, sent at `at`.
    fn cache_use(
        &self,
        reply: &Reply,
        at: Timestamp,
        request: &BareRequest,
        since: &SinceRequest,
        growth: Tokens,
    ) -> CacheUse {
        let served = reply.usage.cache_read;
        // A cold cache serves the bare host what it served us, less our tool and hint.
        let cold = CacheUse { bare_cached: served - self.terms.own_overhead, rewritten: Tokens::ZERO };
        let Some(last) = &self.last else { return cold };
        if since.compaction.is_none() && since.purged == Tokens::ZERO {
            if !reply.usage.is_cache_hit(last.usage.prompt()) {
                return cold;
            }
            let missed = last.usage.prompt() - served;
            return CacheUse { bare_cached: request.unchanged - missed, rewritten: Tokens::ZERO };
        }
        // Our compaction or edit caused a miss, so the usage cannot show whether the cache was warm.
        let is_warm = since.compaction.is_none_or(|(_, note)| note.reason != Reason::ColdCache)
            && last.usage.cache_read + last.usage.cache_write > Tokens::ZERO
            && last.provider == reply.provider
            && last.model == reply.model
            && self.terms.cache_lifetime.is_none_or(|lifetime| at.duration_since(last.at) <= lifetime);
        if is_warm {
            CacheUse { bare_cached: request.unchanged, rewritten: reply.usage.prompt() - served - growth }
        } else {
            cold
        }
    }
}

/// The usage `ours` for a request of another `size`, of which `cached` is read from the cache. The rest is
/// written to the cache only if `ours` wrote to it.
fn resized(ours: Usage, size: Tokens, cached: Tokens) -> Usage {
    let cache_read = cached.min(size);
    let uncached = size - cache_read;
    let input = if ours.cache_write > Tokens::ZERO { ours.input.min(uncached) } else { uncached };
    Usage { input, cache_read, cache_write: uncached - input, output: ours.output }
}
