//! Which lines of a long output the agent is most likely to need.

use foldhash::{HashMap, HashSet};
use om_text::{Pattern, is_failure_line};

use crate::likeness::{LineKind, kinds, wordless};
use crate::long_line::literal_words;
use crate::purpose::Purpose;

/// Why a line should stay, strongest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// It is the first failure of its kind, so a hundred failed retries cannot crowd out a panic.
    NewFailure,
    /// A search found it.
    Hit,
    /// It belongs to one of the first failures: a message, the expected value, a stack.
    FailureDetail,
    /// Few lines are like it, or it is the first of many, or it stands next to a rare one.
    Unusual,
    /// It belongs to a later failure, or is one more in a list of findings.
    Finding,
    /// It quotes the code that a finding points to, which the agent can read for itself.
    QuotedCode,
    /// Many lines are like it. Only these go while there is room.
    Routine,
}

/// How many failures, with their details, rank above the unusual lines.
const FIRST_FAILURES: usize = 30;
/// How far a failure's report can reach. Go and pytest print part of it first.
const LINES_BEFORE_FAILURE: usize = 6;
const LINES_AFTER_FAILURE: usize = 40;
/// A rare line may need those around it to say what it is about.
const NEIGHBOURS: usize = 2;
/// A kind of line is routine if it occurs at least this often, and makes up one line in `ROUTINE_ONE_IN`.
const LEAST_ROUTINE_LINES: usize = 8;
const ROUTINE_ONE_IN: usize = 40;
/// Where tests failed, a kind needs a larger share to be routine: their reports are alike too, and we may
/// not recognise a failure line in them.
const ROUTINE_ONE_IN_FAILED_TESTS: usize = 10;

/// One test that began or passed. Their names differ too much for them to be found alike.
static PASSED_TEST: Pattern = Pattern::new(
    r"^\s* (?: (?:✓|✔|√|\(pass\)|PASS|---\x20PASS:|===\x20(?:RUN|PAUSE|CONT)|ok\x20\d+|\#\x20Subtest:) \x20 )
    | \x20\.\.\.\x20ok\s*$ | ::.*\x20PASSED\b",
);
/// A test runner's count of its tests. [`PASSED_TEST`] is trusted only in output that has one, since other
/// programs print ticks too.
static TEST_TALLY: Pattern = Pattern::new(
    r"\d\x20pass(?:ed|ing)?\b | \x20pass\x20\d | ^Ran\x20\d+\x20test | ^(?:ok|FAIL)\s+\S+\s+[\d.]+s",
);
/// `path:12:` or `12:`, where a line of context has `path-12-` or `12-`.
static NUMBERED_HIT: Pattern = Pattern::new(r"^(?:(?:[A-Z]:)?[^\s:]+:)?\d+:");
/// A line that starts with a place in a file: `src/a.py:12` or `src/a.ts(12`, or `12:4` under a file's name.
static PLACE: Pattern = Pattern::new(r"^(?: \S+\.[[:alpha:]]\w*[:(]\d | \s+\d+:\d+\s\s )");
/// ` --> src/a.py:12:4`, under a finding's message, as rustc, Clippy and Ruff print it.
static ARROW: Pattern = Pattern::new(r"^\s*-->\x20\S.*:\d+:\d+\s*$");
/// A line of what follows that arrow: the code with its margin, and advice on it.
static UNDER_ARROW: Pattern = Pattern::new(r"^(?: [\x20\d]+ [|+=:-] | \s*\.\.\. | help: | note: )");

/// For each line of an output, its rank and whether it reports a failure.
pub(crate) struct Ranking {
    pub(crate) ranks: Vec<Rank>,
    pub(crate) fails: Vec<bool>,
}

/// Ranks each line by its rarity, then raises failures and their reports, a search's hits and a
/// linter's findings.
pub(crate) fn rank(lines: &[&str], purpose: &Purpose) -> Ranking {
    let kinds = kinds(lines);
    let fails: Vec<bool> = lines.iter().map(|line| is_failure_line(line)).collect();
    let is_test_run = is_test_run(lines);
    let passes: Vec<bool> =
        (0..lines.len()).map(|at| is_test_run && !fails[at] && PASSED_TEST.is_in(lines[at])).collect();
    let one_in =
        if is_test_run && fails.contains(&true) { ROUTINE_ONE_IN_FAILED_TESTS } else { ROUTINE_ONE_IN };
    let least_routine = LEAST_ROUTINE_LINES.max(lines.len() / one_in);
    let mut ranks = by_rarity(&kinds, &passes, least_routine);

    let failures: Vec<usize> = (0..lines.len()).filter(|&at| fails[at]).collect();
    let background = background(&kinds, &failures, least_routine);
    let is_detail = |&at: &usize| !fails[at] && !passes[at] && !background.contains(&kinds[at]);
    // The first failure of each kind goes ahead of the repeated ones.
    let mut seen = HashSet::default();
    let (new, repeated): (Vec<usize>, Vec<usize>) = failures.iter().partition(|&&at| seen.insert(kinds[at]));
    for (order, &failure) in new.iter().chain(&repeated).enumerate() {
        let rank = if order < FIRST_FAILURES { Rank::FailureDetail } else { Rank::Finding };
        let before = (0..failure).rev().take(LINES_BEFORE_FAILURE).take_while(is_detail);
        let after = (failure + 1..lines.len()).take(LINES_AFTER_FAILURE).take_while(is_detail);
        for at in before.chain([failure]).chain(after) {
            ranks[at] = ranks[at].min(rank);
        }
    }
    rank_findings_above_their_code(lines, &kinds, &mut ranks);
    let mut raise = |at: usize, rank: Rank| ranks[at] = ranks[at].min(rank);
    new.iter().take(FIRST_FAILURES).for_each(|&at| raise(at, Rank::NewFailure));
    if let Purpose::Search(pattern) = purpose {
        hits(lines, pattern.as_deref()).into_iter().for_each(|at| raise(at, Rank::Hit));
    }
    // Output that is mostly places in files, such as a linter's, was run for each of them.
    let places: Vec<usize> = (0..lines.len()).filter(|&at| PLACE.is_in(lines[at])).collect();
    if places.len() > lines.len() / 2 {
        places.into_iter().for_each(|at| raise(at, Rank::Finding));
    }
    Ranking { ranks, fails }
}

