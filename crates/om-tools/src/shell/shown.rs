//! What a pipeline puts in the tool's result: the text of files, a diff, or the hits of a search.

use super::stage::{Stage, Word};
use crate::activity::{Activity, FileRead, Lines, Search};
use crate::command::Output;

/// A command that prints some lines of its files, or else of its input, and nothing more.
struct Viewer {
    files: Vec<Word>,
    lines: Lines,
    numbered: bool,
    revision: Option<String>,
}

/// Adds to `activity` the reads, searches and diffs that `pipeline` shows. One whose output goes to a
/// file or a `$(…)` shows none.
pub(super) fn describe(pipeline: &[Stage], activity: &mut Activity) {
    if pipeline.last().is_none_or(|last| last.command.output != Output::Shown) {
        return;
    }
    activity.searches.extend(pipeline.iter().filter_map(search));
    // From the end backwards, for as long as each stage passes on the text of the one before.
    let mut filters: Vec<Viewer> = Vec::new();
    for stage in pipeline.iter().rev() {
        let Some(mut viewer) = viewer(stage) else {
            activity.shows_diff |= shows_diff(stage);
            // What `echo` prints between the files of a loop does not hide them.
            if stage.command.program == "echo" {
                continue;
            }
            return;
        };
        viewer.files.extend(stage.redirects.input.clone());
        if viewer.files.is_empty() {
            filters.push(viewer);
            continue;
        }
        let lines = filters.iter().rev().fold(viewer.lines, |lines, filter| lines.then(filter.lines));
        // A filter counts lines across all the files.
        let is_exact = viewer.files.len() == 1 || lines == viewer.lines;
        activity.reads.extend(viewer.files.iter().map(|file| FileRead {
            path: stage.path(file),
            lines: if is_exact { lines } else { Lines::Unknown },
            revision: viewer.revision.clone(),
            numbered: viewer.numbered || filters.iter().any(|filter| filter.numbered),
            failed: activity.failed,
        }));
    }
}

/// What `stage` prints, if it is a [`Viewer`].
fn viewer(stage: &Stage) -> Option<Viewer> {
    let command = &stage.command;
    let plain = |files, lines| Viewer { files, lines, numbered: false, revision: None };
    let numbered = |files, lines| Viewer { numbered: true, ..plain(files, lines) };
    // `None` without the option, and `Some(None)` if its value is no number.
    let count = |options| stage.values(options).next().map(|count| count.parse::<u64>().ok());
    Some(match &*command.program.to_lowercase() {
        // Any option is taken to mark the lines, as `-n` and `-A` do.
        "cat" if command.arguments.iter().any(|argument| argument.starts_with('-') && argument.len() > 1) => {
            numbered(stage.operands(&[]), Lines::All)
        }
        "cat" | "less" | "more" => plain(stage.operands(&[]), Lines::All),
        "nl" => numbered(stage.operands(&["-b", "-w", "-s", "-v", "-n"]), Lines::All),
        "bat" | "batcat" => {
            numbered(stage.operands(&["-r", "-l", "--line-range", "--style"]), Lines::Unknown)
        }
        "head" => plain(stage.operands(&["-n", "-c", "--lines", "--bytes"]), head_lines(stage)),
        "tail" => {
            let first =
                stage.values(&["-n", "--lines"]).find_map(|count| count.strip_prefix('+')?.parse().ok());
            let lines = first.map_or(Lines::Unknown, |first| Lines::between(first, None));
            plain(stage.operands(&["-n", "-c", "--lines", "--bytes"]), lines)
        }
        "sed" if command.has_option(&["-n", "--quiet"]) && !command.has_option(&["-i", "--in-place"]) => {
            let (scripts, files) = stage.sed_scripts_and_files();
            let lines = if let [script] = &scripts[..] { sed_lines(script) } else { None };
            plain(files, lines.unwrap_or(Lines::Unknown))
        }
        "awk" => {
            let mut operands = stage.operands(&["-F", "-v"]).into_iter();
            // Only a program that picks lines by number, such as `NR>=10 && NR<=20`, is a viewer.
            if !operands.next()?.text.trim_start().starts_with("NR") {
                return None;
            }
            numbered(operands.collect(), Lines::Unknown)
        }
        "get-content" | "gc" => {
            let files = stage.operands(&["-TotalCount", "-Head", "-First", "-Tail", "-Last", "-Encoding"]);
            let lines = Lines::counted(1, count(&["-TotalCount", "-Head", "-First"]).flatten());
            plain(files, if count(&["-Tail", "-Last"]).is_some() { Lines::Unknown } else { lines })
        }
        "select-object" | "select" => {
            let first = count(&["-Skip"]).flatten().unwrap_or(0).saturating_add(1);
            let lines = Lines::counted(first, count(&["-First"]).flatten());
            plain(Vec::new(), if count(&["-Last", "-Index"]).is_some() { Lines::Unknown } else { lines })
        }
        "git" if command.subcommand() == Some("blame") => {
            // The file comes last, after `blame` and any revision.
            let file = stage.operands(&["-L"]).into_iter().skip(1).last();
            numbered(Vec::from_iter(file), Lines::Unknown)
        }
        "git" if command.subcommand() == Some("show") => {
            let object = stage.operands(&[]).pop()?;
            let (revision, path) = object.text.split_once(':')?;
            let file = Word { text: path.into(), literal: object.literal };
            Viewer { revision: Some(revision.into()), ..plain(vec![file], Lines::All) }
        }
        _ => return None,
    })
}

