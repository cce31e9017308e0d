//! Calls as the hosts store them, and what each is taken to have done.

use om_tools::{Activity, Call, Change, FilePath, Lines, Output, TodoState, ToolKind, Vocabulary};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const CWD: &str = "/home/me/shop";

fn call(name: &str, arguments: Value) -> Activity {
    answered(name, arguments, Value::Null)
}

fn answered(name: &str, arguments: Value, details: Value) -> Activity {
    Vocabulary::default().describe(Call { details: &details, ..Call::new(name, &arguments) }, CWD)
}

fn bash(line: &str) -> Activity {
    call("bash", json!({"command": line}))
}

fn reads(activity: &Activity) -> String {
    let described = activity.reads.iter().map(|read| {
        let path = read.path.as_ref().map_or("?", FilePath::short);
        match read.lines {
            Lines::All => path.to_owned(),
            Lines::Range { first, last } => {
                format!("{path}:{first}-{}", last.map_or(String::new(), |n| n.to_string()))
            }
            Lines::Unknown => format!("{path}:?"),
        }
    });
    described.collect::<Vec<_>>().join(" ")
}

fn changed(activity: &Activity) -> String {
    activity.files_changed().map(FilePath::short).collect::<Vec<_>>().join(" ")
}

#[test]
fn row_50_paths_are_resolved_against_the_working_folder() {
    let path = |text| FilePath::new(text, CWD);
    for spelling in ["./src/a.rs", "src//a.rs", "/home/me/shop/src/a.rs", "../shop/x/../src/a.rs"] {
        assert_eq!(path(spelling), path("src/a.rs"));
        assert_eq!(path(spelling).short(), "src/a.rs");
    }
    assert_eq!(path(".").short(), ".");
    assert_eq!(path("../shopping/a").short(), "/home/me/shopping/a");
    for other in [".", "src/", "Cargo.toml"] {
        assert!(!path(other).may_be(&path("crates/x/Cargo.toml")));
    }
    assert!(path("~/shop/a.rs").may_be(&path("a.rs")));
    assert!(FilePath::new("a.rs", "").may_be(&path("a.rs")));
    for spelling in [r"src\a.rs", r"c:\shop\src\a.rs", "/c/shop/src/a.rs", r"\\?\C:\shop\src\a.rs"] {
        assert_eq!(FilePath::new(spelling, r"C:\shop").short(), "src/a.rs");
    }
}

#[test]
fn notes_and_temporary_files_are_scratch() {
    for (path, scratch) in
        [("/tmp/x.py", true), ("NOTES.md", true), ("todo/app.py", false), ("../lib/a.rs", false)]
    {
        assert_eq!(FilePath::new(path, CWD).is_scratch(), scratch, "{path}");
    }
    assert!(!FilePath::new("a.rs", "/tmp/project").is_scratch());
}

#[test]
fn shell_lines_that_read() {
    for (line, expected) in [
        ("cat -n a.rs 'my file.rs'", "a.rs my file.rs"),
        ("cd src && sed -n '10,20p' a.rs", "src/a.rs:10-20"),
        ("(cd src; head -n 5 a.rs); head b.rs 2>/dev/null", "src/a.rs:1-5 b.rs:1-10"),
        ("nl -ba a.go | sed -n '1,80p'; echo done", "a.go:1-80"),
        ("tail -n +100 a.rs | head -50", "a.rs:100-149"),
        ("git -C lib show HEAD~1:a.rs", "lib/a.rs"),
        ("for f in src/*.rs; do echo $f; cat \"$f\"; done", "?"),
        ("bash -lc \"tail -20 a.rs\"", "a.rs:?"),
        ("cd $DIR && cat a.rs", "?"),
        ("cat a.txt | grep needle", ""),
        ("echo $(cat a.txt)", ""),
        ("git log | tail -500", ""),
    ] {
        let activity = bash(line);
        assert_eq!(reads(&activity), expected, "{line}");
        assert!(activity.only_looks(), "{line}");
    }
    assert!(bash("cd src && cat a.rs | head -3").only_read().is_some());
    assert!(bash("cat a.rs; ls").only_read().is_none());
}

