//! When each worker runs, and results that arrive after the session has moved on.

use om_agents::Worker::{Dropper, Observer, Reflector};
use om_ledger::{Ledger, Pass, Relevance};
use om_session::{Body, Edit};
use om_tokens::Tokens;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_pass_is_observer_reflector_dropper_even_while_the_agent_goes_on() {
    let (mut session, _) = Session::with_prompts(4, 20);
    session.options.observe_after = session.status().to_observe.times(20.0);
    assert!(session.job().is_none());

    (session.options.observe_after, session.options.reflect_after) = (Tokens(1), Tokens(1));
    session.options.pool_target = Tokens(40);
    let mut runs = Vec::new();
    for _ in 0..4 {
        let report = session.step([]).await;
        runs.push((report.worker, report.run_id));
        session.add(Body::user("More"));
    }
    assert_eq!(runs, [(Observer, 1), (Reflector, 1), (Dropper, 1), (Observer, 2)]);
    assert_eq!(session.ledger.reflected_to(), 5);
}

#[tokio::test]
async fn with_thrift_the_reflector_waits_for_more_than_a_handful() {
    let mut session = Session::new();
    session.options.reflect_after = Tokens(20_000);
    session.add(Body::user("word ".repeat(20_000)));
    for n in 0..8 {
        assert!(session.job().is_none_or(|job| job.worker() == Observer));
        session.observed(&format!("Step {n}"), Relevance::Low);
    }
    assert_eq!(session.job().unwrap().worker(), Reflector);
}

#[tokio::test]
async fn a_call_is_not_covered_until_its_result_arrives() {
    let (mut session, _) = Session::with_prompts(1, 0);
    session.add(Body::call("c", "bash", json!({"command": "make"})));
    assert_eq!((session.drain().await.len(), session.ledger.observed_to()), (1, 2));

    session.add(Body::result("c", "bash", "built", false));
    session.drain().await;
    assert!(material(&session.last_request()).ends_with("Tool bash(make) returned\n> built"));

    session.add(Body::call("c", "bash", json!({"command": "the host crashed here"})));
    session.add(Body::user("Hello again"));
    session.drain().await;
    assert_eq!(session.status().to_observe, Tokens::ZERO);
}

#[tokio::test]
async fn a_range_with_nothing_to_show_costs_no_request() {
    let mut session = Session::new();
    session.tool("recall", json!({"query": "x"}), "An old result", false);
    assert_eq!((session.step([]).await.requests, session.ledger.observed_to()), (0, 2));
}

#[tokio::test]
async fn row_15_a_result_lands_only_on_its_own_range() {
    let (mut session, _) = Session::with_prompts(3, 0);
    let outcome = session.outcome().await;
    session.branch = (0..3).map(|pos| session.branch.entry(pos).clone()).collect();
    session.ledger = Ledger::default();
    assert_eq!(session.finish(outcome).records, []);

    let outcome = session.outcome().await;
    session.add(om_ledger::covered(Pass::NothingObserved, "00000002".into()));
    assert_eq!(session.finish(outcome).records, []);
    assert_eq!(session.step([]).await.records.len(), 1);
}

#[tokio::test]
async fn row_22_what_is_edited_while_the_observer_reads_it_is_not_recorded() {
    let (mut session, ids) = Session::with_prompts(2, 0);
    let outcome = session.outcome().await;
    session.add(Body::Edit(Edit { target: ids[0].clone(), content: Some("redacted".into()), own: None }));
    let record = session.finish(outcome).records.remove(0);
    session.add(record);
    assert_eq!(session.contents(), ["Saw 00000003"]);
}

#[tokio::test(start_paused = true)]
async fn row_15_a_cancelled_job_ends_at_once_and_leaves_no_trace() {
    let (mut session, _) = Session::with_prompts(1, 0);
    session.model.answers.lock().unwrap().push_back(Answer::Hang);
    let (job, start) = (session.job().unwrap(), tokio::time::Instant::now());
    assert_eq!((session.job().is_none(), session.status().running), (true, Some(Observer)));
    let (hung, ()) = tokio::join!(biased; job.run(&session.model), async { session.scheduler.cancel() });
    assert!(start.elapsed().is_zero());

    let answered = session.outcome().await;
    session.scheduler.cancel();
    let next = session.job().unwrap();
    for late in [hung, answered] {
        let report = session.finish(late);
        assert_eq!((report.records, report.warning, report.requests), (vec![], None, 1));
    }
    assert_eq!(session.status().running, Some(Observer));
    drop(next);
    assert!(session.job().is_some());
}

#[tokio::test]
async fn records_that_are_never_appended_do_not_make_the_scheduler_spin() {
    let (mut session, _) = Session::with_prompts(1, 0);
    for pause in [30, 60, 120] {
        let outcome = session.outcome().await;
        assert_eq!(session.finish(outcome).records.len(), 1);
        session.wait(pause - 1);
        assert!(session.job().is_none());
        session.wait(1);
    }
}

#[tokio::test]
async fn a_job_runs_on_another_task() {
    let (mut session, _) = Session::with_prompts(1, 0);
    let job = session.job().unwrap();
    let outcome = tokio::spawn(async move { job.run(&Script::default()).await }).await.unwrap();
    assert_eq!(session.finish(outcome).records.len(), 1);
}

#[tokio::test]
async fn the_reflector_is_not_paid_while_every_observation_fits() {
    let mut session = Session::new();
    session.options.reflect_after = Tokens(1);
    session.options.reflect_when_full = true;
    session.observed("The limit is 5 MiB", Relevance::High);
    assert!(session.job().is_none());

    session.options.pool_target = Tokens(10);
    assert_eq!(session.drain().await.len(), 2);
    assert!(material(&session.last_request()).contains("There is room"));

    session.options.pool_max = Tokens(20);
    session.observed("The other limit is 6 MiB", Relevance::High);
    session.drain().await;
    assert!(material(&session.last_request()).contains("Memory is full"));
}

#[tokio::test]
async fn no_cut_counts_on_a_host_that_drops_its_jobs() {
    let (mut session, _) = Session::with_prompts(1, 0);
    drop(session.job());
    session.status();
    assert!(!session.scheduler.observer_is_healthy(&session.plan(), session.now));
    session.step([]).await;
    assert!(session.scheduler.observer_is_healthy(&session.plan(), session.now));
}
