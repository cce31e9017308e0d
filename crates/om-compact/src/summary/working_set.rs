//! The parts of files that the agent is likeliest to edit next.
//!
//! Each read or edit is evidence that work goes on there: it fades with the turns since, and is spread
//! over the text that it touched. The blocks with the most evidence per byte are kept.

use std::borrow::Cow;
use std::ops::Range;

use om_session::{Body, Message, Pos, Role};
use om_text::{fenced, gist, mask_secrets, without_escapes};
use om_tokens::{Tokens, count};

use super::Past;
use super::copies::{Copy, Passage};
use super::section::{CLOSING_TAG, Section};
use super::shell;
use crate::action::{Action, actions, same_file};

/// A file is in play if it was touched within this many turns.
const RECENT_TURNS: usize = 80;
const FILES: usize = 16;
/// How far back a copy's history is followed, in entries.
const REACH: usize = 1_000;
/// Evidence halves in this many turns.
const HALF_LIFE: f64 = 20.0;
/// Evidence reaches this far on each side of what was touched, in bytes.
const NEARBY: usize = 800;
/// A file that was read but not changed is less likely to be.
const UNCHANGED: f64 = 0.3;
/// Evidence per byte below which reading again is cheaper than carrying the text.
const WORTH_KEEPING: f64 = 1.0 / 30_000.0;
const BLOCK_BYTES: usize = 400;
/// The label and fence of one file, and a gap between its blocks.
const FILE_FRAME: Tokens = Tokens(30);
const GAP: &str = "⋮\n";

struct Block {
    file: usize,
    passage: usize,
    bytes: Range<usize>,
    evidence: f64,
}

pub(super) fn render(past: Past, budget: Tokens) -> Section {
    let mut section = Section::new(
        "Files in progress\nExcerpts as you last saw them, with all your edits so far applied (⋮ is a gap). They are \
         not re-read from disk: anything else may have changed them since.",
        budget,
    );
    let copies = copies(past);
    let mut blocks = blocks(past, &copies);
    blocks.sort_by(|one, other| other.evidence.total_cmp(&one.evidence));

    let mut left = section.left();
    let mut chosen: Vec<Block> = Vec::new();
    for block in blocks {
        let text = &copies[block.file].passages[block.passage].text[block.bytes.clone()];
        let opens_file = chosen.iter().all(|other| other.file != block.file);
        let frame = if opens_file { FILE_FRAME + count(copies[block.file].path) } else { Tokens(2) };
        let tokens = count(text) + frame;
        if tokens > left {
            break;
        }
        left -= tokens;
        chosen.push(block);
    }
    chosen.sort_by_key(|block| (block.file, block.passage, block.bytes.start));
    for file in chosen.chunk_by(|one, other| one.file == other.file) {
        section.push(show(&copies[file[0].file], file));
    }
    section
}

