//! The savings, against the same session really played without Throughline.

use om_engine::{
    Body, Compaction, ModelInfo, PriceTier, Prices, Receipt, Role, SavingKind, Savings, Settings, Tokens,
    Usage,
};

use crate::rig::{Call, Conduct, PRICES, Rig, filler, model, priced, settings};

/// A rig with all of Throughline off, whose system prompt lacks our tool and hint.
fn bare(window: u64) -> Rig {
    let mut bare = Rig::with(settings(|settings| settings.memory.passive = true), priced(window));
    bare.engine.host.shaping = false;
    bare.provider.overhead -= bare.engine.own_overhead();
    bare
}

/// `script` with Throughline, and without.
fn both_ways(script: impl Fn(&mut Rig)) -> [Rig; 2] {
    let cadence = settings(|settings| settings.memory.observe_after_tokens = Some(Tokens(10_000)));
    [Rig::with(cadence, priced(1_000_000)), bare(1_000_000)].map(|rig| {
        let mut rig = rig.started();
        script(&mut rig);
        rig.answer("Done.");
        rig
    })
}

/// The usage of each of the agent's requests.
fn requests(rig: &Rig) -> Vec<Usage> {
    let branch = rig.engine.branch();
    branch.sources(0..branch.len()).filter_map(|item| Some(item.reply()?.usage)).collect()
}

fn bill(rig: &Rig) -> f64 {
    requests(rig).iter().map(|usage| PRICES.of(usage)).sum()
}

#[track_caller]
fn assert_net(savings: &Savings, truth: f64) {
    assert!((savings.net() - truth).abs() <= 0.03 * truth.abs(), "{} is really {truth}", savings.net());
    assert!((savings.events.iter().map(|event| event.dollars).sum::<f64>() - savings.net()).abs() < 1e-9);
}

/// The totals agree with the two bills and the two contexts. Returns the net saving.
#[track_caller]
fn assert_true([mut ours, bare]: [Rig; 2]) -> f64 {
    let savings = ours.engine.savings().clone();
    assert_net(&savings, bill(&bare) - bill(&ours) - savings.workers);

    let close =
        |one: Tokens, other: Tokens| assert!(one.0.abs_diff(other.0) < 150, "{one:?} is really {other:?}");
    close(savings.total_kept_out(), bare.request_size() + ours.engine.own_overhead() - ours.request_size());
    let (_, estimated) = savings.events.iter().rev().find_map(|event| event.context).unwrap();
    close(estimated, requests(&bare).pop().unwrap().prompt());
    savings.net()
}

fn log(turn: usize) -> String {
    (0..1_000).map(|line| format!("{turn}.{line} ok\n")).collect()
}

fn manual(rig: &mut Rig) {
    if !rig.engine.settings().memory.passive {
        rig.compact();
    }
}

#[test]
fn shaping_purges_and_compactions_are_each_counted_once() {
    let rigs = both_ways(|rig| {
        for turn in 0..150 {
            rig.grow(800);
            match turn % 15 {
                0 => drop(rig.call(Call::bash("make", log(turn)))),
                3 | 8 | 12 => drop(rig.call(Call::bash("make", "").failing(&filler(900)))),
                _ => {}
            }
        }
    });
    let kinds = rigs[0].restarted(Default::default()).savings().kept_out.len();
    assert!(assert_true(rigs) > 0.0 && kinds >= 3);
}

#[test]
fn a_compaction_just_before_the_end_is_a_loss() {
    let rigs = both_ways(|rig| {
        rig.grow_to(30_000, 1_000);
        manual(rig);
    });
    assert!(assert_true(rigs) < 0.0);
}

#[test]
fn workers_that_nothing_used_are_a_loss() {
    let mut rigs = both_ways(|rig| {
        rig.grow_to(38_000, 1_000);
        rig.work(Conduct::Good);
    });
    let savings = rigs[0].engine.savings();
    let requests = savings.events.iter().filter(|event| event.kind == SavingKind::Worker).count() as u64;
    assert_eq!(savings.worker_requests, requests);
    assert!(requests > 0 && assert_true(rigs) < 0.0);
}

