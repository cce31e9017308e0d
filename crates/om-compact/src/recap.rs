use om_session::{Branch, Pos};
use om_text::{excerpt, printable};

use crate::prompt;

const MESSAGES: usize = 4;
const MESSAGE_BYTES: usize = 1_200;
/// How far back a prompt still counts as recent, in entries.
const REACH: usize = 2_000;

/// The latest prompts and final replies that a cut at `cut` takes off the person's screen, for display only.
pub fn recap(branch: &Branch, cut: Pos) -> Option<String> {
    let said = branch.sources(cut.saturating_sub(REACH)..cut).rev().filter_map(|item| {
        let answer =
            || (item.reply().is_some() && item.content.calls().next().is_none()).then(|| item.content.text());
        let (who, text) =
            prompt::words(&item).map(|text| ("You", text)).or_else(|| Some(("Agent", answer()?)))?;
        (!text.trim().is_empty())
            .then(|| format!("{who}: {}", printable(&excerpt(text.trim(), MESSAGE_BYTES))))
    });
    let mut lines: Vec<_> = said.take(MESSAGES).collect();
    lines.push("Before this compaction:".into());
    lines.reverse();
    (lines.len() > 1).then(|| lines.join("\n\n"))
}
