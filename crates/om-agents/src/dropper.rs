use om_ledger::{Ledger, MemoryId, Observation};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use serde_json::{Value, json};

use crate::arguments;
use crate::budget::Budget;
use crate::exchange::{Exchange, Form};
use crate::listing::{Listing, copy_for};
use crate::options::Options;
use crate::reflector::Known;
use crate::report::Additions;

/// The dropper's work on a pool that is over its target.
#[derive(Debug)]
pub(crate) struct Dropper {
    /// Oldest first, each with its index into [`COVERAGE`].
    candidates: Vec<(Observation, usize)>,
    known: Known,
    /// The most tokens that it is shown, and the most observations that it may drop.
    most: Tokens,
    limit: usize,
    /// How many observations must go, facts of reference or not, for the rest to fit a summary.
    excess: usize,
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
    takes_notes: false,
};
/// By how many reflections cite an observation.
const COVERAGE: [&str; 3] = ["none", "partial", "strong"];
/// It reads the whole pool, so when clipping it waits until there is this much of the target in it.
const WORTH_A_REQUEST: f64 = 1.2;
/// A full pool is brought to this share of its maximum, to leave room for the next observations.
const AFTER_FULL: f64 = 0.8;
/// The most that it is sent of a pool that was left to grow. The oldest go first.
const MOST_OBSERVATIONS: Tokens = Tokens(40_000);

impl Dropper {
    /// The size above which the pool is pruned.
    pub(crate) fn threshold(options: &Options) -> Tokens {
        if options.clip { options.pool_target.times(WORTH_A_REQUEST) } else { options.pool_target }
    }

    /// The size of the active observations.
    pub(crate) fn pool_tokens(branch: &Branch, ledger: &Ledger) -> Tokens {
        ledger.newest_observations(branch, 0).map(|observation| observation.token_count).sum()
    }

    /// For the status: why it is not running.
    pub(crate) fn waiting_for(branch: &Branch, ledger: &Ledger, options: &Options) -> String {
        let threshold = Self::threshold(options);
        if Self::pool_tokens(branch, ledger) <= threshold {
            format!("idle until the observations pass {threshold} tokens")
        } else {
            "over target; runs after the next new reflections".into()
        }
    }

    /// `None` if the pool needs no pruning.
    pub(crate) fn new(branch: &Branch, ledger: &Ledger, options: &Options, budget: &Budget) -> Option<Self> {
        let pool: Vec<&Observation> = ledger.newest_observations(branch, 0).collect();
        let tokens = Self::pool_tokens(branch, ledger);
        if tokens <= Self::threshold(options) {
            return None;
        }
        let mean = tokens.as_f64() / pool.len() as f64;
        let over = |size: Tokens| ((tokens - size).as_f64() / mean).ceil() as usize;
        let most = budget.material(Tokens::ZERO).min(MOST_OBSERVATIONS.max(options.pool_target.times(2.0)));
        let covered = |observation: Observation| {
            let coverage = ledger.support(branch, &observation.id).min(COVERAGE.len() - 1);
            (observation, coverage)
        };
        Some(Self {
            candidates: copy_for(most, pool.into_iter().rev()).into_iter().map(covered).collect(),
            known: Known::new(branch, ledger, options),
            most,
            limit: over(options.pool_target),
            excess: if tokens > options.pool_max {
                over(options.pool_max.times(AFTER_FULL).max(options.pool_target))
            } else {
                0
            },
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
        let reference = match self.excess.min(shown.len()) {
            0 => "There is room: keep every fact of reference that still holds and is recorded nowhere else."
                .into(),
            excess => format!(
                "Memory is full: if fewer than {excess} are safe to drop, make up that number with facts of \
                 reference about parts that the work has left behind."
            ),
        };
        let material = format!(
            "{known}{}Drop at most {}. {reference}",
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

    pub(crate) fn additions(&self, branch: &Branch) -> Option<Additions> {
        let mut additions = Additions::up_to(branch, self.to)?;
        if !self.found.is_empty() {
            additions.records.push(om_ledger::dropped(self.found.clone(), additions.watermark.clone()));
        }
        Some(Additions { ids: self.found.clone(), ..additions })
    }
}
