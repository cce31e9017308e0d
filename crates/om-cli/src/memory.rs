//! `throughline memory` and `throughline recall`.

use std::path::Path;

use anyhow::{Result, bail};
use om_app::ProjectStores;
use om_engine::{Engine, ModelInfo, Settings};
use om_project::{Asker, Item};
use om_recall::{Found, Query, Reader, RecallError};
use om_text::printable;
use serde_json::json;

use crate::args::{Place, RecallArgs};
use crate::locate::{self, Located};
use crate::output::Output;
use crate::read;

/// `throughline memory`: a session's memory, then the project's.
pub fn show(session: Option<&Path>, full: bool, place: &Place, json: bool) -> Result<Output> {
    let has_items =
        |project: &ProjectStores| project.memory.as_ref().is_some_and(|memory| memory.path().exists());
    let Opened { file, engine, project } = open(session, place, has_items)?;
    let ledger = engine.ledger();
    let memory = if full { ledger.full(engine.branch()) } else { ledger.visible() };
    if json {
        let pins: Vec<_> = ledger.pins().map(|pin| json!({"id": pin.id, "content": pin.text})).collect();
        let items = project.memory.map(|memory| memory.items()).transpose()?.unwrap_or_default();
        let item = |item: &Item| json!({"id": item.id(), "content": item.text, "stated": item.stated, "source": item.source});
        return Output::json(&json!({
            "file": file,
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
    if let Some(memory) = project.memory.as_ref().filter(|_| has_items(&project)) {
        text += &format!("\n\n{}", om_app::memory_text(memory));
    }
    Ok(Output::text(printable(&text).into()))
}

/// `throughline recall`: looks an id or words up in a session, and in the project's earlier ones if that is on.
pub fn recall(args: &RecallArgs, place: &Place, json: bool) -> Result<Output> {
    om_tokens::preload();
    let has_earlier = |project: &ProjectStores| {
        project.history.as_ref().is_some_and(|history| history.status().sessions > 0)
    };
    let Opened { file, engine, mut project } = open(args.session.as_deref(), place, has_earlier)?;

    let wanted = args.words.join(" ");
    let query = Query { id: args.within.clone(), query: Some(wanted.clone()), page: Some(args.page.get()) };
    let reader = Reader { sees_nothing: true, ..Reader::default() };
    let found = match project.find(&engine, &query, Asker { reader, is_hosted: false, is_patient: true }) {
        Err(RecallError::NothingAsked) => bail!("give an id, or words to search for"),
        Ok(found) if found.is_nothing() => bail!("nothing matches {wanted:?}"),
        found => found?,
    };
    let text = found.page(query.page, engine.recall_page_size())?.text;
    if !json {
        return Ok(Output::text(printable(&text).into()));
    }
    let mut answer = json!({"file": file, "page": args.page, "text": text});
    if let Found::Search(search) = found {
        answer["hits"] = json!(search.hits.listed);
        answer["earlierHits"] = json!(search.earlier.listed);
    }
    Output::json(&answer)
}

/// A session, loaded into an engine, and its project.
struct Opened {
    file: Option<String>,
    engine: Engine,
    project: ProjectStores,
}

/// Opens `session`, or else the project's latest. A new worktree shares its project's stores before it has a
/// session of its own, so having no latest is no error if the stores are `enough` for the command.
fn open(session: Option<&Path>, place: &Place, enough: impl Fn(&ProjectStores) -> bool) -> Result<Opened> {
    let path = locate::session(session, place);
    let project = Located::find(place)?.project(path.as_deref().ok());
    let mut engine = Engine::new(Settings::default(), ModelInfo::default());
    if path.is_err() && session.is_none() && enough(&project) {
        return Ok(Opened { file: None, engine, project });
    }
    let path = path?;
    engine.append(read::session(&path)?.branch);
    Ok(Opened { file: Some(path.display().to_string()), engine, project })
}
