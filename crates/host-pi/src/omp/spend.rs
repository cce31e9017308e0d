//! What a worker spent, as a record of ours, for an oh-my-pi that has no entry of its own for it.

use om_session::{Body, Entry, Spend};

const KIND: &str = "om.spend";

/// An `om.spend` record of `spend`. Its data is the entry that Pi would have stored.
pub(super) fn record(spend: Spend) -> Body {
    let entry = Entry { id: KIND.into(), parent: None, at: Default::default(), body: Body::Spend(spend) };
    Body::record(KIND, &entry)
}

/// If `entry` is an `om.spend` record, turns it back into a [`Body::Spend`].
pub(super) fn restore(entry: &mut Entry) {
    if let Body::Record(record) = &entry.body
        && record.kind == KIND
        && let Ok(stored) = Entry::from_json(record.data.as_str())
    {
        entry.body = stored.body;
    }
}
