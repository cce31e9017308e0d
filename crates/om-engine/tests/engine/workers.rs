//! Which model a worker asks, when the observer forks, and the cap on what workers spend.

use om_engine::{Body, Engine, JobModel, ModelError, ModelInfo, Pause, Prices, Settings, Tokens, Usage};
use om_session::Spend;
use om_settings::{Source, Sources};
use serde_json::{Value, json};

use crate::rig::{Call, Conduct, PRICES, Rig, filler, model, priced};

fn with(memory: Value) -> Settings {
    let text = json!({"observational-memory": memory}).to_string();
    let global_host = Some(Source { name: "settings.json".into(), text });
    let loaded = om_settings::load(&Sources { global_host, ..Sources::default() });
    assert_eq!(loaded.problems, []);
    loaded.settings
}

fn other(id: &str) -> ModelInfo {
    ModelInfo { provider: "other".into(), id: id.into(), ..priced(200_000) }
}

/// A turn whose request the host keeps.
fn kept_turn(rig: &mut Rig) {
    rig.engine.request_sent(rig.now);
    rig.call(Call::read("https://example.com/notes.txt", filler(3_000)));
}

/// With the observer due by the person's cadence, and a kept request that has been answered.
fn due(mut memory: Value) -> Rig {
    memory["observeAfterTokens"] = json!(5_000);
    let mut rig = Rig::with(with(memory), priced(200_000)).started();
    (0..3).for_each(|_| kept_turn(&mut rig));
    rig
}

/// Whether the job that is due is a fork; `None` if none is.
fn forks(rig: &mut Rig) -> Option<bool> {
    rig.engine.next_job(rig.now).map(|job| job.is_fork())
}

fn spend(rig: &mut Rig, input: u64, prices: Prices) {
    let usage = Usage { input: Tokens(input), ..Usage::default() };
    rig.add(Body::Spend(Spend { kind: "om.observer".into(), usage, dollars: prices.of(&usage) }));
}

#[test]
fn a_fork_waits_until_the_kept_request_is_answered_and_stands() {
    let mut rig = due(json!({}));
    assert_eq!(forks(&mut rig), Some(true));
    rig.engine.request_sent(rig.now);
    assert_eq!(forks(&mut rig), None);

    kept_turn(&mut rig);
    let first_result = rig.stored[2].id.clone();
    rig.foreign_edit(first_result, None);
    assert_eq!(forks(&mut rig), None);
    kept_turn(&mut rig);
    assert_eq!(forks(&mut rig), Some(true));

    rig.host_compacts("All is well.");
    assert_eq!(forks(&mut rig), Some(false));
}

#[test]
fn there_is_no_fork_where_it_would_be_dear_or_wrong() {
    type Change = fn(&mut Rig);
    let cases: [(&str, Change); 6] = [
        ("another model", |rig| rig.engine.worker_model = Some(other("small"))),
        ("no cache", |rig| {
            rig.provider.lifetime = None;
            kept_turn(rig);
        }),
        ("a cold cache", |rig| {
            rig.engine.request_sent(rig.now);
            rig.answer("Done.");
            rig.wait(600);
        }),
        ("a forgotten entry in view", |rig| {
            rig.add(rig.engine.forget(rig.stored[0].id.as_str()).unwrap());
            kept_turn(rig);
        }),
        ("no room", |rig| rig.engine.model.window = Tokens(16_000)),
        ("a host that keeps no request", |rig| rig.engine = rig.restarted(rig.engine.settings().clone())),
    ];
    for (name, change) in cases {
        let mut rig = due(json!({}));
        change(&mut rig);
        assert_eq!(forks(&mut rig), Some(false), "{name}");
    }
    let thinking = json!({"provider": "mock", "id": "m1", "thinking": "off"});
    for memory in [
        json!({"forkObserver": false}),
        json!({"agentMaxTokens": 900}),
        json!({"observerChunkMaxTokens": 9_000}),
        json!({"model": thinking}),
    ] {
        assert_eq!(forks(&mut due(memory.clone())), Some(false), "{memory}");
    }
}

#[test]
fn by_default_a_fork_comes_only_when_a_cut_is_near() {
    let mut rig = Rig::new(priced(200_000)).started();
    for _ in 0..200 {
        kept_turn(&mut rig);
        let is_near = rig.engine.cut_needs_observer(rig.now);
        assert_eq!(forks(&mut rig), is_near.then_some(true));
        if is_near {
            return;
        }
    }
    panic!("no cut came near");
}

#[test]
fn the_second_model_records_when_the_first_fails() {
    let mut rig = due(
        json!({"model": [{"provider": "other", "id": "a"}, {"provider": "other", "id": "b", "thinking": "off"}]}),
    );
    rig.engine.worker_models =
        vec![other("a"), ModelInfo { prices: Prices { input: 1.0, ..Prices::default() }, ..other("b") }];
    let job = rig.engine.next_job(rig.now).unwrap();
    assert_eq!((&*job.model().id, job.model().thinking.as_deref()), ("a", Some("low")));
    rig.engine.finish_job(crate::rig::run(job, Conduct::Unavailable).0, rig.now);
    assert!(rig.engine.can_wait_for_observer(rig.now));

    let job = rig.engine.next_job(rig.now).unwrap();
    let finished = rig.engine.finish_job(crate::rig::run(job, Conduct::Good).0, rig.now);
    assert_eq!((&*finished.model.id, finished.model.thinking), ("b", None));
    let Body::Spend(spend) = &finished.entries[0] else { panic!("no cost") };
    assert_eq!(spend.dollars, spend.usage.input.as_f64() / 1e6);
}

