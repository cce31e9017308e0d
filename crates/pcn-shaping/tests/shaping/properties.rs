use om_session::{Body, Branch, Compaction, Content, Edit, Entry, Handle, ToolOutcome};
use om_text::is_failure_line;
use om_tokens::{Tokens, count};
use pcn_shaping::{Arrival, Config, Shaper, Truncation, repair, shrink};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{Session, log};

/// Stretches of one kind of line each, where `§` is the line's number.
fn output() -> impl Strategy<Value = String> {
    let lines = vec![
        "test case_§ ... ok\n",
        "12 passed\n",
        "same again\n",
        "\x1b[32mstep §\x1b[0m\r\n",
        "Fetching §%\r",
        "語§😀",
        "?!",
        "src/a§.rs:1:needle\n",
        "\n",
        "[9 lines omitted]\n",
        "\n3 failed, 12 passed\n",
        "\nerror: cause §\n",
    ];
    let stretch = (select(lines), prop_oneof![3 => 1..4usize, 2 => 10..60usize, 1 => 200..500usize]);
    let spell =
        |(line, times): (&'static str, usize)| (0..times).map(move |n| line.replace('§', &n.to_string()));
    prop::collection::vec(stretch, 1..6).prop_map(move |all| all.into_iter().flat_map(spell).collect())
}

fn command() -> impl Strategy<Value = &'static str> {
    select(vec!["make", "rg needle", "cat a.rs"])
}

