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
    seen: Pos,
    by_call: HashMap<u64, Vec<Pos>>,
}

/// Enough of a failure line to recognise it.
const FAILURE_BYTES: usize = 200;

impl Copies {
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

    /// The copies of `arrival`, which stands at `pos`, that the model can read in full. There are
    /// none unless the same call gave the same text the last time too: a pointer says "last time",
    /// since the model sees no id by which to tell one earlier output from another.
    ///
    /// A copy from this same turn may have no edit yet. It will be shown whole if `stays_whole`.
    pub(crate) fn whole_copies<'a>(
        &'a self,
        branch: &'a Branch,
        arrival: Arrival<'a>,
        pos: Pos,
        stays_whole: bool,
    ) -> impl Iterator<Item = Pos> {
        let all = arrival.call.and_then(|call| self.by_call.get(&self.hash(call)));
        let earlier = all.into_iter().flatten().copied().rev().filter(move |&run| {
            (branch.view_start()..pos).contains(&run) && same_call(branch.call_of(run), arrival.call)
        });
        let is_copy = move |run: Pos| {
            let result = Arrival::at(branch, run).filter(|_| branch.foreign_edit_of(run).is_none());
            result.is_some_and(|result| {
                !result.outcome.is_error
                    && comparable(&result.content.text()) == comparable(&arrival.content.text())
            })
        };
        let turn_start = branch.replies()[..branch.turn_of(pos)].last().copied().unwrap_or_default();
        let is_whole = move |&run: &Pos| (stays_whole || run < turn_start) && !got_notice(branch, run);

        // Pointers lead back, one to the next, to the latest run that shows any text.
        let latest_text = earlier.clone().find(|&run| !is_pointer(branch, run));
        let is_clear = latest_text.is_some_and(|run| is_whole(&run) && is_copy(run))
            && !has_twin_ahead(
                branch,
                arrival,
                turn_start,
                earlier.clone().take_while(|&run| run > turn_start).count(),
            );
        earlier.take_while(move |_| is_clear).filter(is_whole).filter(move |&run| is_copy(run))
    }

    fn hash(&self, call: &ToolCall) -> u64 {
        self.by_call.hasher().hash_one((&call.name, arguments(call)))
    }
}

/// Whether the reply at `reply` makes the same call ahead of this one more often than the `stored`
/// results account for. That result will come between this one and the last that we know.
fn has_twin_ahead(branch: &Branch, arrival: Arrival, reply: Pos, stored: usize) -> bool {
    let Some(reply) = (reply < branch.len()).then(|| branch.source(reply)).flatten() else { return false };
    let Some(own) = reply.content.calls().position(|call| call.id == arrival.outcome.call_id) else {
        return false;
    };
    reply.content.calls().take(own).filter(|&call| same_call(Some(call), arrival.call)).count() > stored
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
    format!("[Same output as the last time you made this call{}]", failure.unwrap_or_default())
}

fn is_pointer(branch: &Branch, pos: Pos) -> bool {
    Mark::on(branch, pos)
        .is_some_and(|mark| mark.credits.iter().any(|(strategy, _)| strategy == Strategy::Deduplication))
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
