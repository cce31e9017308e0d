//! `throughline memory` and `throughline recall`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use om_engine::{Body, Engine, ModelInfo, Query, RecallError, Settings, Timestamp};
use om_session::Compaction;
use om_text::printable;
use serde_json::json;

use crate::args::Place;
use crate::locate::Located;
use crate::{Output, read};

/// Any answer of more bytes has found something.
const SHORT_ANSWER: usize = 300;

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
    let (path, mut engine) = open(session, place)?;
    // A search leaves out what the agent can still see. The person sees none of it, so cut it all.
    engine.append([engine.branch().mint(Body::Compaction(Compaction::default()), Timestamp::UNIX_EPOCH)]);
    let page = Some(page.get());
    let query = Query { id: within.map(Into::into), query: Some(wanted.into()), page };
    let answer = engine.recall(&query).and_then(|text| match within.is_none() && text.len() < SHORT_ANSWER {
        // For a model, a search that finds nothing is an answer. Asked as an id, it is an error.
        true => engine.recall(&Query { id: query.query, query: None, page }).map(|_| text),
        false => Ok(text),
    });
    let text = match answer {
        Err(RecallError::NotFound(wanted)) => bail!("nothing in {} matches {wanted:?}", path.display()),
        Err(RecallError::NothingAsked) => bail!("give an id, or words to search for"),
        answer => answer?,
    };
    match json {
        true => Output::json(&json!({"file": path.to_string_lossy(), "page": page, "text": text})),
        false => Ok(Output::text(printable(&text).into())),
    }
}

fn open(session: Option<&Path>, place: &Place) -> Result<(PathBuf, Engine)> {
    let path = match session {
        Some(path) => path.to_owned(),
        None => Located::find(place)?.session()?,
    };
    let mut engine = Engine::new(Settings::default(), ModelInfo::default());
    engine.append(read::session(&path)?.branch);
    Ok((path, engine))
}
