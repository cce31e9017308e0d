use om_compact::Decision::{Compact, Futile, Wait};
use om_compact::{Measure, Reason, Situation, Triggers, decide, next_limit};
use om_tokens::Tokens;

type Limit = (Reason, fn(&mut Triggers));

fn k(thousands: u64) -> Tokens {
    Tokens(thousands * 1_000)
}

fn no_limits() -> Triggers {
    Triggers { window: k(200), ..Triggers::default() }
}

/// A measured context, of which a compaction would free all but 10k.
fn at(context: Tokens) -> Situation {
    let measure = Measure { context, first_request: Some(k(10)), requests: 9, ..Measure::default() };
    Situation { measure, source: context, removable: context - k(10), ..Situation::default() }
}

/// In the order in which they are tried, each with its line at 100k.
const LIMITS: [Limit; 5] = [
    (Reason::Ceiling, |triggers| triggers.ceiling = Some(k(100))),
    (Reason::Reserve, |triggers| triggers.reserve = Some(k(100))),
    (Reason::SourceTokens, |triggers| triggers.source = Some(k(100))),
    (Reason::Threshold, |triggers| triggers.threshold = Some(k(100))),
    (Reason::Percentage, |triggers| triggers.percent = Some(50)),
];

fn only(limits: &[Limit]) -> Triggers {
    let mut triggers = no_limits();
    limits.iter().for_each(|(_, set)| set(&mut triggers));
    triggers
}

#[test]
fn each_limit_fires_at_its_line_and_not_a_token_before() {
    for limit @ (reason, _) in LIMITS {
        let (triggers, under) = (only(&[limit]), at(k(100) - Tokens(1)));
        assert_eq!((decide(&triggers, &under), decide(&triggers, &at(k(100)))), (Wait, Compact(reason)));
        let next = next_limit(&triggers, &under);
        assert_eq!((next.reason, next.distance()), (reason, Tokens(1)));
    }
}

#[test]
fn of_several_the_first_in_order_is_named() {
    for first in 0..LIMITS.len() {
        assert_eq!(decide(&only(&LIMITS[first..]), &at(k(120))), Compact(LIMITS[first].0));
    }
}

#[test]
fn with_no_limit_the_window_is_still_guarded() {
    assert_eq!(decide(&no_limits(), &at(k(150))), Wait);
    assert_eq!(decide(&no_limits(), &at(k(200))), Compact(Reason::Window));
}

#[test]
fn unknown_usage_holds_back_all_but_safety_and_our_own_count() {
    let mut unknown = at(k(120));
    unknown.measure.first_request = None;
    for limit @ (reason, _) in LIMITS {
        let waits = matches!(reason, Reason::Threshold | Reason::Percentage);
        assert_eq!(decide(&only(&[limit]), &unknown), if waits { Wait } else { Compact(reason) });
    }
}

#[test]
fn the_growth_gate_holds_back_the_percentage_alone_and_only_after_a_compaction() {
    let compacted = |context| {
        let mut situation = Situation { summary: k(5), ..at(context) };
        situation.measure.first_request = Some(k(90));
        situation
    };
    for limit @ (reason, _) in LIMITS {
        let gated = Triggers { min_growth: Some(k(30)), ..only(&[limit]) };
        let held = if reason == Reason::Percentage { Wait } else { Compact(reason) };
        assert_eq!(decide(&gated, &compacted(k(119))), held);
        assert_eq!(decide(&gated, &compacted(k(120))), Compact(reason));
        assert_eq!(
            decide(&gated, &Situation { summary: Tokens::ZERO, ..compacted(k(119)) }),
            Compact(reason)
        );
    }
}

#[test]
fn a_prompt_that_would_pass_a_limit_is_a_preflight() {
    for limit @ (reason, _) in LIMITS {
        let with = |context, incoming| decide(&only(&[limit]), &Situation { incoming, ..at(context) });
        assert_eq!(with(k(90), k(9)), Wait);
        assert_eq!(with(k(90), k(10)), Compact(Reason::Preflight));
        assert_eq!(with(k(100), k(10)), Compact(reason));
    }
}

#[test]
fn row_08_a_compaction_that_would_free_too_little_is_not_made() {
    for limit @ (reason, _) in LIMITS {
        assert_eq!(decide(&only(&[limit]), &Situation { removable: k(3), ..at(k(101)) }), Futile(reason));
    }
}

#[test]
fn a_little_is_enough_if_the_request_would_not_fit_without_it() {
    let full = at(no_limits().usable_window() + k(1));
    assert_eq!(decide(&no_limits(), &Situation { removable: k(3), ..full }), Compact(Reason::Window));
    assert_eq!(decide(&no_limits(), &Situation { removable: Tokens(500), ..full }), Futile(Reason::Window));
}
