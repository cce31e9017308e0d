//! The debug log: a line of JSON for each event of the workers, and each compaction.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use om_engine::LogEvent;
use serde_json::json;

use crate::SessionInfo;

pub(crate) fn append(
    agent_dir: &Path,
    session: &SessionInfo,
    row: &LogEvent,
    now: Timestamp,
) -> io::Result<()> {
    let line = json!({
        "ts": now, "event": row.event, "sessionId": session.id, "sessionFile": session.file,
        "runId": row.run_id, "cwd": session.project.to_string_lossy(), "data": row.data,
    });
    let path = path(agent_dir, session);
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    OpenOptions::new().create(true).append(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

/// The session's log file. Sessions without an id share one.
pub(crate) fn path(agent_dir: &Path, session: &SessionInfo) -> PathBuf {
    let folder = agent_dir.join("observational-memory");
    // The id comes from the session file, and must not lead out of the folder.
    let id = session.id.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'), "_");
    if id.is_empty() {
        folder.join("debug.ndjson")
    } else {
        folder.join("debug").join(format!("{id}.ndjson"))
    }
}
