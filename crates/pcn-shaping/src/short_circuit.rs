use om_text::{Pattern, is_failure_line, one_line, without_escapes, without_timing};

/// The lines of `text` that sum up a success, joined into one, if all the rest is the routine output of
/// runners that passed. `None` if any line is unknown, since it may be a warning or the answer.
pub(crate) fn verdict(text: &str) -> Option<String> {
    let text = without_escapes(without_timing(text));
    let mut verdicts = Vec::new();
    let mut steps = Vec::new();
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    while let Some(line) = lines.next() {
        if NPM_BANNER.is_in(line) {
            // The script itself follows, and may hold an option that the command does not show.
            let script = lines.next()?;
            if !script.starts_with("> ") || script.contains("verbose") {
                return None;
            }
        } else if PLAIN_SUCCESS.is_in(line) || RUNNERS.iter().any(|runner| runner.verdict.is_in(line)) {
            verdicts.push(line);
        } else if RUNNERS.iter().any(|runner| runner.step.is_in(line)) {
            steps.push(line);
        } else {
            return None;
        }
    }
    let passed = |runner: &&Runner| verdicts.iter().any(|line| runner.verdict.is_in(line));
    // A step is routine only if its own runner reported success.
    let passed_runners: Vec<&Runner> = RUNNERS.iter().filter(passed).collect();
    let is_routine = !verdicts.is_empty()
        && steps.iter().all(|line| passed_runners.iter().any(|runner| runner.step.is_in(line)))
        && !text.lines().any(is_failure_line);
    let flat = verdicts.iter().map(|line| one_line(line.trim_matches(['=', ' ']), line.len()));
    is_routine.then(|| flat.collect::<Vec<_>>().join(" | "))
}

/// The lines that one build or test tool prints when it succeeds. A runner that names single tests only
/// when asked has no pattern for those lines, so such output is left alone.
struct Runner {
    /// A whole line that sums up its success. It stays, word for word.
    verdict: Pattern,
    /// A whole line that says no more than that a step began or passed.
    step: Pattern,
}

static RUNNERS: [Runner; 7] = [
    // Cargo. With a filter, the agent wants to see which tests it picked.
    Runner {
        verdict: Pattern::new(
            r"^(?: Finished\x20.*\x20target\(s\)\x20in\x20
                 | test\x20result:\x20ok\.\x20\d+\x20passed;\x200\x20failed; (?:\x200\x20filtered\x20out; | \x20\d+\x20(?:ignored|measured);)*
                   (?: \x20finished\x20in\x20\S+ | \x20\d+\x20ignored | \x200\x20filtered\x20out )? $ )",
        ),
        step: Pattern::new(
            r"^(?: (?:Compiling|Checking|Downloaded)\x20[\w-]+\x20v\d\S*(?:\x20\(.*\))? | Doc-tests\x20\w+
                 | Running\x20(?:unittests\x20)?\S+\x20\(.*\) | running\x20\d+\x20tests? | test\x20.*\x20\.\.\.\x20ok )$",
        ),
    },
    // pytest.
    Runner {
        verdict: Pattern::new(
            r"^(?:=+\x20)? \d+\x20passed (?:,\x20\d+\x20(?:skipped|deselected))* (?:\x20in\x20[\d.]+s (?:\x20\([\d:]+\))? )? (?:\x20=+)?$",
        ),
        step: Pattern::new(
            r"^(?: =+\x20test\x20session\x20starts\x20=+ | platform\x20\w+\x20--\x20Python.* | collected\x20\d+\x20items?
                 | (?:rootdir|configfile|plugins|testpaths):\x20.* | (?:\S+\.py\x20)?\.+ (?:\s+\[\s*\d+%\])? )$",
        ),
    },
    // unittest.
    Runner {
        verdict: Pattern::new(r"^Ran\x20\d+\x20tests?\x20in\x20[\d.]+s$"),
        step: Pattern::new(r"^(?: \.+ | -{70} )$"),
    },
    // Go.
    Runner {
        verdict: Pattern::new(r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))$"),
        step: Pattern::new(r"^\?\s+\S+\s+\[no\x20test\x20files\]$"),
    },
    // Jest.
    Runner {
        verdict: Pattern::new(
            r"^(?:Tests|Test\x20Suites):\s+ (?:\d+\x20skipped,\x20)? \d+\x20passed,\x20\d+\x20total$",
        ),
        step: Pattern::new(
            r"^(?: PASS\x20+\S+ (?:\x20\(.*\))? | Time:\s+\d.* | Snapshots:\s+0\x20total | Ran\x20all\x20test\x20suites\. )$",
        ),
    },
    // Vitest.
    Runner {
        verdict: Pattern::new(r"^(?:Tests|Test\x20Files)\s+\d+\x20passed\x20\(\d+\)$"),
        step: Pattern::new(
            r"^(?: RUN\s+v\d.* | ✓\x20\S+\s+\(\d+\x20tests?\) (?:\x20\d+ms)? | (?:Start\x20at|Duration)\s+\d.* )$",
        ),
    },
    // Bun.
    Runner {
        verdict: Pattern::new(r"^(?: \d+\x20pass | Ran\x20\d+\x20tests?\x20across\x20.* )$"),
        step: Pattern::new(
            r"^(?: bun\x20test\x20v\d.* | \S+\.(?:test|spec)\.\w+: | \(pass\)\x20.* | 0\x20fail | \d+\x20expect\(\)\x20calls )$",
        ),
    },
];

/// A success that any program may report. It is kept like a verdict, but makes no runner's steps routine.
static PLAIN_SUCCESS: Pattern = Pattern::new(
    r#"^(?: OK | Already\x20up[\x20-]to[\x20-]date\.? | [Ff]ile\x20written\.? | \{\s*"status":\s*"ok"\s*\} )$"#,
);

/// `> package@1.0.0 test`.
static NPM_BANNER: Pattern = Pattern::new(r"^>\x20\S+@\S+\x20\S+$");

pub(crate) fn preload() {
    let runners = RUNNERS.iter().flat_map(|runner| [&runner.verdict, &runner.step]);
    runners.chain([&PLAIN_SUCCESS, &NPM_BANNER]).for_each(Pattern::preload);
}
