use om_compact::Progress;
use om_session::{Body, Edit, FRAMING, Timestamp};
use om_tokens::Tokens;

use crate::{branch_of, words};

#[test]
fn the_size_of_the_task_follows_new_messages_and_edits() {
    let mut branch = branch_of([Body::user(words(100)), Body::user(words(20))]);
    let mut progress = Progress::default();
    // The size of the whole task, and of all but its first message.
    let mut after = |body| {
        branch.append(body, Timestamp::UNIX_EPOCH);
        progress.advance(&branch);
        [0, 1].map(|from| progress.task_tokens(&branch, from..branch.len()))
    };
    let size = |tokens, messages| Tokens(tokens + messages * FRAMING.0);

    assert_eq!(after(Body::user(words(3))), [size(123, 3), size(23, 2)]);
    assert_eq!(after(Body::user(words(4))), [size(127, 4), size(27, 3)]);
    let shorter = Edit { target: "00000002".into(), content: Some(words(10).into()), own: None };
    assert_eq!(after(Body::Edit(shorter)), [size(117, 4), size(17, 3)]);
    assert_eq!(after(Body::reply("Done.")), [Tokens::ZERO; 2]);
}
