//! What follows when the history that a model has seen is changed, by a compaction or an edit.
//!
//! Newer Claude models sign their thinking together with all that came before it, and refuse a request
//! that replays it after anything else. Pi asks the provider to drop such thinking only on some routes.
//! On the others the shim leaves it out of each request; the session keeps it.

use std::collections::{BTreeMap, BTreeSet};

use om_engine::{Body, Edit, Entry, EntryId, Message, Role};
use om_session::Reply;

/// What Anthropic's refusal of such thinking says.
const REFUSAL_PHRASES: [&str; 2] = ["bound to a different conversation", "prefix_mismatch_behavior"];

/// For each model, by `provider/id`: when one of its requests was sent, in Unix milliseconds.
type Times = BTreeMap<String, i64>;

/// Tracks which replies hold thinking from before a change of the history, as a branch's entries are pushed.
#[derive(Default)]
pub(super) struct History {
    /// Each model's latest reply.
    replied: Times,
    /// Each model's latest reply to a history that has changed since.
    outdated: Times,
    /// The models that have refused their own thinking.
    refusing: BTreeSet<String>,
    /// The latest reply and the messages after it, which no model has been sent.
    unsent: Vec<EntryId>,
    /// How many of the latest replies in a row were such refusals.
    refusals: usize,
    changed_since_reply: bool,
}

impl History {
    pub(super) fn push(&mut self, entry: &Entry) {
        match &entry.body {
            Body::Message(Message { role: Role::Assistant(reply), .. }) => self.push_reply(&entry.id, reply),
            Body::Message(_) => self.unsent.push(entry.id.clone()),
            // No model has seen this message yet, so editing it changes no history.
            Body::Edit(edit) if self.unsent.contains(&edit.target) => {}
            Body::Edit(_) | Body::Compaction(_) => self.note_change(),
            _ => {}
        }
    }

    /// Whether the latest request is no longer the start of the next.
    pub(super) fn changed_since_reply(&self) -> bool {
        self.changed_since_reply
    }

    /// For each model that refuses stale thinking, the time up to which its replies must be sent without
    /// theirs. `expected` names a model that would refuse, though it may not have yet.
    pub(super) fn stale_thinking(&self, expected: Option<&str>) -> Times {
        let refuses = |model: &str| self.refusing.contains(model) || Some(model) == expected;
        let stale = self.outdated.iter().filter(|(model, _)| refuses(model));
        stale.map(|(model, &time)| (model.clone(), time)).collect()
    }

    /// If the latest reply is a first refusal, the edit that hides it so that the request can go again.
    pub(super) fn retry(&self) -> Option<Body> {
        let refusal = self.unsent.first().filter(|_| self.refusals == 1)?;
        Some(Body::Edit(Edit { target: refusal.clone(), content: None, own: None }))
    }

    fn push_reply(&mut self, id: &EntryId, reply: &Reply) {
        let model = format!("{}/{}", reply.provider, reply.model);
        let error = reply.error.as_deref().unwrap_or_default();
        if REFUSAL_PHRASES.iter().any(|phrase| error.contains(phrase)) {
            // The change may be one that leaves no entry, such as a new tool or system prompt.
            self.note_change();
            self.refusing.insert(model);
            self.refusals += 1;
        } else {
            self.replied.extend(reply.sent_at.map(|time| (model, time.as_millisecond())));
            self.refusals = 0;
        }
        self.unsent = vec![id.clone()];
        self.changed_since_reply = false;
    }

    /// Marks the thinking of every reply so far as stale.
    fn note_change(&mut self) {
        self.outdated.clone_from(&self.replied);
        self.changed_since_reply = true;
    }
}

/// Whether `id` names a Claude model that is known to sign its thinking together with the history before
/// it. Any other model that does so is found out when it refuses a request.
pub(super) fn binds_thinking(id: &str) -> bool {
    let id = id.to_lowercase();
    let mut words =
        id.split(|c: char| !c.is_ascii_alphanumeric()).skip_while(|&word| word != "claude").skip(1);
    // The first version of each family that does, as major and minor.
    let first_version = match words.next() {
        Some("fable" | "mythos") => [5, 1],
        Some("opus" | "sonnet" | "haiku") => [5, 5],
        _ => return false,
    };
    let major = words.next();
    let minor = words.next();
    // A date in place of the minor version is too large for a byte, and counts as zero.
    let number = |word: Option<&str>| word.and_then(|word| word.parse::<u8>().ok()).unwrap_or_default();
    major == Some("latest") || [number(major), number(minor)] >= first_version
}

#[cfg(test)]
mod tests {
    use super::binds_thinking;

    #[test]
    fn a_model_is_known_by_its_family_and_version_under_any_gateways_name() {
        for id in ["claude-fable-5-1", "anthropic/claude-opus-5.5-fast", "~anthropic/claude-fable-latest"] {
            assert!(binds_thinking(id), "{id}");
        }
        for id in ["claude-fable-5", "claude-opus-5-20260801", "claude-3-5-haiku-latest", "deepseek-v6.1"] {
            assert!(!binds_thinking(id), "{id}");
        }
    }
}
