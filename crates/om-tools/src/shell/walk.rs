//! From a line's syntax tree to a flat list of stages. Each branch of a condition counts as run, and a
//! loop's body as run once.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoFileRedirectKind, IoFileRedirectTarget,
    IoRedirect, SeparatorOperator,
};

use super::launchers::{self, Launched};
use super::stage::{Redirects, Stage, Word, Written};
use super::syntax::{self, Dialect};
use crate::command::{Command, Output};
use crate::path::FilePath;

/// How deep lines may nest in one another, through `$(…)` and `bash -c`.
const MAX_NESTED_LINES: usize = 4;

/// The simple commands of a line, in the order in which they start.
pub(super) struct Script {
    pub(super) stages: Vec<Stage>,
    /// Some part could not be parsed.
    pub(super) incomplete: bool,
}

/// The stages of `line` when it starts in `folder`.
pub(super) fn flatten(line: &str, dialect: Dialect, folder: FilePath) -> Script {
    let script = Script { stages: Vec::new(), incomplete: false };
    let mut walk = Walk { script, folder: Some(folder) };
    walk.line(line, Context { dialect, output: Output::Shown, background: false, depth: 0 });
    walk.script
}

/// A walk over a syntax tree. Each method visits the kind of node that it is named for.
struct Walk {
    script: Script,
    /// The current folder; `None` after a `cd` to somewhere that the line does not spell out.
    folder: Option<FilePath>,
}

/// What a command inherits from those around it.
#[derive(Clone, Copy)]
struct Context {
    dialect: Dialect,
    output: Output,
    background: bool,
    /// How many lines enclose it, through `$(…)` and `bash -c`.
    depth: usize,
}

impl Context {
    /// For a command whose output goes into a file or a `$(…)`.
    fn diverted(self) -> Self {
        Self { output: Output::Diverted, ..self }
    }

    /// For a command that has these redirections.
    fn after(self, redirects: &Redirects) -> Self {
        if redirects.diverts_output { self.diverted() } else { self }
    }
}

impl Walk {
    fn line(&mut self, line: &str, context: Context) {
        let too_deep = context.depth > MAX_NESTED_LINES;
        let program = if too_deep { None } else { syntax::parse(line, context.dialect) };
        let Some(program) = program else {
            self.script.incomplete = true;
            return;
        };
        let context = Context { depth: context.depth + 1, ..context };
        self.in_subshell(|walk| program.complete_commands.iter().for_each(|list| walk.list(list, context)));
    }

    /// Calls `run` and then restores the folder, since a `cd` in a subshell ends with it.
    fn in_subshell(&mut self, run: impl FnOnce(&mut Self)) {
        let folder = self.folder.clone();
        run(self);
        self.folder = folder;
    }

    fn list(&mut self, list: &ast::CompoundList, context: Context) {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            let run = |walk: &mut Self, context| {
                chain.iter().for_each(|(_, pipeline)| walk.pipeline(pipeline, context));
            };
            match separator {
                SeparatorOperator::Async => {
                    self.in_subshell(|walk| run(walk, Context { background: true, ..context }))
                }
                SeparatorOperator::Sequence => run(self, context),
            }
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, context: Context) {
        let Some((last, earlier)) = pipeline.seq.split_last() else { return };
        for command in earlier {
            self.in_subshell(|walk| walk.command(command, Context { output: Output::Piped, ..context }));
        }
        self.command(last, context);
    }

