use serde_json::json;

use crate::Session;

fn body(statement: &str) -> String {
    (0..30).map(|n| format!("    {}\n", statement.replace('§', &n.to_string()))).collect()
}

fn filtering(keep_extras: bool) -> Session {
    Session::with(|config| {
        let filter = &mut config.strategies.code_filter;
        (filter.enabled, filter.max_body_lines) = (true, 20);
        (filter.keep_docstrings, filter.keep_imports) = (keep_extras, keep_extras);
    })
}

#[test]
fn long_bodies_go_in_each_language() {
    let (braced, bare) = ("process_item(§);", "process_item(§)");
    for (file, source, statement) in [
        ("a.rs", "use std::io;\nimpl A {\n/// Doc.\nfn long() {\n§}\nfn short() { 1 }\n}\n", braced),
        ("a.ts", "import a from 'io';\n/** Doc. */\nexport const long = (n: number) => {\n§};\n", braced),
        (
            "a.js",
            "import a from 'io';\nrun(() => {\n// Doc.\nfunction long() {\n§}\nreturn <a/>;\n});\n",
            braced,
        ),
        ("a.py", "import io\ndef long():\n    \"\"\"Doc.\"\"\"\n§def short(): pass\n", bare),
        ("a.go", "package a\nimport \"io\"\n// Doc.\nfunc (a A) long() {\n§}\n", bare),
        ("A.java", "import java.io.*;\nclass A {\n/** Doc. */\nvoid long1() {\n§}\n}\n", braced),
        ("a.c", "#include <stdio.h>\n/* Doc. */\nint long1(void)\n{\n§}\n", braced),
        ("a.cpp", "#include <iostream>\nnamespace a {\n// Doc.\nint A::long1() const {\n§}\n}\n", braced),
    ] {
        let (command, text) = (format!("cat {file}"), source.replace('§', &body(statement)));
        let shown = filtering(true).run(&command, &text);
        assert!(shown.starts_with(&source.replace('§', "    [30 body lines omitted]\n")), "{shown}");
        let bare = filtering(false).run(&command, &text);
        assert!(
            bare.contains("long") && !bare.contains("Doc.") && bare.contains("[1 import lines omitted]"),
            "{bare}"
        );
        assert_eq!(Session::new().run(&command, &text), text);
    }
}

#[test]
fn code_that_does_not_parse_or_was_read_stays() {
    let text = format!("fn long() {{\n{}}}\n", body("process_item(§);"));
    let broken = format!("{text}fn (");
    assert_eq!(filtering(true).run("cat a.rs", &broken), broken);
    for (tool, stays) in [("read", true), ("read_file", false)] {
        let mut session = filtering(true);
        let pos = session.turn(tool, json!({"path": "a.rs"}), text.as_str(), false);
        assert_eq!(session.shown(pos) == text, stays);
    }
}
