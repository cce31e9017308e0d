//! The checks that failed when they were last run. A "check" is a shell command that can pass or fail.
//!
//! A failure is listed until each check in its command line has run again, in the same folder and over at
//! least as much. Where a later run leaves doubt, the summary names that run too, and the agent can judge.

use om_session::tools::{Command, Output};
use om_session::{Activity, Item};
use om_text::{Pattern, first_failure, without_timing};
use om_tokens::Tokens;

use super::past::Past;
use super::section::Section;

/// How far back failures are sought, in entries.
const REACH: usize = 4_000;
/// The most failures that are listed.
const FAILURES: usize = 5;
/// The most that are listed of one program in one folder, since its newer failures mostly repeat the older.
const FAILURES_OF_A_PROGRAM: usize = 2;
const LINE_BYTES: usize = 160;
/// Commands that prepare or pass on, and that nobody runs to see whether they pass.
const NO_CHECKS: [&str; 12] =
    ["", ".", "source", "mkdir", "chmod", "kill", "pkill", "tee", "touch", "rm", "cp", "mv"];
/// Options that change how a check reports, and not what it covers.
const REPORTING: [&str; 12] = [
    "-q",
    "-v",
    "-x",
    "-s",
    "--quiet",
    "--verbose",
    "--silent",
    "--nocapture",
    "--tb",
    "--color",
    "--reporter",
    "-count",
];
/// Options whose value picks some of the tests. Any other may make a check stricter or wider, as `-race` does.
const FILTERS: [&str; 7] = ["-k", "-t", "-run", "--grep", "--filter", "--test", "--test-name-pattern"];
/// A failure of a command with one of these in its name is still listed after the agent's run has ended. Any
/// other, such as a `curl` or a `git push`, is rarely run again in the same form, and would stay for ever.
const CHECK_WORDS: [&str; 18] = [
    "test", "spec", "check", "lint", "build", "compile", "verify", "make", "just", "tsc", "vet", "clippy",
    "mypy", "ruff", "jest", "tox", "mvn", "gradle",
];
/// A count of failures in the output, which marks a check under any name, such as `./ci.sh` or `phpunit`.
static TALLY: Pattern = Pattern::new(
    r"(?i) \b [1-9]\d* \x20 (?: (?:tests?|specs?)\x20 )? (?: failed | failing | failures? | errors? | problems? | offenses? ) \b
    | \b (?: failed | failures | errors ) [:=] \x20* [1-9]",
);
/// Words that show that a check passed, for when its exit code is hidden.
static SUCCESS: Pattern = Pattern::new(r"(?i) \b (?: pass(?:ed|ing)? | ok | succe\w+ | finished ) \b");

/// What a call shows of how its checks ended.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    /// Both the exit code and the end of the output are hidden, as by `| head` or `> log; echo done`.
    Hidden,
}

/// Whether a later command repeats all that an earlier one checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rerun {
    No,
    /// With other options or variables, so that it may check less, as with `--no-run` or without `--strict`.
    Perhaps,
    Yes,
}

