//! Picks from the index the documents that are worth ranking.
//!
//! FTS5's own ranking scores every match, which takes seconds when a query has a common word. Reading
//! the newest matches of each word takes milliseconds, and tells how rare the word is too.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use om_recall::{Document, IndexWords};

use super::index::{Index, IndexError, slot_of, weight_of};

/// A word with more matches than this is common, and only its newest are read.
const MOST_MATCHES: usize = 4_000;
/// What a common word adds to a document's score. The rarest adds about ten.
const COMMON_SCORE: f32 = 0.3;
/// Of a long query, the longest words are looked up. Ranking then uses them all.
const MOST_WORDS: usize = 12;
/// Ranking reads their text, about a megabyte for this many.
const MOST_CANDIDATES: usize = 300;
/// A word with fewer matches is also tried as the start of a word, as a short hash is. That is slow for
/// a common one.
const FEW_MATCHES: usize = 20;
/// A shorter word starts too many others.
const LEAST_PREFIX_BYTES: usize = 4;

/// The documents in `slots` that are likeliest to answer `query`. Those sessions hold `total` documents.
pub(super) fn candidates(
    index: &Index,
    query: &str,
    slots: &HashSet<i64>,
    total: i64,
) -> Result<Vec<Document>, IndexError> {
    let IndexWords { parts, joined } = IndexWords::of(query);
    let mut words: Vec<&str> = parts.split_whitespace().chain(joined.split_whitespace()).collect();
    words.sort_by_key(|&word| (Reverse(word.len()), word));
    words.dedup();
    words.truncate(MOST_WORDS);

    // Words hold no ASCII punctuation, so in quotes they are never syntax.
    let mut scores = Scores { index, slots, total: total as f32, scores: HashMap::default() };
    let mut common = Vec::new();
    for word in words {
        let quoted = format!("\"{word}\"");
        let matches = scores.add(&quoted)?;
        if matches < FEW_MATCHES && (word.len() >= LEAST_PREFIX_BYTES || !word.is_ascii()) {
            scores.add(&format!("{quoted}*"))?;
        }
        if matches == MOST_MATCHES {
            common.push(quoted);
        }
    }
    // An old document that holds several common words is in none of their lists.
    if common.len() > 1 {
        scores.add(&common.join(" AND "))?;
    }
    let phrase: Vec<&str> = parts.split_whitespace().take(MOST_WORDS).collect();
    if phrase.len() > 1 {
        scores.add(&format!("\"{}\"", phrase.join(" ")))?;
    }

    let mut best: Vec<(i64, f32)> = scores.scores.into_iter().collect();
    let tie_break = |number: i64| (weight_of(number) as u8, number);
    best.sort_by(|a, b| b.1.total_cmp(&a.1).then(tie_break(b.0).cmp(&tie_break(a.0))));
    best.into_iter().take(MOST_CANDIDATES).map(|(number, _)| index.document(number)).collect()
}

struct Scores<'a> {
    index: &'a Index,
    slots: &'a HashSet<i64>,
    total: f32,
    /// By document number.
    scores: HashMap<i64, f32>,
}

impl Scores<'_> {
    /// Adds to each document that matches `expression` a score for how rare that is. Says how many do.
    fn add(&mut self, expression: &str) -> Result<usize, IndexError> {
        let mut select = self.index.db.prepare_cached("SELECT rowid FROM words(?) ORDER BY rowid DESC")?;
        let numbers = select.query_map([expression], |row| row.get::<_, i64>(0))?;
        let offered =
            numbers.filter(|number| number.as_ref().map_or(true, |&it| self.slots.contains(&slot_of(it))));
        let numbers: Vec<i64> = offered.take(MOST_MATCHES).collect::<Result<_, _>>()?;
        let matches = numbers.len();
        let score = if matches == MOST_MATCHES {
            COMMON_SCORE
        } else {
            (self.total / matches as f32).ln().max(COMMON_SCORE)
        };
        numbers.into_iter().for_each(|number| *self.scores.entry(number).or_default() += score);
        Ok(matches)
    }
}
