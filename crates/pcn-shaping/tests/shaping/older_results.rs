use om_session::{Block, Body, Content, Edit, Handle, Pos};
use om_tokens::Tokens;
use pcn_shaping::{Strategy, shrink};
use serde_json::json;

use crate::{Session, log};

fn fail(session: &mut Session, tool: &str, text: &str) -> Pos {
    session.turn(tool, json!({}), text, true)
}

fn wait(session: &mut Session, turns: usize) -> Vec<Body> {
    (0..turns).for_each(|_| drop(session.run("true", "")));
    session.shaper.purge_errors(&session.branch, 0)
}

#[test]
fn an_error_stays_whole_until_it_is_due_and_then_keeps_its_cause() {
    let status = "\n\nCommand exited with code 2";
    for (tool, text, cause) in [
        (
            "bash",
            format!("{}error: no linker\n{}{status}", log(0..200), log(0..200)),
            "error: no linker (Command exited with code 2)]",
        ),
        (
            "bash",
            format!("{}gave up\n\nWall time: 1.00 seconds{status}", log(0..40)),
            "… gave up (Command exited with code 2)]",
        ),
        ("read", format!("No such path\n{}", log(0..40)), "No such path building"),
    ] {
        let mut session = Session::new();
        let pos = fail(&mut session, tool, &text);
        assert_eq!((wait(&mut session, 3), session.shown(pos)), (vec![], text.clone()));
        let [edit] = wait(&mut session, 1).try_into().unwrap();
        assert_eq!(session.shaper.purge_errors(&session.branch, pos + 1), []);
        session.append(edit);
        let shown = session.shown(pos);
        assert!(shown.starts_with("[Failed: ") && shown.contains(cause) && !shown.contains('\n'), "{shown}");
        assert!(shown.contains(&Handle::of("call0", &text).to_string()));
        assert_eq!(wait(&mut session, 1), []);
        assert_eq!(session.credited(), [Strategy::ErrorPurge]);
    }
}

#[test]
fn protected_short_and_foreign_edited_errors_are_not_purged() {
    let mut session = Session::new();
    fail(&mut session, "edit", &log(0..99));
    fail(&mut session, "bash", "error: short");
    let pos = fail(&mut session, "bash", &log(0..99));
    let target = session.branch.entry(pos).id.clone();
    session.append(Body::Edit(Edit { target, content: Some(log(0..90).into()), own: None }));
    assert_eq!(wait(&mut session, 9), []);
    assert_eq!(shrink(&session.branch, pos, Tokens(100)), None);
}

#[test]
fn the_purge_obeys_its_settings() {
    let mut off = Session::with(|config| config.strategies.error_purge.enabled = false);
    fail(&mut off, "bash", &log(0..99));
    assert_eq!(wait(&mut off, 9), []);
    assert!(!Session::new().shaper.purges_at_once());
    assert!(Session::with(|config| config.strategies.error_purge.immediate = true).shaper.purges_at_once());
}

#[test]
fn row_09_any_result_can_shrink_to_an_excerpt_with_its_handle() {
    let mut session = Session::new();
    let content = Content(vec![Block::text(log(0..900)), Block::Image, Block::Image]);
    let pos = session.turn("read", json!({"path": "a"}), content, false);
    assert_eq!(shrink(&session.branch, pos, Tokens(50_000)), None);
    assert_eq!(shrink(&session.branch, pos - 1, Tokens(1)), None);
    session.append(shrink(&session.branch, pos, Tokens(500)).unwrap());
    let shown = session.shown(pos);
    assert!((400..=500).contains(&session.branch.shown_tokens(pos).0));
    assert!(
        shown.contains("[2 images omitted]")
            && shown.contains(&Handle::of("call0", &log(0..900)).to_string())
    );
}