#[test]
fn two_compactions_in_a_row_and_a_long_prompt_lose_nothing() {
    assert_true(both_ways(|rig| {
        rig.grow_to(30_000, 1_000);
        manual(rig);
        manual(rig);
        for _ in 0..25 {
            rig.grow(1_200);
        }
        rig.answer("Done.");
        rig.wait(3_600);
        rig.prompt(filler(6_000));
    }));
}

#[test]
fn the_hosts_compaction_is_not_ours_to_claim() {
    let mut rig = Rig::new(priced(200_000)).started();
    rig.grow_to(30_000, 1_000);
    rig.host_compacts("A summary.");
    rig.grow_to(10_000, 1_000);
    let savings = rig.engine.savings();
    assert_eq!(savings.total_kept_out(), Tokens::ZERO);
    // All that differs is our own tool and hint, written once and then read from the cache.
    let savings = savings.clone();
    let overhead = rig.engine.own_overhead();
    assert_net(
        &savings,
        -PRICES.send(overhead) - PRICES.resend(overhead) * (requests(&rig).len() - 1) as f64,
    );
}

/// Compacts as Pi does once `rig` is past `limit`, and returns what the summary cost.
fn compact_as_pi(rig: &mut Rig, limit: u64, keeps: u64) -> f64 {
    if rig.request_size() <= Tokens(limit) {
        return 0.0;
    }
    let branch = rig.engine.branch();
    let tokens_from = |start| (start..branch.len()).map(|pos| branch.shown_tokens(pos)).sum::<Tokens>();
    let reached = branch.view().rfind(|item| tokens_from(item.pos) >= Tokens(keeps)).unwrap().pos;
    let first_kept = branch.view().find(|item| item.pos >= reached && item.outcome().is_none()).unwrap();
    let read = branch.view().take_while(|item| item.pos < first_kept.pos).map(|item| match item.role {
        Role::ToolResult(_) => branch.shown_tokens(item.pos).min(Tokens(550)),
        _ => branch.shown_tokens(item.pos),
    });
    let earlier_summary = if rig.summary().is_empty() { 0 } else { 2_500 };
    let input = Tokens(400 + earlier_summary) + read.sum();
    let first_kept = Some(first_kept.id.clone());
    rig.add(Body::Compaction(Compaction { summary: filler(2_500), first_kept, ..Compaction::default() }));
    PRICES.of(&Usage { input, output: Tokens(2_500), ..Usage::default() })
}

#[test]
fn the_bare_host_compacts_by_its_own_settings_and_pays_for_its_summaries() {
    for (reserve, keeps) in [(None, None), (Some(40_000), Some(8_000))] {
        let mut ours = Rig::new(priced(128_000));
        ours.engine.host.compacts = true;
        ours.engine.host.reserve = reserve.map(Tokens);
        ours.engine.host.keep_recent = keeps.map(Tokens);
        let (mut ours, mut bare) = (ours.started(), bare(128_000).started());
        let mut summaries = 0.0;
        for _ in 0..150 {
            ours.grow(3_000);
            summaries +=
                compact_as_pi(&mut bare, 128_000 - reserve.unwrap_or(16_384), keeps.unwrap_or(20_000));
            bare.grow(3_000);
        }
        assert!(bare.engine.branch().compactions().count() >= 3);
        let truth = bill(&bare) + summaries;
        let estimate = bill(&ours) + ours.engine.savings().net();
        assert!((estimate - truth).abs() < 0.002 * truth, "{estimate} is really {truth}");
    }
}

