//! Brings back what left the context, by id, handle or search.
