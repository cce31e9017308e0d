use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use om_session::{Branch, Pos, ToolCall};
use om_text::{first_failure, one_line, without_escapes, without_timing};
use serde_json::Value;

use crate::{Arrival, Mark, Strategy};

/// Where each result in view stands, by a hash of its call. The hash only finds candidates; they
/// are compared in full.
#[derive(Clone, Debug, Default)]
pub(crate) struct Copies {
    view_start: Pos,
    /// The first position that `advance` has not read yet.
    seen: Pos,
    by_call: HashMap<u64, Vec<Pos>>,
}

/// Enough of a failure line to recognise it.
const FAILURE_BYTES: usize = 200;

impl Copies {
    /// Indexes the results that are new since the last call. After a compaction it starts again from
    /// the view.
    pub(crate) fn advance(&mut self, branch: &Branch) {
        let view_start = branch.view_start();
        if view_start != self.view_start {
            *self = Self { view_start, seen: view_start, ..Self::default() };
        }
        for pos in self.seen..branch.len() {
            if let Some(call) = branch.call_of(pos) {
                let hash = self.hash(call);
                self.by_call.entry(hash).or_default().push(pos);
            }
        }
        self.seen = branch.len();
    }

    /// The positions of earlier copies of `arrival`, which stands at `pos`, that the model can read in full,
    /// newest first. There are none unless the same call gave the same text the last time too: a pointer
    /// says "last time", since the model sees no id by which to tell one earlier output from another.
    ///
    /// A copy from this same turn may have no edit yet. `stays_whole` says whether shaping leaves this text
    /// whole, and so that copy too.
    pub(crate) fn whole_copies<'a>(
        &'a self,
        branch: &'a Branch,
        arrival: Arrival<'a>,
        pos: Pos,
        stays_whole: bool,
    ) -> impl Iterator<Item = Pos> {
        let all = arrival.call.and_then(|call| self.by_call.get(&self.hash(call)));
        let earlier = all.into_iter().flatten().copied().rev().filter(move |&at| {
            (branch.view_start()..pos).contains(&at) && same_call(branch.call_of(at), arrival.call)
        });
        let is_copy = move |at: Pos| {
            let result = Arrival::at(branch, at).filter(|_| branch.foreign_edit_of(at).is_none());
            result.is_some_and(|result| {
                !result.outcome.is_error
                    && comparable(&result.content.text()) == comparable(&arrival.content.text())
            })
        };
        let turn_start = branch.turn_start(pos).unwrap_or_default();
        let is_whole = move |&at: &Pos| (stays_whole || at < turn_start) && !lost_text(branch, at);

        // Each pointer refers to the result before it, so "last time" means the latest that is no pointer.
        let latest_text = earlier.clone().find(|&at| !is_pointer(branch, at));
        let stored_this_turn = earlier.clone().take_while(|&at| at > turn_start).count();
        let is_same_as_last_time = latest_text.is_some_and(|at| is_whole(&at) && is_copy(at))
            && !has_unstored_result(branch, arrival, turn_start, stored_this_turn);
        earlier.take_while(move |_| is_same_as_last_time).filter(is_whole).filter(move |&at| is_copy(at))
    }

    fn hash(&self, call: &ToolCall) -> u64 {
        self.by_call.hasher().hash_one((&call.name, arguments(call)))
    }
}

/// Whether the reply at `reply` made the same call before `arrival`'s more often than the `stored` results
/// account for. The missing result will be the "last time", and we do not know its text.
fn has_unstored_result(branch: &Branch, arrival: Arrival, reply: Pos, stored: usize) -> bool {
    if reply >= branch.len() {
        return false;
    }
    let Some(reply) = branch.source(reply) else { return false };
    let Some(own) = reply.content.calls().position(|call| call.id == arrival.outcome.call_id) else {
        return false;
    };
    reply.content.calls().take(own).filter(|&call| same_call(Some(call), arrival.call)).count() > stored
}

/// Whether the agent's previous reply with calls made this same call, and was shown less than it returned.
pub(crate) fn is_asking_again(branch: &Branch, arrival: Arrival, pos: Pos) -> bool {
    /// The reply that made this call, the previous one with calls, and one of text alone between them.
    const REPLIES_BACK: usize = 3;
    let calls = |reply: Pos| branch.source(reply).into_iter().flat_map(|item| item.content.calls());
    let mut replies =
        branch.replies()[..branch.turn_of(pos)].iter().copied().rev().take(REPLIES_BACK).peekable();
    // On oh-my-pi its own reply may not be stored yet.
    let own = replies.next_if(|&reply| calls(reply).any(|call| call.id == arrival.outcome.call_id));
    let Some(previous) = replies.find(|&reply| calls(reply).next().is_some()) else { return false };
    let previous_results = previous..own.unwrap_or(pos).min(branch.len());
    let was_shortened = |at: Pos| lost_text(branch, at) && same_call(branch.call_of(at), arrival.call);
    calls(previous).any(|call| same_call(Some(call), arrival.call))
        && previous_results.into_iter().any(was_shortened)
}

/// The line that replaces a repeated result. It quotes the first failure in `text`, so that the failure
/// is still seen.
pub(crate) fn pointer(text: &str) -> String {
    let failure = first_failure(text).map(|line| format!(", including: {}", one_line(line, FAILURE_BYTES)));
    format!("[Same output as the last time you made this call{}]", failure.unwrap_or_default())
}

fn is_pointer(branch: &Branch, pos: Pos) -> bool {
    Mark::on(branch, pos).is_some_and(|mark| mark.credits.has(Strategy::Deduplication))
}

/// Whether our edit of the result at `pos` dropped any content. The cleanup strategy alone drops none.
fn lost_text(branch: &Branch, pos: Pos) -> bool {
    Mark::on(branch, pos).is_some_and(|mark| !mark.credits.is_lossless())
}

fn same_call(a: Option<&ToolCall>, b: Option<&ToolCall>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.name == b.name && arguments(a) == arguments(b))
}

/// The arguments of `call` for comparing: in order of name, and without `i`, in which oh-my-pi has the model
/// say why it makes the call.
fn arguments(call: &ToolCall) -> Vec<(&str, &Value)> {
    let Value::Object(fields) = call.arguments() else { return vec![("", call.arguments())] };
    let mut fields: Vec<_> = fields.iter().map(|(name, value)| (name.as_str(), value)).collect();
    fields.retain(|&(name, value)| name != "i" || !value.is_string());
    fields.sort_unstable_by_key(|&(name, _)| name);
    fields
}

/// `text` without what may differ between two runs with the same output.
fn comparable(text: &str) -> Cow<'_, str> {
    without_escapes(without_timing(text))
}
