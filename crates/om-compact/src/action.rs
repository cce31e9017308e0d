use std::ops::Range;

use om_session::{Branch, Item, Pos, ToolCall};

/// A tool call with its result.
#[derive(Clone, Copy)]
pub(crate) struct Action<'a> {
    pub(crate) call: &'a ToolCall,
    pub(crate) result: Item<'a>,
    pub(crate) failed: bool,
}

/// The actions whose results stand in `range`.
pub(crate) fn actions(branch: &Branch, range: Range<Pos>) -> impl DoubleEndedIterator<Item = Action<'_>> {
    branch.sources(range).filter_map(|item| Action::of(branch, item))
}

impl<'a> Action<'a> {
    pub(crate) fn of(branch: &'a Branch, result: Item<'a>) -> Option<Self> {
        Some(Self { failed: result.outcome()?.is_error, call: branch.call_of(result.pos)?, result })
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
        self.is(&["read", "read_file"]).then(|| self.call.path())?.filter(|path| !path.contains("://"))
    }

    /// The files that it changed, or tried to.
    pub(crate) fn targets(&self) -> Vec<&'a str> {
        if !self.is(&["edit", "write", "multiedit", "apply_patch", "edit_file", "write_file", "ast_edit"]) {
            return Vec::new();
        }
        let patch = self.call.argument(&["input", "patch"]).unwrap_or_default();
        let named = self.call.path().into_iter().chain(patch.lines().filter_map(patched_path));
        named.filter(|path| !path.contains("://")).collect()
    }

    /// The files that it changed.
    pub(crate) fn changed(&self) -> Vec<&'a str> {
        if self.failed { Vec::new() } else { self.targets() }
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

/// Whether two paths name one file, when one may be relative.
pub(crate) fn same_file(one: &str, other: &str) -> bool {
    let (one, other) = (one.trim_start_matches("./"), other.trim_start_matches("./"));
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    let under_root = |folder: &str| folder.starts_with('/') && folder.ends_with('/') && short.contains('/');
    long.strip_suffix(short).is_some_and(|folder| folder.is_empty() || under_root(folder))
}
