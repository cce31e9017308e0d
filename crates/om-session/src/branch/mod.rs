mod calls;

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashMap;
use jiff::Timestamp;
use om_tokens::{Tokens, count};
use om_tools::{Activity, FilePath, ToolKind, Vocabulary};

use crate::{
    Block, Body, Compaction, Content, Edit, Entry, EntryId, Message, Receipt, Reply, Role, ToolOutcome,
};

/// One path through a session, from its root to the entry that the agent is at.
#[derive(Clone, Debug, Default)]
pub struct Branch {
    /// The folder that relative paths in tool calls start from; empty if it is not known.
    pub cwd: String,
    /// The tools that [`activity`](Self::activity) knows.
    pub tools: Vocabulary,
    slots: Vec<Slot>,
    /// For each entry, whether it is one of the [`instructions`](Self::instructions). Kept apart from the
    /// slots, so that a search of the whole branch reads only a few of those.
    instructs: Vec<OnceLock<bool>>,
    positions: HashMap<EntryId, Pos>,
    /// Each compaction, with the first position that it kept.
    cuts: Vec<(Pos, Pos)>,
    replies: Vec<Pos>,
    receipts: HashMap<Pos, Receipt>,
}

/// An index into a [`Branch`].
pub type Pos = usize;

/// A message on a branch, in one of its two readings.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// Where it stands.
    pub pos: Pos,
    /// Its entry's id.
    pub id: &'a EntryId,
    /// When it was stored.
    pub at: Timestamp,
    /// Who it is from.
    pub role: &'a Role,
    /// What it holds.
    pub content: &'a Content,
}

/// An entry, with what the branch has worked out about it.
#[derive(Clone, Debug)]
struct Slot {
    entry: Entry,
    /// The entry that holds the content of [`Branch::shown`]: this one, or its latest edit.
    shown_from: Pos,
    /// The same for [`Branch::source`]: this one, or its latest edit by someone else.
    source_from: Pos,
    /// For an edit: its target's `shown_from` before it, so that earlier edits can be walked back. For
    /// any other entry, its own position.
    replaced: Pos,
    tokens: OnceLock<Tokens>,
    /// Boxed, since most entries have none.
    activity: OnceLock<Box<Activity>>,
}

/// What a provider adds around each message.
pub const FRAMING: Tokens = Tokens(4);

impl Branch {
    /// Adds the next entry.
    pub fn push(&mut self, mut entry: Entry) -> Pos {
        let pos = self.slots.len();
        let mut replaced = pos;
        match &mut entry.body {
            Body::Edit(edit) => replaced = self.apply(edit, pos).unwrap_or(pos),
            Body::Compaction(compaction) => {
                let kept = compaction.first_kept.as_ref().and_then(|id| self.position(id.as_str()));
                self.cuts.push((pos, kept.unwrap_or(pos)));
            }
            Body::Message(Message { role: Role::Assistant(_), .. }) => self.replies.push(pos),
            _ => {}
        }
        self.positions.entry(entry.id.clone()).or_insert(pos);
        self.instructs.push(OnceLock::new());
        self.slots.push(Slot {
            entry,
            shown_from: pos,
            source_from: pos,
            replaced,
            tokens: OnceLock::new(),
            activity: OnceLock::new(),
        });
        pos
    }

    /// `body` as the next entry, under a new id, but not yet added. It is for an agent that makes no ids
    /// of its own.
    pub fn mint(&self, body: Body, at: Timestamp) -> Entry {
        let mut number = self.len() + 1;
        while self.positions.contains_key(&EntryId::numbered(number)) {
            number += 1;
        }
        Entry { id: EntryId::numbered(number), parent: self.tip().map(|tip| tip.id.clone()), at, body }
    }

    /// Mints an entry and adds it.
    pub fn append(&mut self, body: Body, at: Timestamp) -> Pos {
        self.push(self.mint(body, at))
    }

