use om_ledger::{Ledger, MemoryId, Observation, Pass, Reflection};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use serde_json::{Value, json};

use crate::arguments;
use crate::budget::Budget;
use crate::exchange::{Exchange, WorkerSpec};
use crate::listing::{Listing, copy_for};
use crate::options::Options;
use crate::report::Additions;

/// The reflector's work on the observations up to the observer's watermark.
#[derive(Debug)]
pub(crate) struct Reflector {
    /// The position after its own watermark.
    from: Pos,
    /// The position after the observer's.
    to: Pos,
    /// Newest first.
    observations: Vec<Observation>,
    known: KnownReflections,
    found: Vec<Reflection>,
}

pub(crate) const SPEC: WorkerSpec = WorkerSpec {
    system: include_str!("../prompts/reflector.md"),
    tool: "record_reflections",
    description: "Record new reflections.",
    list: "reflections",
    item_schema: || {
        let ids = json!({"type": "array", "items": {"type": "string"}});
        json!({
            "type": "object",
            "properties": {"content": {"type": "string"}, CITES: ids, REPLACES: ids},
            "required": ["content", CITES],
        })
    },
    takes_notes: false,
};
const REPLACES: &str = "replaces";
const CITES: &str = "supportingObservationIds";
/// With [`Options::clip`], it waits for one new observation for each `CADENCE_PER_OBSERVATION` tokens of
/// `reflect_after`, and for at most this many.
const MOST_AWAITED: u64 = 10;
const CADENCE_PER_OBSERVATION: u64 = 2_500;
/// The most tokens of observations that it is sent, however far behind the dropper is.
const MOST_OBSERVATIONS: Tokens = Tokens(40_000);

impl Reflector {
    /// Whether enough was observed since its last run to be worth a request.
    pub(crate) fn has_material(branch: &Branch, ledger: &Ledger, options: &Options) -> bool {
        let wanted = if options.clip {
            (options.reflect_after.0 / CADENCE_PER_OBSERVATION).clamp(1, MOST_AWAITED)
        } else {
            1
        };
        ledger.newest_observations(branch, ledger.reflected_to()).nth(wanted as usize - 1).is_some()
    }

    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options, budget: &Budget) -> Self {
        let from = ledger.reflected_to();
        let shown_from = if options.clip { from } else { 0 };
        let observations = ledger.newest_observations(branch, shown_from);
        let observations = copy_for(budget.most_material().min(MOST_OBSERVATIONS), observations);
        Self {
            from,
            to: ledger.observed_to(),
            observations,
            known: KnownReflections::new(branch, ledger, options),
            found: Vec::new(),
        }
    }

    /// Asks the model for reflections on the observations that fit, and keeps them for `additions`.
    pub(crate) async fn run(&mut self, exchange: &mut Exchange<'_>) {
        let (known, room) = self.known.section(exchange.room());
        let listing =
            Listing::within(room.min(MOST_OBSERVATIONS), self.observations.iter().map(Observation::line));
        let shown = &self.observations[..listing.len()];
        let parse_reflection = |item: &Value| {
            let content = arguments::text(&item["content"])?;
            let find = |id: &str| shown.iter().position(|observation| observation.id.as_str() == id);
            let cited = arguments::cited(&item[CITES], CITES, find)?;
            // `shown` is newest first, and evidence is listed oldest first.
            let support = cited.into_iter().rev().map(|index| shown[index].id).collect();
            Ok(replacing(&content, support, &self.known.named(&item[REPLACES])?))
        };
        let material = known + listing.reversed().section("Observations:").trim_end();
        self.found = exchange.ask(material, parse_reflection).await;
    }

    /// The record of the new reflections, or that there were none. `None` if the reflector's watermark has
    /// moved since the job was made, or an unfinished answer has nothing new.
    pub(crate) fn additions(&self, branch: &Branch, ledger: &Ledger, finished: bool) -> Option<Additions> {
        let is_new = |found: &&Reflection| {
            // A replacement gets another id than its text alone would. Forgotten text must not return
            // under it.
            let plain_id = Reflection::new(&found.content, Vec::new()).id;
            let retracted =
                found.replaces.iter().chain([&plain_id]).any(|id| ledger.is_forgotten(id.as_str()));
            ledger.reflection(&found.id).is_none() && !retracted
        };
        let found: Vec<Reflection> = self.found.iter().filter(is_new).cloned().collect();
        if ledger.reflected_to() != self.from || (found.is_empty() && !finished) {
            return None;
        }
        // An unfinished answer keeps the old watermark, or the first entry if there is none yet.
        let mut additions = Additions::up_to(branch, if finished { self.to } else { self.from.max(1) })?;
        additions.ids = found.iter().map(|found| found.id).collect();
        let last = additions.watermark.clone();
        additions.records.push(if found.is_empty() {
            om_ledger::covered(Pass::NothingReflected, last)
        } else {
            om_ledger::reflected(found, last)
        });
        Some(additions)
    }
}

/// A reflection that replaces `replaced`. It may repeat them, so their evidence is added to its `support`.
fn replacing(content: &str, mut support: Vec<MemoryId>, replaced: &[&Reflection]) -> Reflection {
    for id in replaced.iter().flat_map(|earlier| &earlier.supporting_observation_ids) {
        if !support.contains(id) {
            support.push(*id);
        }
    }
    Reflection::replacing(content, support, replaced.iter().map(|earlier| earlier.id).collect())
}

/// The reflections that the reflector and the dropper are shown. There may be any number, so they
/// get the newest within a budget.
#[derive(Debug)]
pub(crate) struct KnownReflections {
    reflections: Vec<Reflection>,
    budget: Tokens,
}

impl KnownReflections {
    /// The budget with [`Options::clip`], and without.
    const CLIPPED: Tokens = Tokens(4_000);
    const WHOLE: Tokens = Tokens(10_000);
    /// The most of the request that they take.
    const SHARE: f64 = 0.3;

    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options) -> Self {
        let budget = if options.clip { Self::CLIPPED } else { Self::WHOLE };
        Self { reflections: copy_for(budget, ledger.newest_reflections(branch)), budget }
    }

    /// The reflections whose ids `value` lists, which may be none. An unknown id is an error for the model.
    fn named(&self, value: &Value) -> Result<Vec<&Reflection>, String> {
        if arguments::ids(value).is_empty() {
            return Ok(Vec::new());
        }
        let find = |id: &str| self.reflections.iter().position(|reflection| reflection.id.as_str() == id);
        Ok(arguments::cited(value, REPLACES, find)?
            .into_iter()
            .map(|index| &self.reflections[index])
            .collect())
    }

    /// Their part of the request, and what is left of `room`.
    pub(crate) fn section(&self, room: Tokens) -> (String, Tokens) {
        let budget = self.budget.min(room.times(Self::SHARE));
        let listing = Listing::within(budget, self.reflections.iter().map(Reflection::line)).reversed();
        (listing.section("Reflections so far:"), room - listing.tokens)
    }
}
