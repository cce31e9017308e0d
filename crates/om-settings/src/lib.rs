//! Throughline's settings: the text of the files in, [`Settings`] and [`Problem`]s out.
//!
//! The caller reads the files into [`Sources`], and [`load`] never fails. A bad value is named and
//! leaves its setting as it was, while the good values beside it apply. Deriving `Deserialize` would
//! lose a whole file to one typo, so each key is declared by one call that gives its name, range and
//! default. Its parsing, its problems and its row in [`Loaded::values`] all come from that call.
//!
//! ```
//! use om_settings::{Source, Sources, load};
//!
//! let text = r#"{"thresholdPercent": 70, "anchors": "no"}"#.to_owned();
//! let project_compact = Some(Source { name: ".pi/compact.json".into(), text });
//! let loaded = load(&Sources { project_compact, ..Sources::default() });
//!
//! assert_eq!(loaded.settings.compact.threshold_percent, Some(70));
//! assert!(loaded.settings.compact.anchors);
//! assert_eq!(
//!     loaded.problems[0].to_string(),
//!     r#".pi/compact.json: anchors: expected true or false, found "no"; ignored"#
//! );
//! ```

mod compact;
mod keys;
mod kinds;
mod load;
mod memory;
mod pcn;
mod providers;
mod report;
mod source;
mod worker_models;

pub use compact::{Compact, Frequency, THRESHOLD_PERCENT, THRESHOLD_TOKENS};
pub use load::{Loaded, Settings, load};
pub use memory::{AGENT_MAX_TOKENS, COMPACT_AFTER, Memory, OBSERVE_AFTER, REFLECT_AFTER, WORKERS_MAX_SHARE};
pub use pcn::{Analytics, Dashboard, Pcn, SystemHint};
pub use report::{Problem, Value};
pub use source::{MAX_FILE_BYTES, Source, Sources};
pub use worker_models::{ModelChoice, WORKER_THINKING, WorkerModel, WorkerModels};
