//! oh-my-pi has no edits: it stores what the model is sent. So the original goes into a record, and the
//! two are read back as the original message and an edit of ours, which is what Pi would have stored.

use std::collections::HashMap;

use om_session::{Body, Content, Edit, Entry, EntryId, Message, Role};
use serde::Deserialize;

use crate::protocol::{Change, Target};

/// The kind of the record, which the shim writes.
const ORIGINAL: &str = "om.original";

/// A branch from oh-my-pi, with each message that we changed as its original and an edit.
/// A branch from Pi comes back as it is.
pub fn with_originals(entries: Vec<Entry>) -> Vec<Entry> {
    Originals::default().restore(entries)
}

#[derive(Deserialize)]
struct Original {
    original: Content,
}

/// The records whose messages have not come yet.
#[derive(Default)]
pub(crate) struct Originals(HashMap<Target, (Content, Change)>);

impl Originals {
    /// The next entries of a branch, as [`with_originals`] gives them.
    pub(crate) fn restore(&mut self, entries: Vec<Entry>) -> Vec<Entry> {
        let records: Vec<_> = entries.iter().map(record_in).collect();
        // In reverse, so that a message which was rewritten twice gets its earliest content.
        let mut rewritten: HashMap<_, _> = (records.iter().rev().flatten())
            .filter_map(|(original, change)| match &change.target {
                Target::Entry(id) => Some((id.clone(), original.clone())),
                _ => None,
            })
            .collect();
        let mut restored = Vec::with_capacity(entries.len());
        for (mut entry, record) in entries.into_iter().zip(records) {
            let mut edit = None;
            match (record, &mut entry.body) {
                (Some((_, Change { target: Target::Entry(target), content, own })), body) => {
                    *body = Body::Edit(Edit { target, content: Some(content), own });
                }
                (Some((original, change)), body) => {
                    self.0.insert(change.target.clone(), (original, change));
                    *body = Body::Other;
                }
                (None, Body::Message(message)) => {
                    if let Some(earlier) = rewritten.remove(&entry.id) {
                        message.content = earlier;
                    }
                    edit = self.swap(message, &entry.id).map(|edit| Entry {
                        id: format!("{}.edit", entry.id).as_str().into(),
                        parent: Some(entry.id.clone()),
                        at: entry.at,
                        body: Body::Edit(edit),
                    });
                }
                _ => {}
            }
            restored.push(entry);
            restored.extend(edit);
        }
        restored
    }

    /// Puts the original into `message`, and returns the edit that gives what was stored.
    fn swap(&mut self, message: &mut Message, id: &EntryId) -> Option<Edit> {
        let (original, change) = self.0.remove(&Target::of(message)?)?;
        if let Role::ToolResult(outcome) = &mut message.role {
            // A crash can leave a record without its result, and some servers use a call id twice.
            let is_ours = message.content.text().contains(&*change.content.text());
            if !std::mem::take(&mut outcome.pruned) && !is_ours {
                return None;
            }
        }
        let stored = std::mem::replace(&mut message.content, original);
        Some(Edit { target: id.clone(), content: Some(stored), own: change.own })
    }
}

fn record_in(entry: &Entry) -> Option<(Content, Change)> {
    match &entry.body {
        Body::Record(record) if record.kind == ORIGINAL => {
            Some((record.data.read::<Original>()?.original, record.data.read()?))
        }
        _ => None,
    }
}
