use std::fs;
use std::thread;
use std::time::Duration;

use pcn_analytics::{Location, Recorder, RecorderOptions, Scope, Store, Unavailable};
use rusqlite::Connection;

use crate::{event, place, project, tree};

fn recorder(location: &Location) -> Recorder {
    Recorder::new(RecorderOptions { location: location.clone(), retention_days: 0, project: "shop".into() })
}

/// The bound only keeps a broken build from hanging.
#[track_caller]
fn eventually(done: impl Fn() -> bool) {
    assert!((0..6_000).inspect(|_| thread::sleep(Duration::from_millis(10))).any(|_| done()));
}

#[track_caller]
fn reaches(recorder: &Recorder, kept_out: u64) {
    eventually(|| recorder.snapshot().is_ok_and(|summary| summary.lifetime.all.kept_out.0 == kept_out));
}

#[track_caller]
fn degrades(recorder: &Recorder, cause: &str) {
    eventually(|| matches!(recorder.snapshot(), Err(Unavailable::Failed(why)) if why.contains(cause)));
}

#[test]
fn only_an_event_creates_the_store() {
    let (dir, location) = project();
    let recorder = recorder(&location);
    reaches(&recorder, 0);
    assert!(tree(dir.path()).is_empty());
    recorder.record(event("a", 5));
    reaches(&recorder, 5);
    let summary = recorder.snapshot().unwrap();
    assert_eq!(summary.project, summary.lifetime);
}

#[test]
fn closing_and_dropping_both_flush() {
    let (_dir, location) = project();
    let (closed, dropped) = (recorder(&location), recorder(&location));
    for n in 0..200 {
        closed.record(event(&format!("c{n}"), 1));
        dropped.record(event(&format!("d{n}"), 1));
    }
    closed.close();
    drop(dropped);
    let stored = || Store::open_read_only(&location)?.totals(Scope::Lifetime);
    eventually(|| stored().is_ok_and(|totals| totals.all.events == 400));
    closed.record(event("late", 1));
    assert_eq!(closed.dropped(), 1);
}

#[test]
fn row_37_refresh_shows_what_the_other_host_wrote() {
    let (_dir, location) = project();
    let (ours, theirs) = (recorder(&location), recorder(&location));
    ours.record(event("a", 1));
    reaches(&ours, 1);
    theirs.record(event("b", 10));
    reaches(&theirs, 11);
    ours.refresh();
    reaches(&ours, 11);
}

#[test]
fn row_37_a_corrupt_or_read_only_store_degrades_until_it_is_moved_away() {
    // File modes do not bind root. This header byte makes SQLite itself treat the file as read-only.
    let mut read_only = include_bytes!("../fixtures/schema-1.sqlite").to_vec();
    read_only[18] = 3;
    for (bytes, cause) in [(&b"not a database"[..], "corrupt"), (&read_only, "read-only")] {
        let (dir, location) = project();
        place(&location, bytes);
        let recorder = recorder(&location);
        recorder.record(event("x", 1));
        degrades(&recorder, cause);
        recorder.record(event("y", 10));
        assert_eq!(fs::read(location.path()).unwrap(), bytes);
        // Windows refuses while a retry has the file open.
        eventually(|| fs::rename(dir.path().join(".pi"), dir.path().join("away")).is_ok());
        reaches(&recorder, 11);
    }
}

#[test]
fn row_37_a_locked_store_blocks_no_caller_and_loses_nothing() {
    let (_dir, location) = project();
    let (patient, leaving) = (recorder(&location), recorder(&location));
    patient.record(event("a", 1));
    reaches(&patient, 1);
    let holder = Connection::open(location.path()).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    // The lock is this thread's, so a call that waited for the write would never return.
    patient.record(event("b", 10));
    leaving.record(event("b", 10));
    leaving.close();
    degrades(&patient, "locked");
    drop(holder);
    reaches(&patient, 11);
}

#[cfg(unix)]
#[test]
fn a_store_that_is_deleted_starts_anew() {
    let (dir, location) = project();
    let recorder = recorder(&location);
    recorder.record(event("a", 1));
    reaches(&recorder, 1);
    fs::remove_dir_all(dir.path().join(".pi")).unwrap();
    recorder.record(event("b", 10));
    reaches(&recorder, 10);
    assert!(location.path().is_file());
}
