//! A summary that the host's model wrote, carried for as long as nothing better covers its range.

use std::ops::Range;

use om_ledger::Folded;
use om_session::Pos;
use om_text::{fenced, fit, masked};
use om_tokens::Tokens;

use super::past::Past;
use super::section::Section;

/// Its id and fence.
const FRAME: Tokens = Tokens(45);

/// The latest such summary, unless observations cover its range. What it covers leaves `unobserved`.
pub(super) fn render(past: &Past, unobserved: &mut Vec<Range<Pos>>, budget: Tokens) -> Section {
    let Past { branch, ledger, .. } = *past;
    let mut section = Section::new("An earlier summary", budget);
    let theirs = branch.compactions().rfind(|(_, compaction)| !Folded::is_in(compaction));
    let Some((pos, compaction)) =
        theirs.filter(|(pos, compaction)| !past.is_forgotten(*pos) && !compaction.summary.is_empty())
    else {
        return section;
    };
    let end = branch.view_before(pos + 1).1;
    let covers = |range: &Range<Pos>| branch.sources(range.start..end.min(range.end)).next().is_some();
    // It may repeat what was hidden or forgotten since, and then its range is told from the originals.
    let touched = |at: &Pos| past.is_forgotten(*at) || branch.foreign_edit_of(*at) > Some(pos);
    let outdated = ledger.last_forgetting() > Some(pos);
    let retracted = |at| ledger.is_retracted(branch, &branch.entry(at).id, pos);
    if unobserved.first().is_some_and(covers) && !outdated && !(0..end).filter(touched).any(retracted) {
        let text = fenced(&fit(&masked(&compaction.summary), section.left() - FRAME));
        if section.push(format!("[{}]\n{text}", branch.entry(pos).id)) {
            unobserved.iter_mut().for_each(|range| range.start = range.start.max(end));
            unobserved.retain(|range| range.start < range.end);
        }
    }
    section
}
