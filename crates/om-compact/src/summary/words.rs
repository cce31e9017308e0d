//! The person's own words, which outrank everything else.
//!
//! No list of keywords can tell a rule from a remark, so every message is kept for as long as they all
//! fit. Cues only choose among the rest when they no longer do.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashSet;
use om_ledger::Relevance;
use om_session::{Pos, Role};
use om_text::fit;
use om_tokens::{Tokens, count};
use regex::Regex;

use super::Past;
use super::section::Section;
use crate::prompt;
use crate::room::fair_share;

/// What all the messages may take, apart from a long task and a long latest message.
const USUAL: Tokens = Tokens(6_000);
/// A message up to this size is never clipped.
const SHORT: Tokens = Tokens(200);
/// What is left of a long paste before any short message leaves.
const STUB: Tokens = Tokens(60);
/// The headings and the note on what was left out.
const FRAME: Tokens = Tokens(100);
/// The note on a clipped message.
const CLIP_NOTE: &str = " (clipped)";

static CUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i-u:\b(?:no|not|never|don'?t|always|must|only|avoid|stop|instead|unless|nicht|nie|kein|immer|",
        r"jamais|pas|toujours|nunca|siempre|sempre|mai)\b)|",
        "don’t|não|не |никогда|всегда|不要|不能|不得|别|禁止|必须|务必|ないで|必ず|마세요|말고|금지|안 돼|안돼|반드시|항상|절대",
    ))
    .expect("the pattern is valid")
});

pub(super) fn preload() {
    LazyLock::force(&CUE);
}

struct Said<'a> {
    pos: Pos,
    label: String,
    text: Cow<'a, str>,
    /// The text, and the label with its line break.
    tokens: Tokens,
    frame: Tokens,
    /// What the text may take; zero leaves it out.
    allowed: Tokens,
}

pub(super) fn pins(past: Past, budget: Tokens) -> Section {
    let mut section = Section::new("Pinned by the user", budget);
    for pin in past.ledger.pins().rev() {
        if !section.push(format!("[{}] {}", pin.id, pin.text)) {
            section.push(format!("[{}] (too long to show here: recall it)", pin.id));
        }
    }
    section.reversed()
}

pub(super) fn render(past: Past, most: Tokens) -> Section {
    let mut said = collect(past);
    let ends = said.first().into_iter().chain(said.iter().skip(1).next_back());
    let budget = most.min(USUAL + ends.map(|said| said.tokens + said.frame).sum());
    allot(past, &mut said, budget - FRAME);
    let left_out: Vec<_> =
        said.iter().filter(|said| said.allowed == Tokens::ZERO).map(|said| said.pos).collect();
    said.retain(|said| said.allowed > Tokens::ZERO);

    let mut section = Section::new("", budget);
    let newer_in_view = past.branch.sources(past.cut..past.branch.len()).any(|item| *item.role == Role::User);
    if let Some(latest) = said.pop_if(|_| !newer_in_view) {
        let mut current = Section::new("The user's latest message", section.left());
        latest.add_to(&mut current);
        section.nest(current);
    }
    let mut earlier =
        Section::new("The user's earlier messages, oldest first (rules stand until revoked)", section.left());
    said.into_iter().for_each(|said| said.add_to(&mut earlier));
    if let (Some(&first), Some(&last)) = (left_out.first(), left_out.last()) {
        earlier.push(format!("({} more did not fit, within [{}])", left_out.len(), past.span(first, last)));
    }
    section.nest(earlier);
    section
}

impl Said<'_> {
    fn add_to(self, section: &mut Section) {
        if self.tokens <= self.allowed {
            section.push_counted(format!("{} {}", self.label, self.text), self.tokens + self.frame);
        } else {
            section.push(format!(
                "{}{CLIP_NOTE} {}",
                self.label,
                fit(&self.text, self.allowed - count(CLIP_NOTE))
            ));
        }
    }

    fn cost(&self, cap: Tokens) -> Tokens {
        self.tokens.min(cap) + self.frame
    }
}

