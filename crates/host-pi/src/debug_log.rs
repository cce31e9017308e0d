use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Extension;

impl Extension {
    /// Appends one event to the debug log, if that is on. A failure to write changes nothing.
    pub(crate) fn debug(&self, event: &str, run_id: Option<u64>, data: &Value, now: Timestamp) {
        if self.engine.settings().memory.debug_log {
            let session = &self.session;
            let row = json!({
                "ts": now, "event": event, "sessionId": session.session_id, "sessionFile": session.session_file,
                "runId": run_id, "cwd": session.cwd.to_string_lossy(), "data": data,
            });
            drop(self.append_to_log(&format!("{row}\n")));
        }
    }

    pub(crate) fn debug_log_path(&self) -> PathBuf {
        let folder = self.places.agent_dir.join("observational-memory");
        // The id comes from the session file, and must not lead out of the folder.
        let id = self
            .session
            .session_id
            .replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'), "_");
        if id.is_empty() {
            folder.join("debug.ndjson")
        } else {
            folder.join("debug").join(format!("{id}.ndjson"))
        }
    }

    fn append_to_log(&self, row: &str) -> io::Result<()> {
        let path = self.debug_log_path();
        path.parent().map(fs::create_dir_all).transpose()?;
        OpenOptions::new().create(true).append(true).open(path)?.write_all(row.as_bytes())
    }
}
