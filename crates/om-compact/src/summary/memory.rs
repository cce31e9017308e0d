//! Reflections, observations and the observer's notes, as the ledger projects them.

use std::cmp::Reverse;

use om_ledger::{Folded, MemoryId, Projection};
use om_text::{fenced, one_line};
use om_tokens::Tokens;

use super::past::Past;
use super::section::{Section, defused, line_tokens};

/// Only a later reflection retires one, so reflections may not crowd out the observations.
const REFLECTION_SHARE: f64 = 0.4;
/// The headings and the note on what was left out.
const FRAME: Tokens = Tokens(80);
/// No memory's line is shorter.
const SHORTEST_LINE: Tokens = Tokens(8);
/// The date in an observation's `YYYY-MM-DD HH:MM`.
const DATE_BYTES: usize = 10;

/// The observer's latest notes on the work in hand.
pub(super) fn notes(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("Notes on the work in hand", budget);
    if let Some(notes) = past.ledger.notes() {
        let label =
            format!("As of [{}]; anything later overrides them.", past.branch.entry(notes.covers_to).id);
        let text = past.quote(0, &notes.text, section.left() - line_tokens(&label) - SHORTEST_LINE);
        section.push(format!("{label}\n{}", fenced(&text)));
    }
    section
}

/// The memory that fits `budget`, and the same as the compaction's details. With `thrift`, a drop
/// applies at once; otherwise at the next full fold.
pub(super) fn render(past: &Past, budget: Tokens, thrift: bool) -> (Section, Folded) {
    let Past { branch, ledger, cut, .. } = *past;
    let normal = ledger.project(branch, cut, false);
    let full = ledger.project(branch, cut, true);
    let size = |memory: &Projection| memory.observation_tokens() + memory.reflection_tokens();
    let full_fold = size(&normal) + FRAME >= budget || (thrift && size(&full) < size(&normal));
    let mut memory = if full_fold { full } else { normal };
    let recorded = memory.observations.len() + memory.reflections.len();

    let line =
        |id: &MemoryId, content: &str| format!("[{id}] {}", one_line(&past.scrub(0, content), usize::MAX));
    let mut dates: Vec<_> =
        memory.observations.iter().map(|observation| date(&observation.timestamp)).collect();
    dates.dedup();
    let date_lines =
        if dates.len() > 1 { dates.iter().map(|date| line_tokens(date)).sum() } else { Tokens::ZERO };
    let mut left = budget - FRAME - date_lines;
    let for_reflections = left.times(REFLECTION_SHARE).max(left - memory.observation_tokens());
    let reflections = keep_best(&mut memory.reflections, for_reflections, |reflection| {
        (0, line(&reflection.id, &reflection.content))
    });
    left -= reflections.iter().map(|(_, tokens)| *tokens).sum();
    let observations = keep_best(&mut memory.observations, left, |observation| {
        (observation.relevance as u8, line(&observation.id, &observation.content))
    });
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
        if dates.len() > 1 && date != shown_date {
            part.push(date.clone());
            shown_date = date;
        }
        part.push_counted(line, tokens);
    }
    section.nest(part);
    if left_out > 0 {
        section.push(format!("({left_out} older or lesser memories did not fit; a search finds them.)"));
    }
    (section, Folded::new(&memory, full_fold))
}

/// The line that stands before the observations of one day.
fn date(timestamp: &str) -> String {
    format!("On {}:", one_line(&timestamp[..timestamp.floor_char_boundary(DATE_BYTES)], DATE_BYTES))
}

/// Leaves in `items` the highest ranked, then the newest, that fit `budget`, and returns their lines in order.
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
        let line = defused(line);
        // Counted afresh: another writer's `tokenCount` is only characters ÷ 4.
        let tokens = if left > SHORTEST_LINE { line_tokens(&line) } else { break };
        if tokens <= left {
            left -= tokens;
            lines[index] = Some((line, tokens));
        } else if left < FRAME {
            break;
        }
    }
    let mut kept = lines.iter().map(Option::is_some);
    items.retain(|_| kept.next() == Some(true));
    lines.into_iter().flatten().collect()
}
