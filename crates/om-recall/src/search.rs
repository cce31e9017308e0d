use foldhash::HashSet;
use om_text::{masked, one_line};

use crate::archive::Archive;
use crate::pages::Part;
use crate::passages::{Passage, passages};
use crate::rank::{Hit, LEAST_SHARE_OF_BEST, rank};
use crate::section::{Section, name};
use crate::terms::Terms;

/// Finding a passage reads its text again, so only this many hits are tried, for this many places.
const MOST_HITS: usize = 400;
const MOST_PLACES: usize = 8 * HITS_PER_PAGE;
/// The agent pays for a page on every later request, and what it wants is nearly always near the top.
const HITS_PER_PAGE: usize = 8;
const HIT_BYTES: usize = 320;
/// How many other entries with the same passage are named.
const MOST_REPEATS: usize = 3;

const MOST_PASSAGES: usize = 20;
const PASSAGE_BYTES: usize = 1_000;

/// The best of `sections`, each with its matching passage; `None` if none matches.
pub(crate) fn search<'a>(
    sections: impl Iterator<Item = Section<'a>>,
    terms: &Terms,
    archive: &Archive<'a>,
) -> Option<Vec<Part<'a>>> {
    let mut hits = rank(sections, terms);
    let mut seen = HashSet::default();
    hits.retain(|hit| seen.insert(hit.section.id));

    // A file that was read ten times takes one place on the page.
    let mut groups: Vec<(String, Vec<&Hit<'a>>)> = Vec::new();
    for hit in hits.iter().take(MOST_HITS) {
        let passage = best_passage(&hit.section.text, terms);
        let is_full = groups.len() == MOST_PLACES;
        match groups.iter_mut().find(|(shown, _)| *shown == passage) {
            Some((_, group)) => group.push(hit),
            None if is_full => break,
            None => groups.push((passage, vec![hit])),
        }
    }

    let exact = hits.iter().filter(|hit| hit.whole.is_some()).count();
    let shown: usize = groups.iter().map(|(_, group)| group.len()).sum();
    let listed = if shown < hits.len() { format!(" The best {shown} are listed.") } else { String::new() };
    let tally = format!(
        "Hits: {exact} exact, {} partial.{listed} Recall an id to read one whole.",
        hits.len() - exact
    );
    let mut parts = vec![Part::Line(tally)];
    for (index, (passage, group)) in groups.iter().enumerate() {
        if index > 0 && index % HITS_PER_PAGE == 0 {
            parts.push(Part::Break);
        }
        parts.push(Part::Line(format!(
            "{}{}\n> {passage}",
            group[0].section.label(archive),
            repeats(&group[1..])
        )));
    }
    (!hits.is_empty()).then_some(parts)
}

/// The passages of `sections` that match, word for word and best first; `None` if there is none.
pub(crate) fn search_within<'a>(
    sections: &[Section<'_>],
    terms: &Terms,
    archive: &Archive<'_>,
) -> Option<Vec<Part<'a>>> {
    let mut found: Vec<(&Section<'_>, Passage)> = Vec::new();
    for section in sections {
        let best = passages(&section.text, terms, PASSAGE_BYTES, MOST_PASSAGES + 1);
        found.extend(best.into_iter().map(|passage| (section, passage)));
    }
    found.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    let least = found.first()?.1.score * LEAST_SHARE_OF_BEST;
    found.retain(|(_, passage)| passage.score >= least);

    let mut parts = Vec::new();
    if found.len() > MOST_PASSAGES {
        parts.push(Part::Line(format!("More passages match than these {MOST_PASSAGES}.")));
    }
    parts.extend(found.into_iter().take(MOST_PASSAGES).map(|(section, Passage { range, .. })| {
        let line = section.text[..range.start].matches('\n').count() + 1;
        let label = format!("{}, excerpt from line {line}", section.label(archive));
        Part::Quote { label, text: section.text[range].to_owned().into() }
    }));
    Some(parts)
}

/// Masked, because a search brings up text that nobody asked for by name.
fn best_passage(text: &str, terms: &Terms) -> String {
    let text = masked(text);
    let best = passages(&text, terms, HIT_BYTES, 1).pop();
    let range = best.map_or(0..text.floor_char_boundary(HIT_BYTES), |passage| passage.range);
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    [ellipsis(range.start > 0), &one_line(&text[range.clone()], HIT_BYTES), ellipsis(range.end < text.len())]
        .concat()
}

fn repeats(others: &[&Hit<'_>]) -> String {
    let ids: String =
        others.iter().take(MOST_REPEATS).map(|hit| format!(" [{}]", name(hit.section.id))).collect();
    match others.len() {
        0 => String::new(),
        1..=MOST_REPEATS => format!("; same passage in{ids}"),
        all => format!("; same passage in{ids} and {} more", all - MOST_REPEATS),
    }
}
