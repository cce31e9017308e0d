//! The observer, reflector and dropper, on any model.
//!
//! The *observer* turns a chunk of the conversation into observations, the *reflector* distils
//! observations into reflections, and the *dropper* retires observations that are no longer needed.
//!
//! A [`Scheduler`] decides which of them is due and hands out a [`Job`], which owns all that it needs
//! and runs anywhere against a [`Model`]. The scheduler then turns the [`Outcome`] into a [`Report`]
//! with the records to append. A background task that held the session would be shorter to write, but
//! would race with every resume, fork and jump in the tree. The scheduler is synchronous and is told
//! the time, so it checks a result against the branch as it is when the result arrives.
//!
//! Where it can, the observer is a [`Fork`] of the agent's own request, which the provider has cached.
//! Otherwise it reads a transcript. Either way it also writes notes on the work in hand.
//!
//! A job is one request as a rule. It sends another only to tell the model what was wrong with its answer.
//!
//! ```
//! use om_agents::{Forking, JobModel, Model, ModelError, Options, Plan, Request, Response, Scheduler};
//! use om_ledger::Ledger;
//! use om_session::{Block, Body, Branch, Content, Json, Prices, Timestamp, ToolCall};
//! use om_tokens::Tokens;
//!
//! struct Canned;
//!
//! #[async_trait::async_trait]
//! impl Model for Canned {
//!     async fn complete(&self, request: Request) -> Result<Response, ModelError> {
//!         let arguments = serde_json::json!({"observations": [
//!             {"content": "User: never touch prod", "relevance": "critical", "sourceEntryIds": ["00000001"]}
//!         ]});
//!         let call = ToolCall::new("c1", &request.tools[0].name, Json::of(&arguments));
//!         Ok(Response { content: Content(vec![Block::Call(call)]), ..Response::default() })
//!     }
//! }
//!
//! # tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
//! let plan = Plan::uniform(&Options {
//!     model: JobModel::default(),
//!     prices: Prices::default(),
//!     window: None,
//!     fork: Forking::Impossible,
//!     observe_after: Tokens(5),
//!     fork_on_clock: false,
//!     reflect_after: Tokens(1_000),
//!     reflect_when_full: true,
//!     pool_target: Tokens(1_000),
//!     pool_max: Tokens(2_000),
//!     chunk_max: None,
//!     max_turns: 4,
//!     max_output: Tokens(4_000),
//!     clip: true,
//!     time_zone: om_agents::TimeZone::UTC,
//! });
//! let mut branch = Branch::default();
//! let mut ledger = Ledger::default();
//! let mut scheduler = Scheduler::default();
//! let now = Timestamp::UNIX_EPOCH;
//! branch.append(Body::user("Never touch prod"), now);
//!
//! while let Some(job) = scheduler.next_job(&branch, &ledger, &plan, now) {
//!     let outcome = job.run(&Canned).await;
//!     for record in scheduler.finish(outcome, &branch, &ledger, now).records {
//!         branch.append(record, now);
//!     }
//!     ledger.advance(&branch);
//! }
//! assert_eq!(ledger.full(&branch).observations[0].content, "User: never touch prod");
//! # });
//! ```

mod arguments;
mod backlog;
mod budget;
mod dropper;
mod due;
mod error;
mod exchange;
mod failure;
mod findings;
mod forked;
mod health;
mod job;
mod legend;
mod listing;
mod loose_json;
mod model;
mod observer;
mod options;
mod reflector;
mod report;
mod reset;
mod scheduler;
mod source;
mod stand_in;
mod substance;
mod transcript;

pub use due::last_to_fork;
pub use error::{ErrorKind, ModelError};
pub use jiff::tz::TimeZone;
pub use job::{Job, Outcome};
pub use model::{Fork, Model, Request, Response, Tool, Turn};
pub use options::{Forking, JobModel, Options, Plan, Worker};
pub use report::Report;
pub use scheduler::{LaneStatus, Scheduler};
pub use stand_in::{StandIn, Writing};
