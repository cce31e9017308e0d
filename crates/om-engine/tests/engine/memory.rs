//! When workers run, and how much of their memory is visible.

use om_engine::{Answer, Body, Engine, ModelInfo, Pause, Reason, Settings, Tokens};
use om_session::{Content, Message, Reply, Role, Stop};
use om_tokens::count;

use crate::rig::{Call, Conduct, Rig, filler, model, priced, run, settings};

/// With the observer due.
fn backlog(mut settings: Settings, model: ModelInfo) -> Rig {
    settings.memory.observe_after_tokens = Some(Tokens(10_000));
    let mut rig = Rig::with(settings, model).started();
    rig.grow_to(36_000, 4_000);
    rig
}

fn local() -> ModelInfo {
    ModelInfo { loopback: true, ..model(200_000) }
}

#[test]
fn row_20_visible_memory_keeps_to_its_budget_and_the_rest_can_be_recalled() {
    let pool = Tokens(1_500);
    let settings = settings(|settings| {
        let memory = &mut settings.memory;
        (memory.observations_pool_max_tokens, memory.observations_pool_target_tokens) = (pool, Tokens(700));
        (memory.observe_after_tokens, memory.reflect_after_tokens) =
            (Some(Tokens(1_000)), Some(Tokens(1_000)));
    });
    let mut rig = Rig::with(settings, model(32_000)).started();
    for turn in 0..200 {
        rig.call(Call::read(&format!("part{turn}.txt"), filler(400)));
        rig.work(Conduct::Good);
        let visible = rig.engine.ledger().visible();
        assert!(visible.observation_tokens() + visible.reflection_tokens() <= pool);
    }
    let ledger = rig.engine.ledger();
    assert!(
        ledger.full(rig.engine.branch()).reflection_tokens() > pool.times(3.0) && ledger.counts().dropped > 0
    );
    assert!(count(&rig.engine.memory_text(false)) > pool.times(0.5));
    let (reflection, observation) = (ledger.reflections()[0].clone(), ledger.observations()[0].clone());
    for (id, content) in [(reflection.id, reflection.content), (observation.id, observation.content)] {
        assert!(!rig.summary().contains(id.as_str()) && rig.recall(id.as_str()).contains(&content));
    }
}

#[test]
fn row_21_workers_give_way_on_a_shared_local_server() {
    let mut rig = backlog(Settings::default(), local());
    assert_eq!(rig.engine.workers_paused(), Some(Pause::SharedServer));
    assert!(rig.engine.next_job(rig.now).is_none());

    rig.answer("Done.");
    let job = rig.engine.next_job(rig.now).unwrap();
    rig.prompt("One more thing.");
    let (outcome, shown) = run(job, Conduct::Good);
    assert_eq!((rig.engine.finish_job(outcome, rig.now).entries, shown), (vec![], String::new()));
    assert_eq!(rig.engine.take_notices(), []);

    rig.answer("Done.");
    assert!(rig.work(Conduct::Good) > 0);
}

#[test]
fn workers_give_way_to_an_agent_that_meets_a_rate_limit() {
    let refuse = |rig: &mut Rig, error: &str| {
        let reply = Reply { stop: Stop::Error, error: Some(error.into()), ..Reply::default() };
        rig.arrive(Message { role: Role::Assistant(reply), content: Content::default() });
    };
    let mut rig = backlog(Settings::default(), priced(200_000));
    let mut job = rig.engine.next_job(rig.now).unwrap();
    for pause in [30, 60] {
        refuse(&mut rig, "429 Too many concurrent requests");
        let (outcome, _) = run(job, Conduct::Good);
        assert_eq!(rig.engine.finish_job(outcome, rig.now).entries, []);
        rig.wait(pause - 1);
        assert!(rig.engine.next_job(rig.now).is_none() && !rig.engine.can_wait_for_observer(rig.now));
        rig.wait(1);
        job = rig.engine.next_job(rig.now).unwrap();
    }
    refuse(&mut rig, "429 Too many concurrent requests");
    rig.answer("Done.");
    let job = rig.engine.next_job(rig.now).expect("the agent is idle");

    refuse(&mut rig, "500 Internal error");
    let (outcome, _) = run(job, Conduct::Good);
    assert_ne!(rig.engine.finish_job(outcome, rig.now).entries, []);
}

