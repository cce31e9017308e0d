//! `recall`, and the person's commands on memory: to view it, to pin and to forget.

use om_agents::Tool;
use om_compact::pin_budget;
use om_ledger::MemoryId;
use om_recall::{Query, RecallError, TOOL_DESCRIPTION, TOOL_NAME, page_size, stored_id, tool_parameters};
use om_session::Body;
use om_text::{echo, mask_secrets};
use om_tokens::{Tokens, count};

use crate::Engine;
use crate::engine::Derived;

/// What a summary spends on one pin's id, and also on the heading above the pins.
const PIN_LABEL: Tokens = Tokens(16);
/// One pin may not take all the room of the others.
const LARGEST_PIN: Tokens = Tokens(2_000);

/// Why nothing was forgotten.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ForgetError {
    /// No memory or entry on this branch has the id.
    #[error(
        "nothing on this branch has the id {0:?}; the ids stand in brackets in /om:view and in the summary"
    )]
    Unknown(String),
    /// It was forgotten before.
    #[error("{0} is already forgotten")]
    Already(String),
}

impl Engine {
    /// The tool to offer the agent. Its calls go to [`recall`](Self::recall).
    pub fn recall_tool() -> Tool {
        Tool { name: TOOL_NAME.into(), description: TOOL_DESCRIPTION.into(), parameters: tool_parameters() }
    }

    /// One page of what `query` asks for.
    pub fn recall(&mut self, query: &Query) -> Result<String, RecallError> {
        let page = self.recall_page_size();
        let Derived { branch, ledger, recall, .. } = &mut self.derived;
        recall.answer(branch, ledger, query, page)
    }

    /// The most text that one answer of `recall` should hold on the agent's model.
    pub fn recall_page_size(&self) -> Tokens {
        page_size(self.window())
    }

    /// The memory with its ids, for the person to read: what the latest summary shows, or if `full`, all that
    /// is recorded and not dropped.
    pub fn memory_text(&self, full: bool) -> String {
        let ledger = self.ledger();
        let memory = if full { ledger.full(self.branch()) } else { ledger.visible() };
        // The latest notes may be newer than the summary, so only the full listing has them.
        let notes = ledger.notes().filter(|_| full).into_iter().flat_map(|notes| notes.text.lines());
        let sections: [(_, Vec<_>); 4] = [
            ("Pins", ledger.pins().map(|pin| format!("[{}] {}", pin.id, pin.text)).collect()),
            ("Reflections", memory.reflections.iter().map(|reflection| reflection.line()).collect()),
            ("Observations", memory.observations.iter().map(|observation| observation.line()).collect()),
            ("Notes on the work in hand", notes.map(|line| format!("  {line}")).collect()),
        ];
        let shown = sections.iter().filter(|(_, lines)| !lines.is_empty());
        let shown: Vec<_> = shown.map(|(title, lines)| format!("{title}\n{}", lines.join("\n"))).collect();
        if !shown.is_empty() {
            shown.join("\n\n")
        } else if full {
            "No memory has been recorded yet.".into()
        } else {
            "No memory is visible yet: it shows from the next compaction on.".into()
        }
    }

    /// The most that one more pin may hold, so that all the pins fit every summary on this model.
    pub fn pin_room(&mut self) -> Tokens {
        let room = self.room().summary;
        let heading_and_new_id = PIN_LABEL + PIN_LABEL;
        (pin_budget(room) - self.pinned_tokens() - heading_and_new_id).min(LARGEST_PIN)
    }

    /// What the pins take in a summary, with their labels.
    pub(crate) fn pinned_tokens(&self) -> Tokens {
        self.ledger().pins().map(|pin| count(&pin.text) + PIN_LABEL).sum()
    }

    /// The entry that keeps `text` word for word in every later summary. Keys in it are masked.
    pub fn pin(text: &str) -> Body {
        om_ledger::pin(mask_secrets(text))
    }

    /// The entry that retracts an observation, a reflection, a pin or a message from later summaries.
    pub fn forget(&self, given: &str) -> Result<Body, ForgetError> {
        let id = &*stored_id(given, self.branch());
        let ledger = self.ledger();
        let is_memory = |id: MemoryId| {
            ledger.observation(&id).is_some()
                || ledger.reflection(&id).is_some()
                || ledger.pins().any(|pin| pin.id == id)
        };
        if ledger.is_forgotten(id) {
            Err(ForgetError::Already(id.into()))
        } else if self.branch().position(id).is_some() || MemoryId::parse(id).is_some_and(is_memory) {
            Ok(om_ledger::forget(id))
        } else {
            Err(ForgetError::Unknown(echo(given)))
        }
    }
}
