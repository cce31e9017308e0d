//! The checks that failed when they were last run.
//!
//! A failure stands until each command of its line has run again, in the same folder and over at least
//! as much. Where a later run leaves doubt, the line says what passed, and the agent can judge.

use om_session::tools::{Command, Output};
use om_session::{Activity, Item};
use om_text::{Pattern, first_failure, without_timing};
use om_tokens::Tokens;

use super::past::Past;
use super::section::Section;

/// How far back failures are sought, in entries.
const REACH: usize = 4_000;
const FAILURES: usize = 5;
/// Of one program in one folder, whose older failures the newer ones mostly repeat.
const FAILURES_OF_A_PROGRAM: usize = 2;
const LINE_BYTES: usize = 160;
/// Commands that prepare or pass on, and that nobody runs to see whether they pass.
const NO_CHECKS: [&str; 12] =
    ["", ".", "source", "mkdir", "chmod", "kill", "pkill", "tee", "touch", "rm", "cp", "mv"];
/// Options that change how a check reports, and not what it covers.
const REPORTING: [&str; 12] = [
    "-q",
    "-v",
    "-vv",
    "-x",
    "-s",
    "--quiet",
    "--verbose",
    "--silent",
    "--tb",
    "--color",
    "--reporter",
    "-count",
];
/// A failure of a command with one of these in its name outlives its run. Any other, such as a `curl` or
/// a `git push`, is rarely run again in the same form, and would stand for ever.
const CHECK_WORDS: [&str; 18] = [
    "test", "spec", "check", "lint", "build", "compile", "verify", "make", "just", "tsc", "vet", "clippy",
    "mypy", "ruff", "jest", "tox", "mvn", "gradle",
];
/// A count of failures shows a check under any name, such as `./ci.sh` or `phpunit`.
static TALLY: Pattern = Pattern::new(
    r"(?i) \b [1-9]\d* \x20 (?: (?:tests?|specs?)\x20 )? (?: failed | failing | failures? | errors? | problems? | offenses? ) \b
    | \b (?: failed | failures | errors ) [:=] \x20* [1-9]",
);
/// Without its exit code, this is what shows that a check passed.
static SUCCESS: Pattern = Pattern::new(r"(?i) \b (?: pass(?:ed|ing)? | ok | succe\w+ | finished ) \b");

/// What a call shows of how its checks ended.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    /// Both the exit code and the end of the output are hidden, as by `| head` or `> log; echo done`.
    Hidden,
}

/// How a later command bears on an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rerun {
    No,
    /// With options or variables that may narrow it, as `--no-run` does.
    Perhaps,
    Yes,
}

pub(super) fn render(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("", budget);
    let end = past.branch.len();
    let mut later: Vec<(&Command, Verdict)> = Vec::new();
    let mut told: Vec<&Command> = Vec::new();
    for (result, activity) in past.activities(end.saturating_sub(REACH)..end).rev() {
        let checks = checks(activity);
        let Some(&last) = checks.last() else { continue };
        // A run that the person cancelled neither passed nor failed.
        if activity.failed && result.content.text().trim_end().ends_with("Command aborted") {
            continue;
        }
        let failure = failure(&result, activity);
        let is_alike = |other: &&&Command| other.program == last.program && other.folder == last.folder;
        if let Some(cause) = failure.as_ref().filter(|_| result.pos < past.cut)
            && told.iter().filter(is_alike).count() < FAILURES_OF_A_PROGRAM
            && let Some(line) = line(past, &result, activity, cause, &checks, &later)
            && section.push(line)
        {
            told.push(last);
        }
        if told.len() == FAILURES {
            break;
        }
        let verdict = match failure {
            Some(_) => Verdict::Failed,
            None if hides_its_end(activity, &checks) && !reads_as_success(&result) => Verdict::Hidden,
            None => Verdict::Passed,
        };
        later.extend(checks.into_iter().map(|check| (check, verdict)));
    }
    section.reversed()
}

/// The line for a failure, unless the commands that ran `later`, and passed or not, have settled it.
fn line(
    past: &Past,
    result: &Item,
    activity: &Activity,
    cause: &str,
    checks: &[&Command],
    later: &[(&Command, Verdict)],
) -> Option<String> {
    let is_settled = |check: &&Command| {
        later.iter().any(|(again, verdict)| *verdict != Verdict::Hidden && rerun(again, check) == Rerun::Yes)
    };
    let last = checks.last()?;
    let doubtful =
        later.iter().find(|(again, verdict)| *verdict != Verdict::Failed && rerun(again, last) != Rerun::No);
    let is_lasting =
        || checks.iter().any(|check| is_named_like_a_check(check)) || TALLY.is_in(&result.content.text());
    if checks.iter().all(is_settled) || result.pos < past.run_start && !is_lasting() {
        return None;
    }
    let quote = |text: &str| past.gist(result.pos, text, LINE_BYTES);
    let since = doubtful.map(|(again, verdict)| {
        let ending =
            if *verdict == Verdict::Passed { "passed since" } else { "run since, with its result hidden" };
        format!(" (`{}` has {ending})", quote(&words(again)))
    });
    let mut since_then = past.activities(result.pos + 1..past.branch.len());
    let since = since.or_else(|| {
        since_then.any(|(_, later)| later.changed_project()).then(|| " (files have changed since)".into())
    });
    let command = quote(activity.command_line.as_deref().unwrap_or(&words(last)));
    Some(format!(
        "[{}] Failed when last run: `{command}`: {}{}",
        result.id,
        quote(cause),
        since.unwrap_or_default()
    ))
}

