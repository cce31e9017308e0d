use std::process::Stdio;

use om_session::Body;

use crate::{Ran, Sandbox};

#[test]
fn help_and_completions_name_every_command() {
    let sandbox = Sandbox::new();
    for args in [&["--help"][..], &["completions", "bash"], &["completions", "zsh"], &["completions", "fish"]]
    {
        let out = sandbox.run(args).out;
        assert!(
            ["replay", "memory", "recall", "stats", "doctor"].iter().all(|name| out.contains(name)),
            "{args:?}"
        );
    }
}

#[test]
fn bad_usage_ends_with_2_and_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.run(&["replay", "--window", "big"]).complains(2, "200k");
    sandbox.run(&["replay", "--prices", "3,15"]).complains(2, "four prices");
    sandbox.run(&["replay", "--prices", "3,15,NaN,1"]).complains(2, "four prices");
    sandbox.run(&["replay", "--prices", "3,15,3.75,0.3"]).complains(2, "the order");
    sandbox.run(&["replay", "--cache-lifetime", "5"]).complains(2, "unit");
    sandbox.run(&[]).complains(2, "Usage");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::of(sandbox.command(&["sample"]).stdout(writer));
    assert_eq!((ran.code, &*ran.err), (0, ""));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = Stdio::from(std::fs::File::create("/dev/full").unwrap());
    Ran::of(Sandbox::new().command(&["sample"]).stdout(full)).complains(1, "cannot write the output");
}

#[test]
fn colour_reaches_a_pipe_only_when_forced() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", sandbox.session("s").task(2).text());
    assert!(!sandbox.run(&["replay", "s.jsonl"]).out.contains('\x1b'));
    assert!(Ran::of(sandbox.command(&["replay", "s.jsonl"]).env("CLICOLOR_FORCE", "1")).out.contains('\x1b'));
}

#[test]
fn row_36_session_text_cannot_act_on_the_terminal() {
    let sandbox = Sandbox::new();
    let evil = "needle \x1b]0;title\x07\x1b[2J\u{9b}31m\u{202e} end";
    let session = sandbox
        .session("a")
        .add(Body::user(evil))
        .add(om_ledger::pin(evil))
        .work(50)
        .add(Body::reply("Done"));
    sandbox
        .write("all/a.jsonl", session.text() + "{\"type\":\"x\",\"id\":\"z\",\"parentId\":\"\\u001b[2J\"}\n");
    sandbox.write("all/b.jsonl", sandbox.session("b").wait(9_000).task(1).text());
    let commands: [&[&str]; 5] = [
        &["replay", "all"],
        &["replay", "all/a.jsonl", "--full", "--window", "32k"],
        &["memory", "all/a.jsonl"],
        &["recall", "needle", "-s", "all/a.jsonl"],
        &["recall", "00000001", "-s", "all/a.jsonl", "--json"],
    ];
    for args in commands {
        let Ran { out, err, .. } = sandbox.run(args);
        assert!(out.contains("needle"), "{args:?}: {out}{err}");
        assert!(!(out + &err).contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{args:?}");
    }
    let exact = sandbox.json(&["memory", "all/a.jsonl"]);
    assert_eq!(exact["pins"][0]["content"], evil);
}
