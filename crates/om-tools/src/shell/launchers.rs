//! Finds the program that a command really runs, behind those that only launch it.

use std::collections::VecDeque;

use super::stage::Word;

/// A simple command with its launchers, such as `sudo` or `timeout 60`, taken off.
#[derive(Default)]
pub(super) struct Launched {
    /// Empty if the command only sets variables.
    pub(super) program: String,
    pub(super) arguments: Vec<Word>,
    pub(super) variables: Vec<String>,
    /// The folders that options such as `git -C` enter, in order.
    pub(super) folders: Vec<Word>,
    /// `xargs` gives it more arguments.
    pub(super) has_more_arguments: bool,
}

/// A program that runs the rest of its arguments.
struct Launcher {
    /// How many words come before its options: the program, and a subcommand if it has one.
    words: usize,
    options_with_value: &'static [&'static str],
    /// How many operands are its own, such as `timeout`'s duration.
    operands: usize,
}

/// How to skip `program`, whose first argument is `next`, if it is a launcher.
fn launcher(program: &str, next: &str) -> Option<Launcher> {
    let (words, options_with_value, operands): (_, &[&str], _) = match (program, next) {
        // These only look a program up.
        ("command", "-v" | "-V") => return None,
        ("command" | "exec" | "nohup" | "time" | "setsid" | "stdbuf", _) => (1, &[], 0),
        ("sudo" | "env", _) => (1, &["-u", "-g", "-C"], 0),
        ("nice", _) => (1, &["-n"], 0),
        ("timeout", _) => (1, &["-k", "-s"], 1),
        ("xargs", _) => (1, &["-I", "-n", "-P", "-d", "-L"], 0),
        ("npx" | "bunx" | "uvx", _) => (1, &["-p", "--package", "--from", "--with"], 0),
        ("uv" | "poetry" | "pipenv" | "pdm", "run") => (2, &["--with", "--python", "--extra", "--group"], 0),
        ("bundle" | "pnpm" | "npm" | "yarn", "exec") => (2, &[], 0),
        (_, "-m") if program.starts_with("python") || program == "py" => (2, &[], 0),
        _ => return None,
    };
    Some(Launcher { words, options_with_value, operands })
}

/// The program that `words` run, after any variables, launchers and options of `git` itself.
pub(super) fn find_program(words: Vec<Word>) -> Launched {
    let mut words = VecDeque::from(words);
    let mut launched = Launched::default();
    while let Some(first) = words.pop_front() {
        if is_assignment(&first.text) {
            launched.variables.push(first.text);
            continue;
        }
        let name = first.text.rsplit('/').next().unwrap_or_default();
        launched.program = name.strip_suffix(".exe").unwrap_or(name).to_owned();
        let next = words.front().map_or("", |word| &word.text);
        let Some(launcher) = launcher(&launched.program, next) else { break };
        launched.has_more_arguments |= launched.program == "xargs";
        words.drain(..launcher.words - 1);
        launched.skip_options(&mut words, launcher.options_with_value);
        words.drain(..launcher.operands.min(words.len()));
    }
    if launched.program == "git" && words.front().is_some_and(|word| word.text != "--version") {
        launched.skip_options(&mut words, &["-C", "-c", "--git-dir", "--work-tree"]);
    }
    launched.arguments = words.into();
    // With `xargs -I{}` any argument may stand for something else.
    if launched.has_more_arguments {
        launched.arguments.iter_mut().for_each(|word| word.literal = false);
    }
    launched
}

impl Launched {
    /// Takes the options off the front of `words`, with the values of those in `with_value`, and notes
    /// the folder of any `-C`.
    fn skip_options(&mut self, words: &mut VecDeque<Word>, with_value: &[&str]) {
        while let Some(option) = words.pop_front_if(|word| word.text.starts_with('-')) {
            let value = words.pop_front_if(|_| with_value.contains(&&*option.text));
            self.folders.extend(value.filter(|_| option.text == "-C"));
        }
    }

    /// The line that it hands to another shell, as `bash -lc '…'` does.
    pub(super) fn shell_line(&self) -> Option<String> {
        let is_powershell = match &*self.program {
            "bash" | "sh" | "zsh" | "dash" => false,
            "powershell" | "pwsh" => true,
            _ => return None,
        };
        let mut options =
            self.arguments.iter().map(|word| &*word.text).take_while(|text| text.starts_with('-'));
        let option = options.position(|option| {
            if is_powershell {
                matches!(&*option.to_lowercase(), "-c" | "-command")
            } else {
                !option.starts_with("--") && option.ends_with('c')
            }
        })?;
        // PowerShell runs all that follows; other shells take the words after the first as `$0`, `$1`, ….
        let words = if is_powershell { self.arguments.len() } else { 1 };
        let line: Vec<_> = self.arguments[option + 1..].iter().take(words).map(|word| &*word.text).collect();
        // Under `xargs`, the text here may not be the line that runs.
        (!self.has_more_arguments).then(|| line.join(" "))
    }
}

fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}
