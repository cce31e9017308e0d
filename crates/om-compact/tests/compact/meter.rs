use jiff::SignedDuration;
use om_compact::{Cache, Measure, Meter};
use om_session::{Body, Branch, Compaction, Edit, Message, Receipt, Reply, Role, Stop, Timestamp, Usage};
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
    let absurd = || {
        Body::assistant("Next.", Usage { input: most, output: most, cache_read: most, ..Usage::default() })
    };
    session.add(absurd());
    session.add(absurd());
    assert!(session.measure().context > Tokens(u64::MAX / 2));
}

#[test]
fn row_80_one_false_report_is_passed_over_and_two_are_believed() {
    for turns in [0, 10] {
        let mut session = Session::of(turns, 1.0);
        let report = |session: &mut Session| {
            session.add(Body::assistant("Next.", Usage { input: Tokens(900_000), ..Usage::default() }));
        };
        let before = session.measure().context;
        report(&mut session);
        assert!(session.measure().context - before < Tokens(20));
        session.turn();
        session.assert_near(0.0);
        report(&mut session);
        report(&mut session);
        assert!(session.measure().context >= Tokens(900_000));
    }
}

/// Each reply reasons in secret. `carried` gives how many of the latest replies' reasoning a request holds.
fn with_hidden_reasoning(
    ratio: f64,
    carried: impl Fn(usize) -> usize,
) -> (Session, impl Fn(&Session) -> Tokens) {
    let truth = move |session: &Session| {
        let replies: Vec<_> = session.branch.view().filter_map(|item| item.reply()).collect();
        let held = replies.iter().rev().take(carried(replies.len()));
        session.truth() + held.map(|reply| reply.usage.output).sum()
    };
    let mut session = Session::of(0, ratio);
    for turn in 0..30 {
        let usage =
            Usage { input: truth(&session), output: Tokens(2_000 + turn % 3 * 1_000), ..Usage::default() };
        session.add(Body::assistant("Next.", usage));
        session.add(Body::user(words(600 + turn % 4 * 400)));
    }
    (session, truth)
}

#[test]
fn row_80_hidden_reasoning_belongs_to_its_reply_if_the_provider_carries_it() {
    let providers: [fn(usize) -> usize; 2] = [|all| all, |_| 0];
    for (carried, ratio) in providers.into_iter().flat_map(|carried| [(carried, 1.0), (carried, 1.3)]) {
        let (mut session, truth) = with_hidden_reasoning(ratio, carried);
        let assert_follows = |session: &Session| {
            let Measure { context, overhead, .. } = session.measure();
            assert!(context.0.abs_diff(truth(session).0) < 700, "{context:?} is really {:?}", truth(session));
            assert!(overhead.0.abs_diff(OVERHEAD.0) < 700, "{overhead:?}");
        };
        assert_follows(&session);
        let first_kept = Some(session.branch.entry(session.branch.len() - 8).id.clone());
        session.add(Body::Compaction(Compaction {
            summary: words(700),
            first_kept,
            ..Compaction::default()
        }));
        assert_follows(&session);
    }
}

fn cached_reply(provider: &str) -> Body {
    let usage = Usage { cache_write: Tokens(9_000), ..Usage::default() };
    let reply = Reply { provider: provider.into(), model: "m".into(), usage, ..Reply::default() };
    Body::Message(Message { role: Role::Assistant(reply), content: "Done.".into() })
}

#[test]
fn row_82_one_model_id_at_another_provider_has_a_cold_cache() {
    let branch = branch_of([cached_reply("first"), Body::ModelChange]);
    let cache = |provider| Cache::at(&branch, provider, "m", None, Timestamp::UNIX_EPOCH);
    assert_eq!([cache("first"), cache("second")], [Cache::Warm, Cache::Cold]);
}

#[test]
fn row_82_what_was_cached_for_an_hour_outlasts_the_declared_lifetime() {
    let cache = |split: &str| {
        let mut branch = branch_of([cached_reply("first")]);
        let line =
            format!(r#"{{"message":{{"usage":{{"cacheWrite":9000,{split}"cost":{{"total":0.05}}}}}}}}"#);
        branch.attach_receipt(&branch.entry(0).id.clone(), Receipt::find(&line).unwrap());
        let later = Timestamp::UNIX_EPOCH + SignedDuration::from_mins(20);
        Cache::at(&branch, "first", "m", Some(SignedDuration::from_mins(5)), later)
    };
    let caches = ["", r#""cacheWrite1h":9000,"#, r#""cttl":{"ephemeral1h":9000},"#].map(cache);
    assert_eq!(caches, [Cache::Cold, Cache::Warm, Cache::Warm]);
}
