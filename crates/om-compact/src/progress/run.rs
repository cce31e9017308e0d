//! The run in progress: its task, and its pending reads. A read is pending until the agent acts on it, by
//! changing the project or by giving its final reply.

use std::sync::OnceLock;

use om_session::{Branch, Message, Pos, Role};
use om_tokens::Tokens;

/// Everything since the agent last answered the person.
#[derive(Clone, Debug, Default)]
pub(super) struct Run {
    /// The person's messages, and any from an extension that started the run.
    task: Vec<Pos>,
    /// The running total of their sizes. It is counted on demand, so that opening a session needs no tokenizer.
    totals: Vec<OnceLock<Tokens>>,
    /// The turn of the first read since the project last changed, among the turns before `latest`.
    first_pending_read: Option<Pos>,
    /// The turn in progress; `None` before the run's first call.
    latest: Option<Turn>,
}

/// What one turn did. It is applied to `first_pending_read` only when the next reply comes. So a decision at
/// a turn's end depends only on the size of its results, and a host can be told ahead that a compaction
/// will be due.
#[derive(Clone, Copy, Debug)]
struct Turn {
    reply: Pos,
    has_read: bool,
    has_changed_the_project: bool,
}

impl Run {
    pub(super) fn note_message(&mut self, pos: Pos, message: &Message) {
        match &message.role {
            Role::User => self.task.push(pos),
            Role::Injected { .. } if self.latest.is_none() => self.task.push(pos),
            Role::Assistant(reply) if reply.stop.is_failure() => {}
            Role::Assistant(_) if message.content.calls().next().is_some() => self.start_turn(pos),
            // A reply that was cut off has not answered the person, so the run goes on.
            Role::Assistant(reply) if !reply.stop.is_unfinished() => *self = Self::default(),
            _ => {}
        }
        self.totals.resize_with(self.task.len(), OnceLock::new);
    }

    /// Someone else's edit may have changed the size of a message.
    pub(super) fn note_foreign_edit(&mut self) {
        self.totals.fill_with(OnceLock::new);
    }

    pub(super) fn note_result(&mut self, has_read: bool, has_changed_the_project: bool) {
        if let Some(turn) = &mut self.latest {
            turn.has_read |= has_read;
            turn.has_changed_the_project |= has_changed_the_project;
        }
    }

    pub(super) fn task(&self) -> &[Pos] {
        &self.task
    }

    /// The size of the task's messages before `end`.
    pub(super) fn task_tokens_before(&self, branch: &Branch, end: Pos) -> Tokens {
        let messages = self.task.partition_point(|&pos| pos < end);
        let counted = self.totals[..messages].partition_point(|total| total.get().is_some());
        // It goes on from the last total that is known.
        (counted.saturating_sub(1)..messages).fold(Tokens::ZERO, |before, index| {
            *self.totals[index].get_or_init(|| before + branch.source_tokens(self.task[index]))
        })
    }

    pub(super) fn first_pending_read(&self) -> Option<Pos> {
        self.first_pending_read
    }

    /// Where the work in hand begins: at the turn of the first pending read, or else at the latest turn.
    pub(super) fn work_in_hand(&self) -> Option<Pos> {
        self.first_pending_read.or(self.latest.map(|turn| turn.reply))
    }

    /// Starts the turn of the reply at `reply`, and applies the turn that this ends to `first_pending_read`.
    fn start_turn(&mut self, reply: Pos) {
        let new = Turn { reply, has_read: false, has_changed_the_project: false };
        let Some(ended) = self.latest.replace(new) else { return };
        if ended.has_changed_the_project {
            self.first_pending_read = None;
        }
        // The agent wrote the change before it saw the same turn's reads, so those are still pending.
        if ended.has_read {
            self.first_pending_read.get_or_insert(ended.reply);
        }
    }
}