fn config() -> impl Strategy<Value = Config> {
    let number = || select(vec![0, 1, 7, 100, 3_000, usize::MAX]);
    let odd = [number(), number(), number(), number(), number(), number(), number()].prop_map(|numbers| {
        let [head_lines, tail_lines, min_lines, max_bytes, max_line_bytes, file_factor, copies] = numbers;
        let mut config = Config::default();
        let on = &mut config.strategies;
        on.truncation = Truncation {
            enabled: true,
            head_lines,
            tail_lines,
            min_lines,
            max_bytes,
            max_line_bytes,
            file_factor,
        };
        (on.deduplication.max_occurrences, on.code_filter.max_body_lines, on.code_filter.enabled) =
            (copies, copies, true);
        config
    });
    prop_oneof![Just(Config::default()), odd]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_rewrite_is_smaller_and_carries_its_handle(text in output(), command in command(), config in config()) {
        let shown = Session::with(|default| *default = config).run(command, &text);
        if shown != text {
            prop_assert!(shown.len() < text.len() && count(&shown) < count(&text));
            prop_assert!(shown.contains(&Handle::of("call0", &text).to_string()));
        }
    }

    #[test]
    fn protected_results_are_never_touched(text in output(), config in config()) {
        let (shaper, text) = (Shaper::new(config), log(0..400) + &text);
        let hashline = format!("{text}\n[app/[id]/page.tsx#1A2B]\r\n");
        let cases = [("read", &text, false), ("write", &text, false), ("edit", &text, false), ("task", &text, false), ("bash", &text, true), ("bash", &hashline, false)];
        for (tool, text, pruned) in cases {
            let outcome = ToolOutcome { tool: tool.into(), pruned, ..ToolOutcome::default() };
            let arrival = Arrival { call: None, outcome: &outcome, content: &text.as_str().into() };
            prop_assert_eq!(shaper.shape(&Branch::default(), arrival, 0), None);
        }
    }

    #[test]
    fn shaping_twice_equals_shaping_once(text in output(), command in command(), config in config()) {
        let mut session = Session::with(|default| *default = config);
        session.run(command, &text);
        let entries = session.branch.len();
        session.shape(1);
        prop_assert_eq!(session.branch.len(), entries);

        let once = Session::new().run(command, &text);
        prop_assert_eq!(Session::new().run(command, &once), once);
    }

    #[test]
    fn a_failure_is_never_shown_as_a_success(before in output(), after in output(), command in command()) {
        let (mut session, text) = (Session::new(), format!("{before}\n1 failed, 2 passed\n{after}"));
        for _ in 0..4 {
            let shown = session.run(command, &text);
            prop_assert!(shown.lines().any(is_failure_line) || shown.contains("including: "), "{}", shown);
        }
    }

    #[test]
    fn credits_add_up_to_the_tokens_kept_out_and_survive_a_restart(
        texts in [output(), output()],
        steps in prop::collection::vec((0..2usize, prop::bool::weighted(0.3), prop::option::of(0..900u64)), 1..9),
        config in config(),
    ) {
        let mut session = Session::with(|default| *default = config.clone());
        session.append(Body::record("com.pcn.session-state", &json!({"tokensKeptOutTotal": 999})));
        for (which, is_error, budget) in steps {
            let pos = session.turn("bash", json!({"command": "make"}), texts[which].as_str(), is_error);
            let shrunk = budget.and_then(|budget| shrink(&session.branch, pos, Tokens(budget)));
            for edit in shrunk.into_iter().chain(session.shaper.purge_errors(&session.branch, 0)) {
                session.append(edit);
            }
            prop_assert!(budget.is_none_or(|budget| session.branch.shown_tokens(pos).0 <= budget.max(45)));
        }
        let branch = &session.branch;
        let kept_out: Tokens = (0..branch.len()).map(|pos| branch.source_tokens(pos) - branch.shown_tokens(pos)).sum();
        prop_assert_eq!(session.credits().total(), kept_out);

        let stored = (0..branch.len()).map(|pos| serde_json::to_string(branch.entry(pos)).unwrap());
        let mut restarted = Session::with(|default| *default = config);
        restarted.branch = stored.map(|line| Entry::from_json(&line).unwrap()).collect();
        restarted.shaper.advance(&restarted.branch);
        prop_assert_eq!(restarted.credits(), session.credits());
        prop_assert_eq!(restarted.shaper.purge_errors(&restarted.branch, 0), []);
        prop_assert_eq!(restarted.run("make", &texts[0]), session.run("make", &texts[0]));
    }

    #[test]
    fn row_67_a_pointer_fits_exactly_one_text(
        steps in prop::collection::vec((0..2usize, select(vec![0, 0, 0, 0, 1, 1, 1, 2, 3]), 0..24u8), 1..20),
        copies in 1..4usize,
    ) {
        let texts = [log(0..30), log(1..31), "nothing yet".into(), log(0..400)];
        let mut session = Session::with(|config| config.strategies.deduplication.max_occurrences = copies);
        for (call, text, event) in steps {
            let arguments = json!({"command": format!("status {call}")});
            let pos = session.turn("bash", arguments.clone(), texts[text].as_str(), event == 0);
            // Reads it as the model must: back through the results of that call, to one that has text.
            let branch = &session.branch;
            let runs = branch.view().rev().filter(|item| branch.call_of(item.pos).is_some_and(|call| *call.arguments() == arguments));
            let meant = runs.map(|item| (item.content.text(), item.outcome().unwrap().is_error)).find(|(shown, _)| !shown.starts_with("[Same output"));
            if session.shown(pos).starts_with("[Same output") {
                prop_assert_eq!(meant, Some((texts[text].as_str().into(), false)));
            }
            let target = branch.entry(pos).id.clone();
            let first_kept = Some(branch.entry(pos - 1).id.clone());
            let later = match event {
                1 => Some(Body::Compaction(Compaction { first_kept, ..Compaction::default() })),
                2 => Some(Body::Edit(Edit { target, content: Some("redacted".into()), own: None })),
                3 => shrink(branch, pos, Tokens(80)),
                _ => None,
            };
            later.into_iter().for_each(|body| _ = session.append(body));
        }
    }

    #[test]
    fn a_repair_is_smaller_and_final(text in output(), min_run in 0..300usize) {
        if let Some(shaped) = repair(&Content::from(text.as_str()), min_run) {
            prop_assert!(shaped.content.text().len() < text.len() || text.trim().is_empty());
            prop_assert_eq!(repair(&shaped.content, min_run), None);
        }
    }
}
