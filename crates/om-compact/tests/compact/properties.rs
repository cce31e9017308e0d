use om_compact::{Cut, Meter, SummaryPlan, View, summarize};
use om_ledger::{Ledger, Observation, Reflection, Relevance};
use om_session::{
    Block, Body, Branch, Compaction, Content, Edit, Json, Message, Role, Timestamp, ToolCall, Usage,
};
use om_tokens::{Tokens, count};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

#[derive(Clone, Debug)]
enum Event {
    Prompt(String),
    Pin(String),
    /// Each result may have another extension's message before it.
    Turn(String, Vec<(&'static str, String, bool)>),
    Observe(String),
    Edit(Index, Option<String>),
    Compact(Index, String),
}

fn text() -> impl Strategy<Value = String> {
    let pieces =
        vec![" the", "error: E0_1\n", "배포 금지 ", "```\n", "\n\n", "- src/a_b.rs\n", "\u{1f600}", "0"];
    let run = (select(pieces), prop_oneof![6 => 0..12_usize, 1 => 0..400_usize]);
    prop::collection::vec(run.prop_map(|(piece, times)| piece.repeat(times)), 0..3)
        .prop_map(|runs| runs.concat())
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let result = (select(vec!["bash", "read", "write"]), text(), prop::bool::weighted(0.2));
    let event = prop_oneof![
        3 => text().prop_map(Event::Prompt),
        1 => text().prop_map(Event::Pin),
        6 => (text(), prop::collection::vec(result, 0..4)).prop_map(|(text, results)| Event::Turn(text, results)),
        2 => text().prop_map(Event::Observe),
        1 => (any::<Index>(), prop::option::of(text())).prop_map(|(at, text)| Event::Edit(at, text)),
        1 => (any::<Index>(), text()).prop_map(|(at, text)| Event::Compact(at, text)),
    ];
    prop::collection::vec(event, 0..30)
}

/// The branch of `events`, shown to `each` after every entry.
fn play(events: Vec<Event>, mut each: impl FnMut(&Branch)) -> Branch {
    let mut branch = crate::branch_of([Body::user("The task.")]);
    for event in events {
        for body in bodies(event, &branch) {
            branch.append(body, Timestamp::UNIX_EPOCH);
            each(&branch);
        }
    }
    branch
}

fn bodies(event: Event, branch: &Branch) -> Vec<Body> {
    let id = |at: Index| branch.entry(at.index(branch.len())).id.clone();
    match event {
        Event::Prompt(text) => vec![Body::user(text)],
        Event::Pin(text) => vec![om_ledger::pin(text)],
        Event::Turn(text, results) => {
            let call = |(index, (tool, text, _)): (usize, &(&str, String, bool))| {
                let arguments = json!({"path": format!("src/file{index}.rs"), "content": text});
                Block::Call(ToolCall::new(index.to_string(), *tool, Json::of(&arguments)))
            };
            let blocks = [Block::text(text)].into_iter().chain(results.iter().enumerate().map(call));
            let usage = Usage { input: Tokens(branch.len() as u64 * 150), ..Usage::default() };
            let mut bodies = vec![Body::assistant(Content(blocks.collect()), usage)];
            for (index, (tool, text, interrupted)) in results.into_iter().enumerate() {
                let note = Message { role: Role::Injected { kind: "todo".into() }, content: "3 left".into() };
                bodies.extend(interrupted.then_some(Body::Message(note)));
                bodies.push(Body::result(&index.to_string(), tool, &*text, text.starts_with("error")));
            }
            bodies
        }
        Event::Observe(text) => {
            let (tip, text) = (branch.tip().unwrap().id.clone(), format!("Saw {text}"));
            let observation = Observation::new(&text, "2026-01-05 09:30", Relevance::High, vec![tip.clone()]);
            let reflection = Reflection::new(&text, vec![observation.id]);
            vec![
                om_ledger::observed(vec![observation], tip.clone()),
                om_ledger::reflected(vec![reflection], tip),
            ]
        }
        Event::Edit(at, text) => {
            vec![Body::Edit(Edit { target: id(at), content: text.map(Into::into), own: None })]
        }
        Event::Compact(at, summary) => {
            vec![Body::Compaction(Compaction { summary, first_kept: Some(id(at)), ..Compaction::default() })]
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn row_04_no_cut_parts_a_call_from_its_result(events in events(), least in 0..600_u64, spare in 0..2_000_u64) {
        let branch = play(events, |_| {});
        let (view, most) = (View::of(&branch), Tokens(least + spare));
        let chosen = Cut::keeping(&view, Tokens(least), most);
        prop_assert!(chosen.kept() <= most);
        for cut in Cut::latest(&view).into_iter().chain([chosen]) {
            let kept: Vec<_> = branch.view().filter(|item| item.pos >= cut.first_kept()).collect();
            prop_assert_eq!(cut.first_kept(), kept.first().map_or(branch.len(), |item| item.pos));
            prop_assert_eq!(cut.kept(), kept.iter().map(|item| branch.shown_tokens(item.pos)).sum());
            for result in kept.iter().filter(|item| item.outcome().is_some()) {
                prop_assert!(branch.replies()[branch.turn_of(result.pos) - 1] >= cut.first_kept());
            }
        }
    }

    #[test]
    fn a_meter_that_has_followed_the_branch_agrees_with_a_new_one(events in events(), stride in 1..5_usize) {
        let mut meter = Meter::default();
        play(events, |branch| if branch.len() % stride == 0 {
            let mut new = Meter::default();
            meter.advance(branch);
            new.advance(branch);
            assert_eq!((meter.view(), meter.measure(meter.view())), (new.view(), new.measure(new.view())));
            let sizes = branch.view().map(|item| branch.shown_tokens(item.pos));
            assert_eq!(meter.view().message_tokens(), sizes.sum());
        });
    }

    #[test]
    fn the_summary_fits_its_budget(
        events in events(),
        budget in prop_oneof![150..1_500_u64, 1_500..20_000_u64],
        thrift: bool,
    ) {
        let (branch, mut ledger) = (play(events, |_| {}), Ledger::default());
        ledger.advance(&branch);
        let cut = Cut::keeping(&View::of(&branch), Tokens(100), Tokens(300));
        let plan = SummaryPlan { cut, budget: Tokens(budget), task: Tokens::ZERO, room: Tokens(budget * 2), pool: Tokens(20_000), thrift };
        let summary = summarize(&branch, &ledger, &plan, None).text;
        prop_assert!(count(&summary) <= plan.budget, "{:?}:\n{summary}", count(&summary));
    }
}
