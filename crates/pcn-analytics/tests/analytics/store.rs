use std::fs;
use std::sync::Barrier;
use std::thread;

use jiff::{Timestamp, ToSpan};
use om_tokens::Tokens;
use pcn_analytics::{Error, Event, Scope, Store, Sum};
use rusqlite::Connection;

use crate::{event, place, project, tree};

fn now() -> Timestamp {
    event("", 0).at
}

fn sum(events: u64, kept_out: u64, dollars_saved: f64) -> Sum {
    Sum { events, kept_out: Tokens(kept_out), dollars_saved }
}

/// What the fixture was made from. The first had been pruned when it was saved.
fn history() -> [Event; 5] {
    [
        Event { at: now() - (24 * 31).hours(), ..event("old", 1) },
        event("a", 10),
        Event { kind: "worker".into(), tool: None, dollars_saved: -1.0, ..event("a", 0) },
        Event { session: "second".into(), ..event("b", 100) },
        Event { session: "third".into(), project: "blog".into(), ..event("c", 1_000) },
    ]
}

fn assert_holds_history(store: &Store) {
    let totals = |scope| store.totals(scope).unwrap();
    assert_eq!(totals(Scope::Session("first")).all, sum(3, 11, -0.5));
    assert_eq!(totals(Scope::Session("first")).by_kind["truncation"], sum(2, 11, 0.5));
    assert_eq!(totals(Scope::Session("fork")).all, Sum::default());
    assert_eq!(totals(Scope::Project("shop")).all, sum(4, 111, -0.25));
    assert_eq!(totals(Scope::Lifetime).all, sum(5, 1_111, 0.0));
    let [_, a, worker, b, c] = history();
    assert_eq!(store.latest(Scope::Session("first"), 9).unwrap(), [worker, a]);
    assert_eq!(store.latest(Scope::Project("shop"), 1).unwrap(), std::slice::from_ref(&b));
    assert_eq!(store.latest(Scope::Lifetime, 2).unwrap(), [c, b]);
}

fn offer_again_from_a_fork(store: &mut Store) {
    store
        .record(&history().map(|event| Event { session: "fork".into(), at: now(), ..event }), now())
        .unwrap();
}

#[test]
fn totals_outlive_pruning_and_nothing_counts_twice() {
    let (_dir, location) = project();
    Store::open(&location, 30).unwrap().record(&history(), now()).unwrap();
    let mut store = Store::open(&location, 30).unwrap();
    assert_holds_history(&store);
    offer_again_from_a_fork(&mut store);
    assert_holds_history(&store);
}

/// Never regenerate the fixture: a new schema adds one of its own.
#[test]
fn a_store_of_schema_1_still_opens() {
    let (_dir, location) = project();
    place(&location, include_bytes!("../fixtures/schema-1.sqlite"));
    assert_holds_history(&Store::open_read_only(&location).unwrap());
    let mut store = Store::open(&location, 30).unwrap();
    offer_again_from_a_fork(&mut store);
    assert_holds_history(&store);
    store.record(&[event("new", 5)], now()).unwrap();
    assert_eq!(store.totals(Scope::Lifetime).unwrap().all.kept_out, Tokens(1_116));
}

#[test]
fn no_retention_and_the_longest_keep_everything() {
    for days in [0, u32::MAX] {
        let (_dir, location) = project();
        let mut store = Store::open(&location, days).unwrap();
        store.record(&history(), now()).unwrap();
        assert_eq!(store.latest(Scope::Lifetime, 9).unwrap().len(), 5);
    }
}

#[test]
fn absurd_events_spoil_no_total() {
    let (_dir, location) = project();
    let mut store = Store::open(&location, 0).unwrap();
    let absurd =
        |key| Event { dollars_saved: f64::NAN, tool: Some("語".repeat(999)), ..event(key, u64::MAX) };
    store.record(&[event("sane", 1), absurd("'; --"), absurd("b"), absurd("c")], now()).unwrap();
    let all = store.totals(Scope::Lifetime).unwrap().all;
    assert_eq!((all.events, all.dollars_saved), (4, 0.25));
    assert_eq!(store.latest(Scope::Lifetime, 1).unwrap()[0].tool, Some("語".repeat(64)));
}

