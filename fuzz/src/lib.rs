//! What the targets share. Each takes text, so that seeds and findings can be read.

use om_ledger::Ledger;
use om_session::{Body, Branch, EntryId, Json, Message, Role, Timestamp, short_hash};

/// The time in every target.
pub const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// A branch and its fold.
#[derive(Default)]
pub struct Folding {
    pub branch: Branch,
    pub ledger: Ledger,
}

impl Folding {
    /// Entries 1 to 5: a rule, a call, its result, a reply and a prompt.
    pub fn started() -> Self {
        let mut session = Self::default();
        for body in [
            Body::user("Never touch prod"),
            Body::call("c", "bash", serde_json::json!({"command": "make"})),
            Body::result("c", "bash", "error: no rule for src/api.rs", true),
            Body::reply("The build has no rule."),
            Body::user("Add one"),
        ] {
            session.add(body);
        }
        session
    }

    /// Appends an entry and folds it.
    pub fn add(&mut self, body: Body) -> EntryId {
        let pos = self.branch.append(body, NOW);
        self.ledger.advance(&self.branch);
        self.branch.entry(pos).id.clone()
    }
}

/// A word that `input` cannot hold, because it is a hash of it.
pub fn canary(input: &str) -> String {
    short_hash([input], 24)
}

/// A command that no model may see.
pub fn hidden(text: &str) -> Body {
    Body::Message(Message { role: Role::Shell { failed: false, hidden: true }, content: text.into() })
}

/// `text` as JSON, or as a JSON string if it is not.
pub fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|_| Json::of(&text))
}

/// Long output from a short input: after `@@` and a digit N, the text is repeated 2^N times, with each
/// `§` as the number of the repeat.
pub fn expand(input: &str) -> String {
    const MOST_BYTES: usize = 24_000;
    let mut text = String::new();
    for stretch in input.split("@@") {
        let power = stretch.chars().next().and_then(|first| first.to_digit(10));
        let (times, unit) = power.map_or((1, stretch), |power| (1 << power, &stretch[1..]));
        for repeat in 0..times.min((MOST_BYTES.saturating_sub(text.len()) / (unit.len() + 1)).max(1)) {
            text.push_str(&unit.replace('§', &repeat.to_string()));
        }
    }
    text
}
