//! The cap on what workers spend.

use om_session::{Body, Branch, Message, Pos, Prices, Role, Usage};

use crate::ModelInfo;

/// How the kind of each worker's [`Spend`](om_session::Spend) begins.
pub(crate) const WORKER_SPEND: &str = "om.";

/// What the agent and the workers have spent on this branch.
#[derive(Default)]
pub(crate) struct Spending {
    /// The first entry that has not been counted.
    counted: Pos,
    agent: Cost,
    workers: Cost,
}

/// A cost in two measures, since a subscription has no prices and still runs out.
#[derive(Clone, Copy, Default)]
struct Cost {
    dollars: f64,
    at_usual_prices: f64,
}

/// How much the workers may spend.
#[derive(Clone, Copy)]
pub(crate) struct Cap {
    pub(crate) dollars: Option<f64>,
    /// A share of what the agent has spent.
    pub(crate) share: Option<f64>,
}

/// What a few small requests cost: 5,000 tokens of input, at the usual prices.
const NEGLIGIBLE: f64 = 0.005;

impl Spending {
    /// Whether the workers have spent no more than a few small requests cost.
    pub(crate) fn is_negligible(&self) -> bool {
        self.workers.at_usual_prices <= NEGLIGIBLE
    }

    /// Counts the new entries. The agent's replies cost what the host says, or else `prices`.
    pub(crate) fn advance(&mut self, branch: &Branch, prices: &Prices) {
        for pos in self.counted..branch.len() {
            match &branch.entry(pos).body {
                Body::Message(Message { role: Role::Assistant(reply), .. }) => {
                    let billed =
                        branch.receipt(pos).map(|receipt| receipt.dollars).filter(|dollars| *dollars > 0.0);
                    self.agent.add(&reply.usage, billed.unwrap_or_else(|| prices.of(&reply.usage)));
                }
                Body::Spend(spend) if spend.kind.starts_with(WORKER_SPEND) => {
                    self.workers.add(&spend.usage, spend.dollars)
                }
                _ => {}
            }
        }
        self.counted = branch.len();
    }

    /// Whether another job on `model` must wait. A job that starts under the cap may end over it.
    pub(crate) fn has_reached(&self, cap: Cap, model: &ModelInfo) -> bool {
        let Self { agent, workers, .. } = self;
        let is_priced = model.prices.are_known();
        let over_share = |share: f64| {
            if is_priced && agent.dollars > 0.0 {
                workers.dollars > share * agent.dollars
            } else {
                // An agent whose provider reports no usage gives nothing to measure by.
                agent.at_usual_prices > 0.0 && workers.at_usual_prices > share * agent.at_usual_prices
            }
        };
        let over_dollars = is_priced && cap.dollars.is_some_and(|most| workers.dollars >= most);
        !model.is_free() && (over_dollars || cap.share.is_some_and(over_share))
    }
}

impl Cost {
    fn add(&mut self, usage: &Usage, dollars: f64) {
        self.dollars += dollars;
        self.at_usual_prices += Prices::USUAL.of(usage);
    }
}