#[test]
fn shell_lines_that_change_only_the_files_that_they_name() {
    for (line, expected) in [
        ("sed -ri 's/a/b/' a.rs b.rs", "a.rs b.rs"),
        ("sed -i '' -e s/a/b/ a.rs", "a.rs"),
        ("cd src && echo x >>a.rs", "src/a.rs"),
        ("echo x | tee -a a.rs >/dev/null", "a.rs"),
        ("{ echo a; echo b; } > a.rs", "a.rs"),
        ("mv a.rs b.rs; cp c.rs /tmp/c", "a.rs b.rs /tmp/c"),
        ("git add -A && git status", ""),
    ] {
        let activity = bash(line);
        assert_eq!(changed(&activity), expected, "{line}");
        assert!(!activity.may_change_others && activity.reads.is_empty(), "{line}");
    }
    let written = bash("cat > run.py <<'EOF'\nprint('it)s $(rm x)')\nEOF");
    assert_eq!(written.changes[0].change, Change::Write("print('it)s $(rm x)')\n".into()));
    assert!(!written.may_change_others);
    assert!(bash("rm -r src/").may_have_changed(&FilePath::new("src/a.rs", CWD)));
    assert!(!bash("rm -r src/").may_have_changed(&FilePath::new("src2/a.rs", CWD)));
}

#[test]
fn whatever_is_not_known_to_only_look_may_change_any_file() {
    for line in [
        "make",
        "(git stash)",
        "git -c a=b rebase main",
        "git checkout -b x other",
        "echo \"$(./generate)\"",
        "sed -i s/a/b/ src/*.rs",
        "rg -l old | xargs sed -i s/old/new/",
        "find . -name '*.o' -delete",
        "python3 - <<'EOF'\nopen('a','w')\nEOF",
        "echo 'unclosed",
        "make <<-'' <<a \\",
        "99999999999>a",
    ] {
        assert!(bash(line).may_change_others, "{line}");
    }
    assert!(call("deploy", json!({})).may_change_others);
}

#[test]
fn a_command_is_found_behind_what_launches_it() {
    let activity =
        bash("cd api && CI=1 timeout 60 uv run python -m pytest -xv \"a b.py\" 2>&1 | tail -5; serve &");
    let [_, pytest, tail, serve] = &activity.commands[..] else { panic!("{activity:?}") };
    assert_eq!(pytest.program, "pytest");
    assert_eq!(pytest.arguments, ["-xv", "a b.py"]);
    assert_eq!(pytest.variables, ["CI=1"]);
    assert_eq!(pytest.folder.as_ref().unwrap().short(), "api");
    assert!(pytest.output == Output::Piped && pytest.has_option(&["-v"]) && !pytest.only_looks);
    assert!(tail.only_looks && !tail.background && serve.background);
    let commit = bash("git commit -m \"$(cat <<'EOF'\nIt's done (at last)\nEOF\n)\"");
    assert_eq!(commit.commands.last().unwrap().subcommand(), Some("commit"));
}

