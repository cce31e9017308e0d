//! A copy of a file is current, or it is marked or not shown.

use std::sync::Arc;

use om_engine::Disk;
use serde_json::json;

use crate::rig::{Call, Conduct, Rig, model};

const PATH: &str = "src/limits.rs";
/// A line that the agent never touches itself.
const NEIGHBOUR: &str = "const WAIT: u32 = 30;";

/// The summary after the agent has read and edited a file, and `then` has happened.
fn summary_after(then: impl FnOnce(&mut Rig)) -> String {
    let mut rig = Rig::new(model(400_000)).started();
    rig.engine.host.cwd = "/repo".into();
    rig.call(Call::read(PATH, format!("const TRIES: u32 = 1;\n{NEIGHBOUR}\nconst PORT: u16 = 80;\n")));
    rig.call(Call::edit(PATH, "TRIES: u32 = 1", "TRIES: u32 = 2"));
    then(&mut rig);
    rig.grow(12_000);
    rig.work(Conduct::Nothing);
    rig.cut_all()
}

#[test]
fn a_copy_has_every_edit_applied() {
    let summary = summary_after(|rig| {
        rig.call(Call::edit(&format!("/repo/{PATH}"), "u16 = 80", "u16 = 443"));
        rig.call(Call::edit(PATH, "no such text", "never written").failing("Could not find the text"));
        rig.call(Call::bash("cargo test", "ok"));
    });
    assert!(
        summary.contains(&format!("const TRIES: u32 = 2;\n{NEIGHBOUR}\nconst PORT: u16 = 443;")),
        "{summary}"
    );
    assert!(!summary.contains("never written"));
}

#[test]
fn a_later_read_or_write_replaces_the_copy() {
    let write = Call::new("write", json!({"path": PATH, "content": "const NEW: u8 = 0;\n"}), "Done.");
    for call in [Call::read(PATH, "const NEW: u8 = 0;\n"), write] {
        let summary = summary_after(|rig| drop(rig.call(call)));
        assert!(summary.contains("const NEW: u8 = 0;") && !summary.contains(NEIGHBOUR));
    }
}

/// A disk whose one file no longer has the line.
#[derive(Debug)]
struct Rewritten;

impl Disk for Rewritten {
    fn text(&self, path: &str) -> Option<String> {
        (path == format!("/repo/{PATH}")).then(|| "const TRIES: u32 = 2;\nconst WAIT: u32 = 60;\n".into())
    }
}

#[test]
fn row_66_whatever_changed_the_file_the_disk_tells() {
    let summary = summary_after(|rig| rig.engine.host.disk = Some(Arc::new(Rewritten)));
    assert!(summary.contains("const TRIES: u32 = 2;") && !summary.contains("WAIT"), "{summary}");
}

#[test]
fn without_a_disk_a_copy_that_is_known_to_be_stale_is_dropped() {
    let commands = [
        "sed -ri s/30/60/ src/limits.rs",
        "echo x>src/limits.rs",
        "cp /tmp/new.rs src/limits.rs",
        "rm -r src",
        "mv src lib",
    ];
    let others = [
        Call::new("apply_patch", json!({"input": format!("*** Update File: {PATH}\n-30\n+60")}), "Done."),
        Call::edit(PATH, NEIGHBOUR, "new").failing("Could not find the text"),
        Call::read(PATH, "").failing("ENOENT: no such file or directory"),
    ];
    for call in commands.map(|command| Call::bash(command, "")).into_iter().chain(others) {
        let what = format!("{} {}", call.tool, call.arguments);
        assert!(!summary_after(|rig| drop(rig.call(call))).contains(NEIGHBOUR), "{what}");
    }
    let summary = summary_after(|rig| drop(rig.call(Call::edit(PATH, "text that our copy lacks", "new"))));
    assert!(!summary.contains(&format!("{NEIGHBOUR}\nconst PORT")));
}

#[test]
fn so_is_one_that_a_hidden_call_may_have_changed() {
    let summary = summary_after(|rig| {
        let reply = rig.stored.len();
        rig.call(Call::edit(PATH, "= 30", "= 60"));
        rig.foreign_edit(rig.stored[reply].id.clone(), None);
    });
    assert!(!summary.contains(NEIGHBOUR));
}
