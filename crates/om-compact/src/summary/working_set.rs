//! The parts of files that the agent is likeliest to edit next.
//!
//! Each read or edit is evidence that work goes on there: it fades with the turns since, and is spread
//! over the text that it touched. The blocks with the most evidence per byte are kept. A file that has
//! not been used since the last commit is usually finished.

use std::ops::Range;

use om_session::Pos;
use om_text::{fenced, find_secrets, without_escapes};
use om_tokens::{Tokens, count};

use super::copies::FileCopy;
use super::git;
use super::passage::{GAP, Passage, Standing};
use super::past::{BEFORE_ALL, Past};
use super::section::{CLOSING_TAG, Section};

/// How many of the most lately used files can be in progress.
const FILES: usize = 16;
/// Evidence halves in this many turns.
const HALF_LIFE: f64 = 20.0;
/// Evidence reaches this far on each side of what was touched, in bytes.
const NEARBY: usize = 800;
/// A file that was read but not changed is less likely to be.
const UNCHANGED: f64 = 0.3;
/// Evidence per byte below which a block is so unlikely to be edited that its room goes to the outlines.
const WORTH_KEEPING: f64 = 1.0 / 100_000.0;
const BLOCK_BYTES: usize = 400;
const PATH_BYTES: usize = 400;
/// The label and fence of one file.
const FILE_FRAME: Tokens = Tokens(30);
/// A gap before a block.
const BLOCK_FRAME: Tokens = Tokens(3);

/// Some lines of a file: `bytes` of the passage at index `passage` of the copy at index `file`.
struct Block {
    file: usize,
    passage: usize,
    bytes: Range<usize>,
    evidence: f64,
}

pub(super) fn render(past: &Past, copies: &[FileCopy], budget: Tokens) -> Section {
    let mut section = Section::new(
        "Files in progress\nExcerpts of what you saw, with your edits applied (⋮ is a gap).",
        budget,
    );
    let mut blocks = blocks(past, copies);
    blocks.sort_by(|one, other| other.evidence.total_cmp(&one.evidence));

    let mut left = section.left();
    let mut chosen: Vec<Block> = Vec::new();
    for block in blocks {
        let copy = &copies[block.file];
        let passage = &copy.passages[block.passage];
        let text = &passage.text[block.bytes.clone()];
        if !copy.may_show(passage, text, Standing::AsSeen) || text.contains(CLOSING_TAG) {
            continue;
        }
        let opens_file = chosen.iter().all(|other| other.file != block.file);
        let tokens =
            count(text) + if opens_file { FILE_FRAME + count(copy.path.short()) } else { BLOCK_FRAME };
        if tokens > left {
            break;
        }
        left -= tokens;
        chosen.push(block);
    }
    chosen.sort_by_key(|block| (block.file, block.passage, block.bytes.start));
    for file in chosen.chunk_by(|one, other| one.file == other.file) {
        section.push(show(past, &copies[file[0].file], file));
    }
    section
}

/// The blocks of unfinished files that the cut takes out of view, and that have enough evidence to keep.
fn blocks(past: &Past, copies: &[FileCopy]) -> Vec<Block> {
    let commits = git::commits(past);
    let weight = |pos| past.weight(pos, HALF_LIFE);
    let mut blocks = Vec::new();
    for (file, copy) in copies.iter().enumerate().take(FILES).filter(|(_, copy)| !is_finished(copy, &commits))
    {
        // A change is also weak evidence for all that the agent has seen of the file.
        let known_bytes: usize = copy.passages.iter().map(|passage| passage.text.len() + 2 * NEARBY).sum();
        let anywhere = copy.changes.iter().map(|&pos| weight(pos)).sum::<f64>() / known_bytes as f64;
        let scale = if copy.changes.is_empty() { UNCHANGED } else { 1.0 };
        for (index, passage) in copy.passages.iter().enumerate() {
            let mut worth_keeping = Vec::new();
            for bytes in split(passage).filter(|bytes| !passage.is_in_view(bytes, past.cut)) {
                let near = passage.touches.iter().filter(|(range, _)| {
                    range.start < bytes.end + NEARBY && bytes.start < range.end + NEARBY
                });
                let nearby: f64 =
                    near.map(|(range, pos)| weight(*pos) / (range.len() + 2 * NEARBY) as f64).sum();
                let evidence = scale * (nearby + anywhere);
                if evidence >= WORTH_KEEPING {
                    worth_keeping.push((bytes, evidence));
                }
            }
            let secrets = if worth_keeping.is_empty() { Vec::new() } else { secrets(&passage.text) };
            for (bytes, evidence) in worth_keeping {
                let parts = showable(past, &passage.text, bytes, &secrets).into_iter();
                blocks.extend(parts.map(|bytes| Block { file, passage: index, bytes, evidence }));
            }
        }
    }
    blocks
}

