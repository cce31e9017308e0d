use om_session::{Body, Branch, Pos, Role};

/// Whether the entry at `pos` is a reply that failed or was cut short, or a tool result of one. Pi hides
/// those before it retries, and that is no retraction.
pub(crate) fn is_failed_attempt(branch: &Branch, pos: Pos) -> bool {
    let role = |pos| match &branch.entry(pos).body {
        Body::Message(message) => Some(&message.role),
        _ => None,
    };
    let reply = match role(pos) {
        Some(Role::ToolResult(_)) => branch.turn_start(pos).and_then(role),
        other => other,
    };
    matches!(reply, Some(Role::Assistant(reply)) if reply.stop.is_unfinished())
}
