//! Paths, symbols and hashes that the agent may need and can no longer see.
//!
//! A name scores for each entry that shows it, more when the agent itself used it, and less the
//! further back that was. The index lists the best scores per token.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use om_session::{Block, Item, Pos, Role};
use om_text::masked;
use om_tokens::{Tokens, count};

use super::Past;
use super::section::Section;

const IN_OUTPUT: f32 = 1.0;
const IN_MESSAGE: f32 = 3.0;
const IN_CALL: f32 = 5.0;
/// A score halves over this much later text, in bytes.
const HALF_LIFE: f32 = 400_000.0;
/// A longer name takes more tokens, but is also harder to guess.
const LENGTH_COST: f32 = 0.75;
/// By here a score has faded to nothing.
const REACH: usize = 3_000_000;
/// Only the start of a huge block is read.
const BLOCK_BYTES: usize = 100_000;
const LENGTHS: std::ops::RangeInclusive<usize> = 6..=80;

/// The names in each entry, found once.
#[derive(Debug, Default)]
pub(super) struct NameIndex {
    entries: HashMap<Pos, Found>,
    ids: HashMap<Arc<str>, u32>,
    names: Vec<Arc<str>>,
}

#[derive(Debug)]
struct Found {
    /// Someone else's edit, which the names were read from.
    edit: Option<Pos>,
    bytes: usize,
    names: Vec<(u32, f32)>,
}

impl NameIndex {
    pub(super) fn render(&mut self, past: Past, summary: &str, budget: Tokens) -> Section {
        let mut section = Section::new("Names seen earlier", budget);
        let kept: Vec<_> = (past.cut..past.branch.len()).filter_map(|pos| past.branch.shown(pos)).collect();
        let kept: Vec<_> = kept.iter().flat_map(|item| texts(item).map(|(text, _)| text)).collect();
        let mut visible: HashSet<&str> = HashSet::default();
        visible.extend(kept.iter().map(|text| &**text).chain([summary]).flat_map(names).flat_map(with_parts));

        let scores = self.scores(past);
        let mut ranked: Vec<_> = self.names.iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
        ranked.iter_mut().for_each(|(name, score)| *score /= (name.len() as f32).powf(LENGTH_COST));
        // Ties go by the name, since ids depend on what this index has seen before.
        ranked.sort_unstable_by(|one, other| other.1.total_cmp(&one.1).then_with(|| one.0.cmp(other.0)));

        let mut line = String::new();
        // The first name has no space before it, which can cost a few tokens more.
        let mut used = Tokens(6);
        for (name, _) in ranked {
            if visible.contains(&**name) {
                continue;
            }
            let listed = format!(" {name}");
            used += count(&listed);
            if used > section.left() {
                break;
            }
            line.push_str(&listed);
            visible.extend(with_parts(name));
        }
        if !line.is_empty() {
            section.push(line.split_off(1));
        }
        section
    }

    fn scores(&mut self, past: Past) -> Vec<f32> {
        let mut scores = Vec::new();
        let mut distance = 0;
        for item in past.branch.sources(0..past.cut).rev().filter(|item| !past.is_forgotten(item.pos)) {
            let edit = past.branch.foreign_edit_of(item.pos);
            if self.entries.get(&item.pos).is_none_or(|found| found.edit != edit) {
                let found = self.find(item, edit);
                self.entries.insert(item.pos, found);
            }
            scores.resize(self.names.len(), 0.0);
            let found = &self.entries[&item.pos];
            let fade = 0.5_f32.powf(distance as f32 / HALF_LIFE);
            found.names.iter().for_each(|&(id, weight)| scores[id as usize] += weight * fade);
            distance += found.bytes;
            if distance > REACH {
                self.entries.retain(|&pos, _| pos >= item.pos);
                break;
            }
        }
        scores
    }

    fn find(&mut self, item: Item, edit: Option<Pos>) -> Found {
        let mut found = Found { edit, bytes: 64, names: Vec::new() };
        for (text, weight) in texts(&item) {
            let text = &text[..text.floor_char_boundary(BLOCK_BYTES)];
            found.bytes += text.len();
            found.names.extend(names(&masked(text)).map(|name| (self.intern(name), weight)));
        }
        found.names.sort_unstable_by(|one, other| one.0.cmp(&other.0).then(other.1.total_cmp(&one.1)));
        found.names.dedup_by_key(|(id, _)| *id);
        found.names.shrink_to_fit();
        found
    }

    fn intern(&mut self, name: &str) -> u32 {
        self.ids.get(name).copied().unwrap_or_else(|| {
            let (id, name) = (self.names.len() as u32, Arc::<str>::from(name));
            self.ids.insert(name.clone(), id);
            self.names.push(name);
            id
        })
    }
}

fn texts<'a>(item: &Item<'a>) -> impl Iterator<Item = (std::borrow::Cow<'a, str>, f32)> {
    let said = matches!(item.role, Role::User | Role::Assistant(_));
    item.content.0.iter().filter_map(move |block| match block {
        Block::Text { text, .. } => Some((text.into(), if said { IN_MESSAGE } else { IN_OUTPUT })),
        Block::Thinking { text, .. } => Some((text.into(), IN_OUTPUT)),
        Block::Call(call) => Some((call.text().into(), IN_CALL)),
        _ => None,
    })
}

/// Words that a model could not guess: with a joiner, an inner capital or a digit.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')));
    words.filter(|word| word.len() >= *LENGTHS.start()).map(|word| word.trim_matches(['.', '-'])).filter(
        |word| {
            let bytes = word.as_bytes();
            let marked = |pair: &[u8]| {
                !pair[0].is_ascii_alphabetic()
                    || pair[1].is_ascii_digit()
                    || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            };
            LENGTHS.contains(&bytes.len())
                && bytes.iter().any(u8::is_ascii_alphabetic)
                && bytes.windows(2).any(marked)
        },
    )
}

/// `a.b.c` also shows `a`, `b`, `c`, `a.b` and `b.c`.
fn with_parts(name: &str) -> impl Iterator<Item = &str> {
    let around_dots = name.match_indices('.').flat_map(|(at, _)| [&name[..at], &name[at + 1..]]);
    name.split('.').chain(around_dots).chain([name])
}