/// Whether a commit has ended the work on a file. It says nothing of a file that the agent has changed on both
/// sides of an earlier commit, such as a plan that it ticks off. `commits` has the latest first.
fn is_finished(copy: &FileCopy, commits: &[Pos]) -> bool {
    let is_between_changes = |commit: &Pos| {
        copy.changes.first().is_some_and(|first| first < commit) && copy.changes.last() > Some(commit)
    };
    commits.first() >= Some(&copy.last_used) && !commits.iter().any(is_between_changes)
}

/// Where `text` holds secrets. If escape codes may hide one, that is anywhere.
fn secrets(text: &str) -> Vec<Range<usize>> {
    let plain = without_escapes(text);
    let mut secrets = find_secrets(&plain);
    if plain != text {
        secrets.iter_mut().for_each(|secret| *secret = 0..text.len());
    }
    secrets
}

/// The runs of lines in `bytes` that hold no secret and nothing retracted. A masked line would mislead an
/// edit, so it becomes a gap.
fn showable(past: &Past, text: &str, bytes: Range<usize>, secrets: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut end = bytes.start;
    for line in text[bytes].split_inclusive('\n') {
        let start = end;
        end += line.len();
        if secrets.iter().any(|secret| secret.start < end && start < secret.end)
            || past.retracted.is_in(BEFORE_ALL, line)
        {
            continue;
        }
        match runs.last_mut().filter(|run| run.end == start) {
            Some(run) => run.end = end,
            None => runs.push(start..end),
        }
    }
    runs
}

/// Blocks of whole lines.
fn split(passage: &Passage) -> impl Iterator<Item = Range<usize>> {
    let text = passage.text.as_bytes();
    let mut start = 0;
    std::iter::from_fn(move || {
        let least = (start + BLOCK_BYTES).min(text.len());
        let end = memchr::memchr(b'\n', &text[least..]).map_or(text.len(), |at| least + at + 1);
        let block = start..end;
        start = end;
        (!block.is_empty()).then_some(block)
    })
}

/// One file's chosen `blocks` in a fence, with each gap marked, under a line that says if they are current.
fn show(past: &Past, copy: &FileCopy, blocks: &[Block]) -> String {
    let mut text = String::new();
    let mut before: Option<&Block> = None;
    for block in blocks {
        let passage = &copy.passages[block.passage];
        // Lines may have been put between two blocks that are both still there.
        let follows = |before: &Block| {
            (before.passage, before.bytes.end) == (block.passage, block.bytes.start)
                && copy.may_show(
                    passage,
                    &passage.text[before.bytes.start..block.bytes.end],
                    Standing::AsSeen,
                )
        };
        if !before.map_or(block.bytes.start == 0, follows) {
            text.push_str(GAP);
        }
        let lines = &passage.text[block.bytes.clone()];
        text.extend([lines, if lines.ends_with('\n') { "" } else { "\n" }]);
        before = Some(block);
    }
    if before.is_some_and(|last| last.bytes.end < copy.passages[last.passage].text.len()) {
        text.push_str(GAP);
    }
    let standing = if copy.is_checked() {
        "these lines match the disk"
    } else {
        "not checked, so it may be out of date"
    };
    let path = past.gist(BEFORE_ALL, copy.path.short(), PATH_BYTES);
    format!("{path} ({standing}):\n{}", fenced(text.trim_end_matches('\n')))
}
