//! What the agent is working with, and how earlier compactions turned out for it.
//!
//! A "refetch" is a tool result that brings back text which a compaction took out of view.

mod fetches;
mod run;

use om_session::{Body, Branch, Message, Pos, Role, Usage};
use om_tokens::Tokens;

pub use fetches::ReadsCut;
use fetches::{Fetches, Refetched};
use run::Run;

use crate::Experience;
use crate::room::TAIL_TURNS;

/// A compaction is "undone", and was a mistake, if the agent refetches this share of what it freed, and at
/// least `LEAST_UNDONE`.
const UNDONE_SHARE: f64 = 0.5;
/// One or two files that are read again say nothing of the cut, however little it freed.
const LEAST_UNDONE: Tokens = Tokens(6_000);
/// After a mistake the context may grow to this multiple of its size then. Doubling keeps the cost of all
/// the mistakes together below that of one pass over what the agent turns out to need.
const BACKOFF: f64 = 2.0;

/// Follows the agent's reads, changes and usage along one branch. All its state derives from the branch, so
/// a new `Progress` that is advanced over the same branch gives the same answers.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The first entry that has not been taken in.
    next: Pos,
    run: Run,
    fetches: Fetches,
    refetches: Vec<Refetch>,
    /// The sum of `refetches`.
    refetched: Tokens,
    compactions: u64,
    latest_cut: Option<Aftermath>,
    /// The size of the latest request since the latest compaction.
    last_request: Tokens,
    /// The sum of the first requests after each compaction, which were written to the cache afresh.
    rewritten: Tokens,
    // These four are described in `Experience`.
    wait_until: Option<Tokens>,
    usage: Usage,
    cache_misses: usize,
    not_carried: Tokens,
}

/// A tool's result that brought back text which a compaction had taken out of view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refetch {
    /// The result.
    pub pos: Pos,
    /// The compaction in force, whoever made it.
    pub cut: Pos,
    /// Where the text had last been shown. For `recall`, the last entry that was cut.
    pub origin: Pos,
    /// How much of the result had been in view before, by our count.
    pub tokens: Tokens,
}

/// A compaction, and what has followed it.
#[derive(Clone, Copy, Debug)]
struct Aftermath {
    pos: Pos,
    context_before: Tokens,
    /// The first request after it, once the provider has reported one.
    context_after: Option<Tokens>,
    refetched: Tokens,
    /// It cut reads that the agent had not yet acted on.
    took_work_in_hand: bool,
    /// The turns since then without a refetch. Each saved sending what the compaction freed.
    useful_turns: usize,
}

impl Aftermath {
    fn freed(&self) -> Tokens {
        self.context_before - self.context_after.unwrap_or_default()
    }

    /// Whether the agent has refetched so much of the cut that it was a mistake.
    ///
    /// Fetching a text again costs as much as sending it for `TAIL_TURNS` requests, so each useful turn pays
    /// for refetching that fraction of what was freed. A cut that took the work in hand gets no such credit:
    /// an agent that comes back for that needs it all together.
    fn is_undone(&self) -> bool {
        let share_paid_for =
            if self.took_work_in_hand { 0.0 } else { self.useful_turns as f64 / TAIL_TURNS as f64 };
        self.refetched >= self.freed().times(UNDONE_SHARE.max(share_paid_for)).max(LEAST_UNDONE)
    }
}

impl Progress {
    /// Takes in the entries that are new since the last call. Another branch needs another `Progress`.
    pub fn advance(&mut self, branch: &Branch) {
        for pos in self.next..branch.len() {
            // Entries are read as stored: an edit may come at any later time, and must not change the past.
            match &branch.entry(pos).body {
                Body::Compaction(compaction) => self.note_compaction(branch, pos, compaction.tokens_before),
                Body::Message(message) => self.note_message(branch, pos, message),
                Body::Edit(edit) if edit.own.is_none() => self.run.note_foreign_edit(),
                _ => {}
            }
        }
        self.next = branch.len();
    }

    /// Each time that the agent fetched again what had been cut, oldest first. The list only grows.
    pub fn refetches(&self) -> &[Refetch] {
        &self.refetches
    }

