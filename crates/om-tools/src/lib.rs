//! What a coding agent's tool calls read, change, run, search and ask.
//!
//! One act has many spellings: a file is read by `read`, `Read`, `cat -n` or `Get-Content`, and any of
//! them may be wrapped in another call. A [`Vocabulary`] turns a [`Call`] into an [`Activity`], so that
//! no other crate needs to know a tool's name or a shell's grammar.
//!
//! Nothing here touches the disk. A [`FilePath`] is resolved by its text alone. No list of the programs
//! that rewrite files could be complete, so the list here is of those that do not: anything else sets
//! [`Activity::may_change_others`].
//!
//! ```
//! use om_tools::{Call, Lines, Vocabulary};
//!
//! let arguments = serde_json::json!({"command": "cd src && sed -n 10,20p ../Cargo.toml"});
//! let activity = Vocabulary::default().describe(Call::new("bash", &arguments), "/home/me/shop");
//!
//! let read = activity.only_read().unwrap();
//! assert_eq!(read.path.as_ref().unwrap().short(), "Cargo.toml");
//! assert_eq!(read.lines, Lines::Range { first: 10, last: Some(20) });
//! assert!(!activity.may_change_others);
//! ```

mod activity;
mod command;
mod dialogue;
mod edits;
mod path;
mod reads;
mod shell;
mod vocabulary;

pub use activity::{
    Activity, Change, FileChange, FileRead, Lines, Question, Replacement, Search, Todo, TodoState, ToolKind,
};
pub use command::{Command, Output};
pub use path::FilePath;
pub use vocabulary::{Call, Vocabulary, needs_details};
