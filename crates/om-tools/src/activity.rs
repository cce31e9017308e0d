use crate::command::Command;
use crate::path::FilePath;

/// What one tool call did, or set out to do. The lists include what its nested calls did.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Activity {
    /// The tool that really ran, in lower case: `lsp` for oh-my-pi's `write xd://lsp`.
    pub tool: String,
    /// What sort of tool that is.
    pub kind: ToolKind,
    /// Its result is an error.
    pub failed: bool,
    /// The files whose text it showed, or tried to.
    pub reads: Vec<FileRead>,
    /// The files that it changed, or tried to.
    pub changes: Vec<FileChange>,
    /// It may also have changed files that [`changes`](Self::changes) does not name.
    pub may_change_others: bool,
    /// The shell line, as the agent wrote it.
    pub command_line: Option<String>,
    /// The simple commands of that line, in order. Empty if the line could not be parsed.
    pub commands: Vec<Command>,
    /// The searches of text whose hits it showed.
    pub searches: Vec<Search>,
    /// It showed a diff.
    pub shows_diff: bool,
    /// What it asked the person.
    pub questions: Vec<Question>,
    /// The whole todo list after the call. If a todo tool gives none, only its result's text has it.
    pub todos: Option<Vec<Todo>>,
    /// The calls that it made to other tools, as Pi's `codemode` does.
    pub nested: Vec<Activity>,
}

/// The sorts of tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ToolKind {
    /// Shows a file or an address.
    Read,
    /// Writes or edits files.
    Edit,
    /// Runs a shell line.
    Shell,
    /// Searches text.
    Search,
    /// Looks at something else, such as a listing or the web, and changes no file.
    Look,
    /// Asks the person.
    Ask,
    /// Hands work to a subagent, whose report is the result.
    Delegate,
    /// Keeps a todo list.
    Todo,
    /// Fetches something from earlier in the session.
    Recall,
    /// Runs a script that calls other tools.
    Script,
    /// Anything else.
    #[default]
    Other,
}

/// A look at a file's text.
#[derive(Clone, Debug, PartialEq)]
pub struct FileRead {
    /// The file. `None` if a glob or a variable names it.
    pub path: Option<FilePath>,
    /// The lines that were asked for. The host may have cut the result short.
    pub lines: Lines,
    /// The text is that of this git revision, and not the file's present one.
    pub revision: Option<String>,
    /// The command adds to each line, as `cat -n` does. A host's own numbering does not count.
    pub numbered: bool,
    /// The call that made it failed.
    pub failed: bool,
}

/// A part of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lines {
    /// The whole of it.
    All,
    /// Consecutive lines, counted from 1.
    Range {
        /// The first of them.
        first: u64,
        /// The last of them; `None` for the end of the file.
        last: Option<u64>,
    },
    /// Some other part: its last lines, several ranges, or what a pattern picks.
    Unknown,
}

/// A change to a file, or to a folder with all that is in it.
#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    /// The file or folder.
    pub path: FilePath,
    /// What was done to it.
    pub change: Change,
    /// The call that made it failed. An edit tool then changed nothing, but a shell line may have.
    pub failed: bool,
}

/// The ways to change a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// This is its whole new text.
    Write(String),
    /// Passages were replaced.
    Replace(Vec<Replacement>),
    /// This part of a patch was applied: a diff's hunks, or oh-my-pi's hashline operations.
    Patch(String),
    /// It was deleted or moved away.
    Remove,
    /// The call does not show how.
    Unknown,
}

/// One passage for another.
#[derive(Clone, Debug, PartialEq)]
pub struct Replacement {
    /// The text that was there.
    pub old: String,
    /// The text that took its place.
    pub new: String,
    /// Every occurrence was replaced, and not just one.
    pub all: bool,
}

/// A search of text.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// The pattern, in the tool's own syntax. Several are joined by `|`.
    pub pattern: String,
    /// The output is whole lines that match. Not so with `grep -v`, `-o`, `-l` or `-c`.
    pub shows_matching_lines: bool,
}

/// A question to the person.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The question.
    pub text: String,
    /// The answers on offer.
    pub options: Vec<String>,
    /// What the person chose or typed, if the result's details say.
    pub answer: Option<String>,
}

/// An item of a todo list.
#[derive(Clone, Debug, PartialEq)]
pub struct Todo {
    /// What is to be done.
    pub text: String,
    /// How far it has come.
    pub state: TodoState,
}

