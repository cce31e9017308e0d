use std::ops::Range;

use crate::terms::{Fit, Match, Terms};

/// Up to `most` stretches of `text`, of about `width` bytes, that best show the terms. They come best
/// first, and their matches do not overlap.
pub(crate) fn passages(text: &str, terms: &Terms, width: usize, most: usize) -> Vec<Passage> {
    let mut matches: Vec<Match> = terms.matches(text);
    matches.sort_by_key(|found| found.start);
    let mut starts = scored_starts(&matches, terms, width / 2);
    starts.sort_by(|(a, _), (b, _)| b.total_cmp(a));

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

/// A score and the start of each of the sorted `matches`. The score is the worth of the different terms
/// that start in the `span` bytes from there, each counted once, by its best fit.
fn scored_starts(matches: &[Match], terms: &Terms, span: usize) -> Vec<(f32, usize)> {
    const FITS: usize = Fit::Exact as usize + 1;
    /// Scores are whole thousandths, so that adding and subtracting them keeps ties exact.
    const SCALE: f32 = 1_000.0;
    let mut totals: Vec<f32> = vec![0.0; terms.len()];
    matches.iter().for_each(|found| totals[found.term] += 1.0);
    // A term that is all over the text says little about where to look.
    let worth =
        |term: usize, fit: Fit| (SCALE * terms.weight(term) * fit.worth() / (1.0 + totals[term].ln())) as u32;
    let best_worth = |term: usize, counts: &[usize; FITS]| {
        let fit = [Fit::Exact, Fit::Part, Fit::Prefix, Fit::Inside]
            .into_iter()
            .find(|&fit| counts[fit as usize] > 0);
        fit.map_or(0, |fit| worth(term, fit))
    };

    // A window slides over the matches. These are its matches, by term and fit, and its score.
    let mut counts: Vec<[usize; FITS]> = vec![[0; FITS]; terms.len()];
    let mut score: u32 = 0;
    let mut ahead = matches.iter().peekable();
    let mut starts = Vec::with_capacity(matches.len());
    for first in matches {
        while let Some(entering) = ahead.next_if(|next| next.start < first.start + span) {
            let counts = &mut counts[entering.term];
            score -= best_worth(entering.term, counts);
            counts[entering.fit as usize] += 1;
            score += best_worth(entering.term, counts);
        }
        starts.push((score as f32, first.start));

        let counts = &mut counts[first.term];
        score -= best_worth(first.term, counts);
        counts[first.fit as usize] = counts[first.fit as usize].saturating_sub(1);
        score += best_worth(first.term, counts);
    }
    starts
}

/// About `width` bytes of `text`, a quarter of them before `start`. It is trimmed to whole lines where
/// that keeps the half of `width` after `start`, which holds the matches that were scored.
fn around(text: &str, start: usize, width: usize) -> Range<usize> {
    let mut from = text.floor_char_boundary(start.saturating_sub(width / 4));
    if from > 0
        && let Some(line_break) = text[from..start].find('\n')
    {
        from += line_break + 1;
    }
    let scored_end = text.floor_char_boundary(start + width / 2);
    let mut to = text.floor_char_boundary(from + width);
    if to < text.len()
        && let Some(line_break) = text[scored_end..to].rfind('\n')
    {
        to = scored_end + line_break;
    }
    from..to
}
