//! The ledger of observations and reflections, folded from a session.
