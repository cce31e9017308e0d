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
/// The most that is shown of the reply that the latest prompt answers, which "go with b" may refer to.
const ANSWERED: Tokens = Tokens(5_000);
/// The most that is shown of any other reply.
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
const MOST_PROSE_BYTES_PER_TOKEN: u64 = 6;

/// The start of an item that the person can name: `3.`, `### 2)`, `**(b)**`, `| 4 |` or `Option B:`.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^ {0,2}[#*|\- ]*(?:\(?(?:[0-9]{1,3}|[A-Za-z])(?:[.)]\**\s|、| \|)|[A-Z][a-z]+ (?:[0-9]{1,3}|[A-Z])\**(?::|\.| [-–—(])).*")
        .expect("the pattern is valid")
});

pub(super) fn preload() {
    LazyLock::force(&ITEM);
}

/// A reply that the cut takes out of view. Each `offer` method adds a form of it to the timeline, if the
/// whole timeline then stays within `limit` tokens.
struct Reply<'a> {
    item: Item<'a>,
    text: Cow<'a, str>,
    is_final: bool,
    /// It has at least two items that match `ITEM`.
    has_list: bool,
    /// No observation covers it.
    is_unobserved: bool,
    is_shown_whole: Cell<bool>,
}

/// Adds the final reply that the latest prompt answers, and the latest final reply if that is another, as far
/// as they lie before the cut.
pub(super) fn add_answered(past: &Past, timeline: &mut Timeline, budget: Tokens) {
    let branch = past.branch;
    let prompt = branch.sources(0..branch.len()).rfind(|item| *item.role == Role::User);
    // The run that is going on has no final reply, however long it is.
    let end = prompt.map_or(0, |prompt| prompt.pos.min(past.run_start));
    let answered = branch.sources(0..end).rfind(|item| prompt::is_final_reply(branch, item));
    let latest = past.run_start.checked_sub(1);
    for pos in latest.into_iter().chain(answered.map(|reply| reply.pos)).filter(|&pos| pos < past.cut) {
        let is_added = timeline.tokens_at(pos) > Tokens::ZERO;
        if !is_added && let Some(reply) = Reply::at(past, pos, &[]) {
            let most = ANSWERED.min(budget - timeline.used() - FRAME);
            reply.offer(past, timeline, &reply.text, most, budget);
        }
    }
}

