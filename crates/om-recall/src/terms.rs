use std::ops::Range;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use om_text::printable;

use crate::error::{MAX_QUERY_BYTES, RecallError};
use crate::normalize::{Normalized, normalize};
use crate::words::{is_part_edge, is_word_edge, parts, stem};

/// What a query looks for: itself, its quoted phrases, its words, and their parts. It has no syntax to
/// get wrong.
pub struct Terms {
    /// The whole query comes first.
    terms: Vec<Term>,
    /// Its patterns are the terms, normalized, in their order.
    automaton: AhoCorasick,
}

struct Term {
    text: String,
    /// It has a capital or an accent, so a text that spells it the same way fits better.
    has_case_or_accent: bool,
    /// How much a match of it counts, where a word of the query counts for one.
    weight: f32,
}

/// One occurrence of a term.
#[derive(Clone, Copy)]
pub(crate) struct Match {
    /// The term's index.
    pub(crate) term: usize,
    pub(crate) start: usize,
    pub(crate) fit: Fit,
}

/// How well an occurrence fits its term, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// `compact` in `autocompact`.
    Inside,
    /// `compact` in `compaction`.
    Prefix,
    /// `compact` in `shouldCompact`, or a term with capitals or accents, spelled another way.
    Part,
    /// The word itself.
    Exact,
}

/// The index of the term that is the whole query.
pub(crate) const WHOLE: usize = 0;

/// The marks that may surround a whole query.
const QUOTES: [char; 7] = ['"', '`', '“', '”', '「', '」', '\''];
/// The marks that set off a phrase within a query. An apostrophe does not, since words have them too.
const PHRASE_QUOTES: [char; 6] = ['"', '`', '“', '”', '「', '」'];
/// A quoted phrase counts for more than a word, and a stem for less than the part that it is from.
const PHRASE_WEIGHT: f32 = 1.5;
const STEM_SHARE: f32 = 0.5;
/// The shortest terms that count as a [`Fit::Prefix`] and a [`Fit::Inside`]. Shorter ones are in too
/// many words.
const LEAST_PREFIX_BYTES: usize = 3;
const LEAST_INSIDE_BYTES: usize = 4;

impl Terms {
    /// The terms of `query`, for texts that are masked, and so have no control codes.
    pub fn parse(query: &str) -> Result<Self, RecallError> {
        Self::verbatim(printable(query).trim())
    }

    /// The terms of `query` with its control codes kept, for searching a text that is not masked.
    pub(crate) fn verbatim(query: &str) -> Result<Self, RecallError> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(RecallError::QueryTooLong);
        }
        let terms = terms_of(query);
        let patterns = terms.iter().map(|term| normalize(&term.text));
        let automaton = AhoCorasick::builder().ascii_case_insensitive(true).build(patterns);
        Ok(Self { terms, automaton: automaton.map_err(|_| RecallError::QueryTooLong)? })
    }

    /// Whether any term may be in `text` once it is masked. Quicker than finding them all.
    pub(crate) fn may_be_in(&self, text: &str) -> bool {
        self.automaton.is_match(Normalized::of(&printable(text)).text())
    }

    pub(crate) fn len(&self) -> usize {
        self.terms.len()
    }

    pub(crate) fn weight(&self, term: usize) -> f32 {
        self.terms[term].weight
    }

    /// Every occurrence in `text`, in the order of their ends.
    pub(crate) fn matches(&self, text: &str) -> Vec<Match> {
        let normalized = Normalized::of(text);
        let found = self.automaton.find_overlapping_iter(normalized.text()).filter(|found| !found.is_empty());
        let matches = found.filter_map(|found| {
            let term = found.pattern().as_usize();
            let Range { start, end } = normalized.original(found.range());
            let wanted = &self.terms[term];
            let fit = match (is_part_edge(text, start), is_part_edge(text, end)) {
                (true, true) => {
                    let same_spelling = !wanted.has_case_or_accent || text[start..end] == wanted.text;
                    if same_spelling && is_word_edge(text, start) && is_word_edge(text, end) {
                        Fit::Exact
                    } else {
                        Fit::Part
                    }
                }
                (true, false) if found.len() >= LEAST_PREFIX_BYTES => Fit::Prefix,
                _ if found.len() >= LEAST_INSIDE_BYTES => Fit::Inside,
                _ => return None,
            };
            Some(Match { term, start, fit })
        });
        matches.collect()
    }
}

impl Fit {
    /// What it counts for, as a share of one exact occurrence.
    pub(crate) fn worth(self) -> f32 {
        match self {
            Self::Inside => 0.15,
            Self::Prefix => 0.4,
            Self::Part => 0.8,
            Self::Exact => 1.0,
        }
    }
}

/// The whole query, then its quoted phrases, then each word with its parts and their stems, each once.
fn terms_of(query: &str) -> Vec<Term> {
    let mut terms: Vec<Term> = Vec::new();
    let mut normalized_terms = HashSet::default();
    let mut add = |text: &str, weight: f32| {
        let normalized = normalize(text);
        // A lone letter is everywhere, so it counts only as the whole query.
        let is_new = text.len() > 1 && normalized_terms.insert(normalized.clone());
        if terms.is_empty() || is_new {
            terms.push(Term { text: text.to_owned(), has_case_or_accent: normalized != text, weight });
        }
    };
    let unquoted = query.strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(QUOTES)).map(str::trim);
    add(unquoted.filter(|inner| !inner.is_empty()).unwrap_or(query), 1.0);
    // Every second piece is between quotes.
    query.split(PHRASE_QUOTES).skip(1).step_by(2).for_each(|phrase| add(phrase.trim(), PHRASE_WEIGHT));
    for word in
        query.split_whitespace().map(|word| word.trim_matches(|c: char| c != '_' && !c.is_alphanumeric()))
    {
        add(word, 1.0);
        let parts = parts(word);
        // The more parts, the less each counts, so that a long path does not outweigh the other words.
        let weight = (parts.len() as f32).sqrt().recip();
        for part in parts {
            add(part, weight);
            if let Some(stem) = stem(part) {
                add(stem, weight * STEM_SHARE);
            }
        }
    }
    terms
}
