use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use om_ledger::MemoryId;
use om_session::{Body, Branch, EntryId, Handle, Message, Pos, Role};

use crate::RecallError;
use crate::archive::Archive;
use crate::pages::Part;
use crate::section::{Kind, Section, name};

/// What an id stands for.
pub(crate) enum Target<'a> {
    /// An entry, or a memory and its evidence, with the ids of the evidence that is missing.
    Sections {
        sections: Vec<Section<'a>>,
        missing: Vec<&'a str>,
    },
    Range(Range<Pos>),
}

const GIST_BYTES: usize = 120;

impl<'a> Target<'a> {
    /// `None` if `text` is not the id of anything.
    pub(crate) fn find(
        text: &str,
        archive: &Archive<'a>,
        handles: &mut Handles,
    ) -> Result<Option<Self>, RecallError> {
        let mut position = |text: &str| {
            let (id, lower) = (bare(text), bare(text).to_ascii_lowercase());
            let entry = [text, id, &lower].into_iter().find_map(|id| archive.branch.position(id));
            entry.or_else(|| handles.find(&Handle::parse(&lower)?, archive.branch))
        };
        if let Some(pos) = position(text) {
            return Ok(Some(Self::Sections { sections: archive.entry(pos)?, missing: Vec::new() }));
        }
        if let Some((first, last)) = text.split_once("..").or_else(|| text.split_once(['…', '–'])) {
            return Ok(position(first).zip(position(last)).map(|(a, b)| Self::Range(a.min(b)..a.max(b) + 1)));
        }
        let Some(id) = MemoryId::parse(&bare(text).to_ascii_lowercase()) else { return Ok(None) };
        Ok(archive.memory(&id)?.map(|memory| with_evidence(memory, archive)))
    }

    pub(crate) fn into_parts(self, archive: &Archive<'a>) -> Vec<Part<'a>> {
        match self {
            Self::Sections { sections, missing } => {
                let mut parts: Vec<Part<'a>> = (sections.into_iter())
                    .map(|section| Part::Quote { label: section.label(archive), text: section.text })
                    .collect();
                if !missing.is_empty() {
                    let ids: Vec<String> = missing.into_iter().map(name).collect();
                    parts.insert(1, Part::Line(format!("Sources that are missing: {}", ids.join(", "))));
                }
                parts
            }
            Self::Range(range) => {
                let lines: Vec<Part<'a>> =
                    range.filter_map(|pos| line(pos, archive)).map(Part::Line).collect();
                let count =
                    format!("Messages in that range: {}. Recall an id to read one whole.", lines.len());
                [Part::Line(count)].into_iter().chain(lines).collect()
            }
        }
    }
}

/// An id without the brackets, quotes or `id:` that it was copied with.
fn bare(text: &str) -> &str {
    let text = text.trim_matches(|c: char| !c.is_alphanumeric());
    match text.split_once([':', '=', ' ']) {
        Some((word, id)) if word.eq_ignore_ascii_case("id") => {
            id.trim_matches(|c: char| !c.is_alphanumeric())
        }
        _ => text,
    }
}

/// A memory, then the observations that it rests on, then their entries in order, each once.
fn with_evidence<'a>(memory: Section<'a>, archive: &Archive<'a>) -> Target<'a> {
    let (kind, mut sections, mut missing) = (memory.kind, vec![memory], Vec::new());
    let mut seen = HashSet::default();
    if let Kind::Reflection(reflection, _) = kind {
        for id in reflection.supporting_observation_ids.iter().filter(|id| seen.insert(id.as_str())) {
            match archive.memory(id) {
                Ok(Some(observation)) => sections.push(observation),
                _ => missing.push(id.as_str()),
            }
        }
    }
    let cited: BTreeSet<(Option<Pos>, &'a EntryId)> = (sections.iter())
        .flat_map(|section| match section.kind {
            Kind::Observation(observation, _) => observation.source_entry_ids.as_slice(),
            _ => &[],
        })
        .map(|id| (archive.branch.position(id.as_str()), id))
        .collect();
    for (pos, id) in cited {
        match pos.map(|pos| (pos, archive.entry(pos))) {
            Some((pos, Ok(entry))) => {
                seen.insert(id.as_str());
                sections.extend(archive.call_of(pos).filter(|call| !seen.contains(call.id)));
                sections.extend(entry);
            }
            _ => missing.push(id.as_str()),
        }
    }
    Target::Sections { sections, missing }
}

/// The message at `pos` in a list.
fn line(pos: Pos, archive: &Archive<'_>) -> Option<String> {
    let item = archive.branch.source(pos)?;
    let sections = archive.entry(pos).ok()?;
    let told = (sections.iter())
        .filter(|section| !matches!(section.kind, Kind::Thinking(_)))
        .map(|section| format!("{} {:?}", section.what(), section.gist(GIST_BYTES)));
    Some(format!("[{}] {}", name(item.id.as_str()), told.collect::<Vec<String>>().join(", ")))
}

/// The handles of the results that a look-up has passed, so that none is hashed twice.
#[derive(Clone, Debug, Default)]
pub(crate) struct Handles(HashMap<EntryId, Handle>);

impl Handles {
    /// Newest first: the notice that the agent has just read is the one that it asks about.
    fn find(&mut self, wanted: &Handle, branch: &Branch) -> Option<Pos> {
        (0..branch.len()).rfind(|&pos| {
            let entry = branch.entry(pos);
            let Body::Message(Message { role: Role::ToolResult(outcome), content }) = &entry.body else {
                return false;
            };
            self.0.entry(entry.id.clone()).or_insert_with(|| Handle::of(&outcome.call_id, &content.text()))
                == wanted
        })
    }
}
