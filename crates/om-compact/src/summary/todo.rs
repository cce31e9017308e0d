//! The agent's todo list, whichever tool keeps it.

use om_session::tools::{Todo, TodoState};
use om_session::{Activity, Item, ToolKind};
use om_text::fenced;
use om_tokens::Tokens;

use super::past::Past;
use super::section::Section;

/// How far back the list is sought, in entries.
const REACH: usize = 4_000;
/// A result of this many lines shows the list. A shorter one confirms one change to it.
const LIST_LINES: usize = 3;
const ITEM_BYTES: usize = 400;
/// The id and fence around a result.
const FRAME: Tokens = Tokens(24);

/// The latest whole list, and each change that followed it, without what the agent can still see after the
/// cut.
pub(super) fn render(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("Your todo list", budget);
    let end = past.branch.len();
    let calls = past.activities(end.saturating_sub(REACH)..end).rev();
    for (result, activity) in calls.filter(|(_, activity)| keeps_todos(activity) && !activity.failed) {
        let output = result.content.text();
        let shows_list = output.lines().count() >= LIST_LINES;
        let is_cut = result.pos < past.cut;
        match &activity.todos {
            // The agent is not sent a result's details, so a list that only they hold is shown even after the
            // cut.
            Some(todos) if is_cut || !shows_list => section.nest(list(past, &result, todos, section.left())),
            None if is_cut && shows_list => {
                let text = past.quote(result.pos, &output, section.left() - FRAME);
                section.push(format!("[{}]\n{}", result.id, fenced(&text)));
            }
            None if is_cut => {
                let call = past.branch.call_of(result.pos).map(|call| call.text()).unwrap_or_default();
                let quote = |text: &str| past.gist(result.pos, text, ITEM_BYTES);
                section.push(format!("[{}] {} → {}", result.id, quote(&call), quote(&output)));
            }
            _ => {}
        }
        // A whole list supersedes all that came before it.
        if activity.todos.is_some() || shows_list {
            break;
        }
    }
    section.reversed()
}

/// Whether the call is to a todo tool. Showing a call too many does no harm here, so a likely name is enough.
fn keeps_todos(activity: &Activity) -> bool {
    let name = activity.tool.replace(['_', '-'], "");
    activity.involves(ToolKind::Todo)
        || name.contains("todo")
        || ["taskcreate", "taskupdate", "tasklist"].iter().any(|ending| name.ends_with(ending))
}

/// The open items in order, under a line that says how many of all `todos` they are. Empty if none is open.
fn list(past: &Past, result: &Item, todos: &[Todo], budget: Tokens) -> Section {
    let mut section = Section::new("", budget);
    let open: Vec<_> = todos.iter().filter(|todo| todo.state.is_open()).collect();
    if !open.is_empty() {
        section.push(format!("As of [{}], {} of {} items are open:", result.id, open.len(), todos.len()));
    }
    for todo in open {
        let state = match todo.state {
            TodoState::InProgress => " (in progress)",
            TodoState::Blocked => " (blocked)",
            _ => "",
        };
        section.push(format!("- {}{state}", past.gist(result.pos, &todo.text, ITEM_BYTES)));
    }
    section
}
