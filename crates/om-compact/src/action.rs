use std::ops::Range;

use om_session::{Branch, Item, Pos, ToolCall};

/// A tool call with its result.
#[derive(Clone, Copy)]
pub(crate) struct Action<'a> {
    pub(crate) call: &'a ToolCall,
    pub(crate) result: Item<'a>,
    pub(crate) failed: bool,
    cwd: &'a str,
}

/// Tools that change files without saying which, and tools that change none.
const EDITS_UNSEEN: [&str; 6] = ["task", "subagent", "eval", "python", "codemode", "ast_edit"];
const LOOKS: [&str; 13] = [
    "read",
    "read_file",
    "grep",
    "ast_grep",
    "find",
    "glob",
    "ls",
    "search",
    "web_search",
    "fetch",
    "recall",
    "todo",
    "ask",
];

/// What a tool may have done to files that it does not name.
pub(crate) enum Reach {
    None,
    Unknown,
    Rewrites,
}

/// The actions whose results stand in `range`.
pub(crate) fn actions(branch: &Branch, range: Range<Pos>) -> impl DoubleEndedIterator<Item = Action<'_>> {
    branch.sources(range).filter_map(|item| Action::of(branch, item))
}

impl<'a> Action<'a> {
    pub(crate) fn of(branch: &'a Branch, result: Item<'a>) -> Option<Self> {
        Some(Self {
            failed: result.outcome()?.is_error,
            call: branch.call_of(result.pos)?,
            result,
            cwd: &branch.cwd,
        })
    }

    /// The file that it read.
    pub(crate) fn read(&self) -> Option<&'a str> {
        self.to_read().filter(|_| !self.failed)
    }

    /// The file that it could not read.
    pub(crate) fn failed_to_read(&self) -> Option<&'a str> {
        self.to_read().filter(|_| self.failed)
    }

    fn to_read(self) -> Option<&'a str> {
        let path = self.is(&["read", "read_file"]).then(|| self.call.path())?;
        path.filter(|path| !path.contains("://")).map(|path| self.relative(without_selectors(path)))
    }

    /// The files that it changed, or tried to.
    pub(crate) fn targets(&self) -> Vec<&'a str> {
        if !self.is(&["edit", "write", "multiedit", "apply_patch", "edit_file", "write_file", "ast_edit"]) {
            return Vec::new();
        }
        let patch = self.call.argument(&["input", "patch"]).unwrap_or_default();
        let named = self.call.path().into_iter().chain(patch.lines().filter_map(patched_path));
        named.filter(|path| !path.contains("://")).map(|path| self.relative(path)).collect()
    }

    /// The files that it changed.
    pub(crate) fn changed(&self) -> Vec<&'a str> {
        if self.failed { Vec::new() } else { self.targets() }
    }

    /// What a tool that names no file and runs no command may have done to any file.
    pub(crate) fn reach(&self) -> Reach {
        let applies_pending_edits = self.is(&["write"]) && self.targets().is_empty();
        match () {
            () if applies_pending_edits || self.is(&EDITS_UNSEEN) => Reach::Rewrites,
            () if self.call.command().is_some() || !self.targets().is_empty() || self.is(&LOOKS) => {
                Reach::None
            }
            () => Reach::Unknown,
        }
    }

    /// Whether it read only some lines, which oh-my-pi's `read` takes after the path.
    pub(crate) fn has_selectors(&self) -> bool {
        self.call.path().is_some_and(|path| without_selectors(path) != path)
    }

    fn relative(&self, path: &'a str) -> &'a str {
        let below = path.strip_prefix(self.cwd).filter(|_| !self.cwd.is_empty());
        below.and_then(|below| below.strip_prefix(['/', '\\'])).unwrap_or(path)
    }

    fn is(&self, tools: &[&str]) -> bool {
        tools.iter().any(|tool| self.call.name.eq_ignore_ascii_case(tool))
    }
}

/// The file that a line of a patch opens: `[path#HASH]` in oh-my-pi's form, or `*** Update File: path`.
fn patched_path(line: &str) -> Option<&str> {
    let hashline = || line.strip_prefix('[')?.strip_suffix(']')?.rsplit_once('#').map(|(path, _)| path);
    line.strip_prefix("*** ").and_then(|header| Some(header.split_once(" File: ")?.1)).or_else(hashline)
}

/// A path without the line ranges and modes that oh-my-pi's `read` takes after it: `a.ts:5-9:raw`.
fn without_selectors(mut path: &str) -> &str {
    let is_range =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| b"0123456789+-,L".contains(&byte));
    while let Some((file, selector)) = path.rsplit_once(':')
        && (is_range(selector) || matches!(selector, "raw" | "conflicts"))
    {
        path = file;
    }
    path
}

/// Whether two paths surely name one file.
pub(crate) fn same_file(one: &str, other: &str) -> bool {
    one.trim_start_matches("./") == other.trim_start_matches("./")
}

/// Whether they may, as a relative path and an absolute one outside the agent's folder can.
pub(crate) fn may_be_same_file(one: &str, other: &str) -> bool {
    let parts =
        |path| str::rsplit(path, ['/', '\\']).take_while(|part| !matches!(*part, "." | ".." | "~" | ""));
    parts(one).zip(parts(other)).all(|(one, other)| one == other)
}
