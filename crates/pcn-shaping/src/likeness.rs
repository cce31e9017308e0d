//! Sorts the lines of an output into kinds: lines that differ only in numbers, paths and a rare word or two.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;

/// Equal for lines of one kind: `Compiling serde v1.0.1` and `Compiling tokio v1.4.0`.
pub(crate) type LineKind = u64;

/// A word that the output uses less often is rare: probably a name, and no part of a line's template.
const LEAST_USES: usize = 8;
/// A line with more rare words than this, or more rare than common ones, is like only those with the
/// same words.
const MOST_RARE_WORDS: usize = 2;

/// The kind of each of `lines`. Numbers, paths and up to two rare words do not tell kinds apart.
pub(crate) fn kinds(lines: &[&str]) -> Vec<LineKind> {
    // Each distinct word gets a number, so that a line is split and looked up only once.
    let mut numbers: HashMap<&str, usize> = HashMap::default();
    let mut number = |word| {
        let next = numbers.len();
        (word, *numbers.entry(word).or_insert(next))
    };
    let lines: Vec<Vec<_>> = lines.iter().map(|line| words(line).map(&mut number).collect()).collect();
    let mut uses = vec![0; numbers.len()];
    lines.iter().flatten().for_each(|&(_, number)| uses[number] += 1);
    let kind = |line: &Vec<(&str, usize)>| {
        // The seeds are fixed, so that the same output is always shaped alike.
        let mut template = FixedState::default().build_hasher();
        let mut exact = FixedState::with_seed(1).build_hasher();
        let mut rare = 0;
        let mut common = 0;
        for &(word, number) in line {
            word.hash(&mut exact);
            if uses[number] >= LEAST_USES {
                Some(word).hash(&mut template);
                common += 1;
            } else {
                // The template has a blank in its place.
                None::<&str>.hash(&mut template);
                rare += 1;
            }
        }
        if rare <= MOST_RARE_WORDS.min(common) { template.finish() } else { exact.finish() }
    };
    lines.iter().map(kind).collect()
}

/// The kind of a line that is blank, or has only numbers and paths.
pub(crate) fn wordless() -> LineKind {
    kinds(&[""])[0]
}

/// The words of `line` that hold no digit and are no path.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |character: char| {
        character.is_whitespace()
            || matches!(
                character,
                '"' | '\'' | '`' | ',' | '=' | ':' | ';' | '(' | ')' | '[' | ']' | '{' | '}' | '|'
            )
    };
    let is_word =
        |word: &&str| !word.is_empty() && !word.bytes().any(|byte| byte.is_ascii_digit() || byte == b'/');
    line.split(is_separator).filter(is_word)
}
