//! Sorts the lines of an output into kinds, by what is left of each without its particulars.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;

/// Equal for lines of one kind: `Compiling serde v1.0.1` and `Compiling tokio v1.4.0`.
pub(crate) type LineKind = u64;

/// A word that an output uses less often is a particular, such as a name.
const LEAST_USES: usize = 8;
/// A line with more particulars than this says something of its own.
const MOST_PARTICULARS: usize = 2;

/// The kind of each of `lines`. Numbers, paths and up to two rare words do not tell kinds apart.
pub(crate) fn kinds(lines: &[&str]) -> Vec<LineKind> {
    let mut uses: HashMap<&str, usize> = HashMap::default();
    for word in lines.iter().flat_map(|line| words(line)) {
        *uses.entry(word).or_default() += 1;
    }
    let kind = |line: &&str| {
        // Fixed, so that the same output is always shaped alike.
        let mut general = FixedState::default().build_hasher();
        let mut exact = FixedState::with_seed(1).build_hasher();
        let mut particulars = 0;
        let mut common = 0;
        for word in words(line) {
            let is_common = uses[word] >= LEAST_USES;
            is_common.then_some(word).hash(&mut general);
            word.hash(&mut exact);
            *(if is_common { &mut common } else { &mut particulars }) += 1;
        }
        if particulars <= MOST_PARTICULARS.min(common) { general.finish() } else { exact.finish() }
    };
    lines.iter().map(kind).collect()
}

/// The kind of a line that is blank, or has only numbers and paths.
pub(crate) fn wordless() -> LineKind {
    kinds(&[""])[0]
}

/// The words of `line` that hold no digit and are no path.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |character: char| character.is_whitespace() || "\"'`,=:;()[]{}|".contains(character);
    let is_word =
        |word: &&str| !word.is_empty() && !word.bytes().any(|byte| byte.is_ascii_digit() || byte == b'/');
    line.split(is_separator).filter(is_word)
}