/// Ranks each finding that has an [`ARROW`]: its message and place go ahead of the code that any of them
/// quotes, and the first for each rule ahead of the others. Rarity would mislead here, since the messages
/// repeat and the code does not. The report of one of the first failures keeps its rank.
fn rank_findings_above_their_code(lines: &[&str], kinds: &[LineKind], ranks: &mut [Rank]) {
    let mut set = |at: usize, rank: Rank| {
        if ranks[at] > Rank::FailureDetail {
            ranks[at] = rank;
        }
    };
    let mut seen_codes = HashSet::default();
    let mut seen_kinds = HashSet::default();
    for arrow in (1..lines.len()).filter(|&at| ARROW.is_in(lines[at])) {
        let message = arrow - 1;
        // A code such as `F821` names the rule, however the words after it differ.
        let code = lines[message].split(' ').next().filter(|word| word.contains(char::is_numeric));
        let is_new = code.map_or_else(|| seen_kinds.insert(kinds[message]), |code| seen_codes.insert(code));
        (message..=arrow).for_each(|at| set(at, if is_new { Rank::Unusual } else { Rank::Finding }));
        let is_quoted = |&at: &usize| UNDER_ARROW.is_in(lines[at]) && !ARROW.is_in(lines[at]);
        let end = (arrow + 1..lines.len()).find(|at| !is_quoted(at)).unwrap_or(lines.len());
        let blank = lines.get(end).is_some_and(|line| line.trim().is_empty());
        (arrow + 1..end + usize::from(blank)).for_each(|at| set(at, Rank::QuotedCode));
    }
}

/// Whether `lines` are a test runner's output, which is so if one of them counts its tests.
pub(crate) fn is_test_run(lines: &[&str]) -> bool {
    lines.iter().rev().any(|line| TEST_TALLY.is_in(line))
}

/// `Unusual` for each line of a rare kind, its neighbours, and the first line of each routine kind.
/// `Routine` for the rest, and always for a line that `passes` marks as a passed test.
fn by_rarity(kinds: &[LineKind], passes: &[bool], least_routine: usize) -> Vec<Rank> {
    let routine = routine_kinds(kinds.iter().copied(), least_routine);
    let mut ranks = vec![Rank::Routine; kinds.len()];
    let mut seen = HashSet::default();
    for at in (0..kinds.len()).filter(|&at| !passes[at]) {
        if !routine.contains(&kinds[at]) {
            let around = at.saturating_sub(NEIGHBOURS)..kinds.len().min(at + NEIGHBOURS + 1);
            around.filter(|&near| !passes[near]).for_each(|near| ranks[near] = Rank::Unusual);
        } else if seen.insert(kinds[at]) {
            ranks[at] = Rank::Unusual;
        }
    }
    ranks
}

/// The kinds that are routine far from any failure too, and so are no part of one's report. A line
/// with no words, such as a blank one or a bare value, can be part of anything.
fn background(kinds: &[LineKind], failures: &[usize], least_routine: usize) -> HashSet<LineKind> {
    let is_far = |&at: &usize| {
        let next = failures.partition_point(|&failure| failure + LINES_AFTER_FAILURE < at);
        failures.get(next).is_none_or(|&failure| failure > at + LINES_BEFORE_FAILURE)
    };
    let mut background = routine_kinds((0..kinds.len()).filter(is_far).map(|at| kinds[at]), least_routine);
    background.remove(&wordless());
    background
}

/// The kinds that occur at least `least` times.
fn routine_kinds(kinds: impl Iterator<Item = LineKind>, least: usize) -> HashSet<LineKind> {
    let mut counts: HashMap<LineKind, usize> = HashMap::default();
    kinds.for_each(|kind| *counts.entry(kind).or_default() += 1);
    counts.into_iter().filter(|&(_, count)| count >= least).map(|(kind, _)| kind).collect()
}

/// The indices of the lines that a search for `pattern` found, and of the headings that name their files.
/// If hits cannot be told from the context around them, all lines count.
fn hits(lines: &[&str], pattern: Option<&str>) -> Vec<usize> {
    let all = 0..lines.len();
    let Some(pattern) = pattern else { return all.collect() };
    let words: Vec<String> = literal_words(pattern).map(str::to_lowercase).collect();
    let has_word = |line: &str| words.iter().any(|word| line.to_lowercase().contains(word));
    let is_numbered = lines.iter().any(|line| NUMBERED_HIT.is_in(line));
    let is_heading =
        |at: usize| (at == 0 || lines[at - 1].trim().is_empty()) && !lines[at].starts_with(char::is_numeric);
    let is_hit = |&at: &usize| {
        if is_numbered { NUMBERED_HIT.is_in(lines[at]) || is_heading(at) } else { has_word(lines[at]) }
    };
    let found: Vec<usize> = all.clone().filter(is_hit).collect();
    if found.is_empty() { all.collect() } else { found }
}

pub(crate) fn preload() {
    [&PASSED_TEST, &TEST_TALLY, &NUMBERED_HIT, &PLACE, &ARROW, &UNDER_ARROW]
        .into_iter()
        .for_each(Pattern::preload);
}