    fn command(&mut self, command: &ast::Command, context: Context) {
        match command {
            ast::Command::Simple(simple) => self.simple(simple, context),
            ast::Command::Compound(compound, list) => {
                let mut redirects = Redirects::default();
                for redirect in list.iter().flat_map(|list| &list.0) {
                    self.redirect(redirect, &mut redirects, context);
                }
                let context = context.after(&redirects);
                self.push_redirects(redirects, context);
                self.compound(compound, context);
            }
            // A definition runs nothing, and a later call counts as running an unknown program.
            ast::Command::Function(_) => {}
            ast::Command::ExtendedTest(test, _) => {
                self.script.incomplete |= may_run_commands(&test.to_string())
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, context: Context) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list, context),
            CompoundCommand::Subshell(subshell) => {
                self.in_subshell(|walk| walk.list(&subshell.list, context))
            }
            CompoundCommand::ForClause(clause) => {
                for value in clause.values.iter().flatten() {
                    self.word(value, context);
                }
                self.list(&clause.body.list, context);
            }
            CompoundCommand::ArithmeticForClause(clause) => self.list(&clause.body.list, context),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                let ast::WhileOrUntilClauseCommand(condition, body, ..) = clause;
                self.list(condition, context);
                self.list(&body.list, context);
            }
            CompoundCommand::IfClause(clause) => {
                let elses =
                    clause.elses.iter().flatten().flat_map(|arm| arm.condition.iter().chain([&arm.body]));
                for list in [&clause.condition, &clause.then].into_iter().chain(elses) {
                    self.list(list, context);
                }
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value, context);
                clause.cases.iter().flat_map(|case| &case.cmd).for_each(|list| self.list(list, context));
            }
            CompoundCommand::Arithmetic(_) | CompoundCommand::Coprocess(_) => self.script.incomplete = true,
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand, context: Context) {
        let mut words = Vec::new();
        let mut redirects = Redirects::default();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            words.extend(self.item(item, &mut redirects, context));
        }
        words.extend(simple.word_or_name.as_ref().map(|name| self.word(name, context)));
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item, &mut redirects, context));
        }
        let context = context.after(&redirects);
        let launched = launchers::find_program(words);
        if let Some(line) = launched.shell_line() {
            let dialect = Dialect::of(&launched.program);
            self.push_redirects(redirects, context);
            return self.line(&line, Context { dialect, ..context });
        }
        self.push_stage(launched, redirects, context);
    }

    /// Adds a stage with no program, for the files that a group or a nested shell is redirected to.
    fn push_redirects(&mut self, redirects: Redirects, context: Context) {
        self.push_stage(Launched::default(), redirects, context.diverted());
    }

    /// Adds a stage, unless it neither runs nor writes anything, and follows it if it is a `cd`.
    fn push_stage(&mut self, launched: Launched, redirects: Redirects, context: Context) {
        if launched.program.is_empty() && redirects.written.is_empty() {
            return;
        }
        let folder = launched.folders.iter().fold(self.folder.clone(), enter);
        match &*launched.program.to_lowercase() {
            "cd" | "pushd" | "set-location" => {
                let target = launched.arguments.iter().find(|word| !word.text.starts_with('-'));
                self.folder = target.and_then(|target| enter(self.folder.take(), target));
            }
            "popd" => self.folder = None,
            _ => {}
        }
        let (arguments, literal) =
            launched.arguments.into_iter().map(|word| (word.text, word.literal)).unzip();
        let command = Command {
            program: launched.program,
            arguments,
            variables: launched.variables,
            folder,
            output: context.output,
            background: context.background,
            // Set later, from the stage's effects.
            only_looks: false,
        };
        let has_more_arguments = launched.has_more_arguments;
        self.script.stages.push(Stage { command, literal, has_more_arguments, redirects });
    }

    /// Visits what stands before or after a command's name. Returns it if it is a word, and adds it to
    /// `redirects` if it is a redirection.
    fn item(&mut self, item: &Item, redirects: &mut Redirects, context: Context) -> Option<Word> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => Some(self.word(word, context)),
            Item::IoRedirect(redirect) => {
                self.redirect(redirect, redirects, context);
                None
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.in_subshell(|walk| walk.list(&subshell.list, context.diverted()));
                Some(Word { text: item.to_string(), literal: false })
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect, redirects: &mut Redirects, context: Context) {
        use IoFileRedirectKind::{Append, Read};
        match redirect {
            IoRedirect::File(_, Read, IoFileRedirectTarget::Filename(file)) => {
                redirects.input = Some(self.word(file, context));
            }
            IoRedirect::File(descriptor, kind, IoFileRedirectTarget::Filename(file)) => {
                const STDOUT: ast::IoFd = 1;
                let is_output = descriptor.unwrap_or(STDOUT) == STDOUT;
                let is_replaced_by_output = is_output && !matches!(kind, Append);
                redirects.diverts_output |= is_output;
                redirects.written.push(Written { file: self.word(file, context), is_replaced_by_output });
            }
            IoRedirect::OutputAndError(file, _) => {
                redirects.diverts_output = true;
                redirects
                    .written
                    .push(Written { file: self.word(file, context), is_replaced_by_output: false });
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                self.in_subshell(|walk| walk.list(&subshell.list, context.diverted()));
            }
            // Such as `2>&1`.
            IoRedirect::File(..) => {}
            IoRedirect::HereDocument(_, here) => {
                let text = here.doc.value.clone();
                self.script.incomplete |= here.requires_expansion && may_run_commands(&text);
                let literal = !(here.requires_expansion && text.contains(['$', '`', '\\']));
                redirects.here_document = Some(Word { text, literal });
            }
            IoRedirect::HereString(_, word) => {
                // Only the commands that it may run matter, not its text.
                self.word(word, context);
            }
        }
    }

    /// Expands `word`, and walks the commands that are substituted into it.
    fn word(&mut self, word: &ast::Word, context: Context) -> Word {
        let Some(expanded) = syntax::expand(&word.value) else {
            self.script.incomplete |= may_run_commands(&word.value);
            return Word { text: word.value.clone(), literal: false };
        };
        for line in &expanded.substitutions {
            self.line(line, context.diverted());
        }
        expanded.word
    }
}

/// The folder after `cd target` in `folder`, if both are known.
fn enter(folder: Option<FilePath>, target: &Word) -> Option<FilePath> {
    Some(folder.filter(|_| target.literal)?.join(&target.text))
}

fn may_run_commands(text: &str) -> bool {
    text.contains("$(") || text.contains('`')
}