/// How far an item of a todo list has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TodoState {
    /// Not begun.
    Pending,
    /// Begun.
    InProgress,
    /// Waiting for something else.
    Blocked,
    /// Finished.
    Done,
    /// Given up.
    Abandoned,
}

impl TodoState {
    /// Whether work on it remains.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Abandoned)
    }
}

impl Activity {
    /// The read, if the result is the text of one file and nothing else.
    pub fn only_read(&self) -> Option<&FileRead> {
        let printing = self.commands.iter().filter(|command| command.prints());
        let alone = self.nested.is_empty() && printing.count() <= 1;
        match &self.reads[..] {
            [read] if alone && !read.failed => Some(read),
            _ => None,
        }
    }

    /// The files that it read without failing, as they are now and not at some revision.
    pub fn files_read(&self) -> impl Iterator<Item = &FilePath> {
        let current = self.reads.iter().filter(|read| !read.failed && read.revision.is_none());
        current.filter_map(|read| read.path.as_ref())
    }

    /// The files that it changed without failing.
    pub fn files_changed(&self) -> impl Iterator<Item = &FilePath> {
        self.changes.iter().filter(|change| !change.failed).map(|change| &change.path)
    }

    /// Whether it is known to have changed a file other than a [scratch file](FilePath::is_scratch).
    pub fn changed_project(&self) -> bool {
        self.files_changed().any(|path| !path.is_scratch())
    }

    /// Whether the file at `path` could be different after it.
    pub fn may_have_changed(&self, path: &FilePath) -> bool {
        self.may_change_others
            || self.changes.iter().any(|change| change.path.contains(path) || change.path.may_be(path))
    }

    /// Whether it is known to change no file at all.
    pub fn only_looks(&self) -> bool {
        !self.may_change_others && self.changes.is_empty()
    }

    /// Whether it, or a call nested in it, is of this kind.
    pub fn involves(&self, kind: ToolKind) -> bool {
        self.kind == kind || self.nested.iter().any(|nested| nested.kind == kind)
    }

    /// Records a change to `path`, which failed if the call did.
    pub(crate) fn change(&mut self, path: FilePath, change: Change) {
        self.changes.push(FileChange { path, change, failed: self.failed });
    }

    /// Records a call that this one made, and counts all that it did as this one's too.
    pub(crate) fn nest(&mut self, nested: Self) {
        self.reads.extend_from_slice(&nested.reads);
        self.changes.extend_from_slice(&nested.changes);
        self.commands.extend_from_slice(&nested.commands);
        self.searches.extend_from_slice(&nested.searches);
        self.questions.extend_from_slice(&nested.questions);
        self.may_change_others |= nested.may_change_others;
        self.shows_diff |= nested.shows_diff;
        self.todos = nested.todos.clone().or(self.todos.take());
        self.nested.push(nested);
    }
}

impl Lines {
    /// `count` lines from `first`, or all from there on.
    pub(crate) fn counted(first: u64, count: Option<u64>) -> Self {
        let first = first.max(1);
        Self::between(first, count.map(|count| first.saturating_add(count) - 1))
    }

    /// Lines `first` to `last`, or to the end of the file. Line 0 counts as line 1, and a range that runs
    /// backwards is `Unknown`.
    pub(crate) fn between(first: u64, last: Option<u64>) -> Self {
        match (first.max(1), last) {
            (1, None) => Self::All,
            (first, Some(last)) if last < first => Self::Unknown,
            (first, last) => Self::Range { first, last },
        }
    }

    /// What is left when a later stage of a pipeline takes the lines `next` of these.
    pub(crate) fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::All, lines) | (lines, Self::All) => lines,
            (Self::Range { first: start, last: end }, Self::Range { first, last }) => {
                let in_file = |line: u64| line.saturating_add(start - 1);
                let earlier_end = [last.map(in_file), end].into_iter().flatten().min();
                Self::between(in_file(first), earlier_end)
            }
            _ => Self::Unknown,
        }
    }

    /// Whether the two may have a line in common.
    pub fn may_overlap(self, other: Self) -> bool {
        match (self, other) {
            (Self::Range { first, last }, Self::Range { first: other_first, last: other_last }) => {
                last.is_none_or(|last| other_first <= last) && other_last.is_none_or(|last| first <= last)
            }
            _ => true,
        }
    }
}