#[test]
fn row_81_another_branch_does_not_forget_a_spent_quota() {
    let mut rig = due(json!({"forkObserver": false}));
    assert_eq!(rig.work(Conduct::OutOfQuota), 1);
    rig.engine.clear();
    rig.engine.append(rig.stored.clone());
    assert_eq!(rig.work(Conduct::Good), 0);
    assert!(!rig.engine.can_wait_for_observer(rig.now));
}

#[test]
fn row_79_only_a_local_server_is_free_and_the_cadence_follows_the_workers_model() {
    let local = ModelInfo { loopback: true, ..model(200_000) };
    for (agent, worker, cadence) in [
        (model(200_000), None, 40_000),
        (local.clone(), None, 10_000),
        (local.clone(), Some(other("paid")), 40_000),
        (priced(200_000), Some(local), 10_000),
    ] {
        let mut rig = Rig::exactly(Settings::default(), agent);
        rig.engine.worker_model = worker;
        assert_eq!(rig.engine.status(rig.now).observe_after, Tokens(cadence));
    }
}

#[test]
fn workers_pause_at_a_fifth_of_the_agents_spend_with_or_without_prices() {
    for agent in [priced(200_000), model(200_000)] {
        let prices = agent.prices;
        let mut rig = Rig::exactly(Settings::default(), agent).started();
        rig.grow_to(20_000, 4_000);
        spend(&mut rig, 2_000, prices);
        assert_eq!(rig.engine.workers_paused(), None);

        spend(&mut rig, 6_000, prices);
        rig.engine.next_job(rig.now);
        assert!(!rig.engine.can_wait_for_observer(rig.now));
        let mut restarted: Engine = rig.restarted(Settings::default());
        assert_eq!(restarted.status(rig.now).workers_paused, Some(Pause::SpendingCap));

        rig.grow_to(40_000, 4_000);
        assert!(rig.engine.can_wait_for_observer(rig.now));
    }
}

#[test]
fn a_cap_in_dollars_stops_paid_models_only() {
    let models = json!([{"provider": "other", "id": "paid"}, {"provider": "other", "id": "local"}]);
    let mut rig = due(json!({"workersMaxDollars": 0.3, "model": models}));
    rig.engine.worker_models = vec![other("paid")];
    spend(&mut rig, 90_000, PRICES);
    assert_eq!(forks(&mut rig), Some(false));
    spend(&mut rig, 20_000, PRICES);
    assert_eq!((forks(&mut rig), rig.engine.workers_paused()), (None, Some(Pause::SpendingCap)));

    rig.engine.worker_models.push(ModelInfo { loopback: true, prices: Prices::default(), ..other("local") });
    assert_eq!(rig.engine.next_job(rig.now).unwrap().model().id, "local");
}

fn side_model(rig: &Rig) -> Option<&str> {
    rig.engine.side_model(rig.now).map(|model| &*model.id)
}

#[test]
fn a_side_request_shares_the_workers_health_quota_and_fallbacks() {
    let models = json!(["a", "b", "c"].map(|id| json!({"provider": "other", "id": id})));
    let mut rig = due(json!({"model": models}));
    rig.engine.worker_models = vec![other("a"), other("b"), other("c")];
    let fail = |rig: &mut Rig, id: &str, error: &str| {
        let model = JobModel { provider: "other".into(), id: id.into(), thinking: None };
        rig.engine.end_side_request(&model, Some(&ModelError::new(error)), rig.now);
    };
    assert_eq!(side_model(&rig), Some("a"));
    let job = rig.engine.next_job(rig.now).unwrap();
    rig.engine.finish_job(crate::rig::run(job, Conduct::Unavailable).0, rig.now);
    assert_eq!(side_model(&rig), Some("b"));
    fail(&mut rig, "b", "500 oops");
    assert_eq!(side_model(&rig), Some("c"));

    fail(&mut rig, "c", "429 You exceeded your current quota");
    rig.wait(120);
    assert_eq!((forks(&mut rig), side_model(&rig)), (None, None));
}

#[test]
fn a_side_request_obeys_the_switches_and_the_cap() {
    for off in [json!({"workers": false}), json!({"passive": true})] {
        assert_eq!(side_model(&due(off)), None);
    }
    let mut rig = Rig::exactly(Settings::default(), priced(200_000)).started();
    rig.grow_to(6_000, 2_000);
    spend(&mut rig, 4_500, PRICES);
    assert_eq!(rig.engine.workers_paused(), Some(Pause::SpendingCap));
    assert!(side_model(&rig).is_some());
    spend(&mut rig, 1_000, PRICES);
    assert_eq!(side_model(&rig), None);
}

#[test]
fn a_project_cannot_send_a_side_request_to_a_new_provider() {
    let text = json!({"observational-memory": {"model": {"provider": "other", "id": "a"}}}).to_string();
    let project_host = Some(Source { name: "settings.json".into(), text });
    let settings = om_settings::load(&Sources { project_host, ..Sources::default() }).settings;
    let mut rig = Rig::with(settings, priced(200_000)).started();
    rig.engine.worker_models = vec![other("a")];
    assert_eq!(side_model(&rig), Some("m1"));
}
