//! What the agent knows of a file: the text that it read or wrote, with its later edits applied.
//! Whenever the session gives reason to doubt a copy, the copy is dropped.

use std::ops::Range;
use std::sync::LazyLock;

use om_session::Pos;
use regex::Regex;
use serde_json::Value;

use crate::action::{Action, same_file};

/// Commands that may rewrite any file, those that may rewrite a file that they name, and formatters.
static COMMANDS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?-u)\b(?:git|jj|hg)\b[ -~]*?\s(?:checkout|switch|stash|reset|restore|pull|merge|rebase|apply|am|cherry-pick|revert)\b|\bpatch\s+[-<]|\b(?:sed|perl)\b[ -~]*\s-[a-z]*i[ -~]*(?:\*|\{\}|\$)|xargs\s[ -~]*(?:sed|perl)\b",
        r"(?-u)\b(?:sed|perl)\b[ -~]*\s-[a-z]*i|(?:^|\s)>>?\s*[\w./~$'\x22]|\b(?:tee|mv|rm|cp|dd|truncate|ed|python3?|node|ruby)\s",
        r"(?-u)fmt\b|\bformat\b|prettier|\bblack\b|--fix\b|--write\b",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

pub(super) fn preload() {
    LazyLock::force(&COMMANDS);
}

/// One file.
pub(super) struct Copy<'a> {
    pub(super) path: &'a str,
    pub(super) passages: Vec<Passage>,
    /// Where the agent changed it.
    pub(super) changes: Vec<Pos>,
}

/// Consecutive lines of a file.
pub(super) struct Passage {
    pub(super) text: String,
    /// The bytes that the agent read or wrote, and where on the branch it did.
    pub(super) touches: Vec<(Range<usize>, Pos)>,
    /// A formatter has run since it was read.
    pub(super) reformatted: bool,
    /// Its lines when it was read; to the end of time if it is the whole file.
    lines: Range<u64>,
}

const WHOLE: Range<u64> = 1..u64::MAX;

impl<'a> Copy<'a> {
    pub(super) fn new(path: &'a str) -> Self {
        Self { path, passages: Vec::new(), changes: Vec::new() }
    }

    pub(super) fn follow(&mut self, action: &Action) {
        if action.read().is_some_and(|path| same_file(path, self.path)) {
            self.read(action);
        } else if action.targets().iter().any(|path| same_file(path, self.path)) {
            self.change(action);
        } else if let Some(command) = action.call.command() {
            self.command(command);
        }
    }

    pub(super) fn command(&mut self, command: &str) {
        if self.passages.is_empty() {
            return;
        }
        let [anywhere, named, formatter] = &*COMMANDS;
        let file = self.path.rsplit('/').next().unwrap_or(self.path);
        if anywhere.is_match(command) || (command.contains(file) && named.is_match(command)) {
            self.passages.clear();
        } else if formatter.is_match(command) {
            self.passages.iter_mut().for_each(|passage| passage.reformatted = true);
        }
    }

    fn read(&mut self, action: &Action) {
        let pruned = action.result.outcome().is_some_and(|outcome| outcome.pruned);
        let Some(text) = action.result.content.only_text().filter(|_| !pruned) else { return };
        let pos = action.result.pos;
        // Pi ends a partial read with a note in brackets.
        let partial = text
            .rsplit_once("\n\n[")
            .filter(|(_, note)| note.ends_with(" to continue.]") && !note.contains('\n'));
        let text = partial.map_or(text, |(text, _)| text);
        let first = action.call.arguments()["offset"].as_u64().unwrap_or(1).max(1);
        let lines = first..partial.map_or(u64::MAX, |_| first.saturating_add(text.lines().count() as u64));
        if lines != WHOLE
            && let Some((passage, at)) = self.find(text)
        {
            return passage.touches.push((at..at + text.len(), pos));
        }
        self.passages.retain(|old| old.lines.end <= lines.start || lines.end <= old.lines.start);
        self.passages.push(Passage::new(text, lines, pos));
    }

    fn change(&mut self, action: &Action) {
        let (arguments, pos) = (action.call.arguments(), action.result.pos);
        let edits = replacements(arguments);
        if action.failed {
            // The file lacks text that our copy has.
            if !edits.is_empty()
                && edits.iter().all(|(old, _)| self.passages.iter().any(|p| p.text.matches(old).count() == 1))
            {
                self.passages.clear();
            }
            return;
        }
        self.changes.push(pos);
        if edits.is_empty() {
            // Anything but a whole new text is a form of edit that we cannot replay.
            let written =
                arguments["content"].as_str().filter(|_| action.call.name.to_lowercase().contains("write"));
            self.passages = written.map(|text| Passage::new(text, WHOLE, pos)).into_iter().collect();
        }
        for (old, new) in edits {
            self.passages.retain_mut(|passage| passage.replace(old, new, pos));
        }
    }

    fn find(&mut self, text: &str) -> Option<(&mut Passage, usize)> {
        self.passages.iter_mut().find_map(|passage| passage.text.find(text).map(|at| (passage, at)))
    }
}

impl Passage {
    fn new(text: &str, lines: Range<u64>, pos: Pos) -> Self {
        Self { text: text.to_owned(), touches: vec![(0..text.len(), pos)], reformatted: false, lines }
    }

    /// Applies an edit that succeeded on the file, and says whether the passage is still to be trusted.
    fn replace(&mut self, old: &str, new: &str, pos: Pos) -> bool {
        let finder = memchr::memmem::Finder::new(old);
        let found: Vec<_> = finder.find_iter(self.text.as_bytes()).take(2).collect();
        let at = match found[..] {
            [at] => at,
            // It lies elsewhere in the file, unless we hold the whole file or some of its lines.
            [] => {
                let mut telling =
                    old.lines().map(str::trim).filter(|line| line.len() >= 12 || old.len() < 24);
                return self.lines != WHOLE && !telling.any(|line| self.text.contains(line));
            }
            _ => return false,
        };
        self.text.replace_range(at..at + old.len(), new);
        let moved = |offset: usize| {
            if offset <= at { offset } else { offset.max(at + old.len()) - old.len() + new.len() }
        };
        self.touches.iter_mut().for_each(|(range, _)| *range = moved(range.start)..moved(range.end));
        self.touches.push((at..at + new.len(), pos));
        true
    }
}

/// The `(old, new)` pairs of an edit, in each form that the hosts' edit tools have had.
fn replacements(arguments: &Value) -> Vec<(&str, &str)> {
    const KEYS: [(&str, &str); 3] =
        [("oldText", "newText"), ("old_string", "new_string"), ("old_text", "new_text")];
    let edits = arguments["edits"].as_array().into_iter().flatten().chain([arguments]);
    edits
        .filter_map(|edit| KEYS.iter().find_map(|(old, new)| edit[old].as_str().zip(edit[new].as_str())))
        .collect()
}