/// Reads ten files. If `rounds` is more than one, a compaction then takes them, and it reads them again.
fn read_again(mut rig: Rig, rounds: usize) -> Rig {
    rig.prompt("Review the exporter.");
    for round in 0..rounds {
        if round > 0 {
            rig.turn("", vec![Call::bash("date", "Monday")]);
            rig.compact();
        }
        for file in 0..10 {
            let text = format!("// file {file}\n{}", filler(9_000));
            let is_in_view = rig.request_text().contains(&text[..12]);
            if !is_in_view {
                rig.turn("", vec![Call::read(&format!("src/{file}.rs"), text)]);
            }
        }
    }
    rig.answer("Done.");
    rig
}

#[test]
fn row_49_what_the_agent_fetches_again_after_our_cut_is_charged_to_us() {
    let unhurried = settings(|settings| settings.memory.thrift = false);
    let mut ours = read_again(Rig::with(unhurried, priced(1_000_000)), 5);
    let mut bare = bare(1_000_000);
    // The steps that both take between the rounds.
    bare = read_again(bare, 1);
    (0..4).for_each(|_| drop(bare.turn("", vec![Call::bash("date", "Monday")])));
    let truth = bill(&bare) - bill(&ours);
    assert!(bill(&ours) > 2.0 * bill(&bare));
    let savings = ours.engine.savings();
    assert_net(savings, truth);
    assert!(savings.refetched > -truth * 0.8, "{}", savings.refetched);
}

#[test]
fn row_82_a_tier_that_only_the_bare_host_reaches_is_a_saving() {
    let dear = Prices { input: 6.0, output: 22.5, cache_read: 0.6, cache_write: 7.5 };
    let [mut ours, bare] = both_ways(|rig| (0..90).for_each(|_| _ = rig.grow(3_000)));
    let flat = ours.engine.savings().net();
    ours.engine.price_tiers = vec![PriceTier { above: Tokens(200_000), prices: dear }];
    let price =
        |usage: &Usage| if usage.prompt() > Tokens(200_000) { dear.of(usage) } else { PRICES.of(usage) };
    let truth = requests(&bare).iter().map(price).sum::<f64>() - bill(&ours);
    assert!(truth > flat * 1.2);
    assert_net(ours.engine.savings(), truth);
}

#[test]
fn row_82_prices_follow_the_hosts_receipts() {
    let [ours, bare] = both_ways(|rig| {
        rig.grow_to(30_000, 1_000);
        manual(rig);
    });
    // One-hour writes, at a gateway that takes a tenth more.
    let billed = Prices { input: 3.3, output: 16.5, cache_read: 0.33, cache_write: 6.6 };
    let bill = |rig: &Rig| requests(rig).iter().map(|usage| billed.of(usage)).sum::<f64>();
    let mut engine = ours.restarted(Settings::default());
    for item in ours.engine.branch().sources(0..ours.stored.len()) {
        let Some(usage) = item.reply().map(|reply| reply.usage) else { continue };
        engine
            .attach_receipt(item.id, Receipt { usage, dollars: billed.of(&usage), cached_for_an_hour: true });
    }
    assert_net(engine.savings(), bill(&bare) - bill(&ours));
    assert!((engine.prices().cache_write - 6.6).abs() < 1e-9);
}

#[test]
fn the_keys_that_version_0_1_stored_are_still_the_keys() {
    for key in "error purge,cleanup,short circuit,code filter,truncation,deduplication,shrink to fit,guard,compaction,request,worker".split(',') {
        assert_eq!(SavingKind::from_key(key).map(SavingKind::key), Some(key));
    }
}

#[test]
fn the_figures_do_not_depend_on_when_the_model_became_known() {
    let mut rig = Rig::new(model(200_000)).started();
    rig.grow_until_compacted(4_000);
    rig.grow_to(40_000, 1_000);
    assert_eq!(rig.engine.savings().net(), 0.0);
    rig.engine.model = ModelInfo { id: "m2".into(), ..priced(200_000) };
    rig.add(Body::ModelChange);
    let mut restarted = rig.restarted(Default::default());
    assert!(restarted.savings().net() > 0.0);
    assert_eq!(rig.engine.savings(), restarted.savings());
}