    /// Makes `edit`, which is about to be added at `pos`, the content of its target, and fills in its
    /// [`Block::Kept`] blocks. Returns the target's previous `shown_from`; `None` if the target is not a
    /// message on the branch.
    fn apply(&mut self, edit: &mut Edit, pos: Pos) -> Option<Pos> {
        let target_pos = *self.positions.get(&edit.target)?;
        let target = &mut self.slots[target_pos];
        let Body::Message(original) = &target.entry.body else { return None };
        for block in edit.content.iter_mut().flat_map(|content| &mut content.0) {
            if let Block::Kept(index) = *block {
                *block = original.content.0.get(index).cloned().unwrap_or(Block::Other);
            }
        }
        let replaced = std::mem::replace(&mut target.shown_from, pos);
        if edit.own.is_none() {
            target.source_from = pos;
            // Someone else's edit of a call or a result changes what we may know of that turn.
            let turn = target_pos..self.next_reply(target_pos);
            self.instructs[turn.clone()].fill_with(OnceLock::new);
            self.slots[turn].iter_mut().for_each(|slot| slot.activity = OnceLock::new());
        }
        Some(replaced)
    }

    /// Where the first reply after `pos` stands, or else the end of the branch.
    fn next_reply(&self, pos: Pos) -> Pos {
        self.replies.get(self.turn_of(pos)).copied().unwrap_or(self.len())
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The entry at `pos`, as stored. Panics past the end, as a slice does.
    pub fn entry(&self, pos: Pos) -> &Entry {
        &self.slots[pos].entry
    }

    /// The newest entry.
    pub fn tip(&self) -> Option<&Entry> {
        self.slots.last().map(|slot| &slot.entry)
    }

    /// Where the entry with this id stands, if it is on the branch.
    pub fn position(&self, id: &str) -> Option<Pos> {
        self.positions.get(id).copied()
    }

    /// What happened at `pos`: the message with other authors' edits and none of ours.
    /// `None` if another extension took it out, so that it may reach no model, and for any other kind of entry.
    pub fn source(&self, pos: Pos) -> Option<Item<'_>> {
        self.item(pos, self.slots[pos].source_from)
    }

