//! The text that the person retracted, wherever else it was repeated.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashMap;
use om_session::{Block, Body, Branch, Content, Json, Pos, ToolCall};
use om_text::{find_secrets, mask_secrets};
use serde_json::Value;

use crate::record::Change;
use crate::{Ledger, MemoryId, Pin};

/// What stands in the place of a retracted text.
pub const RETRACTED: &str = "[retracted]";
/// The shortest retracted text that is looked for. A shorter one, such as "yes", recurs by chance.
const LEAST_TEXT_BYTES: usize = 6;
/// The same for one line of a longer text, such as a closing brace or `return None`.
const LEAST_LINE_BYTES: usize = 12;

/// Finds the texts of forgotten messages, pins and memories in other entries: a reply that quotes the
/// rule, or a command that holds the password. A paraphrase is not found.
#[derive(Debug, Default)]
pub struct Retracted {
    finder: Option<AhoCorasick>,
    /// For each of the finder's patterns, where it was last retracted. What is said after that is new.
    retracted_at: Vec<Pos>,
}

impl Retracted {
    /// A finder for all that is retracted on `branch`. If nothing is, the branch is not read.
    pub fn on(branch: &Branch, ledger: &Ledger) -> Self {
        let Some(last) = ledger.last_forgetting() else { return Self::default() };
        // The ledger no longer holds a forgotten pin, so its text must come from its record.
        let mut pins = HashMap::default();
        let mut patterns: HashMap<String, Pos> = HashMap::default();
        for pos in 0..=last {
            let Body::Record(record) = &branch.entry(pos).body else { continue };
            match Change::read(record).and_then(Result::ok) {
                Some(Change::Pinned(pinned)) => {
                    let pin = Pin::new(pinned.text);
                    pins.insert(pin.id.to_string(), pin.text);
                }
                Some(Change::Forgotten(forgotten)) if ledger.is_forgotten(&forgotten.id) => {
                    let pinned = pins.get(&forgotten.id).cloned();
                    let text = pinned.or_else(|| text_of(branch, ledger, &forgotten.id)).unwrap_or_default();
                    patterns.extend(patterns_of(&text).into_iter().map(|pattern| (pattern, pos)));
                }
                _ => {}
            }
        }
        let (patterns, retracted_at): (Vec<_>, Vec<_>) = patterns.into_iter().unzip();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns);
        Self {
            finder: Some(finder.expect("a session's text is far below the finder's limits")),
            retracted_at,
        }
    }

    /// `text`, which is from the entry at `pos`, with [`RETRACTED`] for all that was retracted since.
    pub fn scrub<'t>(&self, pos: Pos, text: &'t str) -> Cow<'t, str> {
        let found = self.finder.iter().flat_map(|finder| finder.find_iter(text));
        let mut scrubbed = String::new();
        let mut end = 0;
        for found in found.filter(|found| pos < self.retracted_at[found.pattern()]) {
            scrubbed.extend([&text[end..found.start()], RETRACTED]);
            end = found.end();
        }
        if end == 0 { text.into() } else { (scrubbed + &text[end..]).into() }
    }

    /// `content` with its text, thinking and calls [scrubbed](Self::scrub); `None` if that changes nothing.
    /// It is for reading and reporting: a provider would refuse a signed block that was changed.
    pub fn scrub_content(&self, pos: Pos, content: &Content) -> Option<Content> {
        let holds_any = |block: &Block| match block {
            Block::Text { text, .. } | Block::Thinking { text, .. } => self.is_in(pos, text),
            Block::Call(call) => self.is_in(pos, &call.text()),
            _ => false,
        };
        if self.finder.is_none() || !content.0.iter().any(holds_any) {
            return None;
        }
        let mut scrubbed = content.clone();
        for block in &mut scrubbed.0 {
            match block {
                Block::Text { text, .. } | Block::Thinking { text, .. } => {
                    *text = self.scrub(pos, text).into()
                }
                Block::Call(call) => {
                    let mut arguments = call.arguments().clone();
                    self.scrub_strings(pos, &mut arguments);
                    *call = ToolCall::new(&call.id, &call.name, Json::of(&arguments));
                }
                _ => {}
            }
        }
        Some(scrubbed)
    }

    fn scrub_strings(&self, pos: Pos, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.scrub(pos, text).into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_strings(pos, item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_strings(pos, field)),
            _ => {}
        }
    }

    /// Whether the message with this id repeats a retracted text.
    pub fn is_in_message(&self, branch: &Branch, id: &str) -> bool {
        if self.finder.is_none() {
            return false;
        }
        let message = branch.position(id).and_then(|pos| branch.source(pos));
        message.is_some_and(|message| self.scrub_content(message.pos, message.content).is_some())
    }

    /// Whether [`scrub`](Self::scrub) would change `text`.
    pub fn is_in(&self, pos: Pos, text: &str) -> bool {
        matches!(self.scrub(pos, text), Cow::Owned(_))
    }
}

/// The text of the message or memory with this id.
fn text_of(branch: &Branch, ledger: &Ledger, id: &str) -> Option<String> {
    if let Some(pos) = branch.position(id) {
        return Some(branch.source(pos)?.content.text().into_owned());
    }
    let id = MemoryId::parse(id)?;
    let observed = ledger.observation(&id).map(|(observation, _)| observation.content.clone());
    observed.or_else(|| ledger.reflection(&id).map(|(reflection, _)| reflection.content.clone()))
}

/// The strings to look for once `text` is retracted: its lines; the same with secrets masked, as a memory
/// would hold them; and each secret by itself, since a command uses a password without the sentence that
/// gave it.
fn patterns_of(text: &str) -> Vec<String> {
    let masked = mask_secrets(text);
    let secrets = find_secrets(text).into_iter().flat_map(|secret| quotable_lines(&text[secret]));
    // With little else on it, a masked line reads the same for any secret.
    let is_distinctive = |line: &&str| line.replace("[masked]", "").len() >= LEAST_LINE_BYTES;
    quotable_lines(text)
        .chain(quotable_lines(&masked).filter(is_distinctive))
        .chain(secrets)
        .map(String::from)
        .collect()
}

/// The lines of `text` that are too long to recur by chance, without the final punctuation that a
/// quotation may leave off.
fn quotable_lines(text: &str) -> impl Iterator<Item = &str> {
    let least = if text.trim().contains('\n') { LEAST_LINE_BYTES } else { LEAST_TEXT_BYTES };
    let lines = text.lines().map(|line| line.trim().trim_end_matches(['.', '!', '。']));
    lines.filter(move |line| line.len() >= least)
}
