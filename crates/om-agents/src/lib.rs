//! The observer, reflector and dropper, on any model.
//!
//! The *observer* turns a chunk of the conversation into observations, the *reflector* distils
//! observations into reflections, and the *dropper* retires observations that are no longer needed.
//!
//! A [`Lane`] decides which of them is due and hands out a [`Job`], which owns all that it needs and runs
//! anywhere against a [`Model`]. The lane then turns the [`Outcome`] into a [`Report`] with the records
//! to append. A background task that held the session would be shorter to write, but would race with
//! every resume, fork and jump in the tree. The lane is synchronous and is told the time, so it checks
//! a result against the branch as it is when the result arrives.
//!
//! A job is one request as a rule. It goes round again only to tell the model what was wrong.
//!
//! ```
//! use om_agents::{Lane, Model, ModelError, Options, Request, Response};
//! use om_ledger::Ledger;
//! use om_session::{Block, Body, Branch, Content, Json, Timestamp, ToolCall};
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
//! let (mut branch, mut ledger, mut lane) = (Branch::default(), Ledger::default(), Lane::default());
//! let (options, now) = (Options { observe_after: Tokens(5), ..Options::default() }, Timestamp::UNIX_EPOCH);
//! branch.append(Body::user("Never touch prod"), now);
//!
//! while let Some(job) = lane.next_job(&branch, &ledger, &options, now) {
//!     let outcome = job.run(&Canned).await;
//!     for record in lane.finish(outcome, &branch, &ledger, now).records {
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
mod exchange;
mod failure;
mod health;
mod job;
mod lane;
mod listing;
mod model;
mod observer;
mod options;
mod reflector;
mod report;
mod source;
mod transcript;

pub use job::{Job, Outcome};
pub use lane::{Lane, LaneStatus};
pub use model::{Fork, Model, ModelError, Request, Response, Tool, Turn};
pub use options::{JobModel, Options, Worker};
pub use report::Report;
