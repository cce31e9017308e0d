use aho_corasick::AhoCorasick;

use crate::RecallError;
use crate::words::{is_part_edge, is_word_edge, parts, stem};

/// What a query looks for: itself, its quoted phrases, its words, and their parts. It has no syntax to get wrong.
pub(crate) struct Terms {
    /// The whole query comes first.
    terms: Vec<Term>,
    automaton: AhoCorasick,
    /// The term that each of the automaton's patterns spells.
    spelled: Vec<usize>,
}

struct Term {
    text: String,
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
    /// `compact` in `shouldCompact`, or a term with capitals in another case.
    Part,
    /// The word itself.
    Exact,
}

/// The longest query that is searched for.
pub const MAX_QUERY_BYTES: usize = 2_000;

/// The index of the term that is the whole query.
pub(crate) const WHOLE: usize = 0;

const QUOTES: [char; 7] = ['"', '`', '“', '”', '「', '」', '\''];
/// Shorter terms are inside too many words.
const LEAST_PREFIX_BYTES: usize = 3;
const LEAST_INSIDE_BYTES: usize = 4;

impl Terms {
    /// `query` is trimmed and not empty.
    pub(crate) fn parse(query: &str) -> Result<Self, RecallError> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(RecallError::QueryTooLong);
        }
        let terms = terms_of(query);
        // The automaton ignores the case of ASCII only.
        let spellings = terms.iter().enumerate().flat_map(|(index, Term { text, .. })| {
            let (first, rest) = text.split_at(text.ceil_char_boundary(1));
            let capitalised = first.to_uppercase() + &rest.to_lowercase();
            let mut spellings = vec![text.clone(), text.to_lowercase(), text.to_uppercase(), capitalised];
            spellings.iter_mut().for_each(|spelling| spelling.make_ascii_lowercase());
            spellings.sort_unstable();
            spellings.dedup();
            spellings.into_iter().map(move |spelling| (index, spelling))
        });
        let (spelled, patterns): (Vec<usize>, Vec<String>) = spellings.unzip();
        let automaton = AhoCorasick::builder().ascii_case_insensitive(true).build(patterns);
        Ok(Self { terms, automaton: automaton.map_err(|_| RecallError::QueryTooLong)?, spelled })
    }

    pub(crate) fn len(&self) -> usize {
        self.terms.len()
    }

    pub(crate) fn weight(&self, term: usize) -> f32 {
        self.terms[term].weight
    }

    /// Every occurrence in `text`, in the order of their ends.
    pub(crate) fn matches(&self, text: &str) -> impl Iterator<Item = Match> {
        self.automaton.find_overlapping_iter(text).filter_map(move |found| {
            let (term, start, end) = (self.spelled[found.pattern()], found.start(), found.end());
            let wanted = &self.terms[term].text;
            let fit = match (is_part_edge(text, start), is_part_edge(text, end)) {
                (true, true) => {
                    let same_case = text[start..end] == *wanted || !wanted.contains(char::is_uppercase);
                    if same_case && is_word_edge(text, start) && is_word_edge(text, end) {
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
        })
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
    let mut add = |text: &str, weight: f32| {
        // A lone letter is everywhere, so it counts only as the whole query.
        let is_new = text.len() > 1 && !terms.iter().any(|term| term.text.eq_ignore_ascii_case(text));
        if terms.is_empty() || is_new {
            terms.push(Term { text: text.to_owned(), weight });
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