/// The files in play, the changed ones first.
fn copies(past: Past<'_>) -> Vec<Copy<'_>> {
    let Past { branch, .. } = past;
    let replies = branch.replies();
    let recent = replies.get(replies.len().saturating_sub(RECENT_TURNS)).copied().unwrap_or_default();
    let recent: Vec<_> = actions(branch, recent..branch.len()).rev().collect();
    let changed = recent.iter().flat_map(Action::changed);
    let read = recent.iter().filter_map(Action::read);
    let mut copies: Vec<Copy> = Vec::new();
    for path in changed.chain(read) {
        if copies.len() < FILES && !copies.iter().any(|copy| same_file(copy.path, path)) {
            copies.push(Copy::new(path));
        }
    }
    for pos in branch.len().saturating_sub(REACH)..branch.len() {
        let item = branch.source(pos).filter(|_| !past.is_forgotten(pos));
        let action = item.and_then(|item| Action::of(branch, item));
        let typed =
            item.filter(|item| matches!(item.role, Role::Shell { .. })).map(|item| item.content.text());
        let typed = typed.as_ref().and_then(|text| text.lines().next()?.strip_prefix("$ "));
        let steps =
            action.and_then(|action| action.call.command()).or(typed).map(shell::steps).unwrap_or_default();
        for copy in &mut copies {
            copy.run(&steps);
            action.iter().for_each(|action| copy.follow(action));
            // What we may not look at could have changed anything.
            if action.is_none() && typed.is_none() && is_action(&branch.entry(pos).body) {
                copy.passages.clear();
            }
        }
    }
    copies
}

fn blocks(past: Past, copies: &[Copy]) -> Vec<Block> {
    let turns = past.branch.replies().len();
    let weight = |pos: Pos| 0.5_f64.powf((turns - past.branch.turn_of(pos)) as f64 / HALF_LIFE);
    let mut blocks = Vec::new();
    for (file, copy) in copies.iter().enumerate() {
        let known: usize = copy.passages.iter().map(|passage| passage.text.len() + 2 * NEARBY).sum();
        let anywhere = copy.changes.iter().map(|&pos| weight(pos)).sum::<f64>() / known as f64;
        let scale = if copy.changes.is_empty() { UNCHANGED } else { 1.0 };
        for (index, passage) in copy.passages.iter().enumerate() {
            // A masked copy would mislead an edit.
            if matches!(mask_secrets(&without_escapes(&passage.text)), Cow::Owned(_)) {
                continue;
            }
            for bytes in split(passage) {
                let in_view = |(range, pos): &(Range<usize>, Pos)| {
                    *pos >= past.cut && range.start <= bytes.start && bytes.end <= range.end + 1
                };
                let near = passage.touches.iter().filter(|(range, _)| {
                    range.start < bytes.end + NEARBY && bytes.start < range.end + NEARBY
                });
                let nearby: f64 =
                    near.map(|(range, pos)| weight(*pos) / (range.len() + 2 * NEARBY) as f64).sum();
                let evidence = scale * (nearby + anywhere);
                let quotable = || !passage.text[bytes.clone()].contains(CLOSING_TAG);
                if evidence >= WORTH_KEEPING && !passage.touches.iter().any(in_view) && quotable() {
                    blocks.push(Block { file, passage: index, bytes, evidence });
                }
            }
        }
    }
    blocks
}

/// Blocks of whole lines.
fn split(passage: &Passage) -> impl Iterator<Item = Range<usize>> {
    let text = passage.text.as_bytes();
    let mut start = 0;
    std::iter::from_fn(move || {
        let least = (start + BLOCK_BYTES).min(text.len());
        let end = memchr::memchr(b'\n', &text[least..]).map_or(text.len(), |at| least + at + 1);
        Some(std::mem::replace(&mut start, end)..end).filter(|bytes| !bytes.is_empty())
    })
}

fn show(copy: &Copy, blocks: &[Block]) -> String {
    let mut text = String::new();
    let mut reached = (blocks[0].passage, 0);
    for block in blocks {
        if reached != (block.passage, block.bytes.start) {
            text.push_str(GAP);
        }
        let lines = &copy.passages[block.passage].text[block.bytes.clone()];
        text.extend([lines, if lines.ends_with('\n') { "" } else { "\n" }]);
        reached = (block.passage, block.bytes.end);
    }
    if reached.1 < copy.passages[reached.0].text.len() {
        text.push_str(GAP);
    }
    let reformatted = blocks.iter().any(|block| copy.passages[block.passage].reformatted);
    let warning =
        if reformatted { " (a formatter or another tool ran since, so this may be out of date)" } else { "" };
    format!("{}{warning}:\n{}", gist(copy.path, 400), fenced(text.trim_end_matches('\n')))
}

fn is_action(body: &Body) -> bool {
    matches!(body, Body::Message(Message { role: Role::Shell { .. } | Role::ToolResult(_), .. }))
}
