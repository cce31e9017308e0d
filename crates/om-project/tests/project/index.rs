//! Whatever happens to the index, a search loses nothing.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use om_project::{History, LIMITS};
use om_session::Body;

use crate::{Home, history_in, search};

const SESSIONS: usize = 12;
const CHILD_HOME: &str = "THROUGHLINE_TEST_INDEX_HOME";

fn filled() -> Home {
    let home = Home::new();
    for session in 0..SESSIONS {
        let work = (0..200).map(|n| Body::reply(format!("step {n} of the work ").repeat(20)));
        home.store(&session.to_string(), work.chain([Body::user(format!("cause{session}x"))]));
    }
    home
}

#[track_caller]
fn assert_finds_all(history: &mut History) {
    let causes: Vec<String> = (0..SESSIONS).map(|session| format!("cause{session}x")).collect();
    for some in causes.chunks(6) {
        let page = search(history, &some.join(" "));
        assert!(some.iter().all(|cause| page.contains(&format!("> {cause}"))), "{page}");
    }
}

#[track_caller]
fn assert_recovers(history: &mut History) {
    assert_finds_all(history);
    history.index_now().unwrap();
    assert_eq!((history.status().indexed, history.status().error), (SESSIONS, None));
    assert_finds_all(history);
}

#[test]
fn a_search_sees_what_the_index_does_not_have_yet() {
    let home = Home::new();
    home.store("older", [Body::user("first needle")]);
    let mut history = home.history();
    history.index_now().unwrap();
    home.store("older", [Body::user("first needle"), Body::user("second needle")]);
    home.store("yesterday", [Body::user("third needle")]);
    let page = search(&mut history, "needle");
    assert_eq!(["first", "second", "third"].map(|word| page.matches(word).count()), [1; 3]);
    assert!(!page.contains("same passage"));
}

#[test]
fn a_damaged_or_deleted_index_is_built_again() {
    let home = filled();
    let mut history = home.history();
    history.index_now().unwrap();
    let path = history.status().path;
    let whole = fs::read(&path).unwrap();
    let mut overwritten = whole.clone();
    overwritten[40_000..].fill(7);
    for damaged in [b"not a database".to_vec(), whole[..whole.len() / 2].to_vec(), overwritten, Vec::new()] {
        fs::write(&path, damaged).unwrap();
        assert_recovers(&mut history);
    }
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    assert_recovers(&mut history);
}

#[test]
fn the_index_of_an_older_version_is_removed() {
    let home = filled();
    let mut history = home.history();
    let older = history.status().path.with_file_name("1.sqlite");
    fs::create_dir_all(older.parent().unwrap()).unwrap();
    fs::write(&older, "a password that was not masked then").unwrap();
    history.index_now().unwrap();
    assert!(!older.exists());
    assert_finds_all(&mut history);
}

#[test]
fn an_index_that_cannot_be_written_is_reported_and_stops_no_search() {
    let home = filled();
    let mut history = home.history();
    history.index_now().unwrap();
    // Rights do not stop root, so the header says it: a format that may be read and not written.
    let path = history.status().path;
    let mut bytes = fs::read(&path).unwrap();
    bytes[18] = 3;
    fs::write(&path, bytes).unwrap();
    home.store("yesterday", [Body::user("the walrus")]);
    history.index_in_background();
    wait_until(|| history.status().error.is_some_and(|error| error.contains("readonly")));
    assert_finds_all(&mut history);
    assert!(search(&mut history, "walrus").contains("> the walrus"));
}

#[test]
fn two_hosts_index_and_search_at_once() {
    let home = filled();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| home.history().index_now().unwrap());
            scope.spawn(|| assert_finds_all(&mut home.history()));
        }
    });
    assert_eq!(home.history().status().indexed, SESSIONS);
    assert_finds_all(&mut home.history());
}

#[test]
fn a_kill_during_indexing_loses_nothing() {
    if let Some(home) = std::env::var_os(CHILD_HOME) {
        return history_in(home.as_ref(), LIMITS).index_now().unwrap();
    }
    let home = filled();
    let mut history = home.history();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let mut child =
        child.arg("a_kill_during").env(CHILD_HOME, home.path("")).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| history.status().indexed > 0);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_recovers(&mut history);
}

#[cfg(unix)]
#[test]
fn all_that_is_kept_is_private_and_outside_the_repository() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new();
    home.history().index_now().unwrap();
    assert!(!home.path(".throughline").exists());

    home.store("yesterday", [Body::user("needle")]);
    home.with_and_without_index(|history| drop(search(history, "needle")));
    om_project::Memory::of(&home.project()).remember("Use pnpm", crate::noon(0)).unwrap();
    for entry in walkdir::WalkDir::new(home.path(".throughline")) {
        let entry = entry.unwrap();
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
    assert_eq!(walkdir::WalkDir::new(home.path("shop")).into_iter().count(), 2);
}

fn wait_until(is_done: impl Fn() -> bool) {
    let done = (0..60_000).any(|_| {
        std::thread::sleep(Duration::from_millis(2));
        is_done()
    });
    assert!(done);
}
