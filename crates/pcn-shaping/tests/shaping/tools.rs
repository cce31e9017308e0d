//! A tool is known by what it does, whatever it is called.

use om_session::{Block, Body, Content, Json, Message, Role, ToolOutcome};
use serde_json::{Value, json};

use crate::{Session, log};

fn stays(tool: &str, arguments: Value) -> bool {
    let mut session = Session::new();
    let pos = session.turn(tool, arguments, log(0..2_000), false);
    session.shown(pos) == log(0..2_000)
}

#[test]
fn row_51_reads_edits_and_reports_stay_whole_under_any_name() {
    let device = |tool: &str, arguments: Value| json!({"path": format!("xd://{tool}"), "content": arguments.to_string()});
    for (tool, arguments, is_whole) in [
        ("Read", json!({"file_path": "a.rs"}), true),
        ("mcp__files__read_file", json!({"path": "a.rs"}), true),
        ("MultiEdit", json!({"file_path": "a.rs"}), true),
        ("edit", json!({"input": "[a.rs#1A2B]\nPUT 1:\n+x"}), true),
        ("subagent", json!({"task": "Review it"}), true),
        ("write", json!({"path": "a.rs", "content": ""}), true),
        ("write", device("recall", json!({"id": "r0123456789"})), true),
        ("write", device("mcp__ci__job_log", json!({"job": 7})), false),
        ("powershell", json!({"command": "Get-Content a.rs"}), true),
        ("Bash", json!({"command": "make"}), false),
    ] {
        assert_eq!(stays(tool, arguments.clone()), is_whole, "{tool} {arguments}");
    }
}

#[test]
fn row_51_a_read_through_the_shell_stays_whole() {
    for (command, is_whole) in [
        ("cat -n src/a.rs", true),
        ("(cd src && sed -n '1,2000p' a.rs)", true),
        ("nl -ba a.go | sed -n '1,2000p'; echo done", true),
        ("for f in src/*.rs; do echo $f; cat $f; done", true),
        ("git -C repo log -p -5", true),
        ("sed -n 1,2000p server.log", true),
        ("tail -n 2000 server.log", false),
        ("cargo test 2>&1 | tail -2000", false),
        ("cat > run.py <<EOF\nprint(1)\nEOF\npython run.py", false),
        ("sed -i s/a/b/ x.c && make", false),
    ] {
        assert_eq!(stays("bash", json!({"command": command})), is_whole, "{command}");
    }
}

#[test]
fn row_51_a_script_is_shaped_by_what_its_calls_did() {
    for (tool, arguments, is_whole) in [
        ("bash", json!({"command": "make"}), false),
        ("bash", json!({"command": "cat a.rs"}), true),
        ("read", json!({"path": "a.rs"}), true),
    ] {
        let mut session = Session::new();
        session.append(Body::call("c", "codemode", json!({"code": "…"})));
        let calls =
            json!({"complete": true, "calls": [{"name": tool, "arguments": arguments, "status": "ok"}]});
        let outcome = ToolOutcome {
            call_id: "c".into(),
            tool: "codemode".into(),
            nested_calls: Some(Json::of(&calls)),
            ..ToolOutcome::default()
        };
        let content = Content(vec![Block::text("Script completed"), Block::text(log(0..900))]);
        let pos = session.append(Body::Message(Message { role: Role::ToolResult(outcome), content }));
        session.shape(pos);
        let shown = session.shown(pos);
        assert!(shown.starts_with("Script completed\n"));
        assert_eq!(shown.ends_with(&log(0..900)), is_whole, "{tool} {arguments}");
    }
}

#[test]
fn a_result_with_an_image_stays() {
    let mut session = Session::new();
    session.turn("browser", json!({}), Content(vec![Block::text(log(0..900)), Block::Image]), false);
    assert_eq!(session.credited(), []);
}
