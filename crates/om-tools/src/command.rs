use crate::path::FilePath;

/// One simple command of a shell line, without what only launches it: variables set before it, `sudo`,
/// `timeout 60`, `npx`, `uv run`, `python -m`, `bash -c`, and git's options before its subcommand.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Command {
    /// The program's name, without its folder or `.exe`.
    pub program: String,
    /// Its arguments without their quotes. Variables, globs and `$(…)` stay as they were written.
    pub arguments: Vec<String>,
    /// The variables set for it, each as `NAME=value`.
    pub variables: Vec<String>,
    /// The folder that it ran in. `None` after a `cd` to somewhere that the line does not spell out.
    pub folder: Option<FilePath>,
    /// Where its standard output went.
    pub output: Output,
    /// The line did not wait for it.
    pub background: bool,
    /// It is known only to show things or to move about, so it is no check that could pass or fail.
    pub only_looks: bool,
}

/// Where a command's standard output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// Into the tool's result.
    Shown,
    /// Into the next command, which also hides its exit code.
    Piped,
    /// Into a file or a `$(…)`.
    Diverted,
}

/// Programs that print nothing when they succeed.
const SILENT: [&str; 7] = ["cd", "set", "export", "unset", "true", ":", "mkdir"];

impl Command {
    /// The arguments that do not start with `-`. The value of an option is among them.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'))
    }

    /// The first operand: `test` in `cargo test`.
    pub fn subcommand(&self) -> Option<&str> {
        self.operands().next()
    }

    /// Whether it has one of these options. `--name` also finds `--name=value`, and `-v` finds `-xv`.
    pub fn has_option(&self, options: &[&str]) -> bool {
        let mut given = self.arguments.iter().take_while(|argument| *argument != "--");
        given.any(|argument| options.iter().any(|option| is_option(argument, option)))
    }

    /// Whether it may have put anything in the tool's result.
    pub fn prints(&self) -> bool {
        self.output == Output::Shown && !SILENT.contains(&&*self.program)
    }
}

/// Whether `argument` gives `option`: a short one alone or in a group, a long one with or without
/// `=value`.
fn is_option(argument: &str, option: &str) -> bool {
    match (option.as_bytes(), argument.as_bytes()) {
        ([b'-', letter], [b'-', group @ ..]) => {
            group.iter().take_while(|byte| byte.is_ascii_alphanumeric()).any(|byte| byte == letter)
        }
        _ => argument.split('=').next() == Some(option),
    }
}
