//! What the system prompt holds of a project's memory.

use std::fs;

use om_app::{Action, App, HostFiles, SessionInfo};
use om_engine::{Branch, Timestamp};
use om_project::{Memory, Project, SessionStore};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

#[test]
fn the_hint_stays_the_same_when_no_item_fits() {
    let home = tempfile::tempdir().unwrap();
    let project = home.path().join("shop");
    let memory = Memory::of(&Project::at(&project, home.path()));
    fs::create_dir_all(memory.path().parent().unwrap()).unwrap();
    fs::write(memory.path(), "A pasted style guide. ".repeat(500)).unwrap();

    let host = HostFiles { name: "Example", folder: ".example", settings_file: "settings.json" };
    let mut app = App::new(host, home.path().join("agent"));
    app.open(SessionInfo { project, ..SessionInfo::default() });
    app.open_project(home.path(), SessionStore { folders: Vec::new(), restore: |entries| entries }, NOW);

    let first = app.hint();
    let mut branch = Branch::default();
    for action in app.take_actions(NOW) {
        if let Action::Engine(om_engine::Action::Append(body)) = action {
            branch.append(body, NOW);
        }
    }
    assert_eq!(branch.len(), 1, "the briefing is stored");
    app.append(vec![branch.entry(0).clone()]);
    assert_eq!(app.hint(), first);
}
