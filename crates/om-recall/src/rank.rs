use std::borrow::Cow;

use om_text::masked;

use crate::piece::Weight;
use crate::terms::{Fit, Terms, WHOLE};

/// A text that a search can find.
pub(crate) trait Searchable {
    /// The id of its entry or memory.
    fn id(&self) -> &str;
    fn text(&self) -> &str;
    fn weight(&self) -> Weight;
}

/// The index of each term that a text holds, and its occurrences, each weighted by [`Fit::worth`].
type Frequencies = Vec<(usize, f32)>;

/// The items that match, best first: those that hold the whole query, then by BM25, then the later.
/// Only what masking leaves is matched, or a search could confirm a guess at a key.
pub(crate) fn rank<T: Searchable>(items: impl Iterator<Item = T>, terms: &Terms) -> Vec<Ranked<T>> {
    let mut item_count: f32 = 0.0;
    let mut total_bytes: f32 = 0.0;
    // For each term, how many items hold it.
    let mut holders: Vec<f32> = vec![0.0; terms.len()];
    // For each term, its frequency in the current item.
    let mut frequencies: Vec<f32> = vec![0.0; terms.len()];
    let mut found: Vec<(Ranked<T>, Frequencies)> = Vec::new();
    for item in items {
        item_count += 1.0;
        total_bytes += item.text().len() as f32;
        // Masking costs more than matching, and most texts hold no term.
        if !terms.may_be_in(item.text()) {
            continue;
        }
        let text = masked(item.text());
        let mut whole = None;
        for occurrence in terms.matches(&text) {
            frequencies[occurrence.term] += occurrence.fit.worth();
            if occurrence.term == WHOLE && occurrence.fit >= Fit::Part {
                whole = whole.max(Some(occurrence.fit));
            }
        }
        let mut held = Frequencies::new();
        for (term, &frequency) in frequencies.iter().enumerate() {
            if frequency > 0.0 {
                held.push((term, frequency));
                holders[term] += 1.0;
            }
        }
        frequencies.fill(0.0);
        if !held.is_empty() {
            let changed = match text {
                Cow::Owned(changed) => Some(changed),
                Cow::Borrowed(_) => None,
            };
            found.push((Ranked { item, changed, whole, score: 0.0 }, held));
        }
    }

    // BM25's inverse document frequency.
    let rarity = |holders: f32| (1.0 + (item_count - holders + 0.5) / (holders + 0.5)).ln();
    // Reversed, so that the stable sort below puts the later of two equal items first.
    let scored = found.into_iter().rev().map(|(hit, held)| {
        let length_factor =
            1.0 - LENGTH_PENALTY + LENGTH_PENALTY * hit.item.text().len() as f32 * item_count / total_bytes;
        let score = held.into_iter().map(|(term, frequency)| {
            let frequency = frequency * hit.item.weight().factor();
            terms.weight(term) * rarity(holders[term]) * frequency / (frequency + SATURATION * length_factor)
        });
        Ranked { score: score.sum(), ..hit }
    });
    let mut hits: Vec<Ranked<T>> = scored.collect();
    let best = hits.iter().map(|hit| hit.score).fold(0.0, f32::max);
    hits.retain(|hit| hit.whole.is_some() || hit.score >= best * LEAST_SHARE_OF_BEST);
    hits.sort_by(|a, b| b.whole.cmp(&a.whole).then(b.score.total_cmp(&a.score)));
    hits
}

pub(crate) struct Ranked<T> {
    pub(crate) item: T,
    /// Its masked text; `None` if masking changes nothing.
    changed: Option<String>,
    /// The best fit of the whole query in it, if that is at least [`Fit::Part`].
    pub(crate) whole: Option<Fit>,
    score: f32,
}

impl<T: Searchable> Ranked<T> {
    /// The item's text, [`masked`].
    pub(crate) fn masked_text(&self) -> &str {
        self.changed.as_deref().unwrap_or(self.item.text())
    }
}

/// BM25's `k1`.
const SATURATION: f32 = 1.2;
/// BM25's `b`, below the usual 0.75: a file may be a hundred times as long as a call, and no less relevant.
const LENGTH_PENALTY: f32 = 0.4;
/// A match that scores under this share of the best one has only a common word of the query, and is left out.
pub(crate) const LEAST_SHARE_OF_BEST: f32 = 0.25;
