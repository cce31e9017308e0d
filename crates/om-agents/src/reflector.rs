use om_ledger::{Ledger, Observation, Pass, Reflection};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use serde_json::{Value, json};

use crate::budget::Budget;
use crate::exchange::{Exchange, Form};
use crate::listing::{Listing, Memory, copy_for};
use crate::report::Harvest;
use crate::{Options, arguments};

/// The reflector's work on the observations up to the observer's watermark.
#[derive(Debug)]
pub(crate) struct Reflector {
    /// Where its own coverage ended, and the observer's.
    from: Pos,
    to: Pos,
    /// Newest first.
    observations: Vec<Observation>,
    known: Known,
    found: Vec<Reflection>,
}

pub(crate) const FORM: Form = Form {
    system: include_str!("../prompts/reflector.md"),
    tool: "record_reflections",
    description: "Record new reflections.",
    list: "reflections",
    item_schema: || {
        json!({
            "type": "object",
            "properties": {"content": {"type": "string"}, CITES: {"type": "array", "items": {"type": "string"}}},
            "required": ["content", CITES],
        })
    },
};
const CITES: &str = "supportingObservationIds";
/// When clipping, it waits for this many new observations, or fewer if its cadence is short.
const HANDFUL: u64 = 10;
const CADENCE_PER_OBSERVATION: u64 = 2_500;
/// The most observations that it is sent, however far behind the dropper is.
const MOST_OBSERVATIONS: Tokens = Tokens(40_000);

impl Reflector {
    /// Whether enough was observed since its last run to be worth a request.
    pub(crate) fn has_material(branch: &Branch, ledger: &Ledger, options: &Options) -> bool {
        let wanted = if options.clip {
            (options.reflect_after.0 / CADENCE_PER_OBSERVATION).clamp(1, HANDFUL)
        } else {
            1
        };
        ledger.newest_observations(branch, ledger.reflected_to()).nth(wanted as usize - 1).is_some()
    }

    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options, budget: &Budget) -> Self {
        let (from, to) = (ledger.reflected_to(), ledger.observed_to());
        let observations = ledger.newest_observations(branch, if options.clip { from } else { 0 });
        let observations = copy_for(budget.material(Tokens::ZERO).min(MOST_OBSERVATIONS), observations);
        Self { from, to, observations, known: Known::new(branch, ledger, options), found: Vec::new() }
    }

    pub(crate) async fn run(&mut self, exchange: &mut Exchange<'_>) {
        let (known, room) = self.known.section(exchange.room());
        let listing =
            Listing::within(room.min(MOST_OBSERVATIONS), self.observations.iter().map(Observation::line));
        let shown = &self.observations[..listing.len()];
        let read = |item: &Value| {
            let content = arguments::content(item)?;
            let find = |id: &str| shown.iter().position(|observation| observation.id.as_str() == id);
            let cited = arguments::cited(&item[CITES], CITES, find)?;
            Ok(Reflection::new(&content, cited.into_iter().rev().map(|index| shown[index].id).collect()))
        };
        let material = known + listing.reversed().section("Observations:").trim_end();
        self.found = exchange.ask(material, read).await;
    }

    pub(crate) fn harvest(mut self, branch: &Branch, ledger: &Ledger, finished: bool) -> Option<Harvest> {
        self.found.retain(|found| ledger.reflection(&found.id).is_none());
        if ledger.reflected_to() != self.from || (self.found.is_empty() && !finished) {
            return None;
        }
        // An unfinished answer keeps the old watermark, or the first entry if there is none yet.
        let mut harvest = Harvest::up_to(branch, if finished { self.to } else { self.from.max(1) })?;
        harvest.ids = self.found.iter().map(|found| found.id).collect();
        harvest.records.push(match self.found.is_empty() {
            true => om_ledger::covered(Pass::NothingReflected, harvest.watermark.clone()),
            false => om_ledger::reflected(self.found, harvest.watermark.clone()),
        });
        Some(harvest)
    }
}

/// The reflections that the reflector and the dropper are shown. Nothing drops a reflection, so they
/// get the newest within a budget.
#[derive(Debug)]
pub(crate) struct Known {
    reflections: Vec<Reflection>,
    budget: Tokens,
}

impl Known {
    const CLIPPED: Tokens = Tokens(2_000);
    const WHOLE: Tokens = Tokens(10_000);
    /// The most of the request that they take.
    const SHARE: f64 = 0.3;

    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options) -> Self {
        let budget = if options.clip { Self::CLIPPED } else { Self::WHOLE };
        Self { reflections: copy_for(budget, ledger.newest_reflections(branch)), budget }
    }

    /// Their part of the request, and what is left of `room`.
    pub(crate) fn section(&self, room: Tokens) -> (String, Tokens) {
        let budget = self.budget.min(room.times(Self::SHARE));
        let listing = Listing::within(budget, self.reflections.iter().map(Memory::bullet)).reversed();
        (listing.section("Reflections so far:"), room - listing.tokens)
    }
}
