//! Puts what was found into words.

use om_text::echo;
use om_tokens::Tokens;

use crate::error::RecallError;
use crate::found::{Found, Hit, Hits, Scope, Search};
use crate::pages::{Page, Part, page};

/// The agent pays for a page on every later request, and what it wants is nearly always near the top.
const HITS_PER_PAGE: usize = 8;
/// Earlier sessions get this many places on a page that the current one fills, or nobody would see them.
const LEAST_EARLIER_PER_PAGE: usize = 3;
/// How many other entries with the same passage are named.
const MOST_REPEATS: usize = 3;

const NOTHING_THERE: &str = "Nothing there matches. Leave out query to read it all.";

impl Found {
    /// Page `number` of the answer, with at most `size` tokens of text. Pages count from 1, and `None` or 0
    /// gives the first.
    pub fn page(&self, number: Option<usize>, size: Tokens) -> Result<Page, RecallError> {
        page(&self.parts()?, number.unwrap_or_default().max(1), size)
    }

    /// The whole answer, before it is split into pages. An id that neither names nor matches anything
    /// is an error.
    fn parts(&self) -> Result<Vec<Part<'_>>, RecallError> {
        let mut parts = Vec::new();
        match self {
            Self::Texts { quotes, missing } => {
                parts.extend(quotes.iter().map(Part::Quote));
                if !missing.is_empty() {
                    let line = format!("Sources that are missing: {}", missing.join(", "));
                    // Right after the text that was asked for, ahead of its evidence.
                    parts.insert(parts.len().min(1), Part::Line(line));
                }
            }
            Self::Messages(messages) => {
                let count = messages.len();
                parts.push(Part::Line(format!(
                    "Messages in that range: {count}. Recall an id to read one whole."
                )));
                parts.extend(
                    messages.iter().map(|listed| Part::Line(format!("[{}] {}", listed.id, listed.gist))),
                );
            }
            Self::Passages { quotes, .. } if quotes.is_empty() => {
                parts.push(Part::Line(NOTHING_THERE.into()))
            }
            Self::Passages { quotes, more } => {
                if *more {
                    parts.push(Part::Line(format!("More passages match than these {}.", quotes.len())));
                }
                parts.extend(quotes.iter().map(Part::Quote));
            }
            Self::Search(search) if self.is_nothing() && search.was_id => {
                return Err(RecallError::NotFound(echo(&search.words)));
            }
            Self::Search(search) if self.is_nothing() => {
                parts.push(Part::Line(no_match(search)));
                parts.extend(unsearched(search));
            }
            Self::Search(search) => parts = search_parts(search),
        }
        Ok(parts)
    }
}

fn no_match(search: &Search) -> String {
    match search.scope {
        Scope::OutOfView => "Nothing matches. What is still in your context is not searched.".into(),
        Scope::Everything => format!("Nothing matches {:?}.", echo(&search.words)),
        Scope::Range => NOTHING_THERE.into(),
    }
}

fn unsearched(search: &Search) -> Option<Part<'static>> {
    let count = search.unsearched;
    (count > 0).then(|| Part::Line(format!("Older sessions that were not searched: {count}.")))
}

/// The counts of a search, then its hits page by page: the current session's, then some of earlier sessions'.
fn search_parts(search: &Search) -> Vec<Part<'static>> {
    let mut parts = Vec::new();
    if search.was_id {
        parts.push(Part::Line("Nothing has that id, so it was searched for.".into()));
    }
    parts.push(Part::Line(tally(&search.hits)));
    parts.extend(unsearched(search));
    let mut own_pages = search.hits.listed.chunks(HITS_PER_PAGE);
    let mut earlier = search.earlier.listed.as_slice();
    loop {
        let own = own_pages.next().unwrap_or_default();
        let places = (HITS_PER_PAGE - own.len()).max(LEAST_EARLIER_PER_PAGE);
        let (shown, rest) = earlier.split_at(places.min(earlier.len()));
        earlier = rest;
        if own.is_empty() && shown.is_empty() {
            // The last break would start an empty page.
            parts.pop();
            return parts;
        }
        parts.extend(own.iter().map(hit_part));
        if !shown.is_empty() {
            parts.push(Part::Line("In earlier sessions of this project, which may be out of date:".into()));
            parts.extend(shown.iter().map(hit_part));
        }
        parts.push(Part::Break);
    }
}

/// The line that counts the hits in the current session.
fn tally(Hits { exact, partial, listed }: &Hits) -> String {
    if listed.is_empty() {
        return "No hits in this session. Recall an id to read one whole.".into();
    }
    let shown: usize = listed.iter().map(|hit| 1 + hit.repeats.len()).sum();
    let best = if shown < exact + partial { format!(" The best {shown} are listed.") } else { String::new() };
    format!("Hits: {exact} exact, {partial} partial.{best} Recall an id to read one whole.")
}

fn hit_part(Hit { id, description, passage, repeats }: &Hit) -> Part<'static> {
    let ids: String = repeats.iter().take(MOST_REPEATS).map(|id| format!(" [{id}]")).collect();
    let repeats = match repeats.len() {
        0 => String::new(),
        1..=MOST_REPEATS => format!("; same passage in{ids}"),
        all => format!("; same passage in{ids} and {} more", all - MOST_REPEATS),
    };
    Part::Line(format!("[{id}] {description}{repeats}\n> {passage}"))
}
