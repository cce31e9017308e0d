//! A summary that the host's model wrote, carried for as long as nothing better covers its range.

use std::ops::Range;

use om_ledger::Folded;
use om_session::Pos;
use om_text::{fenced, fit, masked};
use om_tokens::Tokens;

use super::past::Past;
use super::section::Section;

/// The summary's id and fence.
const FRAME: Tokens = Tokens(45);

/// The latest summary that the host's model wrote, unless observations cover its range or it may repeat
/// retracted text. If it is shown, its range is removed from `unobserved`, so that no other section retells
/// it.
pub(super) fn render(past: &Past, unobserved: &mut Vec<Range<Pos>>, budget: Tokens) -> Section {
    let Past { branch, ledger, .. } = *past;
    let mut section = Section::new("An earlier summary", budget);
    let theirs = branch.compactions().rfind(|(_, compaction)| !Folded::is_in(compaction));
    let Some((pos, compaction)) =
        theirs.filter(|(pos, compaction)| !past.is_forgotten(*pos) && !compaction.summary.is_empty())
    else {
        return section;
    };
    // The summary stands in for the entries before `end`.
    let (_, end) = branch.view_before(pos + 1);
    let overlaps = |range: &Range<Pos>| branch.sources(range.start..end.min(range.end)).next().is_some();
    let is_needed = unobserved.first().is_some_and(overlaps);
    // It may repeat what was forgotten, hidden or edited after it was written. Then the originals are used.
    let was_changed = |at: &Pos| past.is_forgotten(*at) || branch.foreign_edit_of(*at) > Some(pos);
    let is_retracted = |at| ledger.is_retracted(branch, &branch.entry(at).id, pos);
    let is_outdated =
        || ledger.last_forgetting() > Some(pos) || (0..end).filter(was_changed).any(is_retracted);
    if !is_needed || is_outdated() {
        return section;
    }
    let text = fenced(&fit(&masked(&compaction.summary), section.left() - FRAME));
    if section.push(format!("[{}]\n{text}", branch.entry(pos).id)) {
        unobserved.iter_mut().for_each(|range| range.start = range.start.max(end));
        unobserved.retain(|range| range.start < range.end);
    }
    section
}
