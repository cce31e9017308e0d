use om_tokens::Tokens;

/// What shaping does: the `strategies` and `shaping` sections of `pcn/config.yaml`.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `strategies`.
    pub strategies: Strategies,
    /// `shaping.protectedTools`, default `write`, `edit` and `task`: tools whose results, errors
    /// included, no strategy rewrites. A list replaces the default list. `edit` and `task` also
    /// stand for other tools that edit files or run a subagent.
    pub protected_tools: Vec<String>,
}

/// `strategies`: the settings of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Strategies {
    /// `strategies.errorPurge`.
    pub error_purge: ErrorPurge,
    /// `strategies.cleanup`.
    pub cleanup: Cleanup,
    /// `strategies.shortCircuit`.
    pub short_circuit: ShortCircuit,
    /// `strategies.codeFilter`.
    pub code_filter: CodeFilter,
    /// `strategies.truncation`.
    pub truncation: Truncation,
    /// `strategies.deduplication`.
    pub deduplication: Deduplication,
}

/// An old error becomes one line that keeps its cause.
#[derive(Clone, Debug, PartialEq)]
pub struct ErrorPurge {
    /// `enabled`, default `true`.
    pub enabled: bool,
    /// `maxTurnsAgo`, default 3: an error falls due when it is more turns old than this.
    pub max_turns_ago: usize,
    /// `immediate`, default `false`: purge an error as soon as it falls due, which breaks the
    /// provider's prompt cache each time. Otherwise it goes with the next compaction.
    pub immediate: bool,
}

/// Removes colour codes and redrawn progress lines, and replaces a run of equal lines with a count.
#[derive(Clone, Debug, PartialEq)]
pub struct Cleanup {
    /// `enabled`, default `true`.
    pub enabled: bool,
}

/// Output that is wholly a known success becomes one line.
#[derive(Clone, Debug, PartialEq)]
pub struct ShortCircuit {
    /// `enabled`, default `true`.
    pub enabled: bool,
    /// `maxTokens`, default 2,000: a longer result is never short-circuited.
    pub max_tokens: Tokens,
}

/// Removes long function bodies from source code that a command printed.
#[derive(Clone, Debug, PartialEq)]
pub struct CodeFilter {
    /// `enabled`, default `false`.
    pub enabled: bool,
    /// `keepDocstrings`, default `true`: a function that loses its body keeps its docstring or the
    /// comments above it.
    pub keep_docstrings: bool,
    /// `maxBodyLines`, default 200: a body of more lines than this is dropped.
    pub max_body_lines: usize,
    /// `keepImports`, default `true`: a file that loses a body keeps its imports.
    pub keep_imports: bool,
}

/// Long output keeps its head, its tail, and between them the hits, failures and unusual lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Truncation {
    /// `enabled`, default `true`.
    pub enabled: bool,
    /// `headLines`, default 100: lines kept from the start.
    pub head_lines: usize,
    /// `tailLines`, default 50: lines kept from the end.
    pub tail_lines: usize,
    /// `minLines`, default 300: output of at least this many lines is truncated.
    pub min_lines: usize,
    /// `maxBytes`, default 24,000: output of more bytes than this is truncated too, however
    /// few its lines, and about this many stay at most. 0 turns this limit off.
    pub max_bytes: usize,
    /// `maxLineBytes`, default 1,000: a longer search hit, such as one in a minified file,
    /// keeps about half as many bytes around its match. Other long lines are cut only in output
    /// that is over `maxBytes`. 0 turns this limit off.
    pub max_line_bytes: usize,
    /// `fileFactor`, default 12: the limits above are this many times higher for what the agent
    /// asked to see (`cat`, `sed -n`, `git diff`), since it would only ask again. The default puts
    /// them above the hosts' own. 1 treats these like any other output.
    pub file_factor: usize,
}

/// A result that the model can already see becomes a pointer to the earlier copy.
#[derive(Clone, Debug, PartialEq)]
pub struct Deduplication {
    /// `enabled`, default `true`.
    pub enabled: bool,
    /// `maxOccurrences`, default 2: how many copies stay. Values below 1 count as 1.
    pub max_occurrences: usize,
}

impl Default for Config {
    fn default() -> Self {
        let protected_tools = ["write", "edit", "task"].map(String::from).into();
        Self { strategies: Strategies::default(), protected_tools }
    }
}

impl Default for ErrorPurge {
    fn default() -> Self {
        Self { enabled: true, max_turns_ago: 3, immediate: false }
    }
}

impl Default for Cleanup {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Default for ShortCircuit {
    fn default() -> Self {
        Self { enabled: true, max_tokens: Tokens(2_000) }
    }
}

impl Default for CodeFilter {
    fn default() -> Self {
        Self { enabled: false, keep_docstrings: true, max_body_lines: 200, keep_imports: true }
    }
}

impl Default for Truncation {
    fn default() -> Self {
        Self {
            enabled: true,
            head_lines: 100,
            tail_lines: 50,
            min_lines: 300,
            max_bytes: 24_000,
            max_line_bytes: 1_000,
            file_factor: 12,
        }
    }
}

impl Default for Deduplication {
    fn default() -> Self {
        Self { enabled: true, max_occurrences: 2 }
    }
}
