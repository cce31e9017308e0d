//! Session files as the hosts write them, and as they get damaged.

use om_session::*;
use serde_json::json;

const HEADER: &str = r#"{"type":"session","version":3,"id":"s","cwd":"/p"}"#;

fn said(id: &str, parent: Option<&str>, text: &str) -> String {
    json!({"type": "message", "id": id, "parentId": parent, "message": {"role": "user", "content": text}})
        .to_string()
}

fn texts(file: SessionFile) -> Vec<String> {
    let branch: Branch = file.branch.into_iter().collect();
    branch.view().map(|item| item.content.text().into_owned()).collect()
}

#[test]
fn the_branch_ends_at_the_last_line() {
    let text =
        [HEADER, &said("a", None, "root"), &said("b", Some("a"), "left"), &said("c", Some("a"), "right")]
            .join("\n");
    assert_eq!(texts(SessionFile::parse(&text).unwrap()), ["root", "right"]);
}

#[test]
fn a_bom_crlf_and_blank_lines_change_nothing() {
    let lines = [HEADER, &said("a", None, "one"), &said("b", Some("a"), "two")];
    let saved = SessionFile::parse(&format!("\u{feff}{}\r\n", lines.join("\r\n \r\n"))).unwrap();
    assert_eq!(saved.branch, SessionFile::parse(&lines.join("\n")).unwrap().branch);
    assert_eq!((saved.skipped, saved.header.cwd.as_str()), (vec![], "/p"));
}

#[test]
fn row_31_a_lone_surrogate_is_read() {
    let line = r#"{"type":"message","id":"a","message":{"role":"user","content":"\ud83d \ud83d\ude00 \\ud83d \uDC00"}}"#;
    let branch: Branch = [Entry::from_json(line).unwrap()].into_iter().collect();
    assert_eq!(branch.source(0).unwrap().content.text(), "\u{fffd} 😀 \\ud83d \u{fffd}");
}

#[test]
fn row_33_damage_is_named_and_the_rest_is_read() {
    let text = [
        HEADER,
        &said("a", None, "one"),
        r#"{"type":"message","id":"b","parentId":"a","message":{"role":"user","content":null}}"#,
        r#"{"type":"message","id":"c","parentId":"b","message":{"role":"oracle","content":[{"type":"hologram"},{"type":"text","text":"two"}]}}"#,
        r#"{"type":"from_the_future","id":"d","parentId":"c"}"#,
        r#"{"type":"message","id":"e","parentId":"d","message":{"role":"user","content":7}}"#,
        r#"{"type":"message","id":"f","parentId":"e","mess"#,
        &said("g", Some("f"), "three"),
    ];
    let file = SessionFile::parse(&text.join("\n")).unwrap();
    assert_eq!(file.skipped.iter().map(|skipped| skipped.line).collect::<Vec<_>>(), [6, 7, 8]);
    assert_eq!(file.branch.iter().map(|entry| entry.id.as_str()).collect::<String>(), "abcdeg");
    assert_eq!(texts(file), ["one", "", "two", "three"]);
}

