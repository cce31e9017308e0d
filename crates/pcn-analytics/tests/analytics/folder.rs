use std::fs;
use std::path::Path;
use std::process::Command;

use pcn_analytics::{Error, Marker, ProjectFolder, Store};

use crate::{project, tree};

#[test]
fn markers_are_independent_and_only_setting_one_creates_the_folder() {
    let (dir, _) = project();
    let folder = ProjectFolder::new(dir.path(), ".omp");
    assert!(!folder.is_set(Marker::Disabled));
    folder.clear(Marker::Disabled).unwrap();
    assert!(tree(dir.path()).is_empty());

    for marker in [Marker::Disabled, Marker::Disabled, Marker::DashboardDisabled] {
        folder.set(marker).unwrap();
    }
    assert!(dir.path().join(".omp/pcn/.pcn_disabled").is_file());
    assert!(dir.path().join(".omp/pcn/.pcn_dashboard_disabled").is_file());
    folder.clear(Marker::Disabled).unwrap();
    assert!(!folder.is_set(Marker::Disabled) && folder.is_set(Marker::DashboardDisabled));
}

#[test]
fn git_sees_nothing_of_the_folder() {
    let (dir, location) = project();
    let git = |args: &[&str]| Command::new("git").args(args).current_dir(&dir).output().unwrap().stdout;
    git(&["init"]);
    fs::write(dir.path().join("theirs"), "").unwrap();
    let _store = Store::open(&location, 30).unwrap();
    let report = ProjectFolder::new(dir.path(), ".pi").write_report("doctor.md", "well").unwrap();
    assert_eq!(fs::read_to_string(report).unwrap(), "well");
    assert_eq!(git(&["status", "--porcelain"]), b"?? theirs\n");
}

#[test]
fn a_report_name_cannot_leave_the_folder() {
    let (dir, _) = project();
    for name in ["", ".", "..", "../x", "a/b", "a/", dir.path().join("x").to_str().unwrap()] {
        let written = ProjectFolder::new(dir.path(), ".pi").write_report(name, "");
        assert!(matches!(written, Err(Error::ReportName(_))), "{name}");
    }
    assert!(tree(dir.path()).is_empty());
}

#[test]
fn db_path_is_relative_to_the_project_and_leaves_no_gitignore_there() {
    let (dir, _) = project();
    let folder = ProjectFolder::new(dir.path(), ".pi");
    assert_eq!(folder.store(Some(Path::new(""))).path(), dir.path().join(".pi/pcn/analytics.sqlite"));
    Store::open(&folder.store(Some(Path::new("data/a.db"))), 30).unwrap();
    assert_eq!(
        Vec::from_iter(tree(dir.path()).into_keys()),
        ["data", "data/a.db"].map(|p| dir.path().join(p))
    );
}

#[cfg(unix)]
#[test]
fn row_35_nothing_is_written_through_a_symlink() {
    type Write = fn(&ProjectFolder) -> Result<(), Error>;
    let set: Write = |folder| folder.set(Marker::Disabled);
    let clear: Write = |folder| folder.clear(Marker::Disabled);
    let report: Write = |folder| folder.write_report("r.md", "text").map(drop);
    let store: Write = |folder| Store::open(&folder.store(None), 30).map(drop);
    let relative: Write = |folder| Store::open(&folder.store(Some(Path::new("data/a.db"))), 30).map(drop);
    let cases: [(&str, &[Write]); 11] = [
        (".pi", &[set, clear, report, store]),
        (".pi/pcn", &[set, clear, report, store]),
        (".pi/pcn/.gitignore", &[set, report, store]),
        (".pi/pcn/.pcn_disabled", &[set]),
        (".pi/pcn/reports", &[report]),
        (".pi/pcn/reports/r.md", &[report]),
        (".pi/pcn/analytics.sqlite", &[store]),
        (".pi/pcn/analytics.sqlite-wal", &[store]),
        (".pi/pcn/analytics.sqlite-shm", &[store]),
        (".pi/pcn/analytics.sqlite-journal", &[store]),
        ("data", &[relative]),
    ];
    for (name, writes) in cases {
        for target in ["", ".pcn_disabled", "dangling"] {
            let ((dir, _), (outside, _)) = (project(), project());
            fs::write(outside.path().join(".pcn_disabled"), "").unwrap();
            let before = tree(outside.path());
            let link = dir.path().join(name);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(outside.path().join(target), &link).unwrap();
            for write in writes {
                let error = write(&ProjectFolder::new(dir.path(), ".pi")).unwrap_err();
                assert_eq!(
                    error.to_string(),
                    format!("refused to follow a symbolic link: {}", link.display())
                );
            }
            assert_eq!(tree(outside.path()), before, "{name}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_project_and_an_absolute_db_path_may_be_behind_a_symlink() {
    let ((real, _), (links, _)) = (project(), project());
    let link = links.path().join("link");
    std::os::unix::fs::symlink(real.path(), &link).unwrap();
    Store::open(&ProjectFolder::new(&link, ".pi").store(None), 30).unwrap();
    Store::open(&ProjectFolder::new(links.path(), ".pi").store(Some(&link.join("a.db"))), 30).unwrap();
    assert!(real.path().join(".pi/pcn/analytics.sqlite").is_file() && real.path().join("a.db").is_file());
}
