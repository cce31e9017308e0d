use om_session::{Body, Branch, Pos};
use om_text::{first_failure, one_line};

use crate::copies::untimed;
use crate::draft::Draft;
use crate::{Arrival, Config, Strategy};

const CAUSE_BYTES: usize = 240;

/// The edit that turns the error at `pos` into one line with its cause.
pub(crate) fn purge(branch: &Branch, pos: Pos, config: &Config) -> Option<Body> {
    let error = Arrival::at(branch, pos).filter(|_| branch.foreign_edit_of(pos).is_none())?;
    let text = error.open_text(config)?;
    let shown = branch.shown(pos)?;
    let mut draft = Draft::new(&error.outcome.call_id, text, shown.content.only_text()?);
    draft.offer(Strategy::ErrorPurge, Some(format!("[Failed: {}]", cause(text))));
    Some(draft.finish()?.into_edit(shown.id.clone()))
}

/// Both hosts end a failed command's output with a line such as `Command exited with code 1`.
/// Without a failure line, a command's last words tell the most, and any other tool's first.
fn cause(text: &str) -> String {
    match text.trim_end().rsplit_once('\n').filter(|(_, last)| last.starts_with("Command ")) {
        Some((output, status)) => {
            let output = untimed(output.trim_end());
            let cause = first_failure(output).or(output.trim_end().lines().next_back()).unwrap_or_default();
            format!("{} ({})", one_line(cause, CAUSE_BYTES), one_line(status, CAUSE_BYTES))
        }
        None => one_line(first_failure(text).unwrap_or(text), CAUSE_BYTES),
    }
}