fn words(command: &Command) -> String {
    format!("{} {}", command.program, command.arguments.join(" "))
}

/// The commands of a call that can pass or fail. A script written out in the call is never run again.
fn checks(activity: &Activity) -> Vec<&Command> {
    let is_inline = |command: &Command| {
        command.arguments.iter().any(|argument| argument == "-" || argument.contains('\n'))
            || command.arguments.is_empty()
                && activity.command_line.as_ref().is_some_and(|line| line.contains("<<"))
    };
    let can_fail = |command: &&Command| {
        !command.only_looks
            && !command.background
            && !NO_CHECKS.contains(&&*command.program)
            && !is_inline(command)
    };
    activity.commands.iter().filter(can_fail).collect()
}

/// Why the call failed, if it did. The exit code is believed only when it is a check's own: a pipe or a
/// `;` hides a failure, and a `grep` that finds nothing makes one up.
fn failure(result: &Item, activity: &Activity) -> Option<String> {
    let output = result.content.text();
    let output = without_timing(&output);
    let is_exit_code = |line: &str| line.contains("exited with code");
    let cause = || first_failure(output).filter(|line| !is_exit_code(line)).map(String::from);
    let ends_in_a_check =
        activity.commands.last().is_some_and(|last| !last.only_looks && last.program != "tee");
    let is_piped =
        activity.commands.iter().any(|command| !command.only_looks && command.output == Output::Piped);
    if ends_in_a_check && activity.failed {
        let last_words = || output.lines().rfind(|line| !line.trim().is_empty() && !is_exit_code(line));
        Some(cause().unwrap_or_else(|| last_words().unwrap_or("no output").to_owned()))
    } else if is_piped || !ends_in_a_check {
        cause()
    } else {
        None
    }
}

/// A compiler or a linter that finds nothing says nothing, which the hosts show as `(no output)`.
fn reads_as_success(result: &Item) -> bool {
    let output = result.content.text();
    let output = without_timing(&output).trim();
    matches!(output, "" | "(no output)") || SUCCESS.is_in(output)
}

fn hides_its_end(activity: &Activity, checks: &[&Command]) -> bool {
    let ends_in_a_check = activity.commands.last().is_some_and(|last| checks.contains(&last));
    let has_head = activity.commands.iter().any(|command| command.program == "head");
    let is_hidden =
        |check: &&Command| check.output == Output::Diverted || check.output == Output::Piped && has_head;
    !ends_in_a_check && checks.iter().any(is_hidden)
}

fn is_named_like_a_check(command: &Command) -> bool {
    let names = [command.program.as_str()].into_iter().chain(command.operands().take(2));
    !matches!(&*command.program, "git" | "gh" | "curl")
        && names.into_iter().any(|name| CHECK_WORDS.iter().any(|word| name.contains(word)))
}

/// Whether `again` does all that `failed` did, as `cargo test` does for `cargo test parser`.
fn rerun(again: &Command, failed: &Command) -> Rerun {
    if again.program != failed.program || again.folder != failed.folder {
        return Rerun::No;
    }
    // `npm test` is `npm run test`, and `go test ./...` takes in every package.
    let targets: Vec<_> = again.operands().filter(|word| !matches!(*word, "run" | "." | "./...")).collect();
    let holds = |target: &str, operand: &str| {
        operand.strip_prefix(target).is_some_and(|rest| {
            rest.is_empty() || target.ends_with('/') || rest.starts_with("::") || rest.starts_with('/')
        })
    };
    let is_no_narrower = targets.iter().all(|target| failed.operands().any(|operand| holds(target, operand)));
    // What only the failed run names must be a file or a filter, and not a job, as in `make test`.
    let filters_only = failed.arguments.iter().enumerate().all(|(index, word)| {
        let is_option_or_value =
            word.starts_with('-') || index > 0 && failed.arguments[index - 1].starts_with('-');
        is_option_or_value
            || word == "run"
            || word.contains(['/', '.'])
            || targets.contains(&word.as_str())
            || targets == ["test"] && again.program != "make"
    });
    if !is_no_narrower || !filters_only {
        return Rerun::No;
    }
    let is_harmless = |option: &String| {
        !option.starts_with('-')
            || failed.arguments.contains(option)
            || option.split('=').next().is_some_and(|name| REPORTING.contains(&name))
    };
    let has_same_variables = again.variables.iter().all(|variable| failed.variables.contains(variable));
    if again.arguments.iter().all(is_harmless) && has_same_variables { Rerun::Yes } else { Rerun::Perhaps }
}
