//! Instructions that are not the person's words: skills, and the guides that a repository keeps for
//! those who work on it. The person may have loaded one, or the agent may have read it by itself.

use std::borrow::Cow;

use foldhash::HashSet;
use om_session::{Item, Role, Skill};
use om_text::{fenced, masked};
use om_tokens::Tokens;

use super::past::Past;
use super::section::Section;

/// How many guides are listed, newest first.
const GUIDES: usize = 12;
/// The label and fence around one guide, or the note in its place.
const FRAME: Tokens = Tokens(40);
const TITLE_BYTES: usize = 300;

struct Guide<'a> {
    item: Item<'a>,
    title: String,
    /// `None` if the result holds more than this one file, or the host has pruned it.
    text: Option<Cow<'a, str>>,
}

/// Each guide whole if it fits, and otherwise a note to read it again.
pub(super) fn render(past: &Past, budget: Tokens) -> Section {
    let mut seen = HashSet::default();
    let mut guides = Vec::new();
    for guide in past.instructions(0..past.branch.len()).rev().flat_map(|item| guides_in(past, item)) {
        // Only a guide's latest load counts, and if that is after the cut the agent still has it.
        let is_latest = seen.insert(guide.title.clone());
        if is_latest && guide.item.pos < past.cut {
            guides.push(guide);
        }
        if guides.len() == GUIDES {
            break;
        }
    }

    let mut section = Section::new("Skills, guides and files that were loaded", budget);
    for (index, Guide { item, title, text }) in guides.iter().enumerate() {
        // Leaves room for this guide's label, and for a note on each guide that is still to come.
        let reserved = FRAME.times((guides.len() - index + 1) as f64);
        let mut is_shown = false;
        if let Some(text) = text
            && past.branch.source_tokens(item.pos) + reserved <= section.left()
        {
            let text = fenced(&masked(&past.scrub(item.pos, text)));
            is_shown = section.push(format!("[{}] {title}:\n{text}", item.id));
        }
        if !is_shown {
            section.push(format!("[{}] {title}: not shown; read it again before you rely on it.", item.id));
        }
    }
    section.reversed()
}

/// The guides that `item` loaded: a skill that the host expanded into a prompt, or the files that a tool
/// read.
fn guides_in<'a>(past: &Past<'a>, item: Item<'a>) -> Vec<Guide<'a>> {
    let title = |title: &str| past.gist(item.pos, title, TITLE_BYTES);
    if *item.role == Role::User {
        let text = item.content.text();
        let loaded = Skill::read(&text).and_then(|skill| {
            let instructions = skill.whole.strip_prefix(skill.tag)?.trim().to_owned();
            Some(Guide { item, title: title(skill.tag), text: Some(instructions.into()) })
        });
        return Vec::from_iter(loaded);
    }
    let Some(activity) = past.branch.activity(item.pos) else { return Vec::new() };
    let is_whole = || activity.only_read().is_some() && item.outcome().is_some_and(|outcome| !outcome.pruned);
    let read = activity.files_read().filter(|path| path.is_guide());
    read.map(|path| Guide { item, title: title(path.short()), text: is_whole().then(|| item.content.text()) })
        .collect()
}
