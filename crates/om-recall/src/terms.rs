use std::ops::Range;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use om_text::printable;

use crate::error::{MAX_QUERY_BYTES, RecallError};
use crate::fold::{Folded, fold};
use crate::words::{is_part_edge, is_word_edge, parts, stem};

/// What a query looks for: itself, its quoted phrases, its words, and their parts. It has no syntax to get wrong.
pub struct Terms {
    /// The whole query comes first.
    terms: Vec<Term>,
    /// Its patterns are the terms, folded, in their order.
    automaton: AhoCorasick,
}

struct Term {
    text: String,
    /// It has a capital or an accent, so a text that spells it the same way fits better.
    is_marked: bool,
    weight: f32,
}

/// One occurrence of a term.
#[derive(Clone, Copy)]
pub(crate) struct Match {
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

const QUOTES: [char; 7] = ['"', '`', '“', '”', '「', '」', '\''];
/// Shorter terms are inside too many words.
const LEAST_PREFIX_BYTES: usize = 3;
const LEAST_INSIDE_BYTES: usize = 4;

impl Terms {
    /// The terms of `query`, for texts that are masked, and so have no control codes.
    pub fn parse(query: &str) -> Result<Self, RecallError> {
        Self::verbatim(printable(query).trim())
    }

    /// The terms of `query`, for a text as it was.
    pub(crate) fn verbatim(query: &str) -> Result<Self, RecallError> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(RecallError::QueryTooLong);
        }
        let terms = terms_of(query);
        let patterns = terms.iter().map(|term| fold(&term.text));
        let automaton = AhoCorasick::builder().ascii_case_insensitive(true).build(patterns);
        Ok(Self { terms, automaton: automaton.map_err(|_| RecallError::QueryTooLong)? })
    }

    /// Whether any term may be in `text` once it is masked. Quicker than finding them all.
    pub(crate) fn may_be_in(&self, text: &str) -> bool {
        self.automaton.is_match(Folded::of(&printable(text)).text())
    }

    pub(crate) fn len(&self) -> usize {
        self.terms.len()
    }

    pub(crate) fn weight(&self, term: usize) -> f32 {
        self.terms[term].weight
    }

    /// Every occurrence in `text`, in the order of their ends.
    pub(crate) fn matches(&self, text: &str) -> Vec<Match> {
        let folded = Folded::of(text);
        let found = self.automaton.find_overlapping_iter(folded.text()).filter(|found| !found.is_empty());
        let matches = found.filter_map(|found| {
            let term = found.pattern().as_usize();
            let Range { start, end } = folded.original(found.range());
            let wanted = &self.terms[term];
            let fit = match (is_part_edge(text, start), is_part_edge(text, end)) {
                (true, true) => {
                    let same_spelling = !wanted.is_marked || text[start..end] == wanted.text;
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

fn terms_of(query: &str) -> Vec<Term> {
    let mut terms: Vec<Term> = Vec::new();
    let mut folded_terms = HashSet::default();
    let mut add = |text: &str, weight: f32| {
        let folded = fold(text);
        // A lone letter is everywhere, so it counts only as the whole query.
        let is_new = text.len() > 1 && folded_terms.insert(folded.clone());
        if terms.is_empty() || is_new {
            terms.push(Term { text: text.to_owned(), is_marked: folded != text, weight });
        }
    };
    let unquoted = query.strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(QUOTES)).map(str::trim);
    add(unquoted.filter(|inner| !inner.is_empty()).unwrap_or(query), 1.0);
    // An apostrophe opens no phrase.
    query.split(&QUOTES[..6]).skip(1).step_by(2).for_each(|phrase| add(phrase.trim(), 1.5));
    for word in
        query.split_whitespace().map(|word| word.trim_matches(|c: char| c != '_' && !c.is_alphanumeric()))
    {
        add(word, 1.0);
        let parts = parts(word);
        // A long path is still one word of the query.
        let weight = (parts.len() as f32).sqrt().recip();
        for part in parts {
            add(part, weight);
            stem(part).inspect(|stem| add(stem, weight / 2.0));
        }
    }
    terms
}
