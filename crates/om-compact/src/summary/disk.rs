//! Checking what the agent saw of a file against the file as it is now.

use std::fmt::Debug;

/// The files of the machine that the agent's tools work on.
///
/// A summary uses it only to confirm or drop text that the agent has seen: nothing else that it returns
/// reaches a model.
pub trait Disk: Debug + Send + Sync {
    /// The text of the file at `path`, which is absolute or starts from the working folder. `None` if
    /// there is no such file, or it is not text of a reasonable size.
    fn text(&self, path: &str) -> Option<String>;
}

/// A file's present text, with no byte order mark or carriage returns. A line break is added at each end, so
/// that a search for whole lines also finds the first and the last.
pub(super) struct OnDisk(String);

impl OnDisk {
    pub(super) fn read(disk: &dyn Disk, path: &str) -> Option<Self> {
        let text = disk.text(path)?;
        Some(Self(format!("\n{}\n", text.trim_start_matches('\u{feff}').replace('\r', ""))))
    }

    /// Whether it has these whole lines, one after the other.
    pub(super) fn has_lines(&self, lines: &str) -> bool {
        let lines = lines.trim_start_matches('\u{feff}').replace('\r', "");
        self.0.contains(&format!("\n{}\n", lines.strip_suffix('\n').unwrap_or(&lines)))
    }
}
