use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use om_session::{Branch, Pos, ToolCall};
use om_text::{first_failure, one_line, without_escapes, without_timing};
use serde_json::Value;

use crate::{Arrival, Config, Mark};

/// Where each result in view stands, by a hash of its call and text. The hash only finds
/// candidates; they are compared in full.
#[derive(Clone, Debug, Default)]
pub(crate) struct Copies {
    view_start: Pos,
    seen: Pos,
    by_hash: HashMap<u64, Vec<Pos>>,
}

const FAILURE_BYTES: usize = 200;

impl Copies {
    pub(crate) fn advance(&mut self, branch: &Branch, config: &Config) {
        let view_start = branch.view_start();
        if view_start != self.view_start {
            *self = Self { view_start, seen: view_start, ..Self::default() };
        }
        for pos in self.seen..branch.len() {
            if let Some(result) = Arrival::at(branch, pos).filter(|result| !result.outcome.is_error)
                && let (Some(call), Some(text)) = (result.call, result.open_text(config))
            {
                let hash = self.hash(call, &comparable(text));
                self.by_hash.entry(hash).or_default().push(pos);
            }
        }
        self.seen = branch.len();
    }

    /// The copies of `arrival` ahead of `before` that the model can read in full.
    pub(crate) fn shown_whole<'a>(
        &'a self,
        branch: &'a Branch,
        arrival: Arrival<'a>,
        text: &'a str,
        before: Pos,
    ) -> impl Iterator<Item = Pos> {
        let text = comparable(text);
        let candidates = arrival.call.and_then(|call| self.by_hash.get(&self.hash(call, &text)));
        candidates.into_iter().flatten().copied().take_while(move |&pos| pos < before).filter(move |&pos| {
            pos >= branch.view_start()
                && branch.foreign_edit_of(pos).is_none()
                && !got_notice(branch, pos)
                && Arrival::at(branch, pos).is_some_and(|copy| {
                    same_call(copy.call, arrival.call) && comparable(&copy.content.text()) == text
                })
        })
    }

    fn hash(&self, call: &ToolCall, text: &str) -> u64 {
        self.by_hash.hasher().hash_one((&call.name, arguments(call), text))
    }
}

/// Whether the agent's previous step made this same call and was shown less than it returned.
pub(crate) fn is_asking_again(branch: &Branch, arrival: Arrival, pos: Pos) -> bool {
    /// Its own reply, and a word with the person in between.
    const REPLIES_BACK: usize = 3;
    let calls = |reply: Pos| branch.source(reply).into_iter().flat_map(|item| item.content.calls());
    let mut replies =
        branch.replies()[..branch.turn_of(pos)].iter().copied().rev().take(REPLIES_BACK).peekable();
    // On oh-my-pi its own reply may not be stored yet.
    let own = replies.next_if(|&reply| calls(reply).any(|call| call.id == arrival.outcome.call_id));
    let Some(previous) = replies.find(|&reply| calls(reply).next().is_some()) else { return false };
    calls(previous).any(|call| same_call(Some(call), arrival.call))
        && (previous..own.unwrap_or(pos).min(branch.len()))
            .any(|result| got_notice(branch, result) && same_call(branch.call_of(result), arrival.call))
}

/// What stands for a copy. A run that failed in the same way again still says so.
pub(crate) fn pointer(text: &str) -> String {
    let failure = first_failure(text).map(|line| format!(", including: {}", one_line(line, FAILURE_BYTES)));
    format!("[Same output as this call gave earlier{}]", failure.unwrap_or_default())
}

fn got_notice(branch: &Branch, pos: Pos) -> bool {
    Mark::on(branch, pos).is_some_and(|mark| !mark.credits.is_lossless())
}

fn same_call(a: Option<&ToolCall>, b: Option<&ToolCall>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.name == b.name && arguments(a) == arguments(b))
}

/// In order of name, and without `i`, in which oh-my-pi has the model say why it makes the call.
fn arguments(call: &ToolCall) -> Vec<(&str, &Value)> {
    let Value::Object(fields) = call.arguments() else { return vec![("", call.arguments())] };
    let mut fields: Vec<_> = fields.iter().map(|(name, value)| (name.as_str(), value)).collect();
    fields.retain(|&(name, value)| name != "i" || !value.is_string());
    fields.sort_unstable_by_key(|&(name, _)| name);
    fields
}

fn comparable(text: &str) -> Cow<'_, str> {
    without_escapes(without_timing(text))
}
