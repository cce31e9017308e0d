use crate::{Pattern, without_escapes};

/// Whether `line` reports a failure: `3 failed`, a panic, a compiler's error, a traceback, an exit
/// code other than zero. `0 failed` does not, nor does source code that mentions errors.
pub fn is_failure_line(line: &str) -> bool {
    reports(&CAUSE, line) || reports(&VERDICT, line)
}

/// The line of `text` that best tells why it failed: the first that names a cause, or else the
/// first that only says that something failed. Trimmed, but otherwise as it was printed.
pub fn first_failure(text: &str) -> Option<&str> {
    let first = |pattern: &Pattern| text.lines().find(|line| reports(pattern, line));
    first(&CAUSE).or_else(|| first(&VERDICT)).map(str::trim)
}

/// How much of a line is searched for a failure. Programs report one early in the line; further on, in
/// minified code, a match is chance.
pub const JUDGED_BYTES: usize = 400;

/// A line that names what went wrong.
static CAUSE: Pattern = Pattern::new(
    r#"
      (?:^|[\s\]]) (?:error|fatal|panic|Error|Fatal|ERROR|FATAL) (?:\[\w+\] | \x20[A-Z]+\d+)? :\x20+\S
    | (?:^|\s) [\w.]*\w (?:Error|Exception) (?:\x20\[\w+\])? :\x20\S
    | ^E\x20\x20+\S | \#\#\[error\] | ^\s*\d+:\d+\s+error\s | ^Exception(?::|\x20in)\x20
    | \bpanicked\x20at\x20 | \b[Aa]ssertion\x20(?:.*\x20)?failed | \bundefined\x20reference\x20to\b
    | \.go:\d+:\d+:\x20\w | \bSegmentation\x20fault | \bsyntax\x20error\x20near\b
    | :\x20(?:command\x20not\x20found | No\x20such\x20file\x20or | Permission\x20denied | Connection\x20refused)
    | ^CONFLICT\x20\( | ^\x20!\x20\[(?:remote\x20)?rejected\]
    "#,
);

/// A line that says that something failed, but not why.
static VERDICT: Pattern = Pattern::new(
    r#"
      (?:^|[\s(]) [1-9]\d*\x20 (?:(?:tests?|specs?|suites?|checks?)\x20)? (?:fail(?:ed|ing|ures?)? | errors?) (?:\s*$|[,;.:|)]|\x20[(|\d]|\x20(?:in|and|generated|found)\b)
    | \b(?:[Ff]ail(?:ed|ures) | Errors) [:=]\x20*[1-9] | ^(?:\#|ℹ)\x20fail\x20[1-9]
    | (?:^|[\s\[]) (?:FAIL(?:ED|URE)? | ERROR | FATAL | ERR!) (?:$|[\s\]:!])
    | ^\s*(?:not\x20ok\b | \(fail\) | ✗ | ✘ | ✖\x20\D | ✕ | ×\x20 | ❌ | npm\x20error\x20 | Failed\x20(?:to|asserting)\x20 | Failure/Error: | ●\x20.*\x20›\x20)
    | ^\s*Traceback\x20\(most | ^make\S*\x20\*\*\* | ^Killed\b | \(core\x20dumped\) | level"?[=:]\x20?"?(?:error|fatal)\b
    | \b[Ee]xit(?:ed)?\x20(?:with\x20)?(?:exit\x20)?(?:code|status):?\x20-?[1-9]
    | \b(?:[Bb]uild|[Cc]ommand|[Cc]ompilation|[Tt]ests?)\x20(?:failed|timed\x20out)\b | ^Command\x20aborted
    "#,
);

/// Text ahead of a match which shows that the match is in source code: a comment, a statement or a
/// string.
static CODE_BEFORE: Pattern = Pattern::new(
    r#"
      ^(?:(?:\S+[:-])?\d+[:\t-] | \s+\d+\t | [+-])? \s*
        (?: // | /\* | \*\x20 | \#\x20 | (?:return|throw|raise|if|else|let|const|var|case|except|catch|echo|def|fn|func|class)\b )
    | (?:[\w!]\( | =\x20) f?["'`]
    "#,
);

/// A line of source code that is a field or a statement, such as `error: string;`.
static CODE_LINE: Pattern = Pattern::new(r"^(?:(?:\S+[:-])?\d+[:-] | [+-])? \s .* [;,{(] \s*$");

/// Whether `pattern` matches in `line`, and the line is a program's output rather than source code.
fn reports(pattern: &Pattern, line: &str) -> bool {
    let plain = without_escapes(&line[..line.floor_char_boundary(JUDGED_BYTES)]);
    let line = plain.as_bytes();
    let Some(found) = pattern.find(line) else { return false };
    // A match may begin with the space before its word, which `CODE_BEFORE` needs to see.
    let before = &line[..=found.start()];
    !CODE_LINE.is_match(line) && !CODE_BEFORE.is_match(before)
}

pub(crate) fn preload() {
    [&CAUSE, &VERDICT, &CODE_BEFORE, &CODE_LINE].into_iter().for_each(Pattern::preload);
}
