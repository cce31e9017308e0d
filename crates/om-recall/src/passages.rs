use std::ops::Range;

use crate::terms::{Fit, Match, Terms};

/// Up to `most` stretches of `text`, of about `width` bytes, that best show the terms. They come best
/// first, and their matches do not overlap.
pub(crate) fn passages(text: &str, terms: &Terms, width: usize, most: usize) -> Vec<Passage> {
    let mut matches: Vec<Match> = terms.matches(text);
    matches.sort_by_key(|found| found.start);
    let mut starts = scored_starts(&matches, terms, width / 2);
    starts.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut chosen: Vec<Passage> = Vec::new();
    for (score, start) in starts {
        if chosen.len() == most {
            break;
        }
        let shown = start..start + width / 2;
        if !chosen.iter().any(|other| other.range.start < shown.end && shown.start < other.range.end) {
            chosen.push(Passage { score, range: around(text, start, width) });
        }
    }
    chosen
}

pub(crate) struct Passage {
    pub(crate) score: f32,
    pub(crate) range: Range<usize>,
}

/// Each match's start, with the worth of the different terms that start within `span` bytes of it.
fn scored_starts(matches: &[Match], terms: &Terms, span: usize) -> Vec<(f32, usize)> {
    const FITS: usize = Fit::Exact as usize + 1;
    let mut totals: Vec<f32> = vec![0.0; terms.len()];
    matches.iter().for_each(|found| totals[found.term] += 1.0);
    // A term that is all over the text says little about where to look. Whole numbers keep ties exact.
    let worth = |term: usize, fit: Fit| {
        (1_000.0 * terms.weight(term) * fit.worth() / (1.0 + totals[term].ln())) as u32
    };
    let best = |term: usize, counts: &[usize; FITS]| {
        let fit = [Fit::Exact, Fit::Part, Fit::Prefix, Fit::Inside]
            .into_iter()
            .find(|&fit| counts[fit as usize] > 0);
        fit.map_or(0, |fit| worth(term, fit))
    };

    let mut counts: Vec<[usize; FITS]> = vec![[0; FITS]; terms.len()];
    let mut score: u32 = 0;
    let mut shift = |found: &Match, by: isize| {
        let counts = &mut counts[found.term];
        score -= best(found.term, counts);
        counts[found.fit as usize] = counts[found.fit as usize].saturating_add_signed(by);
        score += best(found.term, counts);
        score
    };
    let mut ahead = matches.iter().peekable();
    let start = |first: &Match| {
        while let Some(next) = ahead.next_if(|next| next.start < first.start + span) {
            shift(next, 1);
        }
        let score = shift(first, 0);
        shift(first, -1);
        (score as f32, first.start)
    };
    matches.iter().map(start).collect()
}

/// A quarter of `width` before `start` and the rest after it, in whole lines where that loses no match.
fn around(text: &str, start: usize, width: usize) -> Range<usize> {
    let from = text.floor_char_boundary(start.saturating_sub(width / 4));
    let from = text[from..start].find('\n').filter(|_| from > 0).map_or(from, |at| from + at + 1);
    let matched = text.floor_char_boundary(start + width / 2);
    let to = text.floor_char_boundary(from + width);
    from..text[matched..to].rfind('\n').filter(|_| to < text.len()).map_or(to, |at| matched + at)
}
