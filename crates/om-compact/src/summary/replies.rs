//! What the agent itself said: its plans, findings, lists and final replies, word for word.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::LazyLock;

use om_session::{Item, Pos, Role};
use om_text::{clip, fenced, masked, without_loops};
use om_tokens::{Tokens, count};
use regex::Regex;

use super::past::Past;
use super::timeline::Timeline;
use crate::prompt;

/// How many replies back we look. No budget holds more.
const REACH: usize = 1_500;
/// The reply that the latest prompt may mean by "go with b".
const ANSWERED: Tokens = Tokens(5_000);
/// Any other reply.
const WHOLE: Tokens = Tokens(1_500);
/// How many of the latest final replies, and of the latest lists, come before older findings.
const RECENT: usize = 2;
/// The label and fence around a reply.
const FRAME: Tokens = Tokens(24);
/// What is shown of each item of a list, or of a reply's opening, when the whole does not fit.
const HEADING_BYTES: usize = 160;
const OPENING_BYTES: usize = 300;
/// A last sentence up to this long, ending in a colon, only introduces the call after it.
const LEAD_IN_BYTES: usize = 110;
/// Prose is never sparser than this, so a longer text need not be counted to know that it will not fit.
const MOST_BYTES_PER_TOKEN: u64 = 6;

/// The start of an item that the person can name: `3.`, `### 2)`, `**(b)**`, `| 4 |` or `Option B:`.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^ {0,2}[#*|\- ]*(?:\(?(?:[0-9]{1,3}|[A-Za-z])(?:[.)]\**\s|、| \|)|[A-Z][a-z]+ (?:[0-9]{1,3}|[A-Z])\**(?::|\.| [-–—(])).*")
        .expect("the pattern is valid")
});

pub(super) fn preload() {
    LazyLock::force(&ITEM);
}

struct Reply<'a> {
    item: Item<'a>,
    text: Cow<'a, str>,
    is_final: bool,
    has_list: bool,
    /// No observation covers it.
    is_unobserved: bool,
    is_shown_whole: Cell<bool>,
}

/// Adds the final reply that the latest prompt answers, and any that followed that prompt.
pub(super) fn add_answered(past: &Past, timeline: &mut Timeline, budget: Tokens) {
    let branch = past.branch;
    let prompt = branch.sources(0..branch.len()).rfind(|item| *item.role == Role::User);
    let answered = prompt.and_then(|prompt| branch.sources(0..prompt.pos).rfind(prompt::is_final_reply));
    let latest = past.run_start.checked_sub(1);
    for pos in latest.into_iter().chain(answered.map(|reply| reply.pos)).filter(|&pos| pos < past.cut) {
        if let Some(reply) = Reply::at(past, pos, &[]).filter(|_| timeline.tokens_at(pos) == Tokens::ZERO) {
            reply.offer(past, timeline, &reply.text, ANSWERED.min(budget - timeline.used() - FRAME), budget);
        }
    }
}

/// Adds the other replies, the most useful first, until they have taken `budget`.
pub(super) fn add(past: &Past, timeline: &mut Timeline, unobserved: &[Range<Pos>], budget: Tokens) {
    let cut = past.branch.replies().iter().rev().filter(|&&pos| pos < past.cut).take(REACH);
    let replies: Vec<_> = cut
        .filter(|&&pos| timeline.tokens_at(pos) == Tokens::ZERO)
        .filter_map(|&pos| Reply::at(past, pos, unobserved))
        .collect();
    let start = timeline.used();
    let up_to = |share: f64| start + budget.times(share);
    let those = |wanted: fn(&Reply) -> bool| replies.iter().filter(move |reply| wanted(reply));
    let is_running = |reply: &&Reply| reply.item.pos >= past.run_start;

    // Each step may fill the budget up to its share, so that one kind cannot crowd out all that follow.
    for reply in those(|reply| reply.has_list) {
        reply.offer(past, timeline, &reply.headings(past), WHOLE, up_to(0.35));
    }
    for reply in those(|reply| reply.has_list).take(RECENT) {
        reply.offer_whole(past, timeline, up_to(0.55));
    }
    for reply in those(|reply| reply.is_unobserved).filter(is_running) {
        reply.offer_whole(past, timeline, up_to(0.9));
    }
    for reply in those(|reply| reply.is_final).take(RECENT) {
        reply.offer_whole(past, timeline, up_to(1.0));
    }
    for reply in replies.iter().filter(is_running) {
        reply.offer_whole(past, timeline, up_to(0.7));
    }
    for reply in those(|reply| reply.is_final) {
        reply.offer_whole(past, timeline, up_to(0.85));
    }
    for reply in those(|reply| reply.is_unobserved && reply.is_final) {
        reply.offer_opening(past, timeline, up_to(1.0));
    }
    for reply in those(|reply| reply.is_unobserved) {
        reply.offer_whole(past, timeline, up_to(1.0));
    }
}

