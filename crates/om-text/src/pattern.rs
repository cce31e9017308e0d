use std::ops::Deref;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

/// A regex in a `static`, compiled on first use. White space in it is ignored, and its classes are
/// ASCII: Unicode ones take ten times as long to compile, and the host may be waiting on the first use.
pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    /// The pattern `source`. If that is not valid, the first use panics.
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    /// Compiles it now.
    pub fn preload(&self) {
        let _: &Regex = self;
    }

    /// Whether it occurs in `text`.
    pub fn is_in(&self, text: &str) -> bool {
        self.is_match(text.as_bytes())
    }

    /// Compiles `patterns` into a set, which tells in one pass over a text whether any of them occurs.
    pub(crate) fn set(patterns: &[&Self]) -> RegexSet {
        let sources = patterns.iter().map(|pattern| pattern.source);
        let set = RegexSetBuilder::new(sources).unicode(false).ignore_whitespace(true).build();
        set.expect("the patterns are valid")
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let regex = RegexBuilder::new(self.source).unicode(false).ignore_whitespace(true).build();
            regex.expect("the pattern is valid")
        })
    }
}
