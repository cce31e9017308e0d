use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::rig::Conduct;

/// One thing that happens in a session.
#[derive(Clone, Debug)]
pub enum Step {
    Prompt(Size),
    Turn {
        words: Words,
        outputs: Vec<Output>,
        twist: Twist,
    },
    Answer(Words),
    FailedRequest,
    Shell {
        hidden: bool,
    },
    Wait {
        seconds: i64,
        warmed: bool,
    },
    /// How the workers' model answers from now on.
    WorkersBehave(Conduct),
    /// The outcome of the job that is running arrives.
    JobEnds {
        discarded: bool,
    },
    PersonCompacts,
    HostCompacts {
        has_instructions: bool,
    },
    ForeignEdit {
        target: Index,
        hides: bool,
    },
    Pin,
    Forget {
        target: Index,
        memory: bool,
    },
    Autocompact(bool),
    /// `/tree` to a point of this branch or of one that was left.
    Tree {
        branch: Index,
        length: Index,
    },
    Fork(Index),
    Restart,
    ChangeSettings(Index),
    ChangeModel {
        window: u64,
        priced: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Size {
    Tokens(u64),
    Screenshots(u64),
    /// This share of the window, as text or as images.
    Text(f64),
    Images(f64),
}

#[derive(Clone, Copy, Debug)]
pub enum Words {
    Plain(Size),
    Degenerate,
}

#[derive(Clone, Copy, Debug)]
pub enum Output {
    Read(Size),
    /// A subagent's, which the agent will not need again.
    Report(Size),
    Edit {
        failed: bool,
    },
    /// Long enough to truncate, with a failure in its middle.
    Log,
    /// The same each time.
    Copy,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Twist {
    None,
    /// The host discards our batch.
    Discarded,
    /// Another extension adds a message after the results.
    Interjection,
    /// Another extension edits the last result, and an older message, at the same boundary.
    Contested,
}

/// Long text is rare because it is slow to count; images fill a window at no cost.
fn size() -> impl Strategy<Value = Size> {
    prop_oneof![
        120 => (0..60_u64).prop_map(Size::Tokens),
        8 => (0..1_500_u64).prop_map(Size::Tokens),
        70 => (1..5_u64).prop_map(Size::Screenshots),
        6 => (0.1..1.5).prop_map(Size::Images),
        1 => (0.0..1.3).prop_map(Size::Text),
    ]
}

fn words() -> impl Strategy<Value = Words> {
    prop_oneof![
        300 => (0..30_u64).prop_map(|tokens| Words::Plain(Size::Tokens(tokens))),
        1 => (0.0..1.3).prop_map(|share| Words::Plain(Size::Text(share))),
        8 => Just(Words::Degenerate),
    ]
}

fn turn(twist: impl Strategy<Value = Twist>) -> impl Strategy<Value = Step> {
    let output = prop_oneof![
        8 => size().prop_map(Output::Read),
        12 => size().prop_map(Output::Report),
        3 => any::<bool>().prop_map(|failed| Output::Edit { failed }),
        1 => Just(Output::Log),
        3 => Just(Output::Copy),
        3 => Just(Output::Error),
    ];
    (words(), prop::collection::vec(output, 1..4), twist).prop_map(|(words, outputs, twist)| Step::Turn {
        words,
        outputs,
        twist,
    })
}

/// The conversation and its workers, with nobody else at work.
pub fn ordinary() -> impl Strategy<Value = Step> {
    let conduct = prop_oneof![
        4 => Just(Conduct::Good),
        1 => select(vec![Conduct::Nothing, Conduct::CutOff]),
        3 => select(Conduct::FAILURES.to_vec()),
    ];
    prop_oneof![
        3 => size().prop_map(Step::Prompt),
        10 => turn(Just(Twist::None)),
        2 => words().prop_map(Step::Answer),
        3 => conduct.prop_map(Step::WorkersBehave),
        3 => Just(Step::JobEnds { discarded: false }),
        2 => (select(vec![40, 200, 400, 4_000]), any::<bool>())
            .prop_map(|(seconds, warmed)| Step::Wait { seconds, warmed }),
    ]
}

pub fn window() -> impl Strategy<Value = u64> {
    prop_oneof![6 => 16_000..24_000_u64, 2 => Just(32_000), 4 => 64_000..200_000_u64]
}

pub fn anything() -> impl Strategy<Value = Step> {
    let (index, flag) = (any::<Index>, any::<bool>);
    prop_oneof![
        48 => ordinary(),
        3 => turn(select(vec![Twist::Discarded, Twist::Interjection, Twist::Contested])),
        1 => Just(Step::FailedRequest),
        1 => flag().prop_map(|hidden| Step::Shell { hidden }),
        1 => Just(Step::JobEnds { discarded: true }),
        1 => Just(Step::PersonCompacts),
        1 => flag().prop_map(|has_instructions| Step::HostCompacts { has_instructions }),
        2 => (index(), flag()).prop_map(|(target, hides)| Step::ForeignEdit { target, hides }),
        1 => Just(Step::Pin),
        2 => (index(), flag()).prop_map(|(target, memory)| Step::Forget { target, memory }),
        1 => prop::bool::weighted(0.8).prop_map(Step::Autocompact),
        1 => (index(), index()).prop_map(|(branch, length)| Step::Tree { branch, length }),
        1 => index().prop_map(Step::Fork),
        1 => Just(Step::Restart),
        1 => index().prop_map(Step::ChangeSettings),
        2 => (window(), flag()).prop_map(|(window, priced)| Step::ChangeModel { window, priced }),
    ]
}