    /// What the model is sent for `pos` while it is in view.
    pub fn shown(&self, pos: Pos) -> Option<Item<'_>> {
        self.item(pos, self.slots[pos].shown_from).filter(Item::is_sent)
    }

    /// The [`source`](Self::source) of each message in `range`.
    pub fn sources(&self, range: Range<Pos>) -> impl DoubleEndedIterator<Item = Item<'_>> {
        range.filter_map(|pos| self.source(pos))
    }

    /// Those of the [`sources`](Self::sources) in `range` that may tell the agent what to do: prompts,
    /// injected messages, and the results of calls that asked the person or read a guide.
    pub fn instructions(&self, range: Range<Pos>) -> impl DoubleEndedIterator<Item = Item<'_>> {
        let instructs = |pos| match self.activity(pos) {
            Some(activity) => {
                activity.involves(ToolKind::Ask) || activity.files_read().any(FilePath::is_guide)
            }
            None => {
                self.source(pos).is_some_and(|item| matches!(item.role, Role::User | Role::Injected { .. }))
            }
        };
        let found = range.filter(move |&pos| *self.instructs[pos].get_or_init(|| instructs(pos)));
        found.filter_map(|pos| self.source(pos))
    }

    /// The message at `pos` with the content stored at `content_from`; `None` if it is hidden or no
    /// message.
    fn item(&self, pos: Pos, content_from: Pos) -> Option<Item<'_>> {
        let Entry { id, at, body: Body::Message(Message { role, .. }), .. } = self.entry(pos) else {
            return None;
        };
        let hidden = matches!(role, Role::Shell { hidden: true, .. });
        (!hidden).then_some(Item { pos, id, at: *at, role, content: self.content(content_from)? })
    }

    /// The content that the message or edit at `pos` stores; `None` for an edit that hides its target.
    fn content(&self, pos: Pos) -> Option<&Content> {
        match &self.entry(pos).body {
            Body::Message(message) => Some(&message.content),
            Body::Edit(edit) => edit.content.as_ref(),
            _ => None,
        }
    }

    /// The edit that decides what is shown for `pos`, and where that edit stands.
    pub fn edit_of(&self, pos: Pos) -> Option<(Pos, &Edit)> {
        let from = self.slots[pos].shown_from;
        match &self.entry(from).body {
            Body::Edit(edit) if from != pos => Some((from, edit)),
            _ => None,
        }
    }

    /// Where someone else last edited or hid the message at `pos`. We never override that.
    pub fn foreign_edit_of(&self, pos: Pos) -> Option<Pos> {
        Some(self.slots[pos].source_from).filter(|&from| from != pos)
    }

    /// The tokens of [`source`](Self::source), counted once.
    pub fn source_tokens(&self, pos: Pos) -> Tokens {
        self.source(pos).map_or(Tokens::ZERO, |_| self.stored_tokens(self.slots[pos].source_from))
    }

    /// The tokens of [`shown`](Self::shown), counted once.
    pub fn shown_tokens(&self, pos: Pos) -> Tokens {
        self.shown_tokens_before(pos, self.len())
    }

    /// The tokens that were shown for `pos` just before the entry at `then` was added.
    pub fn shown_tokens_before(&self, pos: Pos, then: Pos) -> Tokens {
        let mut from = self.slots[pos].shown_from;
        while from >= then && from != pos {
            from = self.slots[from].replaced;
        }
        self.item(pos, from).filter(Item::is_sent).map_or(Tokens::ZERO, |_| self.stored_tokens(from))
    }

    /// The tokens of the message, edit or summary stored at `pos`, whatever came later. Counted once.
    pub fn stored_tokens(&self, pos: Pos) -> Tokens {
        *self.slots[pos].tokens.get_or_init(|| match &self.entry(pos).body {
            Body::Compaction(compaction) => count(&compaction.summary) + FRAMING,
            _ => self.content(pos).map_or(Tokens::ZERO, |content| content.tokens() + FRAMING),
        })
    }

    /// Notes what the host says that the reply with this id cost. A receipt whose usage differs from the
    /// reply's is ignored.
    pub fn attach_receipt(&mut self, reply: &EntryId, receipt: Receipt) {
        if let Some(pos) = self.position(reply.as_str())
            && let Body::Message(Message { role: Role::Assistant(reply), .. }) = &self.entry(pos).body
            && reply.usage == receipt.usage
        {
            self.receipts.insert(pos, receipt);
        }
    }

    /// What the host says that the reply at `pos` cost.
    pub fn receipt(&self, pos: Pos) -> Option<&Receipt> {
        self.receipts.get(&pos)
    }

    /// Where each reply of the agent stands. A reply and its tool results are one turn.
    pub fn replies(&self) -> &[Pos] {
        &self.replies
    }

    /// How many turns had begun by `pos`.
    pub fn turn_of(&self, pos: Pos) -> usize {
        self.replies.partition_point(|&reply| reply <= pos)
    }

    /// Where the reply stands that began the turn of `pos`; `None` before the first reply.
    pub fn turn_start(&self, pos: Pos) -> Option<Pos> {
        self.replies[..self.turn_of(pos)].last().copied()
    }

    /// Each compaction and where it stands, oldest first.
    pub fn compactions(&self) -> impl DoubleEndedIterator<Item = (Pos, &Compaction)> {
        self.cuts.iter().filter_map(|&(pos, _)| match &self.entry(pos).body {
            Body::Compaction(compaction) => Some((pos, compaction)),
            _ => None,
        })
    }

    /// The first position that the model is still sent.
    pub fn view_start(&self) -> Pos {
        let (_, start) = self.view_before(self.len());
        start
    }

    /// The compaction in force just before `pos` was added, and the first position in view then.
    pub fn view_before(&self, pos: Pos) -> (Option<Pos>, Pos) {
        let earlier = &self.cuts[..self.cuts.partition_point(|&(at, _)| at < pos)];
        earlier.last().map_or((None, 0), |&(at, kept)| (Some(at), kept))
    }

    /// The messages that the model is sent, after the latest compaction's summary.
    pub fn view(&self) -> impl DoubleEndedIterator<Item = Item<'_>> {
        (self.view_start()..self.len()).filter_map(|pos| self.shown(pos))
    }
}

impl FromIterator<Entry> for Branch {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut branch = Self::default();
        for entry in entries {
            branch.push(entry);
        }
        branch
    }
}

impl<'a> Item<'a> {
    /// Whether the host sends it to the model, as it does all but a failed or cancelled reply.
    fn is_sent(&self) -> bool {
        !self.reply().is_some_and(|reply| reply.stop.is_failure())
    }

    /// Its details, if it is a reply.
    pub fn reply(&self) -> Option<&'a Reply> {
        match self.role {
            Role::Assistant(reply) => Some(reply),
            _ => None,
        }
    }

    /// Its details, if it is a tool result.
    pub fn outcome(&self) -> Option<&'a ToolOutcome> {
        match self.role {
            Role::ToolResult(outcome) => Some(outcome),
            _ => None,
        }
    }
}
