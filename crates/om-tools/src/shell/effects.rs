//! Which files a command changes. A program that is not listed here may have changed any.

use super::stage::{Stage, Word};
use crate::activity::{Activity, Change};
use crate::command::Command;
use crate::edits;

/// Programs that write no file, whatever their arguments.
const LOOK_ONLY: &str = ": [ ack ag basename bat batcat cat cd cmp column comm command cut date df diff dir \
    dirname du echo egrep env exit export false fgrep file fold format-table gc gci get-childitem get-content \
    get-item get-location grep head hexdump hostname id jq less ls lsof md5sum measure-object more nl nproc od \
    out-string paste pgrep popd printenv printf ps pushd pwd read readlink realpath rev rg select select-object \
    select-string seq set set-location sha1sum sha256sum shasum sleep sls sort-object stat strings tac tail test \
    test-path tr tree true type uname unset wc which whoami write-host write-output";
const GIT_LOOK_ONLY: &str = "blame cat-file check-ignore describe diff grep log ls-files ls-remote ls-tree \
    merge-base reflog rev-list rev-parse shortlog show show-ref status";
/// These change the repository but none of its files. `commit` is not one: its hooks may format.
const GIT_KEEPS_FILES: &str = "add branch config fetch push remote tag";

/// What a program does to files, apart from its redirections.
enum Effect {
    /// It only shows things.
    Looks,
    /// It changes these files and no others. The list is empty if it acts, but on no file's text.
    Changes(Vec<(Word, Change)>),
    /// It may change any file.
    Unknown,
}

/// Adds the changes of `stage` to `activity`, and says whether its program only looks.
pub(super) fn describe(stage: &Stage, activity: &mut Activity) -> bool {
    for written in &stage.redirects.written {
        let copies_input = stage.command.program == "cat" && stage.command.arguments.is_empty();
        let change = if copies_input && written.is_replaced_by_output {
            write_of_here_document(stage)
        } else {
            Change::Unknown
        };
        record(stage, &written.file, change, activity);
    }
    if let ("apply_patch", Some(patch), Some(folder)) =
        (&*stage.command.program, &stage.redirects.here_document, &stage.command.folder)
    {
        edits::describe_patch(&patch.text, folder, activity);
        return false;
    }
    match effect(stage) {
        Effect::Looks => return true,
        Effect::Changes(files) => {
            files.into_iter().for_each(|(file, change)| record(stage, &file, change, activity))
        }
        Effect::Unknown => activity.may_change_others = true,
    }
    false
}

/// Adds a change of `file` to `activity`. If the line does not spell out its path, any file may have
/// changed. Devices and PowerShell's `$null` are not files.
fn record(stage: &Stage, file: &Word, change: Change, activity: &mut Activity) {
    if file.text.starts_with("/dev/") || file.text == "$null" {
        return;
    }
    match stage.path(file) {
        Some(path) => activity.change(path, change),
        None => activity.may_change_others = true,
    }
}

/// The change to a file that is given the stage's here-document; `Unknown` if there is none, or the shell
/// expands it.
fn write_of_here_document(stage: &Stage) -> Change {
    let document = stage.redirects.here_document.as_ref().filter(|document| document.literal);
    document.map_or(Change::Unknown, |document| Change::Write(document.text.clone()))
}

fn effect(stage: &Stage) -> Effect {
    let command = &stage.command;
    let each = |files: Vec<Word>, change: Change| {
        Effect::Changes(files.into_iter().map(|file| (file, change.clone())).collect())
    };
    let looks_unless = |writes: bool| if writes { Effect::Unknown } else { Effect::Looks };
    let has_any = |wanted: &[&str]| command.arguments.iter().any(|argument| wanted.contains(&&**argument));
    match &*command.program.to_lowercase() {
        "" | "mkdir" | "chmod" | "kill" | "pkill" | "disown" | "break" | "continue" => {
            Effect::Changes(Vec::new())
        }
        program if is_listed(LOOK_ONLY, program) => Effect::Looks,
        _ if matches!(&command.arguments[..], [only] if only == "--version" || only == "--help") => {
            Effect::Looks
        }
        "git" => git_effect(command),
        "sed" if command.has_option(&["-i", "--in-place"]) => {
            let (_, files) = stage.sed_scripts_and_files();
            each(files, Change::Unknown)
        }
        "sed" => {
            let (scripts, _) = stage.sed_scripts_and_files();
            looks_unless(scripts.iter().any(|script| sed_writes(script)))
        }
        "perl" if command.has_option(&["-i"]) && command.has_option(&["-e"]) => {
            // The first operand is the script.
            each(stage.operands(&[]).into_iter().skip(1).collect(), Change::Unknown)
        }
        "awk" => looks_unless(has_any(&["-i", "-f"]) || command.operands().any(awk_writes)),
        "find" => looks_unless(has_any(&["-delete", "-exec", "-execdir", "-ok", "-fprint", "-fprintf"])),
        "fd" => looks_unless(command.has_option(&["-x", "-X", "--exec", "--exec-batch"])),
        "sort" => looks_unless(command.has_option(&["-o", "--output"])),
        // Their second operand is a file to write.
        "uniq" | "xxd" => looks_unless(command.operands().count() > 1),
        "tee" if command.has_option(&["-a", "--append"]) => each(stage.operands(&[]), Change::Unknown),
        "tee" => each(stage.operands(&[]), write_of_here_document(stage)),
        "touch" => each(stage.operands(&["-d", "-t", "-r"]), Change::Unknown),
        "rm" | "rmdir" | "unlink" | "remove-item" => each(stage.operands(&[]), Change::Remove),
        "set-content" | "add-content" | "out-file" => {
            each(stage.operands(&["-Value", "-Encoding"]).into_iter().take(1).collect(), Change::Unknown)
        }
        program @ ("cp" | "mv") if !command.has_option(&["-t", "--target-directory"]) => {
            let mut sources = stage.operands(&[]);
            let target = sources.pop().map(|target| (target, Change::Unknown));
            let moved =
                sources.into_iter().filter(|_| program == "mv").map(|source| (source, Change::Remove));
            Effect::Changes(moved.chain(target).collect())
        }
        _ => Effect::Unknown,
    }
}

fn git_effect(command: &Command) -> Effect {
    let mut operands = command.operands();
    match (operands.next().unwrap_or_default(), operands.next()) {
        ("stash" | "worktree", Some("list" | "show")) | ("branch" | "remote" | "tag", None) => Effect::Looks,
        (verb, _) if is_listed(GIT_LOOK_ONLY, verb) => Effect::Looks,
        (verb, _) if is_listed(GIT_KEEPS_FILES, verb) => Effect::Changes(Vec::new()),
        _ => Effect::Unknown,
    }
}

/// Whether a sed script may have the command or flag `w FILE`.
fn sed_writes(script: &str) -> bool {
    script.contains("w ")
}

/// Whether an awk program may redirect what it prints, or run a command.
fn awk_writes(program: &str) -> bool {
    program.contains("system")
        || program.split_once("print").is_some_and(|(_, rest)| rest.contains(['>', '|']))
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
