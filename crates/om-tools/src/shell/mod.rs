//! What a shell line runs, reads and changes.
//!
//! `syntax` parses the line within limits, `walk` flattens it into stages, `launchers` finds the program
//! that each stage really runs, and `shown` and `effects` know what the common programs do.

mod effects;
mod launchers;
mod shown;
mod stage;
mod syntax;
mod walk;

pub(crate) use syntax::Dialect;

use crate::activity::Activity;
use crate::command::Output;
use crate::path::FilePath;

/// Adds to `activity` what `line` does when it starts in `folder`.
pub(crate) fn describe(line: &str, dialect: Dialect, folder: FilePath, activity: &mut Activity) {
    let mut script = walk::flatten(line, dialect, folder);
    activity.may_change_others |= script.incomplete;
    for pipeline in script.stages.split_inclusive(|stage| stage.command.output != Output::Piped) {
        shown::describe(pipeline, activity);
    }
    for stage in &mut script.stages {
        stage.command.only_looks = effects::describe(stage, activity);
    }
    let commands = script.stages.into_iter().map(|stage| stage.command);
    activity.commands.extend(commands.filter(|command| !command.program.is_empty()));
}
