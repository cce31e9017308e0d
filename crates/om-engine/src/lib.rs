//! Memory, compaction and shaping for one agent session.