#[test]
fn reading_creates_and_changes_nothing() {
    let (dir, location) = project();
    assert!(matches!(Store::open_read_only(&location), Err(Error::Missing(_))));
    assert!(tree(dir.path()).is_empty());

    let mut writer = Store::open(&location, 30).unwrap();
    writer.record(&history(), now()).unwrap();
    assert_holds_history(&Store::open_read_only(&location).unwrap());
    drop(writer);

    let before = tree(dir.path());
    let mut reader = Store::open_read_only(&location).unwrap();
    assert_holds_history(&reader);
    assert!(reader.record(&[event("new", 1)], now()).is_err());
    assert_eq!(tree(dir.path()), before);
}

#[test]
fn a_newer_schema_is_refused_and_untouched() {
    let (dir, location) = project();
    let mut store = Store::open(&location, 30).unwrap();
    Connection::open(location.path()).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    assert!(matches!(store.record(&history(), now()), Err(Error::Newer(_, 2))));
    drop(store);
    let before = tree(dir.path());
    assert!(matches!(Store::open(&location, 30), Err(Error::Newer(_, 2))));
    assert!(matches!(Store::open_read_only(&location), Err(Error::Newer(_, 2))));
    assert_eq!(tree(dir.path()), before);
}

#[test]
fn another_programs_database_is_neither_changed_nor_read() {
    // As pi-context-ninja leaves its store, and one whose table and version clash with ours.
    for schema in [
        "PRAGMA journal_mode = WAL; CREATE TABLE turn_metrics AS SELECT 'first' session_id, 7 tokens_kept_out_approx",
        "PRAGMA user_version = 1; CREATE TABLE totals AS SELECT 7 kept_out",
    ] {
        let (_dir, location) = project();
        place(&location, b"");
        Connection::open(location.path()).unwrap().execute_batch(schema).unwrap();
        let before = fs::read(location.path()).unwrap();
        assert!(matches!(Store::open_read_only(&location), Err(Error::Missing(_))));

        let mut store = Store::open(&location, 30).unwrap();
        store.record(&history(), now()).unwrap();
        assert!(store.path().ends_with("analytics.throughline.sqlite"));
        drop(store);
        assert_eq!(fs::read(location.path()).unwrap(), before);

        fs::remove_file(location.path()).unwrap();
        assert_holds_history(&Store::open(&location, 30).unwrap());
    }
}

#[test]
fn row_37_a_corrupt_file_is_named_and_never_overwritten() {
    let sound = include_bytes!("../fixtures/schema-1.sqlite");
    let scrambled = [&sound[..4_096], &vec![0xAB; sound.len() - 4_096]].concat();
    for bytes in [b"x", &b"some notes of mine\n"[..], &sound[..5_000], &scrambled] {
        let (_dir, location) = project();
        place(&location, bytes);
        let error =
            Store::open(&location, 30).and_then(|mut store| store.record(&history(), now())).unwrap_err();
        assert!(error.to_string().contains("corrupt"), "{error}");
        assert_eq!(fs::read(location.path()).unwrap(), bytes);
    }
}

#[test]
fn row_37_two_hosts_create_and_fill_one_store() {
    for _ in 0..20 {
        let (_dir, location) = project();
        let together = Barrier::new(2);
        let host = |name: &str| {
            together.wait();
            let mut store = Store::open(&location, 30).unwrap();
            for n in 0..10 {
                store
                    .record(&[event(&format!("{name}{n}"), 1), event(&format!("both{n}"), 1)], now())
                    .unwrap();
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| host("pi"));
            host("omp");
        });
        let store = Store::open_read_only(&location).unwrap();
        assert_eq!(store.totals(Scope::Lifetime).unwrap().all, sum(30, 30, 7.5));
    }
}