impl<'a> Reply<'a> {
    /// The reply as the model was last shown it, so that a repaired loop stays folded.
    fn at(past: &Past<'a>, pos: Pos, unobserved: &[Range<Pos>]) -> Option<Self> {
        let item =
            past.branch.shown(pos).filter(|_| !past.is_forgotten(pos) && !answers_retracted(past, pos))?;
        let is_final = prompt::is_final_reply(&item);
        let text = match item.content.text() {
            Cow::Borrowed(text) => Cow::Borrowed(substance(text, is_final)),
            Cow::Owned(text) => Cow::Owned(substance(&text, is_final).to_owned()),
        };
        let has_list = text.contains('\n') && ITEM.find_iter(&text).nth(1).is_some();
        let is_unobserved = unobserved.iter().any(|range| range.contains(&pos));
        (!text.is_empty()).then_some(Self {
            item,
            text,
            is_final,
            has_list,
            is_unobserved,
            is_shown_whole: Cell::new(false),
        })
    }

    /// Its first line, and the start of each item of its lists.
    fn headings(&self, past: &Past) -> String {
        let first = self.text.lines().next().filter(|line| !ITEM.is_match(line));
        let mut lines: Vec<Cow<str>> = first.into_iter().map(Cow::from).collect();
        lines.extend(ITEM.find_iter(&self.text).map(|item| item.as_str().into()));
        // Half a key would escape masking, so that comes first.
        let clipped = lines
            .iter()
            .map(|line| clip(&masked(&past.scrub(self.item.pos, line)), HEADING_BYTES).into_owned());
        clipped.collect::<Vec<_>>().join("\n")
    }

    fn offer_whole(&self, past: &Past, timeline: &mut Timeline, limit: Tokens) {
        // Cutting out its middle would lose items that its headings keep.
        let is_long_list =
            || self.has_list && past.branch.shown_tokens(self.item.pos) > WHOLE && count(&self.text) > WHOLE;
        if !self.is_shown_whole.get() && !is_long_list() {
            self.is_shown_whole.set(self.offer(past, timeline, &self.text, WHOLE, limit));
        }
    }

    fn offer_opening(&self, past: &Past, timeline: &mut Timeline, limit: Tokens) {
        if timeline.tokens_at(self.item.pos) == Tokens::ZERO && timeline.used() + FRAME < limit {
            let opening = past.gist(self.item.pos, &without_loops(&self.text), OPENING_BYTES);
            timeline.offer(self.item.pos, format!("[{}] you: {opening}", self.item.id), limit);
        }
    }

    /// Offers at most `most` tokens of `text`, which is this reply or a part of it.
    fn offer(&self, past: &Past, timeline: &mut Timeline, text: &str, most: Tokens, limit: Tokens) -> bool {
        let Item { pos, id, .. } = self.item;
        let at_least = Tokens(text.len() as u64 / MOST_BYTES_PER_TOKEN).min(most);
        if most < FRAME || timeline.used() - timeline.tokens_at(pos) + at_least >= limit {
            return false;
        }
        let part = if text.len() < self.text.len() { ", in outline" } else { "" };
        let text = past.quote(pos, &without_loops(text), most);
        // A fence keeps its headings apart from the summary's.
        let text = if text.contains('\n') { format!("\n{}", fenced(&text)) } else { format!(" {text}") };
        timeline.offer(pos, format!("[{id}] you{part}:{text}"), limit)
    }
}

/// The first reply to a message that was retracted since usually says it again in other words.
fn answers_retracted(past: &Past, pos: Pos) -> bool {
    let before = past.branch.sources(0..pos).rev().take_while(|item| item.reply().is_none());
    past.ledger.last_forgetting().is_some()
        && before.filter(|item| *item.role == Role::User).any(|item| past.is_forgotten(item.pos))
}

/// `text` without a closing "Now let me fix the test:", which says nothing that the call does not.
fn substance(text: &str, is_final: bool) -> &str {
    let text = text.trim();
    if is_final || !text.ends_with([':', '：']) {
        return text;
    }
    let ends = [". ", "! ", "? ", "\n", "。"].iter().filter_map(|end| Some(text.rfind(end)? + end.len()));
    let (before, lead_in) = text.split_at(ends.max().unwrap_or(0));
    if lead_in.len() > LEAD_IN_BYTES {
        text
    } else if before.split_whitespace().nth(1).is_none() && before.is_ascii() {
        // All that is left is "Good." or "Perfect!".
        ""
    } else {
        before.trim_end()
    }
}
