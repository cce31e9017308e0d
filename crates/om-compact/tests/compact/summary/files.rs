//! The files in progress and the outlines.

use om_compact::Disk;
use om_session::Body;
use serde_json::json;

use super::{did, ran, section, summary, summary_with};

/// One file at `/project/src/a.ts`, and another that never changes.
#[derive(Debug)]
struct Files(Option<String>);

const OTHER: &str = "const other = 1;\n";

impl Disk for Files {
    fn text(&self, path: &str) -> Option<String> {
        match path {
            "/project/src/a.ts" => self.0.clone(),
            "/project/src/other.ts" => Some(OTHER.into()),
            _ => None,
        }
    }
}

const READ: &str = "const tries = 1;\nconst wait = 30;\n";
const EDITED: &str = "const tries = 2;\nconst wait = 30;\n";

fn read(path: &str, text: &str) -> Vec<Body> {
    did("read", json!({"path": path}), text, false)
}

fn worked_on(path: &str) -> Vec<Body> {
    [read(path, READ), did("edit", json!({"path": path, "oldText": "= 1", "newText": "= 2"}), "ok", false)]
        .concat()
}

fn is_in_progress(then: Vec<Body>) -> bool {
    section(&summary([worked_on("crates/x/a.ts"), then]), "Files in progress").contains(EDITED)
}

#[test]
fn row_50_paths_are_resolved_against_the_working_folder() {
    let write = |path| did("write", json!({"path": path, "content": "new"}), "ok", false);
    for harmless in [read(".", "crates/"), read("crates/", "x/"), read("a.ts", "other"), write("x/a.ts")] {
        assert!(is_in_progress(harmless));
    }
    assert!(!is_in_progress(write("/project/crates/y/../x/a.ts")));
}

#[test]
fn a_file_that_was_committed_is_no_longer_in_progress_but_keeps_its_outline() {
    let commit = || ran("git commit -am Retry", "[main 1a2b3c4] Retry", false);
    assert!(!is_in_progress(commit()));
    assert!(section(&summary([worked_on("a.ts"), commit()]), "What the files").contains("const tries = 2;"));
}

#[test]
fn a_file_that_the_agent_comes_back_to_after_a_commit_stays_in_progress() {
    let commit = || ran("git commit -am Step", "[main 1a2b3c4] Step", false);
    let tick = did("edit", json!({"path": "a.ts", "oldText": "= 30", "newText": "= 40"}), "ok", false);
    let summary = summary([worked_on("a.ts"), commit(), tick, commit()]);
    assert!(section(&summary, "Files in progress").contains("const wait = 40;"), "{summary}");
}

#[test]
fn row_66_only_the_disk_makes_a_copy_current() {
    let session = || [read("src/other.ts", OTHER), worked_on("src/a.ts"), ran("make", "", false)];
    let on = |text: Option<&str>| summary_with(session(), Some(&Files(text.map(String::from))));
    assert!(on(Some(EDITED)).contains(&format!("src/a.ts (these lines match the disk):\n```\n{EDITED}")));
    assert!(on(Some(&EDITED.replace('\n', "\r\n"))).contains(EDITED));

    let changed = on(Some("const tries = 2;\nconst wait = 300;\nconst unseen = 1;\n"));
    assert!(!changed.contains("wait") && !changed.contains("unseen"), "{changed}");
    assert!(!on(None).contains("wait"));
    assert!(
        summary(session())
            .contains(&format!("src/a.ts (not checked, so it may be out of date):\n```\n{EDITED}"))
    );
}

#[test]
fn a_numbered_read_gives_the_files_own_text() {
    let disk = Files(Some(READ.into()));
    let by_omp = read("src/a.ts", "[src/a.ts#1A2B]\n1:const tries = 1;\n2:const wait = 30;\n");
    let by_cat = ran("cat -n src/a.ts", "     1\tconst tries = 1;\n     2\tconst wait = 30;\n", false);
    for numbered in [by_omp, by_cat] {
        assert!(summary_with([numbered], Some(&disk)).contains(READ));
    }
}

#[test]
fn an_outline_prefers_what_the_conversation_names() {
    let file = |f: usize| {
        let function =
            |n| format!("export function step_{f}_{n}(total: number): number {{\n  return total;\n}}\n");
        read(&format!("src/m{f}.ts"), &(0..100).map(function).collect::<String>())
    };
    let text = summary([(0..20).flat_map(file).collect(), vec![Body::user("Now use step_0_57.")]]);
    let outline = section(&text, "What the files");
    assert!(outline.contains("src/m0.ts:\n export function step_0_57(total: number): number {"), "{outline}");
    assert!(!outline.contains("step_0_58") && !outline.contains("return"));
}

#[test]
fn a_secret_costs_only_its_own_lines() {
    let file = "user: ada\npassword: swordfish\nport: 80\nprivate_key: |\n  walrus\n  otter\ntries: 3\n";
    let text = summary([did("write", json!({"path": "a.yml", "content": file}), "ok", false)]);
    let shown = section(&text, "Files in progress");
    assert!(shown.contains("user: ada\n⋮\nport: 80\nprivate_key: |\n⋮\ntries: 3"), "{shown}");
    assert!(["swordfish", "walrus", "otter"].iter().all(|secret| !text.contains(secret)), "{text}");
}