/// Each distinct message once, where it was last said, oldest first. The first stays first.
fn collect(past: Past) -> Vec<Said> {
    let all: Vec<_> =
        past.branch.sources(0..past.cut).filter_map(|item| Some((item, prompt::words(&item)?))).collect();
    let retracted = all.iter().filter(|(item, _)| past.is_forgotten(item.pos));
    // Retracting a message also retracts each earlier time that it was said.
    let retracted: Vec<_> = retracted.map(|(item, text)| (item.pos, text.clone())).collect();
    let standing = |pos: Pos, text: &str| !retracted.iter().any(|(at, said)| pos <= *at && said == text);
    let mut all: Vec<_> = all.into_iter().filter(|(item, text)| standing(item.pos, text)).collect();

    let mut seen = HashSet::default();
    let distinct: Vec<_> =
        all.iter().rev().filter(|(_, text)| seen.insert(&**text)).map(|(item, _)| item.pos).collect();
    let first = all.first().map(|(item, _)| item.pos);
    all.retain(|(item, _)| {
        Some(item.pos) == first || distinct.binary_search_by(|pos| item.pos.cmp(pos)).is_ok()
    });
    all.into_iter()
        .map(|(item, text)| {
            let label = format!("[{}]", item.id);
            let whole = item.content.only_text().is_some_and(|all| all.len() == text.len());
            let tokens = if whole { past.branch.source_tokens(item.pos) } else { count(&text) + Tokens(2) };
            Said { pos: item.pos, frame: count(&label), label, text, tokens, allowed: Tokens::ZERO }
        })
        .collect()
}

fn allot(past: Past, said: &mut [Said], budget: Tokens) {
    let frames: Tokens = said.iter().map(|said| said.frame).sum();
    if frames + said.iter().map(|said| said.tokens).sum() <= budget {
        return said.iter_mut().for_each(|said| said.allowed = said.tokens);
    }
    // The task and the latest message come first, but never at the cost of a short message's place.
    let (ends, middle): (Vec<_>, Vec<_>) =
        (0..said.len()).partition(|&index| index == 0 || index + 1 == said.len());
    let least = |said: &Said| if said.tokens <= SHORT { said.tokens } else { STUB };
    let middle_needs: Tokens = middle.iter().map(|&index| said[index].cost(least(&said[index]))).sum();
    let mut left = budget;
    left -= share_out(said, &ends, (budget - middle_needs.min(USUAL - FRAME)).max(budget.times(0.4)));
    if middle_needs <= left {
        let (short, long): (Vec<_>, Vec<_>) = middle.iter().partition(|&&index| said[index].tokens <= SHORT);
        left -= share_out(said, &short, left);
        share_out(said, &long, left);
        return;
    }

    let important = important_entries(past);
    let is_rule =
        |said: &Said| said.tokens <= SHORT && (important.contains(&said.pos) || CUE.is_match(&said.text));
    let newest = || middle.iter().rev().copied();
    let rules: Vec<_> = newest().filter(|&index| is_rule(&said[index])).collect();
    let passes: [(Vec<_>, f64); 4] =
        [(newest().collect(), 0.35), (middle.clone(), 0.5), (rules, 0.9), (newest().collect(), 1.0)];
    let mut used = Tokens::ZERO;
    for (order, share) in passes {
        for index in order {
            let said = &mut said[index];
            if said.allowed == Tokens::ZERO {
                if used + said.cost(least(said)) > left.times(share) {
                    break;
                }
                said.allowed = least(said);
                used += said.cost(said.allowed);
            }
        }
    }
}

/// Shares `budget` evenly among the messages at `indices`, and returns what they take.
fn share_out(said: &mut [Said], indices: &[usize], budget: Tokens) -> Tokens {
    let frames: Tokens = indices.iter().map(|&index| said[index].frame).sum();
    let cap = fair_share(indices.iter().map(|&index| said[index].tokens).collect(), budget - frames);
    indices
        .iter()
        .map(|&index| {
            said[index].allowed = said[index].tokens.min(cap);
            said[index].cost(cap)
        })
        .sum()
}

/// What the observer, which reads any language, found to matter most.
fn important_entries(past: Past) -> HashSet<Pos> {
    let critical =
        past.ledger.observations().iter().filter(|observation| observation.relevance == Relevance::Critical);
    critical
        .flat_map(|observation| &observation.source_entry_ids)
        .filter_map(|id| past.branch.position(id.as_str()))
        .collect()
}
