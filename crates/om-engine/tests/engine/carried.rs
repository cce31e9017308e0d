//! What outlives a compaction beside its summary, and what a retraction takes out of view.

use om_engine::{
    Action, Answer, Block, Body, CompactionRequest, Content, Engine, Event, Role, Starter, Tokens,
};

use crate::rig::{Call, Conduct, Rig, model, settings};

fn images_in_view(rig: &Rig) -> usize {
    rig.engine.branch().view().map(|item| item.content.images()).sum()
}

fn with_images(images: usize) -> Content {
    Content([Block::text("Match these.")].into_iter().chain(vec![Block::Image; images]).collect())
}

#[test]
fn row_58_the_running_prompts_images_stay_for_that_run_and_no_longer() {
    let mut rig = Rig::new(model(32_000));
    rig.prompt(with_images(2));
    for _ in 0..3 {
        rig.grow_until_compacted(3_000);
        assert_eq!(images_in_view(&rig), 2);
    }
    rig.answer("It matches.");
    rig.prompt("Now the docs.");
    assert!(rig.cut_all().contains("with 2 images") && images_in_view(&rig) == 0);
}

#[test]
fn row_58_they_also_outlive_a_summary_by_the_hosts_model() {
    let mut rig = Rig::new(model(400_000));
    rig.prompt(with_images(2));
    rig.grow(12_000);
    let request = CompactionRequest { starter: Starter::Command, overflow: false, has_instructions: true };
    let actions = rig.engine.handle(Event::CompactionRequest(request), rig.now);
    let carries_them =
        |action: &Action| matches!(action, Action::Append(Body::Message(copy)) if copy.content.images() == 2);
    assert!(actions.iter().any(carries_them), "{actions:?}");
}

#[test]
fn no_more_images_are_carried_than_the_window_holds() {
    let mut rig = Rig::new(model(32_000));
    rig.prompt(with_images(40));
    rig.grow_until_compacted(1_000);
    assert!((1..40).contains(&images_in_view(&rig)) && rig.request_size() < Tokens(32_000));
}

#[test]
fn row_57_the_hosts_summariser_is_given_the_memory_and_the_agent_keeps_it() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.grow(12_000);
    rig.work(Conduct::Good);
    let fact = rig.engine.ledger().observations()[0].id.to_string();
    let request = CompactionRequest { starter: Starter::Command, overflow: false, has_instructions: true };
    let actions = rig.engine.handle(Event::CompactionRequest(request), rig.now);
    let [Action::Append(Body::Message(memory)), Action::Answer(Answer::Theirs(Some(anchors)))] = &actions[..]
    else {
        panic!("{actions:?}")
    };
    assert!(anchors.contains(&fact) && memory.content.text().contains(&fact));
    assert!(matches!(memory.role, Role::Injected { .. }));
}

#[test]
fn row_52_with_no_memory_the_hosts_own_check_still_gets_our_summary() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.grow_to(40_000, 4_000);
    let request = CompactionRequest { starter: Starter::HostCheck, overflow: false, has_instructions: false };
    let actions = rig.engine.handle(Event::CompactionRequest(request), rig.now);
    assert!(matches!(actions[..], [Action::Answer(Answer::Ours(_))]), "{actions:?}");
}

const SECRET: &str = "the door code is 4471";

#[test]
fn row_73_a_retracted_text_leaves_the_kept_tail_before_the_next_request() {
    for is_running in [true, false] {
        let mut rig =
            Rig::with(settings(|settings| settings.compact.enabled = false), model(400_000)).started();
        rig.prompt(SECRET);
        let said = rig.tip();
        rig.call(Call::bash("ls", "a.rs"));
        rig.call(Call::bash(&format!("echo '{SECRET}'"), SECRET));
        rig.call(Call::bash("cat later.txt", "This came later, and stays as it is."));
        let kept = rig.stored.len() - 2;
        assert_eq!(rig.engine.removal(said.as_str()).repeats.len(), 2);
        if !is_running {
            rig.answer("Done.");
        }
        rig.add(rig.engine.forget(said.as_str()).unwrap());
        if is_running {
            rig.call(Call::bash("ls", "a.rs"));
        } else {
            rig.prompt("Go on.");
        }
        assert!(!rig.request_text().contains(SECRET), "{}", rig.request_text());
        assert_eq!(rig.engine.branch().view_start(), kept);
        rig.call(Call::bash("ls", "a.rs"));
        assert_eq!(rig.engine.branch().compactions().count(), 1);
    }
}

#[test]
fn row_73_and_it_leaves_the_summary_that_is_in_view() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.add(Engine::pin(SECRET));
    assert!(rig.cut_all().contains(SECRET));
    let pin = rig.engine.ledger().pins().next().unwrap().id;
    let start = rig.engine.branch().view_start();
    rig.add(rig.engine.forget(pin.as_str()).unwrap());
    rig.call(Call::bash("ls", "a.rs"));
    assert!(!rig.request_text().contains(SECRET));
    assert_eq!(rig.engine.branch().view_start(), start);
}

#[test]
fn row_73_the_images_of_a_forgotten_prompt_go_though_they_were_carried() {
    let mut rig = Rig::new(model(32_000));
    rig.prompt(with_images(2));
    let said = rig.tip();
    rig.grow_until_compacted(3_000);
    assert_eq!(images_in_view(&rig), 2);
    rig.add(rig.engine.forget(said.as_str()).unwrap());
    rig.call(Call::bash("ls", "a.rs"));
    assert_eq!(images_in_view(&rig), 0);
}

#[test]
fn a_result_can_be_forgotten_by_its_handle_in_any_case() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.call(Call::bash("cat door.txt", SECRET));
    let result = rig.engine.branch().view().rfind(|item| item.outcome().is_some()).unwrap();
    let handle = om_session::Handle::of(&result.outcome().unwrap().call_id, SECRET).to_string();
    rig.add(rig.engine.forget(&handle.to_uppercase()).unwrap());
    rig.call(Call::bash("ls", "a.rs"));
    assert!(!rig.request_text().contains(SECRET));
}

#[test]
fn a_removal_names_the_memory_that_goes_with_it() {
    let mut rig = Rig::new(model(400_000)).started();
    rig.grow(12_000);
    rig.work(Conduct::Good);
    let observation = rig.engine.ledger().observations()[0].clone();
    assert!(
        rig.engine.removal(observation.source_entry_ids[0].as_str()).observations.contains(&observation.id)
    );
}
