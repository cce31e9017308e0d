use om_session::{Branch, Pos};
use om_text::{excerpt, printable};

use crate::prompt;

const MESSAGES: usize = 4;
const MESSAGE_BYTES: usize = 1_200;
/// How far back a prompt still counts as recent, in entries.
const REACH: usize = 2_000;

/// Of the latest prompts and final replies, those that a cut at `cut` takes off the person's screen.
/// For display only. Hosts draw it below what is kept, so older talk would push newer off the screen.
pub fn recap(branch: &Branch, cut: Pos) -> Option<String> {
    let said = branch.sources(cut.saturating_sub(REACH)..branch.len()).rev().filter_map(|item| {
        let answer =
            || (item.reply().is_some() && item.content.calls().next().is_none()).then(|| item.content.text());
        let (who, text) =
            prompt::words(&item).map(|text| ("You", text)).or_else(|| Some(("Agent", answer()?)))?;
        (!text.trim().is_empty()).then_some((item.pos, who, text))
    });
    let gone = said.take(MESSAGES).filter(|(pos, ..)| *pos < cut);
    let mut lines: Vec<_> = gone
        .map(|(_, who, text)| format!("{who}: {}", printable(&excerpt(text.trim(), MESSAGE_BYTES))))
        .collect();
    lines.push("Earlier, now compacted:".into());
    lines.reverse();
    (lines.len() > 1).then(|| lines.join("\n\n"))
}
