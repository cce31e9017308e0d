use om_recall::{MIN_PAGE_SIZE, RecallError};
use om_session::Body;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{Session, read};

fn awkward_text(most_repeats: usize) -> impl Strategy<Value = String> {
    let atoms = vec![
        "\n",
        "\r\n",
        " ",
        "`",
        "```\n",
        "word ",
        "camelCase",
        "金曜日",
        "🦀",
        "İß",
        "\u{1b}[31m",
        "\"",
        "..",
        "=",
    ];
    let piece = prop_oneof![3 => prop::sample::select(atoms).prop_map(String::from), 1 => ".{0,8}"];
    let run = (piece, 1..most_repeats).prop_map(|(piece, times)| piece.repeat(times));
    prop::collection::vec(run, 0..8).prop_map(|runs| runs.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pages_fit_and_add_up_to_the_original(text in awkward_text(60), command in awkward_text(9), size in MIN_PAGE_SIZE.0..600) {
        let mut session = Session::default();
        let (_, result) = session.run(&command, &text);
        let pages = session.pages(json!({"id": result}), size);
        prop_assert_eq!(pages.iter().map(|page| read(page).1).collect::<String>(), text);
    }

    #[test]
    fn row_36_any_query_finds_the_text_that_holds_it(
        before in awkward_text(30), query in awkward_text(4), size in MIN_PAGE_SIZE.0..600,
    ) {
        prop_assume!(!om_text::printable(&query).trim().is_empty());
        let mut session = Session::default();
        let id = session.add(Body::user(format!("{before} {query} {before}")));
        session.cut();
        for arguments in [json!({"query": query}), json!({"query": query, "id": id})] {
            prop_assert!(session.pages(arguments, size).concat().contains(&id));
        }
    }
}

#[test]
fn large_pages_are_full_and_exact() {
    for text in
        [(0..2_000).map(|n| format!("{n}: let value = compute({n});\n")).collect(), "QUJD9z+/".repeat(4_000)]
    {
        let mut session = Session::default();
        let (_, result) = session.run("cat", &text);
        let pages = session.pages(json!({"id": result}), 8_000);
        assert_eq!(pages.iter().map(|page| read(page).1).collect::<String>(), text);
        assert!(pages.len() as u64 <= om_tokens::count(&text).0 / 6_800 + 1);
    }
}

#[test]
fn limits_are_refused_by_name() {
    let mut session = Session::default();
    let id = session.add(Body::user("hello"));
    assert_eq!(session.ask(json!({"id": id}), 99), Err(RecallError::PageTooSmall));
    assert_eq!(session.ask(json!({"query": "x".repeat(2_001)}), 500), Err(RecallError::QueryTooLong));
    assert_eq!(
        session.ask(json!({"id": id, "page": usize::MAX}), 500),
        Err(RecallError::NoSuchPage { asked: usize::MAX, last: 1 })
    );
}
