//! The run in progress: its task, and the reads that nothing has come of yet.

use om_session::{Message, Pos, Role};

/// Everything since the agent last answered the person.
#[derive(Clone, Debug, Default)]
pub(super) struct Run {
    /// The person's messages, and any from an extension that started the run.
    task: Vec<Pos>,
    /// The turn of the first read since the project last changed, among the turns before `latest`.
    first_unspent: Option<Pos>,
    latest: Option<Turn>,
}

/// A turn counts only once the next reply has come. So nothing that is decided at its end depends on what
/// its results were, only on their size, and a host can be told ahead that a compaction will be due.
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
            Role::Assistant(_) if message.content.calls().next().is_none() => *self = Self::default(),
            Role::Assistant(_) => self.start_turn(pos),
            _ => {}
        }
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

    pub(super) fn first_unspent(&self) -> Option<Pos> {
        self.first_unspent
    }

    pub(super) fn work_in_hand(&self) -> Option<Pos> {
        self.first_unspent.or(self.latest.map(|turn| turn.reply))
    }

    fn start_turn(&mut self, reply: Pos) {
        let new = Turn { reply, has_read: false, has_changed_the_project: false };
        let Some(ended) = self.latest.replace(new) else { return };
        if ended.has_changed_the_project {
            self.first_unspent = None;
        }
        // A change was written before the reads beside it came back, so it did not come of them.
        if ended.has_read {
            self.first_unspent.get_or_insert(ended.reply);
        }
    }
}
