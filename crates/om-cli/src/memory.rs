//! `throughline memory` and `throughline recall`.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Result, bail};
use om_engine::{Engine, ModelInfo, Settings};
use om_project::{Asker, Item};
use om_recall::{Found, Query, Reader, Recall, RecallError};
use om_text::printable;
use serde_json::json;

use crate::args::Place;
use crate::locate::{self, Located};
use crate::output::Output;
use crate::read;

/// `throughline memory`: a session's memory, then the project's.
pub fn show(session: Option<&Path>, full: bool, place: &Place, json: bool) -> Result<Output> {
    let path = locate::session(session, place);
    let (_, project) = Located::find(place)?.project(path.as_deref().ok());
    // A new worktree has the project's memory before it has a session, so a missing session is then no error.
    let has_items = project.as_ref().is_some_and(|memory| memory.path().exists());
    let path = if session.is_none() && has_items { path.ok() } else { Some(path?) };
    let engine = open(path.as_deref())?;
    let ledger = engine.ledger();
    let memory = if full { ledger.full(engine.branch()) } else { ledger.visible() };
    if json {
        let pins: Vec<_> = ledger.pins().map(|pin| json!({"id": pin.id, "content": pin.text})).collect();
        let items = project.map(|memory| memory.items()).transpose()?.unwrap_or_default();
        let item = |item: &Item| json!({"id": item.id(), "content": item.text, "stated": item.stated, "source": item.source});
        return Output::json(&json!({
            "file": path.as_deref().map(Path::to_string_lossy),
            "pins": pins,
            "reflections": memory.reflections,
            "observations": memory.observations,
            "project": items.iter().map(item).collect::<Vec<_>>(),
        }));
    }
    let mut text = engine.memory_text(full);
    if !full && memory != ledger.full(engine.branch()) {
        text.push_str("\n\nThe workers have changed the memory since; --full shows it as it stands.");
    }
    if let Some(project) = project.filter(|_| has_items) {
        text += &format!("\n\n{}", om_app::memory_text(&project));
    }
    Ok(Output::text(printable(&text).into()))
}

/// `throughline recall`: looks `wanted` up in a session, and in the project's earlier ones if that is on.
pub fn recall(
    wanted: &str,
    within: Option<&str>,
    page: NonZeroUsize,
    session: Option<&Path>,
    place: &Place,
    json: bool,
) -> Result<Output> {
    om_tokens::preload();
    let path = locate::session(session, place);
    let (history, _) = Located::find(place)?.project(path.as_deref().ok());
    // A new worktree has the project's earlier sessions before it has its own, so a missing one is then no
    // error.
    let has_earlier = || history.as_ref().is_some_and(|history| history.status().sessions > 0);
    let path = if path.is_err() && session.is_none() && has_earlier() { None } else { Some(path?) };
    let engine = open(path.as_deref())?;

    let query = Query { id: within.map(Into::into), query: Some(wanted.into()), page: Some(page.get()) };
    let reader = Reader { sees_nothing: true, ..Reader::default() };
    let mut recall = Recall::default();
    let found = match history {
        Some(mut history) => {
            let asker = Asker { reader, is_hosted: false, is_patient: true };
            history.find(&mut recall, (engine.branch(), engine.ledger()), &query, asker)
        }
        None => recall.find(engine.branch(), engine.ledger(), &query, reader),
    };
    let found = match found {
        Err(RecallError::NothingAsked) => bail!("give an id, or words to search for"),
        Ok(found) if found.is_nothing() => bail!("nothing matches {wanted:?}"),
        found => found?,
    };
    let text = found.page(query.page, engine.recall_page_size())?.text;
    if !json {
        return Ok(Output::text(printable(&text).into()));
    }
    let mut answer = json!({"file": path.as_deref().map(Path::to_string_lossy), "page": page, "text": text});
    if let Found::Search(search) = found {
        answer["hits"] = json!(search.hits.listed);
        answer["earlierHits"] = json!(search.earlier.listed);
    }
    Output::json(&answer)
}

/// An engine with `session` loaded, or an empty one.
fn open(session: Option<&Path>) -> Result<Engine> {
    let mut engine = Engine::new(Settings::default(), ModelInfo::default());
    if let Some(path) = session {
        engine.append(read::session(path)?.branch);
    }
    Ok(engine)
}
