use om_ledger::{Ledger, MemoryId, Observation};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use serde_json::{Value, json};

use crate::budget::Budget;
use crate::exchange::{Exchange, Form};
use crate::listing::{Listing, copy_for};
use crate::reflector::Known;
use crate::report::Harvest;
use crate::{Options, arguments};

/// The dropper's work on a pool that is over its target.
#[derive(Debug)]
pub(crate) struct Dropper {
    /// Oldest first, each with its index into [`COVERAGE`].
    candidates: Vec<(Observation, usize)>,
    known: Known,
    /// The most tokens that it is shown, and the most observations that it may drop.
    most: Tokens,
    limit: usize,
    /// The earlier end of the observer's coverage and the reflector's.
    to: Pos,
    found: Vec<MemoryId>,
}

pub(crate) const FORM: Form = Form {
    system: include_str!("../prompts/dropper.md"),
    tool: "drop_observations",
    description: "Drop observations by id.",
    list: "ids",
    item_schema: || json!({"type": "string"}),
};
/// By how many reflections cite an observation.
const COVERAGE: [&str; 3] = ["none", "partial", "strong"];
/// It reads the whole pool, so when clipping it waits until there is this much of the target in it.
const WORTH_A_REQUEST: f64 = 1.2;
/// The most that it is sent of a pool that was left to grow. The oldest go first.
const MOST_OBSERVATIONS: Tokens = Tokens(40_000);

impl Dropper {
    /// The size above which the pool is pruned.
    pub(crate) fn threshold(options: &Options) -> Tokens {
        if options.clip { options.pool_target.times(WORTH_A_REQUEST) } else { options.pool_target }
    }

    /// `None` if the pool needs no pruning.
    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options, budget: &Budget) -> Option<Self> {
        let pool: Vec<&Observation> = ledger.newest_observations(branch, 0).collect();
        let tokens: Tokens = pool.iter().map(|observation| observation.token_count).sum();
        if tokens <= Self::threshold(options) {
            return None;
        }
        let mean = tokens.as_f64() / pool.len() as f64;
        let most = budget.material(Tokens::ZERO).min(MOST_OBSERVATIONS.max(options.pool_target.times(2.0)));
        let covered = |observation: Observation| {
            let coverage = ledger.support(branch, &observation.id).min(COVERAGE.len() - 1);
            (observation, coverage)
        };
        Some(Self {
            candidates: copy_for(most, pool.into_iter().rev()).into_iter().map(covered).collect(),
            known: Known::new(branch, ledger, options),
            most,
            limit: ((tokens - options.pool_target).as_f64() / mean).ceil() as usize,
            to: ledger.observed_to().min(ledger.reflected_to()),
            found: Vec::new(),
        })
    }

    pub(crate) async fn run(&mut self, exchange: &mut Exchange<'_>) {
        let (known, room) = self.known.section(exchange.room());
        let line =
            |(Observation { id, timestamp, relevance, content, .. }, coverage): &(Observation, usize)| {
                format!("[{id}] {timestamp} [{relevance}] [coverage: {}] {content}", COVERAGE[*coverage])
            };
        let listing = Listing::within(room.min(self.most), self.candidates.iter().map(line));
        let shown = &self.candidates[..listing.len()];
        let material = format!(
            "{known}{}Drop at most {}.",
            listing.section("Observations:"),
            self.limit.min(shown.len())
        );
        let find = |id: &str| shown.iter().position(|(observation, _)| observation.id.as_str() == id);
        let read = |item: &Value| arguments::cited(item, FORM.list, find);

        let mut proposed = exchange.ask(material, read).await.concat();
        // Over the limit, the best covered go first, then the least relevant, then the oldest.
        proposed.sort_by_key(|&index| (COVERAGE.len() - shown[index].1, shown[index].0.relevance, index));
        proposed.dedup();
        self.found = proposed.into_iter().take(self.limit).map(|index| shown[index].0.id).collect();
    }

    pub(crate) fn harvest(self, branch: &Branch) -> Option<Harvest> {
        let mut harvest = Harvest::up_to(branch, self.to)?;
        if !self.found.is_empty() {
            harvest.records.push(om_ledger::dropped(self.found.clone(), harvest.watermark.clone()));
        }
        Some(Harvest { ids: self.found, ..harvest })
    }
}
