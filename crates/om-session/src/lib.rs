//! Entries, messages and branches of a coding agent's session.
//!
//! A session is a tree of [`Entry`] values, and the agent works on one path through it: a [`Branch`].
//! A branch only grows. An [`Edit`] or a [`Compaction`] is one more entry that changes what the model
//! is sent, so the originals stay. That gives each message two readings: [`Branch::shown`] is what
//! the model sees, and [`Branch::source`] is what happened, without Throughline's own edits.
//!
//! [`SessionFile`] reads the JSON lines of Pi (formats 1 to 3) and oh-my-pi. We keep only the fields
//! that we use, and never write a host's entry back: an edit names the blocks it leaves alone
//! ([`Block::Kept`]), so signatures, image data and unknown fields pass through untouched. An
//! agent that stores our entries as its own keeps such things in a [`Block::Native`].
//!
//! ```
//! use om_session::{Body, Branch, Timestamp};
//!
//! let mut branch = Branch::default();
//! let now = Timestamp::UNIX_EPOCH;
//! branch.append(Body::user("List the files"), now);
//! branch.append(Body::call("c1", "bash", serde_json::json!({"command": "ls"})), now);
//! let result = branch.append(Body::result("c1", "bash", "Cargo.toml", false), now);
//!
//! assert_eq!(branch.activity(result).unwrap().command_line.as_deref(), Some("ls"));
//! assert_eq!(branch.source(result).unwrap().content.text(), "Cargo.toml");
//! ```

mod billing;
mod branch;
mod call;
mod content;
mod entry;
mod file;
mod handle;
mod json;
mod message;
mod read;
mod skill;
mod usage;
mod write;

pub use billing::{PriceTier, Receipt, Tariff};
pub use branch::{Branch, FRAMING, Item, Pos};
pub use call::ToolCall;
pub use content::{Block, Content};
pub use entry::{Body, Compaction, Edit, Entry, EntryId, Record, Spend};
pub use file::{FileError, Header, MAX_LINE_BYTES, SessionFile, Skipped};
pub use handle::{Handle, short_hash};
pub use jiff::Timestamp;
pub use json::{Json, MAX_NESTING, well_formed};
pub use message::{Message, Reply, Role, Stop, ToolOutcome};
pub use om_tools as tools;
pub use om_tools::{Activity, FilePath, ToolKind, Vocabulary};
pub use skill::Skill;
pub use usage::{Prices, Usage};
