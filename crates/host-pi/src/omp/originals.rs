//! oh-my-pi has no edits: it stores what the model is sent. So the original goes into a record, and the
//! two are read back as the original message and an edit of ours, which is what Pi would have stored.

use std::collections::HashMap;

use om_session::{Body, Content, Edit, Entry, EntryId, Json, Message, Role, well_formed};
use serde::Deserialize;

use crate::protocol::Target;

/// The kind of the record, which the shim writes.
pub(crate) const ORIGINAL: &str = "om.original";

/// A branch from oh-my-pi, with each message that we changed as its original and an edit.
/// A branch from Pi comes back as it is.
pub fn with_originals(entries: Vec<Entry>) -> Vec<Entry> {
    Originals::default().restore(entries)
}

/// A record, as the shim writes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    target: Target,
    original: Option<Content>,
    /// In place of a long `original`: its JSON, in pieces that oh-my-pi does not cut.
    #[serde(default)]
    original_json: Vec<String>,
    content: Option<Content>,
    own: Option<Json>,
}

/// A [`Stored`] record with its original in one piece.
struct Record {
    /// The entry that holds it.
    id: EntryId,
    target: Target,
    original: Content,
    /// What the message became. Absent if it is unchanged, but too long for oh-my-pi to save whole.
    content: Option<Content>,
    own: Option<Json>,
}

/// Matches a branch's records with their messages, as its entries are read.
#[derive(Default)]
pub(crate) struct Originals {
    /// The records of changes made on arrival, which are stored ahead of their messages. Each waits here for
    /// its message.
    waiting: HashMap<Target, Record>,
    /// For each message that was changed, the record that holds its first content.
    first_records: HashMap<EntryId, EntryId>,
}

impl Originals {
    /// The record that holds what `message` was before any change; `None` if it was never changed.
    pub(crate) fn record_of(&self, message: &EntryId) -> Option<&EntryId> {
        self.first_records.get(message)
    }

    /// Converts the next entries of a branch as [`with_originals`] does.
    pub(crate) fn restore(&mut self, entries: Vec<Entry>) -> Vec<Entry> {
        let records: Vec<_> = entries.iter().map(record_in).collect();
        // The original of each message that was rewritten after it was stored. In reverse, so that a message
        // which was rewritten twice gets its earliest content.
        let mut rewritten: HashMap<_, _> = (records.iter().rev().flatten())
            .filter_map(|record| match &record.target {
                Target::Entry(id) => Some((id.clone(), record.original.clone())),
                _ => None,
            })
            .collect();
        // What the file holds of each such message, once its original has taken that place.
        let mut saved = HashMap::new();
        let mut restored = Vec::with_capacity(entries.len());
        for (mut entry, record) in entries.into_iter().zip(records) {
            let mut edit = None;
            match (record, &mut entry.body) {
                // The record of a rewrite becomes the edit. With no `content` it only guards a long text, and
                // is an edit only if oh-my-pi did cut that text.
                (Some(Record { id, target: Target::Entry(target), original, content, own }), body) => {
                    self.first_records.entry(target.clone()).or_insert(id);
                    let content =
                        content.or_else(|| saved.remove(&target).filter(|saved| *saved != original));
                    *body = content.map_or(Body::Other, |content| {
                        Body::Edit(Edit { target, content: Some(content), own })
                    });
                }
                // The record of a change on arrival waits for its message.
                (Some(record), body) => {
                    self.waiting.insert(record.target.clone(), record);
                    *body = Body::Other;
                }
                // A message gets its original back. If it was changed on arrival, an edit follows it.
                (None, Body::Message(message)) => {
                    if let Some(earlier) = rewritten.remove(&entry.id) {
                        saved.insert(entry.id.clone(), std::mem::replace(&mut message.content, earlier));
                        if let Role::ToolResult(outcome) = &mut message.role {
                            outcome.pruned = false;
                        }
                    }
                    edit = self.restore_arrival(message, &entry.id).map(|edit| Entry {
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

    /// If `message` was changed on arrival, puts its original back, and returns the edit that makes the
    /// change.
    fn restore_arrival(&mut self, message: &mut Message, id: &EntryId) -> Option<Edit> {
        let Record { id: record, original, content, own, .. } = self.waiting.remove(&Target::of(message)?)?;
        if let Role::ToolResult(outcome) = &mut message.role {
            // The record may be for another result: a crash can leave one behind, and some servers use a call
            // id twice. So the text must match, unless oh-my-pi has pruned it since.
            let matches_record = message.content.text().contains(&*content?.text());
            let was_pruned = std::mem::take(&mut outcome.pruned);
            if !was_pruned && !matches_record {
                return None;
            }
        }
        self.first_records.insert(id.clone(), record);
        let stored = std::mem::replace(&mut message.content, original);
        Some(Edit { target: id.clone(), content: Some(stored), own })
    }
}

/// The `om.original` record that `entry` holds, if it is one and can be read.
fn record_in(entry: &Entry) -> Option<Record> {
    let Body::Record(record) = &entry.body else { return None };
    if record.kind != ORIGINAL {
        return None;
    }
    let Stored { target, original, original_json, content, own } = record.data.read()?;
    let original = original.or_else(|| serde_json::from_str(&well_formed(&original_json.concat())).ok())?;
    Some(Record { id: entry.id.clone(), target, original, content, own })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn text(text: &str) -> Value {
        json!([{"type": "text", "text": text}])
    }

    fn record(id: &str, target: Value, original: &str, content: &str) -> Value {
        let data = json!({"target": target, "original": text(original), "content": text(content)});
        json!({"type": "custom", "id": id, "customType": ORIGINAL, "data": data})
    }

    fn result(id: &str, stored: &str) -> Value {
        let message = json!({"role": "toolResult", "toolCallId": "c", "content": text(stored)});
        json!({"type": "message", "id": id, "message": message})
    }

    #[test]
    fn an_original_is_in_its_messages_first_record_though_a_call_id_repeats() {
        let lines = [
            record("on-arrival", json!({"call": "c"}), "whole", "short"),
            result("shaped", "short"),
            result("untouched", "second"),
            record("left-by-a-crash", json!({"call": "c"}), "lost whole", "lost"),
            result("rewritten", "third"),
            record("first", json!({"entry": "rewritten"}), "third", "excerpt"),
            record("second", json!({"entry": "rewritten"}), "excerpt", "purged"),
            record("later", json!({"entry": "shaped"}), "short", "purged"),
        ];
        let entries = lines.map(|line| Entry::from_json(&line.to_string()).unwrap());
        // One at a time as in a running session, and all at once as on a restart.
        for batch in [1, entries.len()] {
            let mut originals = Originals::default();
            for entries in entries.chunks(batch) {
                originals.restore(entries.to_vec());
            }
            let records = ["shaped", "untouched", "rewritten"]
                .map(|message| originals.record_of(&message.into()).map(EntryId::as_str));
            assert_eq!(records, [Some("on-arrival"), None, Some("first")]);
        }
    }
}
