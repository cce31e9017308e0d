//! Throughline's folder in a project, and its SQLite store of savings.
//!
//! - [`ProjectFolder`] is `<project>/.pi/pcn`: the marker files, the reports and the default store.
//! - [`Store`] counts each [`Event`] once and gives [`Totals`]. It holds no conversation text.
//! - [`Recorder`] runs a store on a background thread, so that a locked or broken file never delays the agent.
//!
//! Totals are running sums kept beside the events. Summing the events on demand would be simpler, but a
//! lifetime total would then shrink whenever retention pruned them. *Lifetime* is all that one store has
//! ever counted: it equals the project's total unless several projects share a store through `dbPath`.
//!
//! ```
//! use jiff::Timestamp;
//! use om_tokens::Tokens;
//! use pcn_analytics::{Event, ProjectFolder, Scope, Store};
//!
//! let project = tempfile::tempdir()?;
//! let location = ProjectFolder::new(project.path(), ".pi").store(None);
//! let event = Event {
//!     key: "call-1".into(),
//!     session: "first".into(),
//!     project: "shop".into(),
//!     at: Timestamp::now(),
//!     kind: "truncation".into(),
//!     tool: Some("bash".into()),
//!     kept_out: Tokens(4_200),
//!     dollars_saved: 0.02,
//! };
//! let in_a_fork = Event { session: "fork".into(), ..event.clone() };
//!
//! let mut store = Store::open(&location, 30)?;
//! store.record(&[event, in_a_fork], Timestamp::now())?;
//! assert_eq!(store.totals(Scope::Lifetime)?.all.kept_out, Tokens(4_200));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod database;
mod error;
mod event;
mod folder;
mod recorder;
mod store;

pub use error::Error;
pub use event::{Event, Scope, Sum, Summary, Totals};
pub use folder::{Location, Marker, ProjectFolder};
pub use recorder::{Recorder, RecorderOptions, Unavailable};
pub use store::Store;
