//! Throughline's adapter for Pi and oh-my-pi: the protocol of the shim, and a driver for each host.
//!
//! The hosts load only TypeScript, so a thin shim forwards each hook to an [`Extension`] as JSON, with
//! the session's new entries, and carries out the actions that come back. One entry point keeps the shim
//! from deciding anything, and gives one place to catch a panic. Nothing here knows Node, and nothing here
//! decides when to compact or what to say: that is the engine's and the app's.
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

mod actions;
mod driver;
mod environment;
mod extension;
mod host_kind;
mod host_settings;
mod internals;
mod omp;
mod pi;
mod protocol;
mod rivals;
mod sessions;
mod transport;

pub use extension::Extension;
pub use host_kind::HostKind;
pub use host_settings::HostCompaction;
pub use jiff::Timestamp;
pub use om_app::silence_panics;
pub use omp::with_originals;
pub use protocol::typescript;
pub use sessions::host_file;
pub use transport::{PendingJob, Transport};
