use om_session::Handle;
use pcn_shaping::Strategy;
use serde_json::json;

use crate::{Session, log, numbered};

fn passing(line: &str) -> String {
    numbered(0..30, line)
}

#[test]
fn a_run_that_wholly_passed_becomes_its_verdict() {
    for (head, line, verdict) in [
        (
            "   Compiling app v0.1.0 (/app)\nrunning 30 tests",
            "test case_§ ... ok",
            "test result: ok. 30 passed; 0 failed; 0 ignored; 0 filtered out",
        ),
        ("Already up to date.\ncollected 30 items", "tests/test_§.py .... [ 50%]", "30 passed in 0.31s"),
        (
            "> app@1.0.0 test\n> vitest run",
            " \x1b[32m✓\x1b[0m src/a§.test.ts (1 test)",
            "Tests 30 passed (30)",
        ),
        ("", "? example.com/app/cmd§ [no test files]", "ok example.com/app 0.01s"),
        ("", "PASS src/a§.test.js", "Tests: 30 passed, 30 total"),
        ("bun test v1.5.0\na.test.ts:", "(pass) adds § [0.10ms]", "30 pass"),
    ] {
        let mut session = Session::new();
        let shown =
            session.run("test", &format!("{head}\n{}\n{verdict}\n\nWall time: 0.52 seconds", passing(line)));
        assert!(shown.contains(verdict) && shown.lines().count() == 1, "{shown}");
        assert!(session.credited().contains(&Strategy::ShortCircuit));
    }
}

#[test]
fn row_24_anything_but_a_whole_success_is_left_alone() {
    let tests = passing("tests/test_§.py ....");
    for output in [
        format!("{tests}3 failed, 12 passed"),
        format!("{tests}test odd ... FAILED\n12 passed"),
        format!("{tests}✓ ERROR in teardown\n12 passed"),
        format!("{tests}warning: unused variable\n12 passed"),
        tests,
        json!({"status": "ok", "rows": (0..200).collect::<Vec<_>>()}).to_string(),
        passing("src/a§.rs:3: file written"),
    ] {
        assert_eq!(Session::new().run("check", &output), output);
    }
}

#[test]
fn a_success_over_max_tokens_is_not_short_circuited() {
    let output = passing("tests/test_§.py ....") + "30 passed";
    assert_ne!(Session::new().run("test", &output), output);
    let mut session = Session::with(|config| config.strategies.short_circuit.max_tokens.0 = 50);
    assert_eq!(session.run("test", &output), output);
}

#[test]
fn truncation_keeps_head_and_tail_and_names_the_handle() {
    let text = log(0..300);
    let notice = format!(
        r#"[Shortened. If available, recall({{"id": "{}"}}) has the original.]"#,
        Handle::of("call0", &text)
    );
    assert_eq!(
        Session::new().run("make", &text),
        format!("{}[150 lines omitted]\n{}{notice}", log(0..100), log(250..300))
    );
    assert_eq!(Session::new().run("make", &log(0..299)), log(0..299));
}

#[test]
fn row_25_a_panic_survives_with_its_message_even_after_many_other_failures() {
    let retries: String = (0..80).map(|n| format!("ERROR retry {n}\n")).collect();
    let panic = "thread 'main' panicked at src/a.rs:7:5:\nthe index is 9\n";
    let shown = Session::new().run("make", &[&log(0..120), &retries, panic, &log(120..320)].concat());
    assert!(
        shown.contains(panic) && shown.contains(&retries) && !shown.contains("module number 200"),
        "{shown}"
    );
    let retries = numbered(0..9_000, "ERROR retry §");
    let shown = Session::new().run("make", &[&log(0..120), &retries, panic, &log(120..320)].concat());
    assert!(shown.contains(panic) && shown.contains(" reporting a failure]") && shown.len() < 25_000);
}

#[test]
fn row_26_bytes_are_bounded_too() {
    let line: String = (0..9_000).map(|n| format!("語{n},")).collect();
    let wide: String =
        (0..200).map(|n| format!("{n} {}\n", &line[..line.floor_char_boundary(600)])).collect();
    for (command, text) in [("curl api", &line), ("cat app.min.js", &line), ("query", &wide)] {
        let shown = Session::new().run(command, text);
        assert!(
            (4_000..=13_000).contains(&shown.len()) && shown.contains(" omitted]"),
            "{command}: {}",
            shown.len()
        );
    }
    assert!(
        Session::new().run("curl api", &format!("{line}TypeError: deep{line}")).contains("TypeError: deep")
    );
}

