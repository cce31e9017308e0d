//! Clipping and display of arbitrary text.

use om_text::{clip, excerpt, fenced, fit, one_line, printable, without_escapes};
use om_tokens::{Tokens, count};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn log(lines: usize, special: &[(usize, &str)]) -> String {
    let line = |n| {
        special.iter().find(|(at, _)| *at == n).map_or(format!("step {n} went well"), |found| found.1.into())
    };
    (0..lines).map(|n| line(n) + "\n").collect()
}

#[test]
fn row_25_an_excerpt_keeps_the_failure_and_counts_its_gaps() {
    let text = log(400, &[(200, "thread 'main' panicked at src/a.rs:1:1:")]);
    let expected = "step 0 went well\nstep 1 went well\n[198 lines omitted]\n\
        thread 'main' panicked at src/a.rs:1:1:\n[197 lines omitted]\nstep 398 went well\nstep 399 went well\n";
    assert_eq!(excerpt(&text, 170), expected);
}

#[test]
fn row_26_an_excerpt_of_one_huge_line_has_both_ends() {
    let text = format!("start{}end", "語".repeat(20_000));
    let short = excerpt(&text, 200);
    assert!(short.starts_with("start語") && short.ends_with("語end") && short.contains(" bytes omitted]"));
    assert!((180..=200).contains(&short.len()));
}

#[test]
fn fit_uses_most_of_its_budget() {
    for text in [log(5_000, &[]), "金曜日より前には反映しない。".repeat(2_000)] {
        assert!((800..=1_000).contains(&count(&fit(&text, Tokens(1_000))).0));
    }
    assert_eq!(fit("hello world", Tokens(2)), "hello world");
}

#[test]
fn row_36_escape_codes_stay_out_of_the_terminal() {
    let text = "\x1b[31mred\x1b[0m\t\x1b]0;title\x07a\u{202e}b\u{9b}\r\n\x1b]never closed\nerror: shown";
    assert_eq!(printable(text), "red\tab\nnever closed\nerror: shown");
    assert_eq!(one_line(" a\u{2028}\x1b[1mb\u{85}\0 c\r\n", 99), "a b c");
    assert_eq!(without_escapes("\x1b[2K\ra\tb"), "\ra\tb");
}

#[test]
fn a_fence_is_longer_than_any_inside() {
    assert_eq!(fenced("a\n"), "```\na\n```");
    assert_eq!(fenced("````\nb"), "`````\n````\nb\n`````");
}

fn any_text() -> impl Strategy<Value = String> {
    let pieces =
        ["\n", "\r\n", "word ", "語", "😀", "\x1b[31m", "\x1b", "\nerror: no\n", "\nFAIL ", "\u{202e}", "  "];
    let piece = (prop::sample::select(pieces.to_vec()), prop_oneof![4 => 1..3usize, 1 => 1..150usize]);
    prop::collection::vec(piece, 0..40)
        .prop_map(|all| all.iter().map(|(piece, times)| piece.repeat(*times)).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn row_31_cuts_keep_their_bounds_and_whole_characters(text in any_text(), most in 0..900usize) {
        for short in [clip(&text, most), excerpt(&text, most)] {
            prop_assert!(short.len() <= most);
            prop_assert_eq!(short == text, text.len() <= most);
        }
        let line = one_line(&text, most);
        prop_assert!(line.len() <= most && !line.contains(char::is_control) && !line.contains("  "));
        let budget = Tokens(most as u64 / 8);
        prop_assert!(count(&fit(&text, budget)) <= budget);
    }
}
