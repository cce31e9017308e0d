use std::ops::Range;

use jiff::tz::TimeZone;
use om_ledger::{Ledger, Observation, Pass, Reflection, Relevance};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::exchange::{Exchange, Form};
use crate::listing::{Listing, Memory, copy_for};
use crate::report::Harvest;
use crate::source::Source;
use crate::transcript::{Transcript, has_users_words};
use crate::{Options, arguments};

/// The observer's work on one range of the branch.
#[derive(Debug)]
pub(crate) struct Observer {
    /// Where coverage ended. Anything between this and `range` is skipped.
    from: Pos,
    range: Range<Pos>,
    sources: Vec<Source>,
    /// Newest first.
    observations: Vec<Observation>,
    reflections: Vec<Reflection>,
    clip: bool,
    time_zone: TimeZone,
    /// What the model recorded, and the first position that it did not observe.
    found: Vec<Observation>,
    observed_to: Pos,
}

pub(crate) const FORM: Form = Form {
    system: include_str!("../prompts/observer.md"),
    tool: "record_observations",
    description: "Record observations.",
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
};
const CITES: &str = "sourceEntryIds";
/// When clipping, the earlier observations that it sees: enough to carry on from, and not to repeat.
const RECENT_MEMORY: Tokens = Tokens(200);
/// Otherwise, the most of each kind of memory.
const WHOLE_MEMORY: Tokens = Tokens(20_000);
/// The most of the request that each kind of memory takes.
const MEMORY_SHARE: f64 = 0.15;

/// An observation as the model gave it, with the indices of its sources.
#[derive(PartialEq)]
struct Note {
    content: String,
    relevance: Relevance,
    cited: Vec<usize>,
}

impl Observer {
    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options, range: Range<Pos>) -> Self {
        let (observations, reflections) = memory_budgets(options.clip);
        Self {
            from: ledger.observed_to(),
            sources: Source::copy(branch, ledger, range.clone(), options.clip),
            observations: copy_for(observations, ledger.newest_observations(branch, 0)),
            reflections: copy_for(reflections, ledger.newest_reflections(branch)),
            clip: options.clip,
            time_zone: options.time_zone.clone(),
            found: Vec::new(),
            observed_to: range.end,
            range,
        }
    }

    pub(crate) async fn run(&mut self, exchange: &mut Exchange<'_>) {
        if self.sources.is_empty() {
            return;
        }
        let room = exchange.room();
        let (observations, reflections) = memory_budgets(self.clip);
        let share = room.times(MEMORY_SHARE);
        let reflections =
            Listing::within(reflections.min(share), self.reflections.iter().map(Memory::bullet));
        let observations =
            Listing::within(observations.min(share), self.observations.iter().map(Memory::bullet));
        let chunk = exchange.budget.chunk.min(room - reflections.tokens - observations.tokens);
        let transcript = Transcript::within(chunk, &self.sources, self.clip);
        let material = [
            reflections.reversed().section("Already known:"),
            observations.reversed().section("Already recorded:"),
            format!("Entries:\n{}", transcript.text.trim_end()),
        ];

        let shown = &self.sources[..transcript.sources];
        let notes = exchange.ask(material.concat(), |item| Note::read(item, shown)).await;
        // Of an unfinished answer we know only that it dealt with what it cites.
        let is_cited = |index: &usize| notes.iter().any(|note| note.cited.contains(index));
        let finished = exchange.tally.failure.is_none();
        let observed = (0..shown.len()).take_while(|index| finished || is_cited(index)).count();
        if observed < self.sources.len() {
            self.observed_to = shown[..observed].last().map_or(shown[0].start(), |source| source.pos + 1);
        }
        self.found = notes.into_iter().map(|note| note.observation(shown, &self.time_zone)).collect();
    }

    /// `read_at` is the length that the branch had when the job was made.
    pub(crate) fn harvest(
        mut self,
        branch: &Branch,
        ledger: &Ledger,
        read_at: Pos,
        finished: bool,
    ) -> Option<Harvest> {
        if ledger.observed_to() != self.from {
            return None;
        }
        let nothing_to_record = finished && self.found.is_empty();
        self.found.retain(|found| {
            !found.source_entry_ids.iter().any(|id| ledger.is_retracted(branch, id, read_at))
        });
        let mut harvest = Harvest::up_to(branch, self.observed_to)?;
        if self.found.is_empty() && !nothing_to_record {
            return None;
        }
        if self.range.start > self.from {
            harvest.skipped = self.range.start - self.from;
            harvest
                .records
                .push(om_ledger::covered(Pass::Skipped, branch.entry(self.range.start - 1).id.clone()));
        }
        harvest.ids = self.found.iter().map(|found| found.id).collect();
        harvest.records.push(match nothing_to_record {
            true => om_ledger::covered(Pass::NothingObserved, harvest.watermark.clone()),
            false => om_ledger::observed(self.found, harvest.watermark.clone()),
        });
        Some(harvest)
    }
}

/// For observations, and for reflections.
fn memory_budgets(clip: bool) -> (Tokens, Tokens) {
    if clip { (RECENT_MEMORY, Tokens::ZERO) } else { (WHOLE_MEMORY, WHOLE_MEMORY) }
}

impl Note {
    fn read(item: &Value, shown: &[Source]) -> Result<Self, String> {
        let content = arguments::content(item)?;
        let relevance = item["relevance"].as_str().unwrap_or("medium").trim().to_lowercase();
        let relevance = Relevance::deserialize(Value::from(relevance))
            .map_err(|_| "\"relevance\" must be low, medium, high or critical")?;
        let find = |id: &str| shown.iter().position(|source| source.id.as_str() == id);
        Ok(Self { content, relevance, cited: arguments::cited(&item[CITES], CITES, find)? })
    }

    fn observation(self, shown: &[Source], time_zone: &TimeZone) -> Observation {
        let sources = || self.cited.iter().map(|&index| &shown[index]);
        let at = sources().map(|source| source.at).max().unwrap_or_default();
        let timestamp = time_zone.to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string();
        // Critical is the rank of the person's rules, and a tool's output cannot claim it.
        let highest = if sources().any(has_users_words) { Relevance::Critical } else { Relevance::High };
        let ids = sources().flat_map(Source::entry_ids).collect();
        Observation::new(&self.content, &timestamp, self.relevance.min(highest), ids)
    }
}
