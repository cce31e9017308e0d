//! Reflections, observations and the observer's notes, as the ledger projects them.

use std::cmp::Reverse;

use om_ledger::{Folded, MemoryId, Observation, Projection};
use om_text::{fenced, one_line};
use om_tokens::Tokens;

use super::past::{BEFORE_ALL, Past};
use super::section::{Section, escape_closing_tag, line_tokens};

/// Only a later reflection retires one, so reflections may not crowd out the observations.
const REFLECTION_SHARE: f64 = 0.4;
/// The headings and the note on what was left out.
const FRAME: Tokens = Tokens(80);
/// No memory's line is shorter.
const SHORTEST_LINE: Tokens = Tokens(8);
/// With less room than this, a line that does not fit ends the search for a shorter one that would.
const NEARLY_FULL: Tokens = Tokens(80);
/// The fence around the notes.
const FENCE: Tokens = Tokens(8);
/// The date in an observation's `YYYY-MM-DD HH:MM`.
const DATE_BYTES: usize = 10;

/// The observer's latest notes on the work in hand.
pub(super) fn notes(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("Notes on the work in hand", budget);
    if let Some(notes) = past.ledger.notes() {
        let label =
            format!("As of [{}]; anything later overrides them.", past.branch.entry(notes.covers_to).id);
        let text = past.quote(BEFORE_ALL, &notes.text, section.left() - line_tokens(&label) - FENCE);
        section.push(format!("{label}\n{}", fenced(&text)));
    }
    section
}

/// The reflections and observations that fit `budget`, and a record of them for the compaction's details.
///
/// A summary usually adds new observations only. New reflections, and drops of observations, wait for a "full
/// fold", which applies them all. That happens when memory fills `budget`, or with `thrift` as soon as it
/// makes memory smaller.
pub(super) fn render(past: &Past, budget: Tokens, thrift: bool) -> (Section, Folded) {
    let Past { branch, ledger, cut, .. } = *past;
    let project = |full_fold| ledger.project(branch, cut, full_fold);
    let usual = project(false);
    let full = project(true);
    let size = |memory: &Projection| memory.observation_tokens() + memory.reflection_tokens();
    let full_fold = size(&usual) + FRAME >= budget || (thrift && size(&full) < size(&usual));
    let mut memory = if full_fold { full } else { usual };
    let recorded = memory.observations.len() + memory.reflections.len();

    let mut dates: Vec<_> =
        memory.observations.iter().map(|observation| date(&observation.timestamp)).collect();
    dates.dedup();
    let shows_dates = dates.len() > 1;
    let date_lines =
        if shows_dates { dates.iter().map(|date| line_tokens(date)).sum() } else { Tokens::ZERO };
    let mut left = budget - FRAME - date_lines;
    // Reflections get their share, or all that the observations leave. They rank alike, so the newest stay.
    let for_reflections = left.times(REFLECTION_SHARE).max(left - memory.observation_tokens());
    let reflections = keep_best(&mut memory.reflections, for_reflections, |reflection| {
        (0, line(past, &reflection.id, &reflection.content))
    });
    left -= reflections.iter().map(|(_, tokens)| *tokens).sum();
    let observations = best_observations(past, &mut memory.observations, left);
    let left_out = recorded - reflections.len() - observations.len();

    let mut section = Section::new("", budget);
    let mut part = Section::new("Reflections", section.left());
    for (line, tokens) in reflections {
        part.push_counted(line, tokens);
    }
    section.nest(part);
    let mut part = Section::new("Observations, oldest first (a later one overrides)", section.left());
    let mut shown_date = String::new();
    for (observation, (line, tokens)) in memory.observations.iter().zip(observations) {
        let date = date(&observation.timestamp);
        if shows_dates && date != shown_date {
            part.push(date.clone());
            shown_date = date;
        }
        part.push_counted(line, tokens);
    }
    section.nest(part);
    note_left_out(&mut section, left_out);
    (section, Folded::new(&memory, full_fold))
}

/// The best of `observations` that fit `budget`, as an addition to the summary in view.
pub(super) fn late(past: &Past, mut observations: Vec<&Observation>, budget: Tokens) -> Section {
    let heading = "Observations on what the summary replaced (the messages after the summary are newer)";
    let mut section = Section::new(heading, budget);
    let recorded = observations.len();
    for (line, tokens) in best_observations(past, &mut observations, section.left() - FRAME) {
        section.push_counted(line, tokens);
    }
    if !observations.is_empty() {
        note_left_out(&mut section, recorded - observations.len());
    }
    section
}

fn note_left_out(section: &mut Section, left_out: usize) {
    if left_out > 0 {
        section.push(format!("({left_out} older or lesser memories did not fit; a search finds them.)"));
    }
}

/// [`keep_best`] for observations, which rank by their relevance.
fn best_observations(
    past: &Past,
    observations: &mut Vec<&Observation>,
    budget: Tokens,
) -> Vec<(String, Tokens)> {
    keep_best(observations, budget, |observation| {
        (observation.relevance as u8, line(past, &observation.id, &observation.content))
    })
}

/// A memory on one line, after its id and without any retracted text.
fn line(past: &Past, id: &MemoryId, content: &str) -> String {
    format!("[{id}] {}", one_line(&past.scrub(BEFORE_ALL, content), usize::MAX))
}

/// The line that stands before the observations of one day.
fn date(timestamp: &str) -> String {
    format!("On {}:", one_line(&timestamp[..timestamp.floor_char_boundary(DATE_BYTES)], DATE_BYTES))
}

/// Leaves in `items` the highest ranked, then the newest, that fit `budget`, and returns their lines in
/// order, each with its size. `describe` gives an item's rank and its line.
fn keep_best<T>(
    items: &mut Vec<T>,
    budget: Tokens,
    describe: impl Fn(&T) -> (u8, String),
) -> Vec<(String, Tokens)> {
    let mut ranked: Vec<_> = items.iter().map(describe).enumerate().collect();
    ranked.sort_by_key(|(index, (rank, _))| Reverse((*rank, *index)));
    let mut lines = vec![None; items.len()];
    let mut left = budget;
    for (index, (_, line)) in ranked {
        if left <= SHORTEST_LINE {
            break;
        }
        let line = escape_closing_tag(line);
        // Counted afresh: another extension's `tokenCount` in the ledger is only characters ÷ 4.
        let tokens = line_tokens(&line);
        if tokens <= left {
            left -= tokens;
            lines[index] = Some((line, tokens));
        } else if left < NEARLY_FULL {
            break;
        }
    }
    let mut kept = lines.iter().map(Option::is_some);
    items.retain(|_| kept.next() == Some(true));
    lines.into_iter().flatten().collect()
}
