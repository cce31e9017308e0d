use std::ops::Range;

use om_ledger::Ledger;
use om_session::{
    Activity, Block, Branch, Content, EntryId, Item, Pos, Role, Skill, Timestamp, ToolCall, ToolKind,
};

use crate::findings::Citable;

/// One entry for the observer, copied off the branch. It is masked and shortened later, when the job runs.
#[derive(Debug)]
pub(crate) struct SourceEntry {
    pub(crate) pos: Pos,
    pub(crate) id: EntryId,
    pub(crate) at: Timestamp,
    pub(crate) role: Role,
    pub(crate) content: Content,
    /// It is a result in the same turn as the source before it, so a chunk should not end between them.
    pub(crate) continues: bool,
    /// With [`Options::clip`](crate::Options::clip): the call that this result answers, and what it did.
    pub(crate) call: Option<(ToolCall, Activity)>,
    /// With [`Options::clip`](crate::Options::clip): what the agent said as it made the call.
    pub(crate) preface: Option<Box<SourceEntry>>,
}

impl SourceEntry {
    /// The entries of `range` that are worth observing. With `clip`, a call and its result become one.
    pub(crate) fn copy(branch: &Branch, ledger: &Ledger, range: Range<Pos>, clip: bool) -> Vec<Self> {
        let mut sources: Vec<Self> = Vec::new();
        for item in branch.sources(range).filter(|&item| is_observable(item, branch, ledger)) {
            let content = worth_showing(item, branch, clip);
            let is_result = item.outcome().is_some();
            if content.0.is_empty() && !is_result {
                continue;
            }
            let same_turn = |last: &Self| is_result && branch.turn_of(last.pos) == branch.turn_of(item.pos);
            let preface =
                sources.pop_if(|last| clip && same_turn(last) && matches!(last.role, Role::Assistant(_)));
            sources.push(Self {
                pos: item.pos,
                id: item.id.clone(),
                at: item.at,
                role: item.role.clone(),
                content,
                continues: sources.last().is_some_and(same_turn),
                call: clip
                    .then(|| branch.call_of(item.pos).cloned().zip(branch.activity(item.pos).cloned()))
                    .flatten(),
                preface: preface.map(Box::new),
            });
        }
        sources
    }

    /// The position of the first entry that it shows: its preface's, or else its own.
    pub(crate) fn start(&self) -> Pos {
        self.preface.as_ref().map_or(self.pos, |reply| reply.pos)
    }

    /// The entries that an observation rests on if it cites this one's id.
    pub(crate) fn citable(&self) -> Citable {
        Citable {
            entries: self.preface.iter().map(|reply| reply.id.clone()).chain([self.id.clone()]).collect(),
            end: self.pos + 1,
            at: self.at,
            has_users_words: has_users_words(&self.role, &self.content),
        }
    }
}

/// Whether the person typed any of this message.
pub(crate) fn has_users_words(role: &Role, content: &Content) -> bool {
    *role == Role::User && Skill::read(&content.text()).is_none_or(|skill| !skill.words.is_empty())
}

/// What a call is about: its shell line, its files, or else its arguments.
pub(crate) fn subject(call: &ToolCall, activity: &Activity) -> String {
    let read = activity.reads.iter().filter_map(|read| read.path.as_ref());
    let files = Vec::from_iter(
        read.chain(activity.changes.iter().map(|change| &change.path)).map(|path| path.short()),
    );
    match &activity.command_line {
        Some(line) => line.clone(),
        None if files.is_empty() => call.text(),
        None => files.join(", "),
    }
}

/// Whether the observer is shown `item`: not if it is our own message, an answer of `recall`, or forgotten.
fn is_observable(item: Item<'_>, branch: &Branch, ledger: &Ledger) -> bool {
    match item.role {
        role if role.is_ours() => false,
        // What was recalled is already on the branch.
        Role::ToolResult(_) if branch.activity(item.pos).is_some_and(|did| did.kind == ToolKind::Recall) => {
            false
        }
        _ => !ledger.is_forgotten(item.id.as_str()),
    }
}

/// The blocks of `item` that the observer is shown: text, thinking, images, and calls that ran, other than
/// `recall`. With `clip` it has no calls, since each is shown with its result.
fn worth_showing(item: Item<'_>, branch: &Branch, clip: bool) -> Content {
    let never_ran = item.reply().is_some_and(|reply| reply.stop.is_failure());
    let shows = |block: &&Block| match block {
        Block::Text { text, .. } => !text.trim().is_empty(),
        Block::Thinking { text, .. } => !text.trim().is_empty(),
        Block::Call(call) => !clip && !never_ran && branch.describe(call, None).kind != ToolKind::Recall,
        Block::Image => true,
        Block::Native(_) | Block::Kept(_) | Block::Other => false,
    };
    Content(item.content.0.iter().filter(shows).cloned().collect())
}
