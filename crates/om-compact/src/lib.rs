//! When to compact a session, where to cut it, and the summary.
