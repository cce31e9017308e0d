//! Memory, compaction and shaping for one agent session. This is the crate that another agent links.
//!
//! An [`Engine`] is a synchronous state machine with no I/O: [`Event`]s and the time go in, and
//! [`Action`]s come out. A host declares its [`Capabilities`], and the engine chooses the route. It learns
//! only from entries that are read back to it, because a host mints the ids and may discard a batch. So the
//! session is its only state, and resume, fork and a restart need no special handling.
//! Model calls leave it as owned [`Job`]s, to run on any [`Model`] while the agent goes on.
//!
//! An agent with no session store of its own uses a [`Session`], which mints the ids and does the
//! appending.
//!
//! ```
//! use om_engine::{Body, ModelInfo, Session, Settings, Timestamp, Tokens};
//!
//! let model = ModelInfo { window: Tokens(16_000), ..ModelInfo::default() };
//! let mut session = Session::new(Settings::default(), model);
//! let now = Timestamp::UNIX_EPOCH;
//!
//! session.prompt("Read the logs. Never delete them.", now);
//! for day in 0..40 {
//!     let (id, log) = (format!("call{day}"), format!("day {day} was quiet. ").repeat(100));
//!     session.push(Body::call(&id, "read", serde_json::json!({"path": format!("{day}.log")})), now);
//!     session.push(Body::result(&id, "read", log, false), now);
//!     session.end_turn(now);
//! }
//!
//! let request = session.messages();
//! assert!(request.len() < 40);
//! assert!(request[0].content.text().contains("Never delete them."));
//! ```

mod arrivals;
mod bare_host;
mod carried;
mod compaction;
mod compaction_note;
mod due;
mod engine;
mod event;
mod host;
mod host_compaction;
mod memory;
mod notice;
mod outlook;
mod overflow;
mod policy;
#[cfg(feature = "genai")]
mod provider;
mod retraction;
mod routes;
mod savings;
mod session;
mod state;
mod status;
mod turn;
mod workers;

pub use bare_host::{BareHost, BareRequest, HostCut, HostRule, Piece, PieceKind};
pub use compaction::Answer;
pub use compaction_note::CompactionNote;
pub use engine::{Engine, preload};
pub use event::{Action, Awaited, CompactionRequest, Delivery, Event, LogEvent, Starter, TurnEnd};
pub use host::{Capabilities, HOST_RESERVE, HOST_SUMMARY, Host, ModelInfo};
pub use memory::ForgetError;
pub use notice::{Level, Notice};
pub use om_agents::{
    ErrorKind, Fork, Job, JobModel, LaneStatus, Model, ModelError, Outcome, Request, Response, StandIn, Tool,
    Turn, Worker, Writing,
};
pub use om_compact::{Cache, Disk, HOST_KEEPS, Hold, Limit, Reason};
pub use om_ledger::{Counts, Ledger, MemoryId, Observation, Projection, Reflection, Relevance};
pub use om_recall::{Query, RecallError};
pub use om_session::{
    Block, Body, Branch, Compaction, Content, Edit, Entry, EntryId, FileError, Item, Json, Message, Pos,
    PriceTier, Prices, Receipt, Record, Reply, Role, Spend, Stop, Timestamp, ToolCall, ToolOutcome, Usage,
    Vocabulary,
};
pub use om_settings::Settings;
pub use om_tokens::Tokens;
pub use pcn_shaping::{Arrival, Shaped, Strategy};
pub use policy::Pause;
#[cfg(feature = "genai")]
pub use provider::{Genai, GenaiRequest};
pub use retraction::Removal;
pub use savings::{Saving, SavingKind, Savings};
pub use session::Session;
pub use state::Due;
pub use status::Status;
pub use workers::Finished;
