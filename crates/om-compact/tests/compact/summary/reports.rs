//! What the summary reports of checks and commits is true.

use om_session::Body;
use serde_json::json;

use super::{busywork, did, exchange, ran, section, summary};

/// The state of the work after `failing` failed and `then` passed, many turns and a prompt ago.
fn state_after(failing: &str, then: &str) -> String {
    let failure = ran(failing, "FAILED tests/a.py::test_tax - assert 19 == 0", true);
    let text = summary([failure, ran(then, "ok", false), busywork(40), exchange("And now?", "Waiting.")]);
    section(&text, "State of the work").to_owned()
}

#[test]
fn row_64_a_failure_stays_until_that_same_check_passes() {
    for (failing, other) in [
        ("pytest", "pytest --version"),
        ("pytest", "pytest tests/b.py"),
        ("pytest", "pytest -k other"),
        ("make test", "make"),
        ("cd web && npm test", "cd admin && npm test"),
        ("npm test", "npm run lint"),
        ("source .venv/bin/activate && pytest", "source .venv/bin/activate && ruff check"),
        ("go test ./...", "go test ./api"),
        ("ruff check && pytest", "ruff check"),
        ("make -j8 test", "make -j8"),
        ("make -k test", "make"),
        ("make tests/unit", "make"),
    ] {
        assert!(state_after(failing, other).contains("test_tax"), "{failing}, then {other}");
    }
}

#[test]
fn row_64_and_goes_when_it_does() {
    for (failing, same) in [
        ("pytest", "python -m pytest -q"),
        ("source .venv/bin/activate && pytest tests/a.py::test_tax", "uv run pytest tests"),
        ("cd web && npm test", "cd /project/web && npm run test 2>&1 | tail"),
        ("cargo test parser", "cargo test"),
        ("pytest -x -k tax --tb=short", "pytest"),
        ("pytest -xvs tests/a.py::test_tax", "pytest -vv"),
        ("npm test -- tax.test.ts", "npm test"),
        ("go test ./api -run Tax", "go test ./..."),
    ] {
        assert!(!state_after(failing, same).contains("test_tax"), "{failing}, then {same}");
    }
}

#[test]
fn row_64_where_a_later_run_leaves_doubt_both_are_told() {
    let text = summary([ran("cargo test", "error: it broke", true), ran("cargo test --no-run", "ok", false)]);
    assert!(text.contains("it broke (`cargo test --no-run` has passed since)"), "{text}");
}

#[test]
fn a_search_that_finds_no_errors_is_no_failure() {
    let text = summary([ran("npm run check | grep error", "Command exited with code 1", true)]);
    assert!(!text.contains("Failed when last run"));
}

#[test]
fn row_65_what_is_said_of_commits_and_runs_is_true() {
    let state = |parts: Vec<Vec<Body>>| section(&summary(parts), "State of the work").to_owned();
    let commit = || ran("git commit -am 'Add tax'", "[main 1a2b3c4] Add tax", false);
    assert!(state(vec![commit()]).contains("1a2b3c4"));
    assert!(state(vec![ran("git commit -qm 'Add tax'", "", false)]).contains("Add tax"));
    assert!(
        !state(vec![ran("git commit -qm 'Add tax' | cat", "nothing to commit", false)]).contains("Add tax")
    );
    assert!(!state(vec![ran("git commit -qm 'Add tax'", "The hook said no.", true)]).contains("Ran git"));
    assert!(
        !state(vec![ran("git push | cat", "error: failed to push some refs", false)]).contains("Ran git")
    );
    let undone = state(vec![commit(), ran("git reset --hard HEAD~1", "HEAD is now at 9f9f9f9", false)]);
    assert!(undone.contains("git reset --hard HEAD~1") && !undone.contains("Add tax"));
    let in_doubt = state(vec![commit(), ran("git reset --hard HEAD~1 && cargo test", "1 failed", true)]);
    assert!(!in_doubt.contains("Add tax"), "{in_doubt}");

    let passing = format!("{}Tests 40 passed\nDuration 1.93s", "✓ a test that passes\n".repeat(40));
    assert!(!summary([ran("npx vitest", &passing, false)]).contains("Duration"));
}