    /// What the session has cost so far, and how its compactions turned out.
    pub fn experience(&self) -> Experience {
        Experience {
            usage: self.usage,
            refetched_per_cut: Tokens(self.refetched.0 / self.compactions.max(1)),
            cache_misses: self.cache_misses,
            not_carried: self.not_carried,
            written_again: self.rewritten + self.refetched,
            wait_until: self.wait_until,
        }
    }

    /// Where the work in hand begins: at the turn of the first read that the agent has not yet acted on, or
    /// else at the latest turn. `None` once the agent has given its final reply.
    pub fn work_in_hand(&self) -> Option<Pos> {
        self.run.work_in_hand()
    }

    /// The positions of the messages that set the running task.
    pub fn task(&self) -> &[Pos] {
        self.run.task()
    }

    /// The size of the messages in `range` that set the running task, by our count.
    pub fn task_tokens(&self, branch: &Branch, range: std::ops::Range<Pos>) -> Tokens {
        self.run.task_tokens_before(branch, range.end) - self.run.task_tokens_before(branch, range.start)
    }

    /// The reads that a cut at `cut` would take out of view.
    pub fn reads_before(&self, branch: &Branch, cut: Pos) -> ReadsCut {
        self.fetches.reads_before(branch, cut)
    }

    /// The reads in view that the agent may need together, by our count. Only a compaction lowers it.
    pub fn gathered(&self, branch: &Branch) -> Tokens {
        self.fetches.gathered(branch)
    }

    /// Starts to follow the compaction at `pos`, in place of the one before.
    fn note_compaction(&mut self, branch: &Branch, pos: Pos, context_before: Tokens) {
        let (_, first_kept) = branch.view_before(pos + 1);
        self.compactions += 1;
        self.last_request = Tokens::ZERO;
        self.cache_misses = 0;
        self.latest_cut = Some(Aftermath {
            pos,
            context_before,
            context_after: None,
            refetched: Tokens::ZERO,
            took_work_in_hand: self.run.first_pending_read().is_some_and(|read| read < first_kept),
            useful_turns: 0,
        });
    }

    fn note_message(&mut self, branch: &Branch, pos: Pos, message: &Message) {
        self.run.note_message(pos, message);
        match &message.role {
            Role::Assistant(reply) => {
                self.note_request(branch, pos, reply.usage);
                // With no work in hand, this reply has ended the run.
                if self.run.work_in_hand().is_none() {
                    self.fetches.note_action(pos);
                }
            }
            Role::ToolResult(outcome) => {
                let fetch = self.fetches.note_result(branch, pos, outcome, &message.content);
                if fetch.has_changed_the_project {
                    self.fetches.note_action(pos);
                }
                self.run.note_result(fetch.has_read, fetch.has_changed_the_project);
                self.note_refetch(pos, fetch.refetched);
            }
            _ => {}
        }
    }

    /// Adds the `usage` of the reply at `reply`, and credits the latest compaction with what it saved on it.
    fn note_request(&mut self, branch: &Branch, reply: Pos, usage: Usage) {
        self.usage += usage;
        if usage.prompt() > Tokens::ZERO {
            if self.last_request > Tokens::ZERO && !usage.is_cache_hit(self.last_request) {
                self.cache_misses += 1;
            }
            self.last_request = usage.prompt();
        }
        let Some(cut) = &mut self.latest_cut else { return };
        if cut.context_after.is_none() && usage.prompt() > Tokens::ZERO {
            cut.context_after = Some(usage.prompt());
            self.rewritten += usage.prompt();
        }
        let is_in_last_turn = |refetch: &Refetch| branch.turn_of(refetch.pos) + 1 == branch.turn_of(reply);
        let follows_a_refetch = self.refetches.last().is_some_and(is_in_last_turn);
        if !follows_a_refetch {
            cut.useful_turns += 1;
            self.not_carried += cut.freed();
        }
    }

    /// Records what the result at `pos` refetched, if anything, and backs off if that undoes the latest cut.
    fn note_refetch(&mut self, pos: Pos, Refetched { tokens, origin }: Refetched) {
        let Some(cut) = self.latest_cut.as_mut().filter(|_| tokens > Tokens::ZERO) else { return };
        self.refetches.push(Refetch { pos, cut: cut.pos, origin, tokens });
        self.refetched += tokens;
        cut.refetched += tokens;
        if cut.is_undone() {
            self.wait_until = self.wait_until.max(Some(cut.context_before.times(BACKOFF)));
        }
    }
}
