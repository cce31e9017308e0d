//! From ranked texts to hits and passages.

use foldhash::HashSet;
use om_text::one_line;

use crate::archive::Archive;
use crate::found::{Found, Hit, Hits, Quote};
use crate::label::{NO_IMAGES, description, label};
use crate::passages::{Passage, passages};
use crate::piece::{Piece, Weight};
use crate::rank::{LEAST_SHARE_OF_BEST, Searchable, rank};
use crate::terms::Terms;

/// Finding a passage reads its text again, so only this many hits are tried.
const MOST_TRIED: usize = 400;
/// Eight pages. Whoever needs more needs another query.
const MOST_LISTED: usize = 64;
/// A few lines: enough to tell whether a hit is the one.
const HIT_BYTES: usize = 320;

/// The most passages that a search within one entry or memory returns.
const MOST_PASSAGES: usize = 20;
/// About a function: enough to use without fetching the whole.
const PASSAGE_BYTES: usize = 1_000;

impl Searchable for Piece<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn weight(&self) -> Weight {
        self.weight()
    }
}

/// The best of `pieces`, each with its matching passage.
pub(crate) fn search<'a>(
    pieces: impl Iterator<Item = Piece<'a>>,
    terms: &Terms,
    archive: &Archive<'a>,
) -> Hits {
    hits(
        pieces,
        terms,
        MOST_LISTED,
        |id| archive.shown_id(id),
        |piece| description(piece, archive, NO_IMAGES),
    )
}

/// The best of `items`, up to `most`, each with its matching passage, and the counts of all that match.
pub(crate) fn hits<T: Searchable>(
    items: impl Iterator<Item = T>,
    terms: &Terms,
    most: usize,
    shown_id: impl Fn(&str) -> String,
    describe: impl Fn(&T) -> String,
) -> Hits {
    let ranked = rank(items, terms);
    // An entry may have several texts, and only its best one is a hit.
    let mut seen = HashSet::default();
    let ranked: Vec<_> = ranked.iter().filter(|ranked| seen.insert(ranked.item.id())).collect();

    let mut listed: Vec<Hit> = Vec::new();
    for ranked in ranked.iter().take(MOST_TRIED) {
        let item = &ranked.item;
        let id = shown_id(item.id());
        // Masked, because a search brings up text that nobody asked for by name.
        let passage = best_passage(ranked.masked_text(), terms);
        // A file that was read ten times takes one place on the page.
        match listed.iter().position(|hit| hit.passage == passage) {
            Some(same) => listed[same].repeats.push(id),
            None if listed.len() == most => break,
            None => listed.push(Hit { id, description: describe(item), passage, repeats: Vec::new() }),
        }
    }
    let exact = ranked.iter().filter(|ranked| ranked.whole.is_some()).count();
    Hits { exact, partial: ranked.len() - exact, listed }
}

/// The passages of `pieces` that match, word for word and best first.
pub(crate) fn search_within(pieces: &[Piece<'_>], terms: &Terms, archive: &Archive<'_>) -> Found {
    let mut found: Vec<(&Piece<'_>, Passage)> = Vec::new();
    for piece in pieces {
        // One more than is returned, to know whether there are more.
        let best = passages(&piece.text, terms, PASSAGE_BYTES, MOST_PASSAGES + 1);
        found.extend(best.into_iter().map(|passage| (piece, passage)));
    }
    found.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
    let least = found.first().map_or(0.0, |(_, best)| best.score * LEAST_SHARE_OF_BEST);
    found.retain(|(_, passage)| passage.score >= least);

    let more = found.len() > MOST_PASSAGES;
    let quotes = found.into_iter().take(MOST_PASSAGES).map(|(piece, Passage { range, .. })| {
        let line = piece.text[..range.start].matches('\n').count() + 1;
        let label = format!("{}, excerpt from line {line}", label(piece, archive, NO_IMAGES));
        Quote { label, text: piece.text[range].to_owned(), images: Vec::new() }
    });
    Found::Passages { quotes: quotes.collect(), more }
}

/// The part of `text` that best shows `terms`, or else its start, on one line.
fn best_passage(text: &str, terms: &Terms) -> String {
    let best = passages(text, terms, HIT_BYTES, 1).pop();
    let range = best.map_or(0..text.floor_char_boundary(HIT_BYTES), |passage| passage.range);
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    [ellipsis(range.start > 0), &one_line(&text[range.clone()], HIT_BYTES), ellipsis(range.end < text.len())]
        .concat()
}