#[test]
fn row_21_they_need_not_if_the_server_is_not_shared_or_the_person_says_so() {
    let mut elsewhere = backlog(Settings::default(), local());
    elsewhere.engine.worker_model = Some(ModelInfo { provider: "cloud".into(), ..priced(200_000) });
    let proxy = backlog(Settings::default(), ModelInfo { loopback: true, ..priced(200_000) });
    let insisted = backlog(settings(|settings| settings.memory.workers = Some(true)), local());
    for mut rig in [elsewhere, proxy, insisted] {
        assert!(rig.engine.is_running() && rig.work(Conduct::Good) > 0);
    }
}

#[test]
fn row_43_a_subagent_compacts_by_digest_and_runs_no_workers() {
    let mut rig = backlog(Settings::default(), model(200_000));
    rig.engine.host.ephemeral = true;
    assert_eq!(rig.work(Conduct::Good), 0);
    let Answer::Ours(compaction) = rig.engine.answer(Reason::Requested, false, rig.now) else {
        panic!("theirs")
    };
    assert!(compaction.summary.contains("notes.txt"));
    rig.grow_until_compacted(4_000);

    let mut asked = backlog(settings(|settings| settings.memory.workers = Some(true)), model(200_000));
    asked.engine.host.ephemeral = true;
    assert!(asked.work(Conduct::Good) > 0);
}

#[test]
fn workers_off_or_another_keeper_of_the_ledger_means_no_job() {
    let off = backlog(settings(|settings| settings.memory.workers = Some(false)), model(200_000));
    let mut second = backlog(Settings::default(), model(200_000));
    second.engine.host.other_memory = true;
    for mut rig in [off, second] {
        assert_eq!(rig.work(Conduct::Good), 0);
        rig.grow_until_compacted(4_000);
    }
}

#[test]
fn a_compaction_does_not_wait_for_a_job_whose_records_still_land() {
    let mut rig = backlog(Settings::default(), model(200_000));
    let job = rig.engine.next_job(rig.now).unwrap();
    rig.grow_until_compacted(4_000);
    let batch = rig.engine.finish_job(run(job, Conduct::Good).0, rig.now).entries;
    rig.apply(&batch);
    assert!(rig.engine.ledger().counts().observations > 0);
}

#[test]
fn another_provider_is_not_held_to_the_quota_of_the_last() {
    let mut rig = backlog(Settings::default(), model(200_000));
    assert_eq!((rig.work(Conduct::OutOfQuota), rig.work(Conduct::Good)), (1, 0));
    rig.engine.model.id = "m2".into();
    assert_eq!(rig.work(Conduct::Good), 0);
    rig.engine.model.provider = "other".into();
    assert!(rig.work(Conduct::Good) > 0);
}

#[test]
fn nothing_before_a_reset_counts() {
    let mut rig = backlog(Settings::default(), model(200_000));
    rig.add(Engine::pin("Ship on Mondays."));
    rig.work(Conduct::Good);
    rig.add(Body::Reset);
    assert_eq!(rig.engine.ledger().counts().observations + rig.engine.ledger().pins().count(), 0);
    assert_eq!(rig.engine.status(rig.now).context, Tokens::ZERO);
}

#[test]
fn row_72_a_pin_is_masked_before_it_is_stored() {
    let stored = format!("{:?}", Engine::pin("Deploy with DB_PASSWORD=swordfish"));
    assert!(stored.contains("DB_PASSWORD=[masked]") && !stored.contains("swordfish"), "{stored}");
}
