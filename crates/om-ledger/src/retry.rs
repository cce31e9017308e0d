use om_session::{Body, Branch, Pos, Role, Stop};

/// Pi hides an unfinished reply and its tool results before it retries, which takes nothing back.
pub(crate) fn is_failed_attempt(branch: &Branch, pos: Pos) -> bool {
    let role = |pos| match &branch.entry(pos).body {
        Body::Message(message) => Some(&message.role),
        _ => None,
    };
    let reply = match role(pos) {
        Some(Role::ToolResult(_)) => branch.replies()[..branch.turn_of(pos)].last().and_then(|&at| role(at)),
        other => other,
    };
    matches!(reply, Some(Role::Assistant(reply)) if reply.stop.is_failure() || reply.stop == Stop::Length)
}
