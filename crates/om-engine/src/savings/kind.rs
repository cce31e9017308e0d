use std::fmt;

use pcn_shaping::Strategy;

/// What moved the totals. `Display` gives a label for people, which may be reworded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavingKind {
    /// A result or a reply was shaped.
    Shaping(Strategy),
    /// A compaction of ours.
    Compaction,
    /// A request of the agent's.
    Request,
    /// A request of a worker's.
    Worker,
    /// The agent fetched again what we had cut.
    Refetch,
}

impl SavingKind {
    const ALL: [Self; 12] = [
        Self::Shaping(Strategy::ErrorPurge),
        Self::Shaping(Strategy::Cleanup),
        Self::Shaping(Strategy::ShortCircuit),
        Self::Shaping(Strategy::CodeFilter),
        Self::Shaping(Strategy::Truncation),
        Self::Shaping(Strategy::Deduplication),
        Self::Shaping(Strategy::Shrink),
        Self::Shaping(Strategy::Guard),
        Self::Compaction,
        Self::Request,
        Self::Worker,
        Self::Refetch,
    ];

    /// Its name in the analytics store. Changing one would split the stored totals, and count events twice.
    pub fn key(self) -> &'static str {
        match self {
            Self::Shaping(Strategy::ErrorPurge) => "error purge",
            Self::Shaping(Strategy::Cleanup) => "cleanup",
            Self::Shaping(Strategy::ShortCircuit) => "short circuit",
            Self::Shaping(Strategy::CodeFilter) => "code filter",
            Self::Shaping(Strategy::Truncation) => "truncation",
            Self::Shaping(Strategy::Deduplication) => "deduplication",
            Self::Shaping(Strategy::Shrink) => "shrink to fit",
            Self::Shaping(Strategy::Guard) => "guard",
            Self::Compaction => "compaction",
            Self::Request => "request",
            Self::Worker => "worker",
            Self::Refetch => "refetch",
        }
    }

    /// The kind with this [`key`](Self::key). `None` for one that a later version stored.
    pub fn from_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.key() == key)
    }
}

impl fmt::Display for SavingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shaping(strategy) => strategy.fmt(f),
            Self::Compaction => f.pad("compaction"),
            Self::Request => f.pad("request"),
            Self::Worker => f.pad("worker"),
            Self::Refetch => f.pad("fetched again"),
        }
    }
}
