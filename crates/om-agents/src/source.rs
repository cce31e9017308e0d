use std::ops::Range;

use om_ledger::Ledger;
use om_session::{Block, Branch, Content, EntryId, Item, Pos, Role, Timestamp, ToolCall};

/// One entry for the observer, copied off the branch as it is. Masking and clipping wait for the job.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) pos: Pos,
    pub(crate) id: EntryId,
    pub(crate) at: Timestamp,
    pub(crate) role: Role,
    pub(crate) content: Content,
    /// It is a result in the same turn as the source before it, so a chunk should not end between them.
    pub(crate) continues: bool,
    /// When clipping: the call that this result answers.
    pub(crate) call: Option<ToolCall>,
    /// When clipping: what the agent said as it made the call.
    pub(crate) preface: Option<Box<Source>>,
}

/// What this tool returns is already on the branch.
const RECALL: &str = "recall";
/// The kinds of Throughline's own messages start with this.
const OWN_KINDS: &str = "om.";

impl Source {
    /// What is worth observing in `range`. With `clip`, a call and its result are one source.
    pub(crate) fn copy(branch: &Branch, ledger: &Ledger, range: Range<Pos>, clip: bool) -> Vec<Self> {
        let mut sources: Vec<Self> = Vec::new();
        for item in branch.sources(range).filter(|&item| is_observable(item, ledger)) {
            let content = worth_showing(item, clip);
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
                call: branch.call_of(item.pos).filter(|_| clip).cloned(),
                preface: preface.map(Box::new),
            });
        }
        sources
    }

    /// Where the first entry that it shows stands.
    pub(crate) fn start(&self) -> Pos {
        self.preface.as_ref().map_or(self.pos, |reply| reply.pos)
    }

    /// The entries that it shows.
    pub(crate) fn entry_ids(&self) -> impl Iterator<Item = EntryId> {
        self.preface.iter().map(|reply| reply.id.clone()).chain([self.id.clone()])
    }
}

fn is_observable(item: Item<'_>, ledger: &Ledger) -> bool {
    match item.role {
        Role::Injected { kind } if kind.starts_with(OWN_KINDS) => false,
        Role::ToolResult(outcome) if outcome.tool == RECALL => false,
        _ => !ledger.is_forgotten(item.id.as_str()),
    }
}

fn worth_showing(item: Item<'_>, clip: bool) -> Content {
    let never_ran = item.reply().is_some_and(|reply| reply.stop.is_failure());
    let shows = |block: &&Block| match block {
        Block::Text { text, .. } => !text.trim().is_empty(),
        Block::Thinking { text, .. } => !clip && !text.trim().is_empty(),
        Block::Call(call) => !clip && !never_ran && call.name != RECALL,
        Block::Image => true,
        Block::Native(_) | Block::Kept(_) | Block::Other => false,
    };
    Content(item.content.0.iter().filter(shows).cloned().collect())
}
