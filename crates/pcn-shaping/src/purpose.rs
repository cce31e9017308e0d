use om_session::tools::{FileRead, Lines};
use om_session::{Activity, ToolKind};

/// What a call was made for, as far as that decides how much of its result may go.
#[derive(Debug, PartialEq)]
pub(crate) enum Purpose {
    /// To read files or a diff, where any line may be the one that the agent needs.
    Read,
    /// To find the lines that match this pattern. `None` if the search shows no matching lines, as in a list
    /// of files, where every line is a hit.
    Search(Option<String>),
    /// To run a command. `verbose` says that an option asked it to tell more.
    Run { verbose: bool },
    /// To get the answer of any other tool, such as a web fetch.
    Answer,
}

impl Purpose {
    pub(crate) fn of(activity: &Activity) -> Self {
        if activity.shows_diff || !activity.reads.iter().all(is_whole_log) {
            return Self::Read;
        }
        if !activity.searches.is_empty() {
            let patterns = activity
                .searches
                .iter()
                .map(|search| search.shows_matching_lines.then_some(&*search.pattern));
            return Self::Search(patterns.collect::<Option<Vec<_>>>().map(|patterns| patterns.join("|")));
        }
        if activity.involves(ToolKind::Shell) {
            Self::Run { verbose: is_verbose(activity) }
        } else {
            Self::Answer
        }
    }
}

/// Whether `read` is of a log file, and not of lines that the agent picked by number. Such a read is shaped
/// like a command's output.
fn is_whole_log(read: &FileRead) -> bool {
    let is_log = |path: &str| [".log", ".out", ".jsonl"].iter().any(|extension| path.ends_with(extension));
    !matches!(read.lines, Lines::Range { .. }) && read.path.as_ref().is_some_and(|path| is_log(path.full()))
}

/// Whether any command has an option or a variable that asks for more output, or for another format.
fn is_verbose(activity: &Activity) -> bool {
    activity.commands.iter().any(|command| {
        let mut words = command.arguments.iter().chain(&command.variables);
        command.has_option(&["-v", "--reporter", "--reporters", "--test-reporter", "--format", "--list"])
            || words.any(|word| word.to_ascii_lowercase().contains("verbos"))
    })
}
