use crate::command::Command;
use crate::path::FilePath;

/// A simple command, with what else is needed to tell which files it touches.
pub(super) struct Stage {
    /// Its program is empty if the stage is only a redirection.
    pub(super) command: Command,
    /// For each argument, whether the program gets exactly that text.
    pub(super) literal: Vec<bool>,
    /// `xargs` gives it more arguments.
    pub(super) has_more_arguments: bool,
    pub(super) redirects: Redirects,
}

/// A word of a command, without its quotes.
#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    pub(super) text: String,
    /// It has no variable, glob or substitution.
    pub(super) literal: bool,
}

/// The redirections of one command.
#[derive(Default)]
pub(super) struct Redirects {
    /// The file after `<`.
    pub(super) input: Option<Word>,
    pub(super) here_document: Option<Word>,
    pub(super) written: Vec<Written>,
    /// Its standard output goes to a file.
    pub(super) diverts_output: bool,
}

/// The target of a `>` or `>>`.
pub(super) struct Written {
    pub(super) file: Word,
    /// It will hold the standard output and nothing else.
    pub(super) is_replaced_by_output: bool,
}

impl Stage {
    /// The arguments that are neither options nor the values of the options `with_value`.
    pub(super) fn operands(&self, with_value: &[&str]) -> Vec<Word> {
        let mut operands = Vec::new();
        let mut options_ended = false;
        let mut arguments = self.command.arguments.iter().zip(&self.literal);
        while let Some((text, &literal)) = arguments.next() {
            if options_ended || !text.starts_with('-') {
                operands.push(Word { text: text.clone(), literal });
            } else if with_value.iter().any(|option| spells_option(text, option)) {
                arguments.next();
            } else {
                options_ended = text == "--";
            }
        }
        // One word that is not literal stands for whatever `xargs` adds.
        if self.has_more_arguments {
            operands.push(Word::default());
        }
        operands
    }

    /// The values given to these options, as `-n 5`, `-n5` or `--lines=5`.
    pub(super) fn values<'a>(&'a self, options: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let arguments = &self.command.arguments;
        arguments.iter().enumerate().filter_map(move |(index, argument)| {
            options.iter().find_map(|option| {
                if spells_option(argument, option) {
                    return arguments.get(index + 1).map(String::as_str);
                }
                let attached = argument.strip_prefix(option)?;
                if is_long(option) { attached.strip_prefix('=') } else { Some(attached) }
            })
        })
    }

    /// The file that `word` names, if the line spells it out.
    pub(super) fn path(&self, word: &Word) -> Option<FilePath> {
        Some(self.command.folder.as_ref().filter(|_| word.literal)?.join(&word.text))
    }

    /// The scripts of a `sed`, and the files that it is given.
    pub(super) fn sed_scripts_and_files(&self) -> (Vec<String>, Vec<Word>) {
        let mut operands = self.operands(&["-e", "--expression", "-f"]);
        // BSD's `sed -i ''` has an empty suffix for its backup.
        operands.retain(|word| !(word.literal && word.text.is_empty()));
        let mut scripts: Vec<_> = self.values(&["-e", "--expression"]).map(String::from).collect();
        // Without `-e` or `-f`, the first operand is the script.
        if scripts.is_empty() && !operands.is_empty() && !self.command.has_option(&["-f"]) {
            scripts.push(operands.remove(0).text);
        }
        (scripts, operands)
    }
}

/// Whether `argument` is `option` and no more. Case matters only in a short option, since PowerShell
/// ignores it in its long ones.
fn spells_option(argument: &str, option: &str) -> bool {
    argument == option || is_long(option) && argument.eq_ignore_ascii_case(option)
}

fn is_long(option: &str) -> bool {
    option.len() > "-n".len()
}
