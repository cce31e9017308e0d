//! Files as people have them, broken ones, and endless ones.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::{Ran, Sandbox};

#[test]
fn a_bom_crlf_and_blank_lines_change_nothing() {
    let sandbox = Sandbox::new();
    let clean = sandbox.session("s").task(3).text();
    sandbox.write("clean.jsonl", &clean);
    sandbox
        .write("saved.jsonl", format!("\u{feff}{}{}", "\r\n".repeat(2_000), clean.replace('\n', "\r\n\r\n")));
    let saved = sandbox.run(&["replay", "saved.jsonl", "--json"]);
    assert_eq!(
        (&saved.json()["totals"], &*saved.err),
        (&sandbox.json(&["replay", "clean.jsonl"])["totals"], "")
    );
}

#[test]
fn row_33_broken_lines_are_named_and_the_rest_is_read() {
    let sandbox = Sandbox::new();
    let text = sandbox.session("s").task(3).text();
    let (header, entries) = text.split_once('\n').unwrap();
    let nested = format!("{{\"type\":\"custom\",\"data\":{}", "[".repeat(1_000_000));
    let half_a_character = &"{\"type\":\"message\",\"text\":\"é".as_bytes()[..27];
    sandbox.write(
        "s.jsonl",
        [header.as_bytes(), half_a_character, nested.as_bytes(), entries.as_bytes()].join(&b'\n'),
    );
    let ran = sandbox.run(&["replay", "s.jsonl", "--json"]);
    ran.complains(0, "s.jsonl: line 2: ");
    ran.complains(0, "s.jsonl: line 3: ");
    assert_eq!(ran.json()["totals"]["requests"], 4);
    assert_eq!(ran.json()["sessions"][0]["skippedLines"][1]["line"], 3);
}

#[test]
fn a_bad_file_does_not_stop_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("all/deep/er/a.jsonl", sandbox.session("a").task(1).text());
    sandbox.write("all/b.jsonl", sandbox.session("b").wait(99).task(2).text());
    sandbox.write("all/unanswered.jsonl", sandbox.session("c").text());
    sandbox.write("all/bad.jsonl", "name,age\n");
    sandbox.write("all/notes.txt", "not looked at");
    let ran = sandbox.run(&["replay", "all", "all/b.jsonl", "gone.jsonl", "--json"]);
    ran.complains(3, "bad.jsonl: not a Pi or oh-my-pi session: line 1");
    ran.complains(3, "skipped gone.jsonl");
    let report = ran.json();
    assert_eq!(
        (&report["totals"]["requests"], report["skippedFiles"].as_array().unwrap().len()),
        (&json!(5), 2)
    );
}

#[test]
fn with_nothing_to_replay_it_fails() {
    let sandbox = Sandbox::new();
    sandbox.run(&["replay", "."]).complains(1, "found no session");
    sandbox.run(&["replay", "gone.jsonl"]).complains(1, "error: gone.jsonl: ");
    sandbox.write("s.jsonl", sandbox.session("s").text());
    sandbox.run(&["replay", "s.jsonl"]).complains(1, "found no reply");
}

/// Feeds `start`, and then `repeated` until the command stops reading.
fn endless(start: &str, repeated: &str) -> Ran {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["replay", "-"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let chunk = repeated.repeat(1 << 16);
    input.write_all(start.as_bytes()).unwrap();
    while input.write_all(chunk.as_bytes()).is_ok() {}
    Ran::from(child.wait_with_output().unwrap())
}

#[test]
fn endless_input_is_refused() {
    let header = "{\"type\":\"session\",\"id\":\"s\"}\n";
    endless("", "yes\n").complains(1, "not a Pi or oh-my-pi session: line 1");
    endless(header, "x\n").complains(1, "limit of 2000000 lines");
    endless(header, "x").complains(1, "line 2: longer than the limit of 256 MiB");
}

#[test]
fn a_huge_file_is_refused_unread() {
    let sandbox = Sandbox::new();
    fs::File::create(sandbox.path("huge.jsonl")).unwrap().set_len((1 << 30) + 1).unwrap();
    sandbox.run(&["memory", "huge.jsonl"]).complains(1, "huge.jsonl: larger than the limit of 1 GiB");
}

#[test]
fn the_page_replaces_only_a_page() {
    let sandbox = Sandbox::new();
    let text = sandbox.session("s").task(1).text();
    let files = [sandbox.write("s.jsonl", &text), sandbox.write("backup", &text)];
    fs::hard_link(&files[0], sandbox.path("link.html")).unwrap();
    for target in ["s.jsonl", "backup", "link.html", "new.jsonl", ".", "no/such.html"] {
        sandbox.run(&["replay", "s.jsonl", "--html", target]).complains(1, target);
    }
    assert!(files.iter().all(|file| fs::read_to_string(file).unwrap() == text));
    for _ in 0..2 {
        assert!(sandbox.run(&["replay", "s.jsonl", "--html", "page.html"]).out.contains("Wrote page.html"));
    }
}
