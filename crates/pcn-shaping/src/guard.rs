use om_session::{Block, Content};
use om_text::fold_loops;
use om_tokens::Tokens;

use crate::{Credits, Mark, Shaped, Strategy};

/// What the model is told, once, after a reply that [`repair`] found degenerate.
pub const RECOVERY_NOTICE: &str = "Your last reply fell into repeating itself. Do not continue \
    that pattern. Carry on with the task from the last step that made sense.";

const PLACEHOLDER: &str = "[This reply fell into repetition and was removed.]";

/// A reply with its endless repetition collapsed, or `None` if it has none. `min_run` is how many
/// of one character count as that. Untouched blocks, tool calls among them, are [`Block::Kept`].
///
/// A signed block cannot be edited, and cannot always be dropped: Anthropic wants the thinking
/// that led to a tool call, and OpenAI pairs reasoning by id with the call or message after it.
/// So beside a tool call signed blocks stay, and the repair may change nothing; the notice is
/// still due. In any other reply they all go together, and its words stay as plain text.
pub fn repair(content: &Content, min_run: usize) -> Option<Shaped> {
    let mended: Vec<Option<String>> =
        content.0.iter().map(|block| fold_loops(text_of(block)?, min_run)).collect();
    if mended.iter().all(Option::is_none) {
        return None;
    }
    let has_calls = content.calls().next().is_some();
    let drops_signatures =
        !has_calls && content.0.iter().zip(&mended).any(|(block, new)| is_signed(block) && new.is_some());

    let mut blocks = Vec::new();
    let mut has_text_or_call = has_calls;
    // The tokens of the blocks that change, before and after the repair.
    let mut before = Tokens::ZERO;
    let mut after = Tokens::ZERO;
    for (index, (block, mended)) in content.0.iter().zip(mended).enumerate() {
        let new = match (block, mended) {
            _ if is_signed(block) && !drops_signatures => Some(Block::Kept(index)),
            (Block::Thinking { signed: true, .. } | Block::Native(_), _) => None,
            (Block::Thinking { .. }, Some(text)) => Some(Block::Thinking { text, signed: false }),
            (Block::Text { .. }, Some(text)) => Some(Block::text(text)),
            (Block::Text { text, .. }, None) if text.trim().is_empty() => None,
            (Block::Text { text, signed: true }, None) => Some(Block::text(text)),
            _ => Some(Block::Kept(index)),
        };
        if new != Some(Block::Kept(index)) {
            before += block.tokens();
            after += new.as_ref().map_or(Tokens::ZERO, Block::tokens);
        }
        has_text_or_call |=
            new.is_some() && matches!(block, Block::Text { text, .. } if !text.trim().is_empty());
        blocks.extend(new);
    }
    // Hosts skip a reply that has only thinking, which would put two user turns side by side.
    if !has_text_or_call {
        blocks.push(Block::text(PLACEHOLDER));
        after += Block::text(PLACEHOLDER).tokens();
    }
    let credits = Credits::from_iter([(Strategy::Guard, before - after)]);
    Some(Shaped { content: Content(blocks), mark: Mark { handle: None, credits } })
}

fn text_of(block: &Block) -> Option<&str> {
    match block {
        Block::Text { text, .. } | Block::Thinking { text, .. } => Some(text),
        _ => None,
    }
}

/// Whether the provider would refuse `block` once it is edited. A native block is opaque to us, so it counts.
fn is_signed(block: &Block) -> bool {
    matches!(
        block,
        Block::Text { signed: true, .. } | Block::Thinking { signed: true, .. } | Block::Native(_)
    )
}
