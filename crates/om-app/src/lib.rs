//! All of Throughline that a person meets, for any coding agent: settings files, commands, the doctor, the
//! dashboard and analytics.
//!
//! An [`App`] wraps one session's engine. A host's driver opens a session, passes on the entries that are
//! stored and the events that happen, and carries out the [`Action`]s that it then takes from the app. So an
//! adapter for another coding agent is a driver and nothing else. Unlike the engine, this crate reads and
//! writes files.
//!
//! ```
//! use om_app::{Action, App, HostFiles, SessionInfo};
//! use om_engine::Timestamp;
//!
//! let host = HostFiles { name: "Example", folder: ".example", settings_file: "settings.json" };
//! let folder = std::env::temp_dir().join("no-such-folder");
//! let mut app = App::new(host, folder.clone());
//! app.open(SessionInfo { project: folder, ..SessionInfo::default() });
//!
//! app.command("om:status", "", Timestamp::UNIX_EPOCH);
//! let actions = app.take_actions(Timestamp::UNIX_EPOCH);
//! assert!(matches!(&actions[..], [Action::Show(answer)] if answer.text.contains("Observations")));
//! ```

mod analytics;
mod app;
mod checkup;
mod commands;
mod compactions;
mod dashboard;
mod debug_log;
mod disk;
mod faults;
mod frequency;
mod models;
mod outbox;
mod places;
mod project;
mod savings;
mod session_info;
mod words;

pub use app::App;
pub use checkup::{Checkup, Finding};
pub use commands::{COMMANDS, Command, completions};
pub use faults::{contain, panic_if_asked, panic_message, silence_panics};
pub use om_display::Palette;
pub use outbox::Action;
pub use places::{HostFiles, Places, read_settings, with_home};
pub use project::{ProjectStores, memory_text};
pub use session_info::SessionInfo;
