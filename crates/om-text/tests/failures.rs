//! Which lines report a failure.

use om_text::{first_failure, is_failure_line};

#[test]
fn knows_the_failures_of_common_tools() {
    let lines = "3 failed, 12 passed
=========== 1 failed in 0.12s ===========
      Tests  2 failed | 9 passed (11)
  4 failing
 1 fail
# fail 2
test result: FAILED. 1 passed; 1 failed; 0 ignored
test parses ... \x1b[31mFAILED\x1b[0m
--- FAIL: TestRefresh (0.00s)
Tests run: 5, Failures: 1, Errors: 0
not ok 3 - adds
  ● cart › adds
     Failure/Error: expect(a).to eq(1)
Failed asserting that 1 is 2.
  ✗ adds two numbers
thread 'main' panicked at src/main.rs:2:5:
panic: runtime error: index out of range [3]
error[E0308]: mismatched types
src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.
main.c:4:1: error: expected ';' before '}' token
./main.go:9:2: undefined: foo
  3:7  error  'x' is never used  no-unused-vars
Found 2 errors.
Traceback (most recent call last):
json.decoder.JSONDecodeError: Expecting value
E       assert 1 == 2
Error: ENOENT: no such file, open('a') {
Exception in thread \"main\" java.lang.NullPointerException
2026-01-02T10:00:00Z ERROR could not bind
{\"level\":\"error\",\"msg\":\"no route\"}
npm ERR! code 1
make[1]: *** [all] Error 2
fatal: not a git repository
CONFLICT (content): Merge conflict in a.rs
bash: cargo: command not found
Segmentation fault (core dumped)
Command exited with code 127";
    let missed: Vec<_> = lines.lines().filter(|line| !is_failure_line(line)).collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn row_14_successes_and_source_code_are_no_failures() {
    let lines = "test result: ok. 12 passed; 0 failed; 0 ignored
Tests run: 5, Failures: 0, Errors: 0
Found 0 errors.
exit code 0
✖ 2 problems (0 errors, 2 warnings)
test handles_error ... ok
Compiling thiserror v2.0.0
src/errors.rs
Fixed the 3 failed tests
    throw new Error(\"Error: no such user\");
\t\treturn fmt.Errorf(\"build failed: %w\", err)
  error: string;
src/a.ts:12:    error: err.message,
+    console.log(`FAIL ${name}`)
    // error: this used to be wrong
    except ValueError: pass
class ParseError(Exception):
    print(\"3 failed, 12 passed\")";
    let alarms: Vec<_> = lines.lines().filter(|line| is_failure_line(line)).collect();
    assert_eq!(alarms, [""; 0]);
}

#[test]
fn a_cause_tells_more_than_a_verdict() {
    let traceback =
        "Traceback (most recent call last):\n  File \"a.py\"\n    raise KeyError(\"x\")\nKeyError: 'x'\n";
    assert_eq!(first_failure(traceback), Some("KeyError: 'x'"));
    assert_eq!(first_failure("ran\n  2 failed\nCommand exited with code 1"), Some("2 failed"));
    assert_eq!(first_failure("all is well"), None);
}
