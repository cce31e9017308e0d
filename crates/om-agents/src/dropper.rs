use std::cmp::Reverse;

use om_ledger::{Ledger, MemoryId, Observation};
use om_session::{Branch, Pos};
use om_tokens::Tokens;
use serde_json::{Value, json};

use crate::arguments;
use crate::budget::Budget;
use crate::exchange::{Exchange, WorkerSpec};
use crate::listing::{Listing, copy_for};
use crate::options::Options;
use crate::reflector::KnownReflections;
use crate::report::Additions;

/// The dropper's work on a pool (the active observations) that is over its target.
#[derive(Debug)]
pub(crate) struct Dropper {
    /// Oldest first.
    candidates: Vec<Candidate>,
    known: KnownReflections,
    /// The most tokens of observations that it is shown.
    most_shown: Tokens,
    /// The most observations that it may drop.
    most_dropped: usize,
    /// How many observations must go for the rest to fit a summary, even if they are still of use.
    excess: usize,
    /// The position after the earlier of the observer's and the reflector's watermarks.
    to: Pos,
    found: Vec<MemoryId>,
}

/// An observation that may be dropped.
#[derive(Debug)]
struct Candidate {
    observation: Observation,
    /// An index into [`COVERAGE`].
    coverage: usize,
}

pub(crate) const SPEC: WorkerSpec = WorkerSpec {
    system: include_str!("../prompts/dropper.md"),
    tool: "drop_observations",
    description: "Drop observations by id.",
    list: "ids",
    item_schema: || json!({"type": "string"}),
    takes_notes: false,
};
/// What the model is told of an observation that no reflection, one, or several cite.
const COVERAGE: [&str; 3] = ["none", "partial", "strong"];
/// A request holds the whole pool, so with [`Options::clip`] it waits until the pool is this many times
/// its target.
const WORTH_A_REQUEST: f64 = 1.2;
/// A full pool is brought to this share of its maximum, to leave room for the next observations.
const AFTER_FULL: f64 = 0.8;
/// The most tokens of a pool that it is sent, the oldest first, unless twice the target is more.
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
        // How many observations of average size must go to bring the pool down to `size`.
        let over = |size: Tokens| ((tokens - size).as_f64() / mean).ceil() as usize;
        let most_shown = budget.most_material().min(MOST_OBSERVATIONS.max(options.pool_target.times(2.0)));
        let covered = |observation: Observation| {
            let coverage = ledger.support(branch, &observation.id).min(COVERAGE.len() - 1);
            Candidate { observation, coverage }
        };
        Some(Self {
            candidates: copy_for(most_shown, pool.into_iter().rev()).into_iter().map(covered).collect(),
            known: KnownReflections::new(branch, ledger, options),
            most_shown,
            most_dropped: over(options.pool_target),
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
        let line = |Candidate { observation, coverage }: &Candidate| {
            let Observation { id, timestamp, relevance, content, .. } = observation;
            format!("[{id}] {timestamp} [{relevance}] [coverage: {}] {content}", COVERAGE[*coverage])
        };
        let listing = Listing::within(room.min(self.most_shown), self.candidates.iter().map(line));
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
            self.most_dropped.min(shown.len())
        );
        let find = |id: &str| shown.iter().position(|candidate| candidate.observation.id.as_str() == id);
        let read = |item: &Value| arguments::cited(item, SPEC.list, find);

        let mut proposed = exchange.ask(material, read).await.concat();
        // If it proposes too many, the best covered are dropped first, then the least relevant, then
        // the oldest.
        proposed.sort_by_key(|&index| {
            (Reverse(shown[index].coverage), shown[index].observation.relevance, index)
        });
        proposed.dedup();
        self.found =
            proposed.into_iter().take(self.most_dropped).map(|index| shown[index].observation.id).collect();
    }

    pub(crate) fn additions(&self, branch: &Branch) -> Option<Additions> {
        let mut additions = Additions::up_to(branch, self.to)?;
        if !self.found.is_empty() {
            additions.records.push(om_ledger::dropped(self.found.clone(), additions.watermark.clone()));
        }
        Some(Additions { ids: self.found.clone(), ..additions })
    }
}
