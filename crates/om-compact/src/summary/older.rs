//! Which of the person's older messages to show when they do not all fit.
//!
//! A rule and its revocation are both usually brief, so the shortest go first. Each brings along the
//! later messages that are most clearly on its subject, since those are the likeliest to change it.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use om_ledger::Relevance;
use om_session::Pos;
use om_tokens::Tokens;

use super::given::{Given, SHORT};
use super::past::Past;

/// A session's ground rules come in its first few messages.
const OPENING: usize = 5;
/// How many later messages on its subject a message brings along.
const RELATED: usize = 2;
/// A word that is in more messages than this names no one subject.
const RARE: usize = 8;
/// Words are compared by this many letters, so that "push" meets "pushing". Shorter ones are ignored.
const STEM: usize = 4;
/// From here on, Unicode's scripts do not put spaces between words.
const UNSPACED: char = '\u{2e80}';

/// Chooses among `candidates`, which are indices into `all`, as many as fit `budget` at `cost` tokens each.
pub(super) fn choose(
    past: &Past,
    all: &[Given],
    candidates: &[usize],
    cost: impl Fn(usize) -> Tokens,
    mut budget: Tokens,
) -> HashSet<usize> {
    let mut messages_by_stem: HashMap<String, Vec<usize>> = HashMap::default();
    for &index in candidates {
        for stem in stems(&all[index].text) {
            messages_by_stem.entry(stem).or_default().push(index);
        }
    }
    let critical = critical_entries(past);
    // The opening messages come first, then those that the observer rated critical, the shortest, the newest.
    let mut ranked = candidates.to_vec();
    ranked.sort_by_key(|&index| {
        (index >= OPENING, !critical.contains(&all[index].pos), cost(index), Reverse(index))
    });

    let mut chosen = HashSet::default();
    for index in ranked {
        if cost(index) > budget {
            continue;
        }
        // All or none: a rule must not be shown without the message that may revoke it.
        let mut group = related(index, &all[index].text, &messages_by_stem);
        group.push(index);
        group.retain(|member| !chosen.contains(member));
        let tokens = group.iter().map(|&member| cost(member)).sum();
        if tokens <= budget {
            budget -= tokens;
            chosen.extend(group);
        }
    }
    chosen
}

/// The messages after `index` that share the most, and the rarest, words with its `text`.
fn related(index: usize, text: &str, messages_by_stem: &HashMap<String, Vec<usize>>) -> Vec<usize> {
    let mut scores: HashMap<usize, usize> = HashMap::default();
    for sharing in
        stems(text).iter().map(|stem| &messages_by_stem[stem]).filter(|sharing| sharing.len() <= RARE)
    {
        for &later in sharing.iter().filter(|&&other| other > index) {
            *scores.entry(later).or_default() += rarity(sharing.len());
        }
    }
    let mut scores: Vec<_> = scores.into_iter().collect();
    scores.sort_unstable_by_key(|&(later, score)| Reverse((score, later)));
    scores.into_iter().take(RELATED).map(|(later, _)| later).collect()
}

/// The score for sharing a word that this many messages hold: `RARE` for one message, down to 1 for `RARE`.
fn rarity(messages: usize) -> usize {
    RARE + 1 - messages
}

/// Finds the sentences of a long message that may change an earlier, brief one.
pub(super) struct Subjects {
    /// For each stem of a brief message: where it was first used, and by how many messages.
    stems: HashMap<String, (Pos, usize)>,
}

impl Subjects {
    /// Gathers the rare stems of the brief messages in `shown`, which is oldest first.
    pub(super) fn of(shown: &[(&Given, Tokens)]) -> Self {
        let mut all: HashMap<String, (Pos, usize)> = HashMap::default();
        for (given, _) in shown {
            for stem in stems(&given.text) {
                match all.get_mut(&stem) {
                    Some((_, messages)) => *messages += 1,
                    None if given.tokens <= SHORT => {
                        all.insert(stem, (given.pos, 1));
                    }
                    None => {}
                }
            }
        }
        all.retain(|_, (_, messages)| *messages <= RARE);
        Self { stems: all }
    }

    /// The sentences of `given` that share the most, and the rarest, words with a brief message before it.
    pub(super) fn related_sentences<'a>(&self, given: &'a Given) -> Vec<&'a str> {
        let score = |sentence: &str| -> usize {
            let shared = stems(sentence).into_iter().filter_map(|stem| self.stems.get(&stem));
            shared.filter(|(first, _)| *first < given.pos).map(|(_, messages)| rarity(*messages)).sum()
        };
        let lines = given.text.split_inclusive(['\n', '。']);
        let sentences = lines.flat_map(|line| line.split_inclusive(". ")).map(str::trim);
        let mut scored: Vec<_> =
            sentences.map(|sentence| (score(sentence), sentence)).filter(|(score, _)| *score > 0).collect();
        scored.sort_by_key(|&(score, _)| Reverse(score));
        scored.into_iter().take(RELATED).map(|(_, sentence)| sentence).collect()
    }
}

/// The starts of the words in `text`; in a script without spaces, each pair of characters.
fn stems(text: &str) -> HashSet<String> {
    let mut stems = HashSet::default();
    for word in text.split(|c: char| !c.is_alphabetic()) {
        let letters: Vec<char> = word.chars().flat_map(char::to_lowercase).collect();
        if letters.iter().any(|&letter| letter >= UNSPACED) {
            stems.extend(letters.windows(2).map(String::from_iter));
        } else {
            stems.extend(letters.get(..STEM).map(String::from_iter));
        }
    }
    stems
}

/// The positions of the entries that critical observations cite. The observer reads any language, so this
/// finds rules that no list of keywords would.
fn critical_entries(past: &Past) -> HashSet<Pos> {
    let critical =
        past.ledger.observations().iter().filter(|observation| observation.relevance == Relevance::Critical);
    critical
        .flat_map(|observation| &observation.source_entry_ids)
        .filter_map(|id| past.branch.position(id.as_str()))
        .collect()
}
