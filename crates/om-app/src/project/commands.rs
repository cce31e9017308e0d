//! The commands that reach beyond the session.

use jiff::Timestamp;
use om_engine::Query;
use om_project::{Asker, Briefing, Memory, MemoryError};
use om_recall::Reader;

use crate::App;

const SWITCHED_OFF: &str = "Project memory is off (projectMemory: false).";

/// `/throughline recall` and `/om:recall`.
pub(crate) fn recall(app: &mut App, arguments: &str, _: Timestamp) -> Result<String, String> {
    let paged = arguments
        .rsplit_once(" --page ")
        .and_then(|(wanted, page)| Some((wanted, page.trim().parse().ok()?)));
    let wanted = paged.map_or(arguments, |(wanted, _)| wanted);
    if wanted.is_empty() {
        return Err("Usage: /throughline recall WORDS|ID [--page N]".into());
    }
    let query = Query { id: None, query: Some(wanted.into()), page: paged.map(|(_, page)| page) };
    // The person has no context window, so the search covers the messages in the agent's view too.
    let asker = Asker { reader: Reader { sees_nothing: true, ..Reader::default() }, ..Asker::default() };
    app.recall_for(&query, asker).map(|page| page.text).map_err(|error| error.to_string())
}

/// `/throughline remember`.
pub(crate) fn remember(app: &mut App, text: &str, now: Timestamp) -> Result<String, String> {
    let memory = app.project.stores.memory.as_ref().ok_or(SWITCHED_OFF)?;
    if text.is_empty() {
        return Err("Usage: /throughline remember TEXT".into());
    }
    let item = memory.remember(text, now).map_err(|error| format!("Not remembered: {error}."))?;
    Ok(format!(
        "Remembered. Every new session of this project is told. To undo it: /throughline forget {}",
        item.id()
    ))
}

/// Removes the item of project memory with this id, and takes it out of what this session is told. Returns
/// the command's answer; `None` if there is no such item, or the memory is off or cannot be read.
pub(crate) fn forget(app: &mut App, id: &str) -> Option<Result<String, String>> {
    let memory = app.project.stores.memory.as_ref().filter(|memory| memory.items().is_ok())?;
    let item = match memory.remove(id) {
        Ok(item) => item,
        Err(MemoryError::Unknown(_)) => return None,
        Err(error) => return Some(Err(format!("Not removed: {error}."))),
    };
    if Briefing::on(app.engine.branch()).is_some_and(|briefing| briefing.ids.contains(&item.id())) {
        app.store(om_ledger::forget(&item.id()));
    }
    let prompt = item.source.as_ref().map(|source| format!(" Your message {source} can still be recalled."));
    Some(Ok(format!(
        "Removed {} from project memory. Another session that was told keeps it.{}",
        item.id(),
        prompt.unwrap_or_default()
    )))
}

/// The project's part of `/throughline memory`.
pub(crate) fn list(app: &App) -> String {
    app.project.stores.memory.as_ref().map_or_else(|| SWITCHED_OFF.into(), memory_text)
}

/// For the person to read: each item with its id, its date and its source, and where the file is.
pub fn memory_text(memory: &Memory) -> String {
    let items = match memory.items() {
        Ok(items) if items.is_empty() => {
            return "Project memory is empty. /throughline remember TEXT adds to it.".into();
        }
        Ok(items) => items,
        Err(error) => return format!("Project memory cannot be read. {error}"),
    };
    let mut text = String::from("Project memory, for every new session");
    for item in items {
        let notes = [
            item.stated.map(|at| at.strftime("%F").to_string()),
            item.source.as_ref().map(|source| format!("said in {source}")),
            item.is_local.then(|| "local models only".into()),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
        text += &format!("\n[{}] {}{notes}", item.id(), om_text::masked(&item.text));
    }
    format!("{text}\nRemove one with /throughline forget ID, or edit {}", memory.path().display())
}
