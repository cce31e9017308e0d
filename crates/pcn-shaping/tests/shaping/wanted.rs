//! What a command was run for stays.

use serde_json::json;

use crate::{Session, log, name, numbered};

#[track_caller]
fn assert_whole(command: &str, output: &str) {
    assert_eq!(Session::new().run(command, output), output, "{command}");
}

#[test]
fn row_68_a_scripts_own_report_is_no_runners_output() {
    for (step, end) in [
        ("✓ deleted §00 rows from the orders table", "OK"),
        ("✔ migrated tenant §", "30 passed"),
        ("✓ rotated the certificate of host §", "Tests  30 passed (30)"),
        ("PASS the backup of volume § was verified", "Tests: 30 passed, 30 total"),
        ("test connection to replica § ... ok", "OK"),
        ("Downloaded dataset-§ v2", r#"{"status": "ok"}"#),
    ] {
        assert_whole("./maintain.sh", &(numbered(0..30, step) + end));
    }
}

#[test]
fn row_68_names_that_were_asked_for_stay() {
    let cargo =
        |filtered| format!("test result: ok. 30 passed; 0 failed; 0 ignored; {filtered} filtered out");
    for (command, step, end) in [
        ("pytest", "tests/a.py::test_§ PASSED [ 50%]", "30 passed in 0.31s".to_owned()),
        ("make check", "test_§ (a.T.test_§) ... ok", "Ran 30 tests in 0.1s\n\nOK".into()),
        ("./test.sh", "--- PASS: TestCase§ (0.00s)", "ok  example.com/app 0.01s".into()),
        ("npm test", " ✓ src/a.test.ts > slug > case § 1ms", "Tests  30 passed (30)".into()),
        ("npx jest", "  ✓ handles case § (1 ms)", "Tests: 30 passed, 30 total".into()),
        ("cargo test parse", "test parse::case_§ ... ok", cargo(9)),
        ("cargo test -vv", "test parse::case_§ ... ok", cargo(0)),
        ("cargo test 2>&1 | grep ok", "test parse::case_§ ... ok", cargo(0)),
        ("bun test --reporter=spec", "(pass) adds § [0.10ms]", "30 pass".into()),
        ("VERBOSE=1 bun test", "(pass) adds § [0.10ms]", "30 pass".into()),
    ] {
        assert_whole(command, &(numbered(0..30, step) + &end));
    }
    let names = numbered(0..30, "(pass) adds § [0.10ms]");
    assert_whole("npm test", &format!("> app@1.0.0 test\n> bun test --verbose\n{names}30 pass"));
    assert_whole("pytest -v", &(numbered(0..600, "tests/a.py::test_§ PASSED") + "600 passed in 3s"));
}

#[test]
fn row_69_hits_stay_and_their_context_goes() {
    for (command, heading, hit, context) in [
        ("grep -rn -C4 catch src", "--", "src/m§.ts:40:} catch { // §", "src/m§.ts-41-"),
        ("grep -r -i -C4 CATCH src", "--", "src/m§.ts:} catch { // §", "src/m§.ts-"),
        (r"rg --heading -n -C4 '\}\s\w+'", "\nsrc/m§.ts", "40:} catch { // §", "41-"),
        ("make | grep -A8 catch", "--", "could not catch signal §", ""),
    ] {
        // Context that is all different, and more than there is room for.
        let around = |n: usize| -> String {
            (0..8)
                .map(|k| {
                    format!(
                        "{context}  {} {} {}\n",
                        name(n * 8 + k),
                        name(n + k),
                        name(k * 999 + n).repeat(6)
                    )
                })
                .collect()
        };
        let wanted = |n: usize| format!("{heading}\n{hit}\n").replace('§', &n.to_string());
        let output: String = (0..90).map(|n| wanted(n) + &around(n)).collect();
        let shown = Session::new().run(command, &output);
        assert!(shown.len() < output.len() * 3 / 4, "{command}");
        for n in 0..90 {
            assert!(shown.contains(wanted(n).trim_start_matches(['-', '\n'])), "{command}: {n}");
        }
    }
}

#[test]
fn row_69_a_linters_findings_stay_and_so_does_the_end_of_too_many() {
    assert_whole("flake8", &numbered(0..400, "src/app.py:§:80: E501 line too long"));
    let note = "\n[Showing the last 2000 lines. Full output: /tmp/out.log]";
    let shown = Session::new().run("rg -n x", &(numbered(0..2_000, "src/app.py:§: x = the_value") + note));
    assert!(shown.contains(note) && shown.len() < 25_000);
}

#[test]
fn row_69_findings_stay_and_the_code_that_they_quote_goes() {
    let heading = |n: usize| match n {
        110 | 900 => format!("F{n} Undefined name `{}`\n  --> src/m{n}.py:12:5\n", name(n)),
        _ => format!("UP031 Use format specifiers\n  --> src/m{n}.py:12:5\n"),
    };
    let finding = |n: usize| {
        let code =
            |k: usize| format!("1{k} |     {} = {}({})\n", name(n * 9 + k), name(n * 77 + k), name(n + k));
        format!("{}   |\n{}   |\nhelp: Replace it\n\n", heading(n), (0..6).map(code).collect::<String>())
    };
    let shown = |findings: usize| {
        let output = (0..findings).map(finding).collect::<String>() + &format!("Found {findings} errors.");
        Session::new().run("ruff check | cat", &output)
    };
    let some = shown(150);
    assert!((0..150).all(|n| some.contains(&heading(n))), "{some}");
    assert!(some.contains(&finding(0)) && !some.contains(&finding(120)));
    let too_many = shown(1_000);
    assert!(too_many.contains(&heading(900)) && !too_many.contains(&heading(899)));
}

#[test]
fn row_69_a_failure_keeps_its_whole_report() {
    let stack = numbered(0..9, "      at step (lib/runner.js:§:1)");
    for (passed, report, end) in [
        ("  ✓ ¤ ¤ ¤ (3ms)", format!("  §) cart\n\n    Error: toEqual failed\n\n{stack}    Expected: 4§\n    Received: 3§\n"), "400 passed"),
        ("--- PASS: Test¤ (0.00s)", "    a_test.go:9: got 3§\n        want 4§\n--- FAIL: TestCart§ (0.00s)\n".into(), "FAIL a 0.1s"),
        ("test ¤ ... ok", "thread 'a§' panicked at a.rs:1:1:\nassertion failed\n  left: [\n    3§,\n]\n right: [\n    4§,\n]\n".into(), "400 passed"),
        ("  ✓ ¤", "§) the cart\n  when it is full\n  and paid for\n    wanted the total 4§\n    but it was 3§\n".into(), "400 passing\n14 failing"),
        ("linking object 7 of ¤", "a.c:§:1: error: wrong type\n    § | f(x);\n      |   ^\nnote: expected int\n".into(), "Stop."),
    ] {
        let passing = |from: usize| -> String { (from..from + 200).map(|n| passed.replace('¤', &name(n)) + "\n").collect() };
        let reports = numbered(0..14, &report);
        let shown = Session::new().run("check 2>&1 | cat", &[&passing(0), &reports, &passing(200), end].concat());
        assert!(shown.contains(&reports) && !shown.contains(&name(250)), "{shown}");
    }
}

#[test]
fn row_69_a_line_that_is_like_no_other_stays() {
    let notice = "The schema changed: run ./migrate before you start the server\n";
    assert!(Session::new().run("make", &[&log(0..200), notice, &log(200..400)].concat()).contains(notice));

    let pod =
        |n: usize| format!("{}  1/1  {}  {n}h\n", name(n), if n == 200 { "Evicted" } else { "Running" });
    let shown = Session::new().run("kubectl get pods", &(0..400).map(pod).collect::<String>());
    assert!(shown.contains(&pod(200)) && !shown.contains(&pod(150)));
}

#[test]
fn row_69_a_report_arrives_whole_from_any_tool() {
    let paragraph = |n: usize| (0..40).map(|k| name(n * 40 + k) + " ").collect::<String>() + "\n\n";
    let report: String = (0..160).map(paragraph).collect();
    let mut session = Session::new();
    let pos = session.turn("second_opinion", json!({}), report.as_str(), false);
    assert!(report.len() > 48_000 && session.shown(pos) == report);

    let finding = |n| {
        format!(
            "Finding {n}\nWhere: src/m{n}.ts\nWhat: {}\n\n",
            if n == 50 { "we refund every order twice" } else { "a poor name" }
        )
    };
    let shown = session.run("review-agent --print", &(0..100).map(finding).collect::<String>());
    assert!(shown.contains(&finding(50)), "{shown}");
}

#[test]
fn row_69_a_history_of_patches_stays_whole() {
    assert_whole("git log -p", &numbered(0..200, "commit §\n@@ -1 +1 @@\n-let limit = §;\n+let limit = 1§;"));
}

#[test]
fn row_70_rows_that_end_in_a_carriage_return_stay() {
    for row in [
        "§,31,7.50",
        "東京,§,大阪",
        "Иванов §",
        "sensor § ok",
        "§%",
        "row §,§%",
        "decile §: §%",
        "growth §% in 2020",
        "a §% 1/300/2020",
        "north\t§%\t§/100",
    ] {
        assert_whole("unzip -p export.zip", &numbered(0..100, row).replace('\n', "\r"));
    }
    let falling: String = (0..100).rev().map(|left| format!("battery {left}%\r")).collect();
    assert_whole("./readings", &falling);
    for frame in [
        "Receiving objects: §% (§/100), 1.§ MiB",
        "§%|███   | §/100 [00:01<00:02]",
        "[####   ] §%",
        "取得中 §%",
    ] {
        let shown = Session::new().run("fetch", &numbered(0..101, frame).replace('\n', "\r"));
        assert!(shown.starts_with(&frame.replace('§', "100")), "{shown}");
    }
}