/// Adds the other replies, the most useful first, until they have taken `budget`.
pub(super) fn add(past: &Past, timeline: &mut Timeline, unobserved: &[Range<Pos>], budget: Tokens) {
    let before_cut = past.branch.replies().iter().rev().filter(|&&pos| pos < past.cut).take(REACH);
    let replies: Vec<_> = before_cut
        .filter(|&&pos| timeline.tokens_at(pos) == Tokens::ZERO)
        .filter_map(|&pos| Reply::at(past, pos, unobserved))
        .collect();
    let start = timeline.used();
    let up_to = |share: f64| start + budget.times(share);
    let those = |wanted: fn(&Reply) -> bool| replies.iter().filter(move |reply| wanted(reply));
    let is_in_this_run = |reply: &&Reply| reply.item.pos >= past.run_start;

    // Each loop, newest reply first, adds only while the total is within its share of the budget, so that one
    // kind cannot crowd out all that follow. A whole reply replaces its own headings.
    for reply in those(|reply| reply.has_list) {
        reply.offer(past, timeline, &reply.headings(past), WHOLE, up_to(0.35));
    }
    for reply in those(|reply| reply.has_list).take(RECENT) {
        reply.offer_whole(past, timeline, up_to(0.55));
    }
    for reply in those(|reply| reply.is_unobserved).filter(is_in_this_run) {
        reply.offer_whole(past, timeline, up_to(0.9));
    }
    for reply in those(|reply| reply.is_final).take(RECENT) {
        reply.offer_whole(past, timeline, up_to(1.0));
    }
    for reply in replies.iter().filter(is_in_this_run) {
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
    /// The reply at `pos`; `None` if it is retracted or has no text worth keeping. It is read as the model
    /// was last shown it, so that repetition which we collapsed stays collapsed.
    fn at(past: &Past<'a>, pos: Pos, unobserved: &[Range<Pos>]) -> Option<Self> {
        let item =
            past.branch.shown(pos).filter(|_| !past.is_forgotten(pos) && !answers_retracted(past, pos))?;
        let is_final = prompt::is_final_reply(past.branch, &item);
        let text = match item.content.text() {
            Cow::Borrowed(text) => Cow::Borrowed(without_lead_in(text, is_final)),
            Cow::Owned(text) => Cow::Owned(without_lead_in(&text, is_final).to_owned()),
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
        // Secrets are masked before clipping, since half a key would not be recognised.
        let clipped = lines
            .iter()
            .map(|line| clip(&masked(&past.scrub(self.item.pos, line)), HEADING_BYTES).into_owned());
        clipped.collect::<Vec<_>>().join("\n")
    }

    /// Offers the whole text, clipped to `WHOLE`, unless it is there already or is a list longer than that.
    fn offer_whole(&self, past: &Past, timeline: &mut Timeline, limit: Tokens) {
        // Cutting out its middle would lose items that its headings keep.
        let is_long_list =
            || self.has_list && past.branch.shown_tokens(self.item.pos) > WHOLE && count(&self.text) > WHOLE;
        if !self.is_shown_whole.get() && !is_long_list() {
            self.is_shown_whole.set(self.offer(past, timeline, &self.text, WHOLE, limit));
        }
    }

    /// Offers the first `OPENING_BYTES` on one line, if nothing of this reply is in the timeline yet.
    fn offer_opening(&self, past: &Past, timeline: &mut Timeline, limit: Tokens) {
        if timeline.tokens_at(self.item.pos) == Tokens::ZERO && timeline.used() + FRAME < limit {
            let opening = past.gist(self.item.pos, &without_loops(&self.text), OPENING_BYTES);
            timeline.offer(self.item.pos, format!("[{}] you: {opening}", self.item.id), limit);
        }
    }

    /// Offers at most `most` tokens of `text`, which is this reply or its headings. Returns whether it was
    /// added.
    fn offer(&self, past: &Past, timeline: &mut Timeline, text: &str, most: Tokens, limit: Tokens) -> bool {
        let Item { pos, id, .. } = self.item;
        let at_least = Tokens(text.len() as u64 / MOST_PROSE_BYTES_PER_TOKEN).min(most);
        let other_lines = timeline.used() - timeline.tokens_at(pos);
        let is_too_small_to_show = most < FRAME;
        let cannot_fit = other_lines + at_least >= limit;
        if is_too_small_to_show || cannot_fit {
            return false;
        }
        let part = if text.len() < self.text.len() { ", in outline" } else { "" };
        let text = past.quote(pos, &without_loops(text), most);
        // A fence keeps its headings apart from the summary's.
        let text = if text.contains('\n') { format!("\n{}", fenced(&text)) } else { format!(" {text}") };
        timeline.offer(pos, format!("[{id}] you{part}:{text}"), limit)
    }
}

/// Whether the reply at `pos` is the first after a prompt that the person has retracted. Such a reply usually
/// repeats the prompt in other words, which scrubbing would not find.
fn answers_retracted(past: &Past, pos: Pos) -> bool {
    let before = past.branch.sources(0..pos).rev().take_while(|item| item.reply().is_none());
    past.ledger.last_forgetting().is_some()
        && before.filter(|item| *item.role == Role::User).any(|item| past.is_forgotten(item.pos))
}

/// `text` without a closing "Now let me fix the test:", which says nothing that the call after it does not.
/// A final reply has no call after it, and stays whole.
fn without_lead_in(text: &str, is_final: bool) -> &str {
    let text = text.trim();
    if is_final || !text.ends_with([':', '：']) {
        return text;
    }
    let sentence_ends =
        [". ", "! ", "? ", "\n", "。"].iter().filter_map(|end| Some(text.rfind(end)? + end.len()));
    let (before, lead_in) = text.split_at(sentence_ends.max().unwrap_or(0));
    if lead_in.len() > LEAD_IN_BYTES {
        text
    } else if before.split_whitespace().nth(1).is_none() && before.is_ascii() {
        // At most one word is left, such as "Good.". In a script without spaces that could be a whole
        // sentence.
        ""
    } else {
        before.trim_end()
    }
}