#[test]
fn row_33_format_1_counts_its_cut_from_the_header() {
    let message = |text| json!({"type": "message", "message": {"role": "user", "content": text}}).to_string();
    let cut = r#"{"type":"compaction","summary":"s","firstKeptEntryIndex":2}"#;
    let text = [r#"{"type":"session","id":"s"}"#, &message("cut"), &message("kept"), cut, &message("new")]
        .join("\n");
    assert_eq!(texts(SessionFile::parse(&text).unwrap()), ["kept", "new"]);
}

#[test]
fn omp_has_a_title_line_and_a_reset() {
    let reset = r#"{"type":"reset_boundary","id":"r","parentId":"a"}"#;
    let text = [
        r#"{"type":"title","title":"t"}"#,
        HEADER,
        &said("a", None, "old"),
        reset,
        &said("b", Some("r"), "new"),
    ];
    assert_eq!(texts(SessionFile::parse(&text.join("\n")).unwrap()), ["new"]);
}

#[test]
fn a_summary_that_only_points_to_omps_archive_is_no_summary() {
    for (key, summary) in [("snapcompact", ""), ("openaiRemoteCompaction", ""), ("other", "See below")] {
        let line =
            json!({"type": "compaction", "id": "a", "summary": "See below", "preserveData": {key: {}}});
        let body = Entry::from_json(&line.to_string()).unwrap().body;
        assert!(matches!(body, Body::Compaction(cut) if cut.summary == summary), "{key}");
    }
}

#[test]
fn another_kind_of_file_is_refused() {
    let error = SessionFile::parse("name,age\n1,2").unwrap_err();
    assert!(error.to_string().starts_with("not a Pi or oh-my-pi session: line 1"), "{error}");
}

#[test]
fn row_30_image_data_is_not_text() {
    let content = json!([{"type": "image", "data": "A".repeat(100_000), "mimeType": "image/png"}]);
    let line = json!({"type": "message", "id": "a", "message": {"role": "user", "content": content}});
    let branch: Branch = [Entry::from_json(&line.to_string()).unwrap()].into_iter().collect();
    assert!((1_600..1_610).contains(&branch.shown_tokens(0).0));
}

#[test]
fn our_edit_changes_what_is_shown_and_theirs_changes_the_source() {
    let mut branch = Branch::default();
    let at = Timestamp::UNIX_EPOCH;
    branch.append(Body::user("original"), at);
    let target = branch.entry(0).id.clone();
    let edit = |content, own| Body::Edit(Edit { target: target.clone(), content, own });
    branch.append(edit(Some(Content(vec![Block::Kept(0), Block::text("ours")])), Some(Json::of(&1))), at);
    assert_eq!(branch.shown(0).unwrap().content.text(), "original\nours");
    assert_eq!(branch.source(0).unwrap().content.text(), "original");
    branch.append(edit(None, None), at);
    assert!(branch.source(0).is_none() && branch.shown(0).is_none());
}

#[test]
fn what_we_write_we_read_back() {
    let mut branch = Branch::default();
    for body in [
        Body::user("hi"),
        Body::call("c", "bash", json!({"command": "ls"})),
        Body::result("c", "bash", "out", true),
        Body::assistant(
            Content(vec![
                Block::Thinking { text: "hm".into(), signed: true },
                Block::Native(Json::of(&"sig")),
            ]),
            Usage::default(),
        ),
        Body::record("kind", &json!({"a": 1})),
        Body::Edit(Edit { target: "00000003".into(), content: Some("new".into()), own: None }),
        Body::Compaction(Compaction { summary: "s".into(), ..Compaction::default() }),
        Body::Spend(Spend { kind: "k".into(), dollars: 0.5, ..Spend::default() }),
    ] {
        let pos = branch.append(body, Timestamp::UNIX_EPOCH);
        let entry = branch.entry(pos);
        assert_eq!(&Entry::from_json(&serde_json::to_string(entry).unwrap()).unwrap(), entry);
    }
}

#[test]
fn deep_nesting_costs_neither_the_entry_nor_the_stack() {
    for depth in [MAX_NESTING - 1, MAX_NESTING, MAX_NESTING + 1, 200_000] {
        let deep = format!(r#"{}"core"{}"#, "[".repeat(depth), "]".repeat(depth));
        let text = [
            r#"{"type":"message","id":"a","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"write","arguments":{"path":"a.rs","tree":DEEP}}]}}"#,
            r#"{"type":"message","id":"b","parentId":"a","message":{"role":"toolResult","toolCallId":"c","content":"done","details":DEEP}}"#,
            r#"{"type":"context_edit","id":"c","parentId":"b","targetId":"b","replacement":{"content":"ok","throughline":DEEP}}"#,
            r#"{"type":"custom","id":"d","parentId":"c","customType":"theirs","data":DEEP}"#,
            r#"{"type":"compaction","id":"e","parentId":"d","summary":"s","firstKeptEntryId":"a","details":DEEP}"#,
        ];
        let file = SessionFile::parse(&text.join("\n").replace("DEEP", &deep)).unwrap();
        assert_eq!((file.branch.len(), &file.skipped), (5, &vec![]));
        for entry in &file.branch {
            assert!(entry.body != Body::Other);
            assert!(&Entry::from_json(&serde_json::to_string(entry).unwrap()).unwrap() == entry);
        }

        let branch: Branch = file.branch.into_iter().collect();
        let call = branch.call_of(1).unwrap();
        assert_eq!(call.argument(&["path"]), Some("a.rs"));
        assert_eq!(call.arguments()["tree"].is_array(), depth <= MAX_NESTING);
        assert!(call.text().contains("core"));
    }
}

#[test]
fn instructions_follow_someone_elses_edits() {
    let read = |path: &str| Body::call("c", "read", json!({"path": path}));
    let edit = |target: &str, content| Body::Edit(Edit { target: target.into(), content, own: None });
    let mut branch = Branch::default();
    let mut after = |bodies: &[Body]| {
        bodies.iter().for_each(|body| _ = branch.append(body.clone(), Timestamp::UNIX_EPOCH));
        Vec::from_iter(branch.instructions(0..branch.len()).map(|item| item.pos))
    };
    let result = Body::result("c", "read", "text", false);
    assert_eq!(after(&[Body::user("Go."), read("a.rs"), result.clone(), read("AGENTS.md"), result]), [0, 4]);

    let Body::Message(guide) = read("CLAUDE.md") else { panic!("a call is a message") };
    assert_eq!(after(&[edit("00000002", Some(guide.content))]), [0, 2, 4]);
    assert_eq!(after(&[edit("00000001", None), edit("00000004", None)]), [2]);
}
