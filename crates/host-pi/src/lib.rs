//! Throughline's adapter for Pi and oh-my-pi: hooks, settings files, commands, analytics and the dashboard.
//!
//! The hosts load only TypeScript, so a thin shim forwards each hook to an [`Extension`] as JSON, with
//! the session's new entries, and carries out the actions that come back. One entry point keeps the shim
//! from deciding anything, and gives one place to catch a panic. Nothing here knows Node.
//!
//! ```
//! use host_pi::{Extension, HostKind, Timestamp};
//!
//! let home = std::env::temp_dir().join("no-such-agent-folder");
//! let mut extension = Extension::new(HostKind::Pi, home);
//! let event = r#"{"command": {"name": "om:status", "args": ""}}"#;
//! let reply = extension.dispatch(event, &[], false, Timestamp::UNIX_EPOCH);
//! assert!(reply.contains("Observations"));
//! ```

mod analytics;
mod commands;
mod dashboard;
mod debug_log;
mod environment;
mod extension;
mod faults;
mod hooks;
mod omp;
mod places;
mod protocol;
mod rivals;
mod transport;

pub use extension::Extension;
pub use faults::silence_panics;
pub use jiff::Timestamp;
pub use omp::with_originals;
pub use places::{HostKind, Places, read_settings, with_home};
pub use transport::{PendingJob, Transport};
