use om_text::{Pattern, is_failure_line, one_line, without_escapes, without_timing};

/// The verdicts of `text` on one line, if it is wholly a known success. One unknown line, which
/// may be a warning or the answer, leaves all of it alone.
pub(crate) fn verdict(text: &str) -> Option<String> {
    let text = without_escapes(without_timing(text));
    let mut verdicts = Vec::new();
    let mut script_follows = false;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        // npm prints `> package@1.0.0 test`, then the script itself.
        let is_script = std::mem::replace(&mut script_follows, line.starts_with("> ") && line.contains('@'));
        if VERDICT.is_in(line) {
            verdicts.push(one_line(line.trim_matches(['=', ' ']), line.len()));
        } else if !(PROGRESS.is_in(line) || is_script && line.starts_with("> ")) {
            return None;
        }
        if is_failure_line(line) {
            return None;
        }
    }
    (!verdicts.is_empty()).then(|| verdicts.join(" | "))
}

/// A whole line that sums up a success. It stays, word for word.
pub(crate) static VERDICT: Pattern = Pattern::new(
    r#"^(?:
      test\x20result:\x20ok\.\x20\d+\x20passed;\x200\x20failed;.* | Finished\x20.*\x20target\(s\)\x20in\x20.*   # cargo
    | (?:=+\x20 | (?:Tests?|Test\x20Suites|Test\x20Files):?\s+)? (?:\d+\x20skipped,\x20)?                       # pytest, Jest, Vitest, Bun
      \d+\x20pass(?:ed|ing)? (?:,\x20\d+\x20(?:total|skipped|deselected))* (?:\x20in\x20[\d.]+s)? (?:\x20\(\d+m?s?\))? (?:\x20=+)?
    | ok\s+\S+\s+(?:[\d.]+s|\(cached\))                                                                         # go
    | Ran\x20\d+\x20tests?\x20(?:in|across)\x20.* | OK
    | Already\x20up[\x20-]to[\x20-]date\.? | [Ff]ile\x20written\.? | \{\s*"status":\s*"ok"\s*\}
    )$"#,
);

/// A whole line that says no more than that one step began or passed.
pub(crate) static PROGRESS: Pattern = Pattern::new(
    r"^(?:
      (?:Compiling|Checking|Downloaded|Fresh)\x20[\w-]+\x20v\d\S*(?:\x20\(.*\))? | Running\x20(?:unittests\x20)?\S+\x20\(.*\)
    | Doc-tests\x20\w+ | running\x20\d+\x20tests? | test.*\x20\.\.\.\x20ok
    | =+\x20test\x20session\x20starts\x20=+ | platform\x20\w+\x20--\x20Python.* | (?:rootdir|configfile|plugins|cachedir):\x20.*
    | (?:collecting\x20\.\.\.\x20)?collected\x20\d+\x20items? | (?:(?:\S+\.py\x20)?\.+ | \S+::.*\x20PASSED) (?:\s+\[\s*\d+%\])? | -{20,}
    | (?:✓|✔|√|\(pass\)|PASS)\x20.* | PASS | ===\x20(?:RUN|PAUSE|CONT)\s+\S+ | ---\x20PASS:\x20.* | \?\s+\S+\s+\[no\x20test\x20files\]
    | >\x20\S+@\S+\x20\S+ | RUN\s+v\d.* | bun\x20test\x20v\d.* | \S+\.test\.\w+: | 0\x20fail | \d+\x20expect\(\)\x20calls
    | (?:Start\x20at|Duration|Time:)\s+\d.* | Snapshots:\s+0\x20total | Ran\x20all\x20test\x20suites\.
    )$",
);
