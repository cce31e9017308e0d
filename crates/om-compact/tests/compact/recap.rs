use om_compact::recap;
use om_session::Body;

use crate::branch_of;

#[test]
fn it_shows_only_the_recent_talk_that_the_cut_takes_away() {
    let talk =
        (0..10).flat_map(|n| [Body::user(format!("ask {n}\x1b[2J")), Body::reply(format!("tell {n}"))]);
    let branch = branch_of(talk);
    let shown = recap(&branch, branch.len() - 1).unwrap();
    assert!(shown.contains("tell 8") && shown.contains("ask 9"));
    assert!(!shown.contains("tell 9") && !shown.contains("ask 0") && !shown.contains('\x1b'));
    assert_eq!(recap(&branch, 4), None);
}
