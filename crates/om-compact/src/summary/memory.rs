//! Reflections and observations, as the ledger projects them.

use std::cmp::Reverse;

use om_ledger::{Folded, Projection};
use om_tokens::Tokens;

use super::Past;
use super::section::{Section, defused, line_tokens};

/// Reflections are never dropped, so they may not crowd out the observations.
const REFLECTION_SHARE: f64 = 0.4;
/// The headings and the note on what was left out.
const FRAME: Tokens = Tokens(80);

pub(super) fn render(past: Past, budget: Tokens, thrift: bool) -> (Section, Folded) {
    let Past { branch, ledger, cut } = past;
    let (normal, full) = (ledger.project(branch, cut, false), ledger.project(branch, cut, true));
    let size = |memory: &Projection| memory.observation_tokens() + memory.reflection_tokens();
    let full_fold = size(&normal) + FRAME >= budget || (thrift && size(&full) < size(&normal));
    let mut memory = if full_fold { full } else { normal };
    let recorded = memory.observations.len() + memory.reflections.len();

    let mut left = budget - FRAME;
    let for_reflections = left.times(REFLECTION_SHARE).max(left - memory.observation_tokens());
    let reflections =
        keep_best(&mut memory.reflections, for_reflections, |reflection| (0, reflection.line()));
    left -= reflections.iter().map(|(_, tokens)| *tokens).sum();
    let observations = keep_best(&mut memory.observations, left, |observation| {
        (observation.relevance as u8, observation.line())
    });

    let left_out = recorded - reflections.len() - observations.len();
    let mut section = Section::new("", budget);
    for (heading, lines) in
        [("Reflections", reflections), ("Observations, oldest first (a later one overrides)", observations)]
    {
        let mut part = Section::new(heading, section.left());
        for (line, tokens) in lines {
            part.push_counted(line, tokens);
        }
        section.nest(part);
    }
    if left_out > 0 {
        section.push(format!("({left_out} older or lesser memories did not fit; a search finds them.)"));
    }
    (section, Folded::new(&memory, full_fold))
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
        let tokens = if left > FRAME.times(0.1) { line_tokens(&line) } else { break };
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
