//! What outlives a session: search over a project's earlier sessions, and project memory.
//!
//! A [`Project`] is a git repository with its worktrees, or else a folder. All that is kept for it stands
//! in a private folder in the person's home, so a cloned repository can neither plant nor read any of it.
//!
//! - [`History`] answers `recall` over the current session and the earlier ones. The session files are the
//!   only truth. An index makes the search quick, but a session that the index lacks is read directly, so
//!   the index may be behind, broken or deleted.
//! - [`Memory`] is one Markdown file of things that every later session is told.
//! - [`RuleFinder`] asks a model which of the person's words are standing rules, and keeps those in
//!   [`Memory`]. Notes that a model wrote would say more, but could be wrong, or planted by a tool's output.
//!
//! The crate knows no host: it is told where sessions are kept, by a [`SessionStore`].
//!
//! ```
//! use om_project::{Memory, Project};
//! use om_session::Timestamp;
//!
//! let home = tempfile::tempdir()?;
//! let memory = Memory::of(&Project::at(&home.path().join("shop"), home.path()));
//! memory.remember("Deploy only from main", Timestamp::UNIX_EPOCH)?;
//! assert_eq!(memory.items()?[0].text, "Deploy only from main");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod history;
mod memory;
mod private;
mod project;
mod rules;

pub use history::{Asker, History, IndexError, IndexStatus, LIMITS, Limits, SessionStore, session_key};
pub use memory::{Briefing, Item, Memory, MemoryError, SESSION_TOKENS};
pub use project::Project;
pub use rules::{RuleChange, RuleFinder};
