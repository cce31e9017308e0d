//! The ordinary observer, which reads a transcript. It works on any model, with or without a cache.

use std::ops::Range;

use om_ledger::{Ledger, Observation, Reflection, Retracted};
use om_session::{Branch, Pos};
use om_tokens::{Tokens, count};
use serde_json::{Value, json};

use crate::arguments;
use crate::exchange::{Exchange, WorkerSpec};
use crate::findings::{self, CITES, Citable, Draft, Findings};
use crate::listing::{Listing, Memory, copy_for};
use crate::options::Options;
use crate::source::SourceEntry;
use crate::transcript::Transcript;

/// The observer's work on one range of the branch.
#[derive(Debug)]
pub(crate) struct Observer {
    pub(crate) findings: Findings,
    sources: Vec<SourceEntry>,
    /// Newest first.
    observations: Vec<Observation>,
    reflections: Vec<Reflection>,
    earlier_notes: Option<String>,
    retracted: Retracted,
    clip: bool,
}

pub(crate) const SPEC: WorkerSpec = WorkerSpec {
    system: concat!(include_str!("../prompts/observer.md"), include_str!("../prompts/facts.md")),
    tool: "record_observations",
    description: "Record observations, and notes on the work in hand.",
    list: "observations",
    item_schema: || {
        json!({
            "type": "object",
            "properties": {
                "content": {"type": "string"},
                "relevance": {"type": "string", "enum": ["low", "medium", "high", "critical"]},
                CITES: {"type": "array", "items": {"type": "string"}},
            },
            "required": ["content", "relevance", CITES],
        })
    },
    takes_notes: true,
};
/// With [`Options::clip`], the tokens of earlier observations that it sees: enough to carry on from, and not
/// to repeat.
const RECENT_MEMORY: Tokens = Tokens(600);
/// Otherwise, the most of each kind of memory.
const WHOLE_MEMORY: Tokens = Tokens(20_000);
/// The most of the request that each kind of memory takes.
const MEMORY_SHARE: f64 = 0.15;

impl Observer {
    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options, range: Range<Pos>) -> Self {
        let (observations_budget, reflections_budget) = memory_budgets(options.clip);
        Self {
            sources: SourceEntry::copy(branch, ledger, range.clone(), options.clip),
            observations: copy_for(observations_budget, ledger.newest_observations(branch, 0)),
            reflections: copy_for(reflections_budget, ledger.newest_reflections(branch)),
            earlier_notes: ledger.notes().map(|notes| notes.text.clone()),
            retracted: Retracted::on(branch, ledger),
            clip: options.clip,
            findings: Findings::new(ledger, range, &options.time_zone),
        }
    }

    /// Asks the model about as many sources as fit, and keeps its answer in `findings`.
    pub(crate) async fn run(&mut self, exchange: &mut Exchange<'_>) {
        if self.sources.is_empty() {
            return;
        }
        let (material, fitting) = self.material(exchange.room(), exchange.budget.chunk);
        let shown = &self.sources[..fitting];
        let drafts = exchange.ask(material, |item| draft(item, shown)).await;
        let citable: Vec<Citable> = shown.iter().map(SourceEntry::citable).collect();
        let finished = exchange.tally.failure.is_none();
        let dealt_with = self.findings.keep(&drafts, &citable, finished);
        // The range ends with the last source that was dealt with, so a later job gets the rest.
        if dealt_with < self.sources.len() {
            self.findings.range.end =
                citable[..dealt_with].last().map_or(shown[0].start(), |source| source.end);
        }
        self.findings.notes = exchange.notes.as_ref().and_then(findings::notes);
    }

    /// What the model is sent within `room`, and how many sources that shows.
    fn material(&self, room: Tokens, chunk: Tokens) -> (String, usize) {
        let (observations_budget, reflections_budget) = memory_budgets(self.clip);
        let share = room.times(MEMORY_SHARE);
        let reflections =
            Listing::within(reflections_budget.min(share), self.reflections.iter().map(Memory::bullet));
        let observations =
            Listing::within(observations_budget.min(share), self.observations.iter().map(Memory::bullet));
        let known = [
            reflections.reversed().section("Already known:"),
            observations.reversed().section("Already recorded:"),
            findings::earlier_notes(self.earlier_notes.as_deref()),
        ]
        .concat();
        let left = room - count(&known) - count(&findings::length_to_aim_for(room));
        let transcript = Transcript::within(chunk.min(left), &self.sources, &self.retracted, self.clip);
        // Clipping keeps the densest part, so the length that is asked for goes by the unclipped size.
        let seen = self.sources[..transcript.sources].iter().map(|source| source.content.tokens()).sum();
        let length = findings::length_to_aim_for(count(&transcript.text).max(seen));
        (format!("{known}{length}\n\nEntries:\n{}", transcript.text.trim_end()), transcript.sources)
    }
}

/// The most tokens of earlier observations, and of reflections, that the observer is shown.
fn memory_budgets(clip: bool) -> (Tokens, Tokens) {
    if clip { (RECENT_MEMORY, Tokens::ZERO) } else { (WHOLE_MEMORY, WHOLE_MEMORY) }
}

/// `item` as an observation that cites some of `shown`; or what is wrong with it, for the model.
fn draft(item: &Value, shown: &[SourceEntry]) -> Result<Draft, String> {
    let find = |id: &str| shown.iter().position(|source| source.id.as_str() == id);
    Ok(Draft {
        content: arguments::text(&item["content"])?,
        relevance: findings::relevance(item)?,
        cited: arguments::cited(&item[CITES], CITES, find)?,
    })
}