#[test]
fn searches_and_diffs() {
    let search = |line| bash(line).searches.pop().map(|search| (search.pattern, search.shows_matching_lines));
    assert_eq!(search(r#"rg -n -C 3 "cat\|dog; fish" src | head"#), Some((r"cat\|dog; fish".into(), true)));
    assert_eq!(search("git grep -e a -e b"), Some(("a|b".into(), true)));
    assert_eq!(search("curl api | grep -v '^$'"), Some(("^$".into(), false)));
    assert!(bash("git -C repo diff 2>&1 | head -900").shows_diff && bash("git log -p").shows_diff);
    assert!(!bash("git diff --stat").shows_diff && !bash("git diff | wc -l").shows_diff);
}

#[test]
fn row_51_reads_in_each_hosts_spelling() {
    for (name, arguments, expected) in [
        ("Read", json!({"file_path": "/home/me/shop/a.rs"}), "a.rs"),
        ("read", json!({"path": "@a.rs", "offset": 5, "limit": 10}), "a.rs:5-14"),
        ("read", json!({"path": "a.rs:50+150:raw"}), "a.rs:50-199"),
        ("read", json!({"path": "a.rs:5-16,960-973"}), "a.rs:?"),
        ("powershell", json!({"command": r"Get-Content -Path src\a.rs -TotalCount 40"}), "src/a.rs:1-40"),
        ("bash", json!({"command": "cat a.rs", "cwd": "lib"}), "lib/a.rs"),
        ("write", json!({"path": "xd://mcp__fs_read_file", "content": r#"{"path": "a.rs"}"#}), "a.rs"),
    ] {
        let activity = call(name, arguments);
        assert_eq!(reads(&activity), expected);
        assert!(activity.only_looks() && activity.only_read().is_some(), "{activity:?}");
    }
}

#[test]
fn row_51_edits_in_each_hosts_spelling() {
    let pair = json!({"oldText": "a", "newText": "b"});
    for edits in [json!([pair]), pair.clone(), json!(json!([pair]).to_string())] {
        let activity = call("edit", json!({"path": "a.rs", "edits": edits}));
        assert!(
            matches!(&activity.changes[0].change, Change::Replace(all) if all[0].old == "a" && all[0].new == "b")
        );
    }
    let hashline = "*** Begin Patch\n[a.rs#1A2B]\nPUT 3.=3:\n+[x#12]\n[b.rs#FFFF]\nMV c.rs\n*** End Patch";
    let activity = call("edit", json!({"input": hashline}));
    assert_eq!(changed(&activity), "a.rs b.rs c.rs");
    assert_eq!(activity.changes[0].change, Change::Patch("PUT 3.=3:\n+[x#12]".into()));
    let codex = "*** Begin Patch\n*** Add File: n.rs\n+new\n*** Delete File: o.rs\n*** End Patch";
    let activity = call("apply_patch", json!({"input": codex}));
    let changes: Vec<_> = activity.changes.into_iter().map(|change| change.change).collect();
    assert_eq!(changes, [Change::Write("new\n".into()), Change::Remove]);
}

#[test]
fn row_51_a_wrapped_call_is_known_by_the_tools_inside() {
    let device = call("write", json!({"path": "xd://mcp__jira_search", "content": "{}"}));
    assert_eq!((&*device.tool, device.kind, device.changes.len()), ("mcp__jira_search", ToolKind::Other, 0));

    let script = |complete: bool| {
        let nested_calls = json!({"complete": complete, "calls": [
            {"name": "read", "arguments": {"path": "a.rs"}, "status": "ok"},
            {"name": "write", "arguments": {"path": "b.rs", "content": ""}, "status": "ok"},
            {"name": "write", "arguments": {"path": "c.rs", "content": ""}, "status": "error"},
        ]});
        let call = Call { nested_calls: &nested_calls, ..Call::new("codemode", &Value::Null) };
        Vocabulary::default().describe(call, CWD)
    };
    assert_eq!((&*reads(&script(true)), &*changed(&script(true))), ("a.rs", "b.rs"));
    assert!(!script(true).may_change_others && script(false).may_change_others);
    assert!(script(true).only_read().is_none());
}

#[test]
fn questions_have_the_persons_answers_and_no_others() {
    let asked = json!({"questions": [{"id": "db", "question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}]});
    let answer = |details| answered("ask", asked.clone(), details).questions.remove(0).answer;
    assert_eq!(answer(json!({"selectedOptions": ["B"], "note": "for now"})).unwrap(), "B; for now");
    assert_eq!(answer(json!({"answers": [{"id": "db", "label": "A"}]})).unwrap(), "A");
    assert_eq!(answer(json!({"selectedOptions": ["A"], "timedOut": true})), None);
    let pi = answered("question", json!({"question": "Go?", "options": ["yes"]}), json!({"answer": "yes"}));
    assert_eq!(pi.questions[0].answer.as_deref(), Some("yes"));
}

#[test]
fn todo_lists_come_from_the_details_or_the_arguments() {
    for activity in [
        answered(
            "todo",
            json!({}),
            json!({"phases": [{"tasks": [{"content": "Ship", "status": "completed"}]}]}),
        ),
        answered("chores", json!({}), json!({"todos": [{"text": "Ship", "done": true}]})),
        call("TodoWrite", json!({"todos": [{"content": "Ship", "status": "completed"}]})),
    ] {
        let todos = activity.todos.unwrap();
        assert_eq!((&*todos[0].text, todos[0].state), ("Ship", TodoState::Done));
    }
}

/// Without the limits, each of these overflows the stack or never ends.
#[test]
fn deep_nesting_is_refused() {
    let forms = [
        ("(", ")"),
        ("{ ", "; }"),
        ("$(", ")"),
        ("${a[", "]}"),
        ("$((", "))"),
        ("if echo fi; then ", "; fi"),
        ("while ", "; do a; done"),
        ("case a in a) ", ";; esac"),
        ("<(", ")"),
        ("\"$(a ')' ", ")\""),
        ("f() ", ""),
        ("coproc ", ""),
    ];
    for (open, close) in forms {
        for depth in [3, 7, 30, 90, 900, 20_000] {
            for close in [close, ""] {
                let line = format!("{}make{}; make", open.repeat(depth), close.repeat(depth));
                assert!(bash(&line).may_change_others, "{open} {depth}");
            }
        }
    }
    assert!(bash(&format!("[[ {} a ]]", "! ".repeat(3_000))).may_change_others);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_line_panics(parts in prop::collection::vec(prop::sample::select(vec![
        "cat ", "sed -n ", "head -", "cd ", "git ", "a", "é", " ", "\n", "'", "\"", "`", "\\", "$", "$(", "${", "(", ")",
        "{", "}", "<<", "<<-", "<<''", "$((", "$[", "]", "@(", "EOF", "<", ">", "|", "&", ";", "~", "#", "99999999999999999999", "env ", "sh -c ",
    ]), 0..14)) {
        let line = parts.concat();
        prop_assert_eq!(bash(&line).command_line, Some(line));
    }
}