#[test]
fn row_64_a_run_that_may_be_narrower_does_not_clear_a_failure_at_the_next_prompt() {
    for (failing, narrower) in [
        ("pytest", "pytest --deselect=tests/a.py"),
        ("cargo test", "cargo test --lib"),
        ("npm test", "SKIP_SLOW=1 npm test"),
        ("TZ=Asia/Tokyo npm test", "npm test"),
        ("go test -race ./...", "go test ./..."),
        ("cargo test --features tax", "cargo test"),
        ("cargo clippy -- -D warnings", "cargo clippy"),
        ("pnpm --filter web test", "pnpm test"),
        ("npm -w web test", "npm test"),
    ] {
        let state = state_after(failing, narrower);
        assert!(state.contains("test_tax") && state.contains("has passed since"), "{narrower}: {state}");
    }
}

#[test]
fn row_64_a_check_is_known_by_its_count_of_failures_whatever_its_name() {
    let stays = |command, output| {
        summary([ran(command, output, true), exchange("And now?", "Waiting.")])
            .contains("Failed when last run")
    };
    assert!(stays("vendor/bin/phpunit", "FAILURES!\nTests: 4, Assertions: 4, Failures: 1."));
    assert!(stays("./ci.sh", "12 passing\n2 failing"));
    assert!(!stays("./fetch.sh", "error: no route to host"));
}

#[test]
fn row_64_a_run_whose_result_is_hidden_settles_nothing() {
    let state =
        |then, output| summary([ran("pytest", "FAILED a.py::test_tax", true), ran(then, output, false)]);
    for (then, output) in [("pytest | head -2", "collected 9 items"), ("pytest > log 2>&1; echo $?", "1")] {
        assert!(state(then, output).contains("has run since, with its result hidden"), "{then}");
    }
    for (then, output) in
        [("pytest | head", "9 passed"), ("pytest > log; tail log", "9 passed"), ("pytest > log", "")]
    {
        assert!(!state(then, output).contains("Failed when last run"), "{then}");
    }
}

#[test]
fn row_65_only_a_reset_that_may_move_the_branch_hides_a_commit() {
    let state_after = |reset: &str| {
        let wrote = did("write", json!({"path": "src/tax.rs", "content": "//"}), "ok", false);
        let commit = ran("git commit -am 'Add tax'", "[main 1a2b3c4] Add tax", false);
        section(&summary([wrote, commit, ran(reset, "", false)]), "State of the work").to_owned()
    };
    for reset in [
        "git reset",
        "git reset -q HEAD",
        "git reset HEAD notes.txt",
        "git reset HEAD~1 -- notes.txt",
        "git reset -- notes.txt",
        "git reset -p HEAD~1",
        "git reset .",
        "git reset docs/",
        "git reset '*.lock'",
        "git reset src/tax.rs",
        "cd src && git reset tax.rs",
        "git reset --hard",
    ] {
        assert!(state_after(reset).contains("1a2b3c4"), "{reset}");
    }
    assert!(state_after("git reset --hard").contains("Ran git reset --hard"));
    for reset in [
        "git reset HEAD^",
        "git reset HEAD~1 --",
        "git reset origin/main 2>&1",
        "git reset v1.2",
        "git reset --soft $(git merge-base HEAD main)",
        "git reset --hard `git rev-parse HEAD~2`",
        "git reset --hard 'HEAD@{1 hour ago}'",
        "git commit --amend --no-edit -q",
        "git rebase main",
    ] {
        assert!(!state_after(reset).contains("1a2b3c4"), "{reset}");
    }
}
