use om_session::{Body, Branch, Pos};
use om_text::{first_failure, one_line, without_timing};

use crate::draft::Draft;
use crate::{Arrival, Config, Strategy};

/// Room for a compiler's message with its path.
const CAUSE_BYTES: usize = 240;

/// The edit that turns the error at `pos` into one line with its cause. `None` if someone else has edited
/// it, it is protected, or too little would be saved.
pub(crate) fn purge(branch: &Branch, pos: Pos, config: &Config) -> Option<Body> {
    let error = Arrival::at(branch, pos).filter(|_| branch.foreign_edit_of(pos).is_none())?;
    let text = &*error.unprotected(branch, pos, config)?.text;
    let shown = branch.shown(pos)?;
    let shown_text = shown.content.text();
    let mut draft = Draft::new(&error.outcome.call_id, text, &shown_text);
    draft.offer(Strategy::ErrorPurge, Some(format!("[Failed: {}]", cause(text))));
    Some(draft.finish()?.into_edit(shown.id.clone()))
}

/// Why a tool failed, on one line: the first line of `text` that reports a failure, or else its start and
/// its last line. The host's closing status, such as `Command exited with code 1`, follows in brackets.
fn cause(text: &str) -> String {
    let (output, status) = match text.trim_end().rsplit_once('\n') {
        Some((output, last)) if last.starts_with("Command ") => {
            (without_timing(output.trim_end()), Some(last))
        }
        _ => (text, None),
    };
    let cause = match (first_failure(output), output.trim().rsplit_once('\n')) {
        (None, Some((start, end))) => [start, end].map(|part| one_line(part, CAUSE_BYTES / 2)).join(" "),
        (failure, _) => one_line(failure.unwrap_or(output), CAUSE_BYTES),
    };
    cause + &status.map(|status| format!(" ({})", one_line(status, CAUSE_BYTES))).unwrap_or_default()
}