/// The lines that `head` prints, given `-n 5`, `-5` or no count. `Unknown` if it counts bytes.
fn head_lines(stage: &Stage) -> Lines {
    const DEFAULT_COUNT: &str = "10";
    let arguments = stage.command.arguments.iter();
    let mut bare = arguments.filter_map(|argument| argument.strip_prefix('-'));
    let bare_count = bare.find(|count| count.parse::<u64>().is_ok());
    let count = stage.values(&["-n", "--lines"]).next().or(bare_count).unwrap_or(DEFAULT_COUNT);
    match count.parse() {
        Ok(count) if !stage.command.has_option(&["-c", "--bytes"]) => Lines::counted(1, Some(count)),
        _ => Lines::Unknown,
    }
}

/// The lines of a script such as `10,20p`, `10,$p`, `10,+5p` or `7p`.
fn sed_lines(script: &str) -> Option<Lines> {
    let range = script.trim().strip_suffix('p')?.trim_end();
    let (first, last) = range.split_once(',').unwrap_or((range, range));
    let first: u64 = first.parse().ok()?;
    let last = match last.strip_prefix('+') {
        Some(more) => Some(first.saturating_add(more.parse().ok()?)),
        None if last == "$" => None,
        None => Some(last.parse().ok()?),
    };
    Some(Lines::between(first, last))
}

fn shows_diff(stage: &Stage) -> bool {
    let command = &stage.command;
    let has_patch = command.has_option(&["-p", "-u", "--patch"]);
    let only_names =
        command.has_option(&["--stat", "--numstat", "--name-only", "--name-status", "--no-patch"]);
    match (&*command.program, command.subcommand()) {
        ("diff", _) => true,
        ("git" | "jj" | "hg", Some("diff" | "show")) => has_patch || !only_names,
        ("git" | "jj" | "hg", Some("log" | "stash")) => has_patch,
        ("gh", Some("pr")) => command.operands().nth(1) == Some("diff") && !only_names,
        _ => false,
    }
}

/// The search that `stage` runs, if it is `grep` or the like.
fn search(stage: &Stage) -> Option<Search> {
    const WITH_VALUE: [&str; 19] = [
        "-A",
        "-B",
        "-C",
        "-m",
        "-f",
        "-g",
        "-t",
        "-T",
        "-M",
        "--glob",
        "--type",
        "--include",
        "--exclude",
        "--exclude-dir",
        "--context",
        "--max-count",
        "-Path",
        "-Context",
        "-Include",
    ];
    let command = &stage.command;
    // How many operands come before the pattern, and the options that print other than matching lines.
    let (skipped, other_output): (_, &[&str]) = match &*command.program.to_lowercase() {
        "git" if command.subcommand() == Some("grep") => (1, &["-v", "-o", "-l", "-L", "-c"]),
        "rg" if command.has_option(&["--files"]) => return None,
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" => (
            0,
            &[
                "-v",
                "-o",
                "-l",
                "-c",
                "-q",
                "--invert-match",
                "--only-matching",
                "--files-with-matches",
                "--count",
            ],
        ),
        "select-string" | "sls" => (0, &["-NotMatch"]),
        _ => return None,
    };
    let given: Vec<_> = stage.values(&["-e", "--regexp", "-Pattern"]).collect();
    let pattern = if given.is_empty() {
        stage.operands(&WITH_VALUE).into_iter().nth(skipped)?.text
    } else {
        given.join("|")
    };
    Some(Search { pattern, shows_matching_lines: !command.has_option(other_output) })
}
