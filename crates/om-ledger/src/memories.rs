use foldhash::HashMap;
use om_session::Pos;

use crate::MemoryId;

/// Every memory of one kind, in the order of recording.
#[derive(Clone, Debug)]
pub(crate) struct Memories<T> {
    pub(crate) all: Vec<T>,
    /// One for each of `all`.
    pub(crate) stamps: Vec<Stamp>,
    indices: HashMap<MemoryId, usize>,
}

/// Where a memory's record stands, and what it covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    /// The position of the record.
    pub(crate) recorded: Pos,
    /// `None` if the watermark is not on the branch. The memory is then *void*: it can be looked up by
    /// its id, and counts for nothing else.
    pub(crate) watermark: Option<Pos>,
    /// The earliest cut whose summary shows it: its watermark, unless the record says where it began.
    pub(crate) shown_from: Option<Pos>,
}

impl<T> Memories<T> {
    /// Stores `memory`, and returns its index unless it is void or a duplicate. Of two memories with one
    /// id the first wins, unless it is void and the second is not.
    pub(crate) fn add(&mut self, id: MemoryId, memory: T, stamp: Stamp) -> Option<usize> {
        let is_void = stamp.watermark.is_none();
        let loses_to = |first: usize| self.stamps[first].watermark.is_some() || is_void;
        if self.index(&id).is_some_and(loses_to) {
            return None;
        }
        let index = self.all.len();
        self.indices.insert(id, index);
        self.all.push(memory);
        self.stamps.push(stamp);
        (!is_void).then_some(index)
    }

    pub(crate) fn index(&self, id: &MemoryId) -> Option<usize> {
        self.indices.get(id).copied()
    }

    /// How many distinct ids it holds.
    pub(crate) fn distinct_ids(&self) -> usize {
        self.indices.len()
    }
}

impl<T> Default for Memories<T> {
    fn default() -> Self {
        Self { all: Vec::new(), stamps: Vec::new(), indices: HashMap::default() }
    }
}
