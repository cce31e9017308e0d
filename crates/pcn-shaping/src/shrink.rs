use om_session::{Body, Branch, Handle, Pos};
use om_text::{JUDGED_BYTES, clip, first_failure, fit, without_escapes};
use om_tokens::{Tokens, count};

use crate::draft::notice;
use crate::{Arrival, Credits, Mark, Shaped, Strategy};

/// For the framing of a message, and for tokens that split differently once texts are joined.
const SLACK: Tokens = Tokens(8);

/// An edit that turns the tool result at `pos`, protected or not, into an excerpt of at most
/// `budget` with its handle. Images go. The notice and one failure line stay even if they are over
/// the budget.
/// `None` if the result fits already, or someone else has edited it.
pub fn shrink(branch: &Branch, pos: Pos, budget: Tokens) -> Option<Body> {
    let result = Arrival::at(branch, pos)?;
    if branch.foreign_edit_of(pos).is_some() || branch.shown_tokens(pos) <= budget {
        return None;
    }
    let text = result.content.text();
    let handle = Handle::of(&result.outcome.call_id, &text);
    let ending = match result.content.images() {
        0 => notice(&handle),
        1 => format!("[1 image omitted]\n{}", notice(&handle)),
        images => format!("[{images} images omitted]\n{}", notice(&handle)),
    };
    let plain = without_escapes(&text);
    let mut excerpt = fit(&plain, budget - count(&ending) - SLACK);
    // With so little room that the failure is cut, the rest would look like a success. A longer excerpt
    // keeps failure lines by itself.
    if let Some(failure) = first_failure(&plain).map(|line| clip(line, JUDGED_BYTES))
        && excerpt.len() < JUDGED_BYTES
        && !excerpt.contains(&*failure)
    {
        excerpt = failure;
    }
    let short = [excerpt.trim_end(), &ending].join("\n").trim_start_matches('\n').to_owned();

    let shown = branch.shown(pos)?;
    let saved = shown.content.tokens() - count(&short);
    let mark = Mark { handle: Some(handle), credits: Credits::from_iter([(Strategy::Shrink, saved)]) };
    (saved > Tokens::ZERO).then(|| Shaped { content: short.into(), mark }.into_edit(shown.id.clone()))
}