#[test]
fn row_26_a_rewrite_applies_only_if_it_is_smaller() {
    let mut session = Session::with(|config| config.strategies.truncation.min_lines = 10);
    for text in [&log(0..20), &log(0..152), "12 passed", r#"{"status":"ok"}"#] {
        assert_eq!(session.run("make", text), text);
    }
    assert!(session.run("make", &log(0..200)).contains("[50 lines omitted]"));
}

#[test]
fn a_long_hit_keeps_its_place_and_its_match_but_a_long_answer_stays() {
    let filler: String = (0..600).map(|n| format!("v{n};")).collect();
    let text = format!("dist/app.js:1:{filler}function parseArgs(){filler}\nsrc/app.ts:4:parseArgs()\n");
    let shown = Session::new().run(r"rg -n '\bparseArgs'", &text);
    assert!(
        shown.starts_with("dist/app.js:1:v0;") && shown.contains("function parseArgs()") && shown.len() < 800
    );
    assert!(shown.contains("\nsrc/app.ts:4:parseArgs()\n"));
    assert_eq!(Session::new().run("curl api", &text), text);
}

#[test]
fn omitted_hits_and_files_are_named() {
    let hits: String = (0..1_200).map(|n| format!("src/m{}.rs:{n:04}:let needle = 12;\n", n / 200)).collect();
    let shown = Session::new().run("rg -n needle", &hits);
    assert!(
        shown.contains(
            "[Omitted lines are in: src/m3.rs (100 lines), src/m4.rs (200 lines), src/m5.rs (150 lines)]"
        ),
        "{shown}"
    );
    for place in ["src/a.ts(§,4): error TS2322: wrong type", "warning: unused\n  --> src/a.ts:§:4\n   |"] {
        assert!(
            Session::new().run("check", &numbered(0..900, place)).contains("are in: src/a.ts ("),
            "{place}"
        );
    }
    let files: String = (0..600).map(|n| format!("./pkg{}/file_{n}.go\n", n / 300)).collect();
    assert!(Session::new().run("find .", &files).contains("in: ./pkg0/ (200 files), ./pkg1/ (250 files)]"));
}

#[test]
fn a_file_that_was_asked_for_is_treated_gently() {
    let file = log(0..900) + &"    0x00, 0x00, 0x00, 0x00,\n".repeat(50);
    assert_eq!(Session::new().run("git diff", &file), file);
    assert!(Session::new().run("cat big.c", &log(0..4_000)).contains("[2200 lines omitted]"));
    let mut as_the_rest = Session::with(|config| config.strategies.truncation.file_factor = 1);
    assert!(as_the_rest.run("cat big.c", &file).contains("[800 lines omitted]"));
}

#[test]
fn cleanup_drops_frames_and_counts_repeats() {
    let frames: String = (0..=100).map(|n| format!("\x1b[2K\rFetching {n}%")).collect();
    let text = format!(
        "{frames}\rerror: no space\rDone\r\n{}a{}b\n",
        "waiting for the lock\n".repeat(40),
        ".".repeat(5_000)
    );
    let mut session = Session::new();
    let expected = "Fetching 100%\nerror: no space\nDone\r\nwaiting for the lock\n[the line above, 39 more times]\na[\".\" × 5000]b\n[Short";
    assert!(session.run("install", &text).starts_with(expected));
    assert_eq!(session.credited(), [Strategy::Cleanup]);
}

#[test]
fn row_29_our_markers_in_a_result_mean_nothing() {
    let earlier = Session::new().run("make", &log(0..400));
    let mut session = Session::new();
    assert_eq!(session.run("show", &earlier), earlier);
    assert_eq!(session.credited(), []);
    let longer = session.run("show", &format!("{earlier}\n{}", log(400..800)));
    assert!(longer.contains("[348 lines omitted]") && !longer.contains("number 500"), "{longer}");
}

#[test]
fn a_strategy_that_is_off_does_nothing() {
    let mut session = Session::with(|config| {
        let on = &mut config.strategies;
        on.cleanup.enabled = false;
        on.short_circuit.enabled = false;
        on.truncation.enabled = false;
        on.deduplication.enabled = false;
    });
    let text = "test same ... ok\n".repeat(310) + "310 passed";
    (0..4).for_each(|_| assert_eq!(session.run("test", &text), text));
}
