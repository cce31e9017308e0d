//! What a shell command runs, and which files it may change. It errs towards "may".

/// One simple command of a command line, as its words.
pub(super) struct Step(Vec<String>);

/// What a command line may have done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    None,
    Reformatted,
    Rewritten,
}

const GIT_REWRITES: [&str; 12] = [
    "checkout",
    "switch",
    "stash",
    "reset",
    "restore",
    "pull",
    "merge",
    "rebase",
    "apply",
    "am",
    "cherry-pick",
    "revert",
];
/// Programs that only show things. A failure in what they show is not theirs.
const LOOKERS: [&str; 20] = [
    "cat", "head", "tail", "less", "wc", "grep", "rg", "ls", "nl", "diff", "stat", "file", "echo", "cd",
    "sed", "awk", "find", "sort", "uniq", "jq",
];
const GIT_LOOKERS: [&str; 6] = ["log", "diff", "show", "status", "grep", "blame"];
/// These, too, only read the files that they name.
const CHECKERS: [&str; 4] = ["pytest", "go", "cargo", "tsc"];

/// The steps of `command`. The lines of a here-document count as steps, since they may be a script.
pub(super) fn steps(command: &str) -> Vec<Step> {
    let (mut steps, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut quote = None;
    let mut characters = command.chars().chain(['\n']);
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None | Some('"'), '\\') => word.extend(characters.next().filter(|&next| next != '\n')),
            (Some(open), _) if character == open => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '>') => {
                words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty()));
                match character {
                    '>' => words.push(">".into()),
                    ' ' | '\t' => {}
                    _ => steps.push(Step(std::mem::take(&mut words))),
                }
            }
            _ => word.push(character),
        }
    }
    // An apostrophe in a here-document leaves a quote open.
    words.push(word);
    steps.push(Step(words));
    steps
}

/// A program that can pass or fail, with its subcommand and files.
pub(super) struct Task {
    program: String,
    operands: Vec<String>,
}

impl Task {
    /// Whether it does all that `other` does, as `cargo test` does for `cargo test parser`.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.program == other.program && self.operands.iter().all(|operand| other.operands.contains(operand))
    }
}

impl Step {
    /// The program and its arguments, without the variables set before it.
    fn words(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(String::as_str).skip_while(|word| {
            word.contains('=') && !word.contains('(') || matches!(*word, "do" | "then" | "sudo")
        })
    }

    /// What it runs; nothing if it only looks or moves about.
    pub(super) fn task(&self) -> Option<Task> {
        let is_wrapper =
            |word: &&str| matches!(*word, "run" | "timeout" | "npx") || word.parse::<f64>().is_ok();
        let mut words = self.words().take_while(|word| *word != ">").filter(|word| !is_wrapper(word));
        let program =
            words.next().filter(|program| !LOOKERS.contains(program) && !matches!(*program, "" | "tee"))?;
        let operands: Vec<_> = words.filter(|word| !word.starts_with('-')).map(String::from).collect();
        let shows_history =
            program == "git" && operands.first().is_some_and(|verb| GIT_LOOKERS.contains(&&**verb));
        (!shows_history).then(|| Task { program: program.into(), operands })
    }

    /// What it may have done to the file at `path`.
    pub(super) fn effect_on(&self, path: &str) -> Effect {
        let mut parts = path.rsplit(['/', '\\']);
        let name = parts.next().unwrap_or(path);
        let is_folder = |word: &str| {
            let last = word.trim_end_matches(['/', '*', '.']).rsplit('/').next();
            parts.clone().any(|folder| Some(folder) == last)
        };
        let mut arguments = self.words();
        let program = arguments.next().unwrap_or_default();
        let has = |wanted: &[&str]| self.words().any(|word| wanted.contains(&word));
        let names = |word: &str| word.contains(name);
        let could_name = |word: &str| names(word) || word.contains(['*', '$', '{']);
        let redirected = self.0.windows(2).any(|pair| pair[0] == ">" && could_name(&pair[1]));
        let in_place = has(&["sed", "perl"])
            && arguments
                .clone()
                .any(|word| word.starts_with("-i") || matches!(word, "-pi" | "--in-place" | "-Ei"));
        let formats = self.words().any(|word| {
            !word.contains(' ')
                && (word.ends_with("fmt")
                    || matches!(word, "format" | "prettier" | "black" | "--fix" | "--write"))
        });
        let rewrites = match program {
            "git" => {
                has(&GIT_REWRITES) && !has(&["-b", "-c", "--soft", "list"])
                    || has(&["mv", "rm"]) && self.words().any(names)
            }
            "patch" | "rsync" | "unzip" | "tar" => true,
            "rm" | "mv" => arguments.any(|word| could_name(word) || is_folder(word)),
            _ if in_place => {
                has(&["xargs", "find"])
                    || self.words().any(names)
                    || self.words().last().is_some_and(could_name)
            }
            "cp" => self.words().last().is_some_and(|target| could_name(target) || !target.contains('.')),
            _ if formats || LOOKERS.contains(&program) || CHECKERS.contains(&program) => false,
            // Running a script does not change it, but it may change a file that it is given.
            _ if program.starts_with("python") || matches!(program, "node" | "bash" | "sh") => {
                arguments.skip(1).any(names)
            }
            _ => self.0.iter().any(|word| names(word)),
        };
        match (rewrites || redirected, formats) {
            (true, _) => Effect::Rewritten,
            (_, true) => Effect::Reformatted,
            _ => Effect::None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effect(command: &str) -> Effect {
        steps(command).iter().map(|step| step.effect_on("src/api.rs")).max().unwrap()
    }

    #[test]
    fn commands_that_may_rewrite_a_file() {
        for command in [
            "sed -i 's/a/b/' src/api.rs",
            "sed -i '' 's/a/b/' src/*.rs",
            "rg -l old | xargs sed -i s/old/new/",
            "for f in src/*; do perl -pi -e s/a/b/ $f; done",
            "cd src && echo x >>api.rs",
            "cp /tmp/new.rs src/api.rs",
            "mv src/api.rs src/old.rs",
            "rm -r src/",
            "git stash",
            "git -C repo checkout main",
            "python3 - <<'EOF'\np='src/api.rs'\nopen(p,'w').write('')\nEOF",
            "python3 -c \"open('api.rs','w')\"",
            "./tools/generate src/api.rs",
        ] {
            assert_eq!(effect(command), Effect::Rewritten, "{command}");
        }
    }

    #[test]
    fn commands_that_leave_it_alone() {
        for command in [
            "cargo test 2>&1 | tail",
            "sed -n 1,20p src/api.rs > /tmp/head.txt",
            "sed -i 's/a.*/b/' other.rs",
            "git add src/api.rs && git commit -m 'Add reset; format api.rs'",
            "git checkout -b topic",
            "cp src/api.rs /tmp/copy.txt",
        ] {
            assert_eq!(effect(command), Effect::None, "{command}");
        }
        assert_eq!(effect("rustfmt src/api.rs"), Effect::Reformatted);
    }
}
