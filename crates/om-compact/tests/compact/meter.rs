use om_compact::{Measure, Meter};
use om_session::{Body, Branch, Compaction, Edit, Message, Reply, Role, Stop, Timestamp, Usage};
use om_tokens::Tokens;

use crate::{branch_of, words};

const OVERHEAD: Tokens = Tokens(5_000);

/// A provider that counts `ratio` tokens for each of ours.
struct Session {
    branch: Branch,
    ratio: f64,
}

impl Session {
    fn of(turns: usize, ratio: f64) -> Self {
        let mut session = Self { branch: branch_of([Body::user("Go.")]), ratio };
        (0..turns).for_each(|_| session.turn());
        session
    }

    fn add(&mut self, body: Body) {
        self.branch.append(body, Timestamp::UNIX_EPOCH);
    }

    fn turn(&mut self) {
        self.add(Body::assistant("Next.", Usage { input: self.truth(), ..Usage::default() }));
        self.add(Body::user(words(2_000)));
    }

    fn truth(&self) -> Tokens {
        let summary = self.branch.view_before(self.branch.len()).0.map(|at| self.branch.stored_tokens(at));
        let messages = self.branch.view().map(|item| self.branch.shown_tokens(item.pos));
        OVERHEAD + messages.chain(summary).sum::<Tokens>().times(self.ratio)
    }

    fn measure(&self) -> Measure {
        let mut meter = Meter::default();
        meter.advance(&self.branch);
        meter.measure(meter.view())
    }

    #[track_caller]
    fn assert_near(&self, share: f64) {
        let (measured, truth) = (self.measure().context, self.truth());
        assert!(measured.0.abs_diff(truth.0) <= truth.times(share).0, "{measured:?} is really {truth:?}");
    }
}

#[test]
fn it_learns_the_ratio_and_the_overhead() {
    for ratio in [0.8, 1.0, 1.35, 2.0] {
        let mut session = Session::of(25, ratio);
        session.assert_near(0.002);
        assert!(session.measure().overhead.0.abs_diff(OVERHEAD.0) < 1_200);
        session.add(Body::user(words(30_000)));
        session.assert_near(0.01);
    }
}

#[test]
fn an_edit_or_a_hide_counts_before_the_provider_has_reported_it() {
    for content in [Some("Short.".into()), None] {
        let mut session = Session::of(10, 1.0);
        session.add(Body::Edit(Edit { target: session.branch.entry(2).id.clone(), content, own: None }));
        session.assert_near(0.0);
        session.turn();
        session.assert_near(0.0);
    }
}

#[test]
fn after_a_compaction_the_usage_is_unknown_but_the_overhead_is_kept() {
    let mut session = Session::of(10, 1.0);
    let first_kept = session.branch.tip().map(|tip| tip.id.clone());
    session.add(Body::Compaction(Compaction { summary: words(700), first_kept, ..Compaction::default() }));
    session.assert_near(0.0);
    assert_eq!((session.measure().first_request, session.measure().requests), (None, 0));
    let first = session.truth();
    session.turn();
    session.turn();
    assert_eq!((session.measure().first_request, session.measure().requests), (Some(first), 2));
}

#[test]
fn the_usage_of_a_failed_request_and_a_missing_one_are_passed_over() {
    let mut session = Session::of(10, 1.0);
    let failed = Reply {
        stop: Stop::Error,
        usage: Usage { input: Tokens(7), ..Usage::default() },
        ..Reply::default()
    };
    session.add(Body::Message(Message { role: Role::Assistant(failed), content: words(900).into() }));
    session.add(Body::reply(words(300)));
    session.assert_near(0.0);
}

#[test]
fn new_tools_raise_the_overhead_and_not_the_ratio() {
    let mut session = Session::of(10, 1.0);
    session
        .add(Body::assistant("Next.", Usage { input: session.truth() + Tokens(20_000), ..Usage::default() }));
    let measure = session.measure();
    assert_eq!((measure.overhead, measure.calibration), (OVERHEAD + Tokens(20_000), Default::default()));
}

#[test]
fn absurd_usage_does_not_overflow() {
    let mut session = Session::of(3, 1.0);
    let most = Tokens(u64::MAX);
    session.add(Body::assistant("Next.", Usage { input: most, cache_read: most, ..Usage::default() }));
    assert!(session.measure().context > Tokens(u64::MAX / 2));
}