/// A line for each of the latest failures before the cut that no later run has settled, oldest first.
pub(super) fn render(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("", budget);
    let end = past.branch.len();
    // The calls are read newest first, so these are the checks that ran after the one at hand.
    let mut later: Vec<(&Command, Verdict)> = Vec::new();
    let mut listed: Vec<&Command> = Vec::new();
    for (result, activity) in past.activities(end.saturating_sub(REACH)..end).rev() {
        let checks = checks(activity);
        let Some(&last) = checks.last() else { continue };
        // A run that the person cancelled neither passed nor failed.
        if activity.failed && result.content.text().trim_end().ends_with("Command aborted") {
            continue;
        }
        let failure = failure(&result, activity);
        let is_alike = |other: &&&Command| other.program == last.program && other.folder == last.folder;
        if let Some(cause) = &failure
            && result.pos < past.cut
            && listed.iter().filter(is_alike).count() < FAILURES_OF_A_PROGRAM
            && let Some(line) = line(past, &result, activity, cause, &checks, &later)
            && section.push(line)
        {
            listed.push(last);
        }
        if listed.len() == FAILURES {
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

/// The summary's line for a call whose `checks` failed with `cause`. `None` if the checks that ran `later`
/// repeat them all, whether they passed or not, since the newer outcome then counts. Also `None` if it is
/// from an earlier run of the agent and does not look like a test or a build.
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
    // A run that may have cleared the failure, though that is not certain.
    let doubtful =
        later.iter().find(|(again, verdict)| *verdict != Verdict::Failed && rerun(again, last) != Rerun::No);
    let is_lasting =
        || checks.iter().any(|check| is_named_like_a_check(check)) || TALLY.is_in(&result.content.text());
    let is_from_earlier_run = result.pos < past.run_start;
    if checks.iter().all(is_settled) || (is_from_earlier_run && !is_lasting()) {
        return None;
    }
    let quote = |text: &str| past.gist(result.pos, text, LINE_BYTES);
    let since = doubtful.map(|(again, verdict)| {
        let ending =
            if *verdict == Verdict::Passed { "passed since" } else { "run since, with its result hidden" };
        format!(" (`{}` has {ending})", quote(&command_text(again)))
    });
    let mut since_then = past.activities(result.pos + 1..past.branch.len());
    let since = since.or_else(|| {
        since_then.any(|(_, later)| later.changed_project()).then(|| " (files have changed since)".into())
    });
    let command = quote(activity.command_line.as_deref().unwrap_or(&command_text(last)));
    Some(format!(
        "[{}] Failed when last run: `{command}`: {}{}",
        result.id,
        quote(cause),
        since.unwrap_or_default()
    ))
}

fn command_text(command: &Command) -> String {
    format!("{} {}", command.program, command.arguments.join(" "))
}

/// The commands of a call that can pass or fail. A script that is written out in the call is left out: it is
/// never run again, so its failure would never be settled.
fn checks(activity: &Activity) -> Vec<&Command> {
    let is_inline_script = |command: &Command| {
        let takes_script =
            command.arguments.iter().any(|argument| argument == "-" || argument.contains('\n'));
        let has_heredoc = activity.command_line.as_ref().is_some_and(|line| line.contains("<<"));
        takes_script || (command.arguments.is_empty() && has_heredoc)
    };
    let can_fail = |command: &&Command| {
        !command.only_looks
            && !command.background
            && !NO_CHECKS.contains(&&*command.program)
            && !is_inline_script(command)
    };
    activity.commands.iter().filter(can_fail).collect()
}

/// The line of output that says why the call failed; `None` if it passed. The exit code is believed only when
/// it is a check's own: a pipe or a `;` hides a failure, and a `grep` that finds nothing makes one up.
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

/// Whether the output has a word of success, or is empty. A compiler or a linter that finds nothing says
/// nothing, which the hosts show as `(no output)`.
fn reads_as_success(result: &Item) -> bool {
    let output = result.content.text();
    let output = without_timing(&output).trim();
    matches!(output, "" | "(no output)") || SUCCESS.is_in(output)
}

/// Whether the call hides how a check ended: another command gives the exit code, and the check's output goes
/// to a file or through `head`.
fn hides_its_end(activity: &Activity, checks: &[&Command]) -> bool {
    let ends_in_a_check = activity.commands.last().is_some_and(|last| checks.contains(&last));
    let has_head = activity.commands.iter().any(|command| command.program == "head");
    let is_hidden =
        |check: &&Command| check.output == Output::Diverted || (check.output == Output::Piped && has_head);
    !ends_in_a_check && checks.iter().any(is_hidden)
}

/// Whether the program or one of its first two operands, as in `npm run test`, holds one of `CHECK_WORDS`.
/// For `git checkout`, or a URL given to `curl`, a match would be chance.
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
    // A target covers itself and what lies under it, as `tests` does `tests/a.py::one`.
    let covers = |target: &str, operand: &str| {
        operand.strip_prefix(target).is_some_and(|rest| {
            rest.is_empty() || target.ends_with('/') || rest.starts_with("::") || rest.starts_with('/')
        })
    };
    if !targets.iter().all(|target| failed.operands().any(|operand| covers(target, operand))) {
        return Rerun::No;
    }
    // A new option or variable may narrow the run, and a dropped one may have been what made it fail.
    let is_harmless = |option: &String| {
        !option.starts_with('-') || failed.arguments.contains(option) || only_reports(option)
    };
    let has_same_variables = again.variables.iter().all(|variable| failed.variables.contains(variable))
        && failed.variables.iter().all(|variable| again.variables.contains(variable));
    let by_additions = if again.arguments.iter().all(is_harmless) && has_same_variables {
        Rerun::Yes
    } else {
        Rerun::Perhaps
    };
    (0..failed.arguments.len())
        .filter(|&index| !again.arguments.contains(&failed.arguments[index]))
        .map(|index| rerun_without(failed, index, &targets))
        .fold(by_additions, Rerun::min)
}

/// Whether a run of `targets` does all that `failed` did, though it lacks the argument at `index`. It does if
/// that only narrowed the run, as a file or a filter does, and not if it named a job, as in `make test`.
fn rerun_without(failed: &Command, index: usize, targets: &[&str]) -> Rerun {
    let word = &failed.arguments[index];
    // What stands before `test`, as in `pnpm --filter web test`, may choose another package.
    let comes_before_test = failed.arguments[index + 1..].iter().any(|later| later == "test");
    if comes_before_test && targets == ["test"] && word != "run" && !only_reports(word) {
        return Rerun::Perhaps;
    }
    if word.starts_with('-') {
        let is_harmless = word == "--" || only_reports(word) || is_among(word, &FILTERS);
        return if is_harmless { Rerun::Yes } else { Rerun::Perhaps };
    }
    let option = failed.arguments[..index].last().filter(|before| before.starts_with('-'));
    let is_filter = option.is_some_and(|option| FILTERS.contains(&option.as_str()));
    let is_path = word.contains(['/', '.']);
    // After `cargo test` a further word is a filter, but for `make` every word is another job.
    let narrows = failed.program != "make" && (is_filter || is_path || targets == ["test"]);
    match option {
        _ if narrows || word == "run" => Rerun::Yes,
        // It is that option's value, or else a job.
        Some(_) => Rerun::Perhaps,
        None => Rerun::No,
    }
}

/// Whether `option` is one of [`REPORTING`], or a group of them such as `-xvs`.
fn only_reports(option: &str) -> bool {
    let is_group = |letters: &str| {
        !letters.is_empty() && letters.chars().all(|letter| is_among(&format!("-{letter}"), &REPORTING))
    };
    is_among(option, &REPORTING) || option.strip_prefix('-').is_some_and(is_group)
}

/// Whether `option`, without any `=value`, is one of `names`.
fn is_among(option: &str, names: &[&str]) -> bool {
    option.split('=').next().is_some_and(|name| names.contains(&name))
}
