//! Picks from the index the documents that are worth ranking.
//!
//! FTS5's own ranking scores every match, which takes seconds when a query has a common word. Reading
//! the newest matches of each word takes milliseconds, and tells how rare the word is too.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use om_recall::{Document, IndexWords};

use super::index::{Index, IndexError, first_number, slot_of, weight_of};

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

/// Looking for a phrase reads the positions in every document that has all its words. If thousands do,
/// it is looked for only in this many of the newest documents: about 200 MB of sessions, in 30 ms.
const PHRASE_DOCUMENTS: i64 = 100_000;
/// The document number to start at for a search of them all.
const ALL_DOCUMENTS: i64 = 0;

/// The documents that are likeliest to answer `query`, best first. `slots` names the sessions to search, and
/// has the number of documents in each.
pub(super) fn candidates(
    index: &Index,
    query: &str,
    slots: &BTreeMap<i64, i64>,
) -> Result<Vec<Document>, IndexError> {
    let IndexWords { parts, joined } = IndexWords::of(query);
    let mut words: Vec<&str> = parts.split_whitespace().chain(joined.split_whitespace()).collect();
    words.sort_by_key(|&word| (Reverse(word.len()), word));
    words.dedup();
    words.truncate(MOST_WORDS);

    let mut scores =
        Scores { index, slots, total: slots.values().sum::<i64>() as f32, scores: HashMap::default() };
    let mut common = Vec::new();
    let mut rare = Vec::new();
    for &word in &words {
        // Words hold no ASCII punctuation, so in quotes they are never syntax.
        let quoted = format!("\"{word}\"");
        let matches = scores.add(&quoted, ALL_DOCUMENTS)?;
        if matches < FEW_MATCHES && (word.len() >= LEAST_PREFIX_BYTES || !word.is_ascii()) {
            scores.add(&format!("{quoted}*"), ALL_DOCUMENTS)?;
        }
        if matches == MOST_MATCHES {
            common.push(quoted);
        } else {
            rare.push(word);
        }
    }
    // Only the newest matches of a common word were read, so an old document with all of them has no score yet.
    let with_all_common =
        if common.len() > 1 { scores.add(&common.join(" AND "), ALL_DOCUMENTS)? } else { 0 };
    let phrase_is_costly =
        with_all_common == MOST_MATCHES && parts.split_whitespace().all(|part| !rare.contains(&part));
    let phrase: Vec<&str> = parts.split_whitespace().take(MOST_WORDS).collect();
    if phrase.len() > 1 {
        let start = if phrase_is_costly { start_of_newest(slots) } else { ALL_DOCUMENTS };
        scores.add(&format!("\"{}\"", phrase.join(" ")), start)?;
    }

    let mut best: Vec<(i64, f32)> = scores.scores.into_iter().collect();
    // Among equal scores the greater weight wins, and then the newer document.
    let tie_break = |number: i64| (weight_of(number) as u8, number);
    best.sort_by(|&(one, one_score), &(other, other_score)| {
        other_score.total_cmp(&one_score).then(tie_break(other).cmp(&tie_break(one)))
    });
    best.into_iter().take(MOST_CANDIDATES).map(|(number, _)| index.document(number)).collect()
}

/// The first document number of the newest sessions that together hold [`PHRASE_DOCUMENTS`].
fn start_of_newest(slots: &BTreeMap<i64, i64>) -> i64 {
    let mut documents = 0;
    for (&slot, count) in slots.iter().rev() {
        documents += count;
        if documents >= PHRASE_DOCUMENTS {
            return first_number(slot);
        }
    }
    ALL_DOCUMENTS
}

/// The scores that one query's words have given to documents so far.
struct Scores<'a> {
    index: &'a Index,
    slots: &'a BTreeMap<i64, i64>,
    /// The number of documents in `slots`.
    total: f32,
    /// By document number.
    scores: HashMap<i64, f32>,
}

impl Scores<'_> {
    /// Raises the score of each document from the number `start` on that matches `expression`: the fewer
    /// match, the more. Returns how many match, up to [`MOST_MATCHES`].
    fn add(&mut self, expression: &str, start: i64) -> Result<usize, IndexError> {
        // FTS5 seeks to where it starts, but notices where it should stop only at a match. So a search with a
        // lower bound goes up from it, and any other goes newest first.
        let order = if start > ALL_DOCUMENTS { "ASC" } else { "DESC" };
        let sql = format!("SELECT rowid FROM words(?) WHERE rowid >= ? ORDER BY rowid {order}");
        let mut select = self.index.db.prepare_cached(&sql)?;
        let numbers = select.query_map((expression, start), |row| row.get::<_, i64>(0))?;
        // Errors pass the filter, so that `collect` returns them.
        let in_slots = numbers
            .filter(|number| number.as_ref().map_or(true, |&it| self.slots.contains_key(&slot_of(it))));
        let numbers: Vec<i64> = in_slots.take(MOST_MATCHES).collect::<Result<_, _>>()?;
        let matches = numbers.len();
        let score = if matches == MOST_MATCHES {
            COMMON_SCORE
        } else {
            (self.total / matches as f32).ln().max(COMMON_SCORE)
        };
        for number in numbers {
            *self.scores.entry(number).or_default() += score;
        }
        Ok(matches)
    }
}
