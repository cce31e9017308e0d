//! `throughline memory` and `throughline recall`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use om_engine::{Engine, ModelInfo, Settings, Tokens};
use om_recall::{Found, Query, Reader, Recall, RecallError, page_size};
use om_text::printable;
use serde_json::json;

use crate::args::Place;
use crate::{Output, locate, read};

pub fn show(session: Option<&Path>, full: bool, place: &Place, json: bool) -> Result<Output> {
    let (path, engine) = open(session, place)?;
    let ledger = engine.ledger();
    let memory = if full { ledger.full(engine.branch()) } else { ledger.visible() };
    if json {
        let pins: Vec<_> = ledger.pins().map(|pin| json!({"id": pin.id, "content": pin.text})).collect();
        return Output::json(&json!({
            "file": path.to_string_lossy(),
            "pins": pins,
            "reflections": memory.reflections,
            "observations": memory.observations,
        }));
    }
    let mut text = printable(&engine.memory_text(full)).into_owned();
    if !full && memory != ledger.full(engine.branch()) {
        text.push_str("\n\nThe workers have changed the memory since; --full shows it as it stands.");
    }
    Ok(Output::text(text))
}

pub fn recall(
    wanted: &str,
    within: Option<&str>,
    page: NonZeroUsize,
    session: Option<&Path>,
    place: &Place,
    json: bool,
) -> Result<Output> {
    om_tokens::preload();
    let (path, engine) = open(session, place)?;
    let query = Query { id: within.map(Into::into), query: Some(wanted.into()), page: Some(page.get()) };
    let reader = Reader { sees_nothing: true, ..Reader::default() };
    let found = match Recall::default().find(engine.branch(), engine.ledger(), &query, reader) {
        Err(RecallError::NothingAsked) => bail!("give an id, or words to search for"),
        found => found?,
    };
    if found.is_nothing() {
        bail!("nothing in {} matches {wanted:?}", path.display());
    }
    let text = found.page(query.page, page_size(Tokens(u64::MAX)))?.text;
    if !json {
        return Ok(Output::text(printable(&text).into()));
    }
    let mut answer = json!({"file": path.to_string_lossy(), "page": page, "text": text});
    if let Found::Search(search) = found {
        answer["hits"] = json!(search.hits.listed);
    }
    Output::json(&answer)
}

fn open(session: Option<&Path>, place: &Place) -> Result<(PathBuf, Engine)> {
    let path = locate::session(session, place)?;
    let mut engine = Engine::new(Settings::default(), ModelInfo::default());
    engine.append(read::session(&path)?.branch);
    Ok((path, engine))
}
