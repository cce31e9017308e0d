//! What the agent knows of a file: the text that it read or wrote, with its later edits applied.
//! Whenever the session gives reason to doubt a passage, the passage is dropped.

use std::ops::Range;

use memchr::memmem;
use om_session::Pos;
use serde_json::Value;

use super::shell::{Effect, Step};
use crate::action::{Action, Reach, may_be_same_file, same_file};

/// How much of a passage's start must recur in another for the two to overlap.
const HEAD_BYTES: usize = 160;
const WHOLE: Range<u64> = 1..u64::MAX;
const SOMEWHERE: Range<u64> = 0..0;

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
    /// A formatter, or a tool that we do not know, has run since it was read.
    pub(super) reformatted: bool,
    /// Its line numbers, while we know them.
    lines: Range<u64>,
}

impl<'a> Copy<'a> {
    pub(super) fn new(path: &'a str) -> Self {
        Self { path, passages: Vec::new(), changes: Vec::new() }
    }

    pub(super) fn follow(&mut self, action: &Action) {
        let (read, targets) = (action.read(), action.targets());
        let mut named = read.into_iter().chain(action.failed_to_read()).chain(targets.iter().copied());
        if read.is_some_and(|path| same_file(path, self.path)) {
            self.read(action);
        } else if targets.iter().any(|path| same_file(path, self.path)) {
            self.change(action);
        } else if named.any(|path| may_be_same_file(path, self.path)) {
            self.suffer(Effect::Rewritten);
        } else {
            self.suffer(match action.reach() {
                Reach::None => Effect::None,
                Reach::Unknown => Effect::Reformatted,
                Reach::Rewrites => Effect::Rewritten,
            });
        }
    }

    pub(super) fn run(&mut self, steps: &[Step]) {
        let effects =
            steps.iter().filter(|_| !self.passages.is_empty()).map(|step| step.effect_on(self.path));
        self.suffer(effects.max().unwrap_or(Effect::None));
    }

    fn suffer(&mut self, effect: Effect) {
        match effect {
            Effect::Rewritten => self.passages.clear(),
            Effect::Reformatted => self.passages.iter_mut().for_each(|passage| passage.reformatted = true),
            Effect::None => {}
        }
    }

    fn read(&mut self, action: &Action) {
        let pruned = action.result.outcome().is_some_and(|outcome| outcome.pruned);
        let Some(all) = action.result.content.only_text().filter(|_| !pruned) else { return };
        // Pi ends a partial read with a blank line and a note on how to go on.
        let is_note =
            |note: &str| note.contains("offset=") && note.starts_with(['[', '.']) && !note.contains('\n');
        let partial = all.rsplit_once("\n\n").filter(|(_, note)| is_note(note)).map(|(text, _)| text);
        let first = action.call.arguments()["offset"].as_u64().unwrap_or(1).max(1);
        let end = partial.map_or(u64::MAX, |text| first.saturating_add(text.lines().count() as u64));
        let mut new = Passage::new(partial.unwrap_or(all), first..end, action.result.pos);
        if action.has_selectors() {
            // A range from oh-my-pi, whose first line has the hash of the whole file.
            new.lines = SOMEWHERE;
            self.passages.retain(|old| old.text.lines().next() == all.lines().next() && old.text != all);
            return self.passages.push(new);
        }
        if new.lines == WHOLE {
            self.passages.clear();
        }
        self.passages.retain(|old| new.take_in(old));
        self.passages.push(new);
    }

    fn change(&mut self, action: &Action) {
        let (arguments, pos) = (action.call.arguments(), action.result.pos);
        let edits = replacements(arguments);
        if action.failed {
            // The file lacks text that our copy has.
            let in_copy =
                |old: &str| self.passages.iter().any(|passage| passage.text.matches(old).count() == 1);
            if !edits.is_empty() && edits.iter().all(|(old, _)| in_copy(old)) {
                self.passages.clear();
            }
            return;
        }
        self.changes.push(pos);
        if edits.is_empty() || arguments["replace_all"] == true || arguments["all"] == true {
            // Anything but a whole new text is a form of edit that we cannot replay.
            let written =
                arguments["content"].as_str().filter(|_| action.call.name.to_lowercase().contains("write"));
            self.passages = written.map(|text| Passage::new(text, WHOLE, pos)).into_iter().collect();
            return;
        }
        for (old, new) in edits {
            let placed = self.passages.iter().any(|passage| passage.text.contains(old));
            self.passages.retain_mut(|passage| passage.replace(old, new, pos));
            if !placed && !new.is_empty() {
                self.passages.push(Passage::new(new, SOMEWHERE, pos));
            }
        }
    }
}

impl Passage {
    fn new(text: &str, lines: Range<u64>, pos: Pos) -> Self {
        Self { text: text.to_owned(), touches: vec![(0..text.len(), pos)], reformatted: false, lines }
    }

    /// Joins an older passage to this one where they overlap and agree. Says whether `old` still stands
    /// by itself: not if it was joined, nor if this one contradicts it.
    fn take_in(&mut self, old: &Self) -> bool {
        let head = |text: &str| text[..text.floor_char_boundary(HEAD_BYTES)].to_owned();
        let (first, second, at) = match (old.text.find(&head(&self.text)), self.text.find(&head(&old.text))) {
            (Some(at), _) => (old, &*self, at),
            (_, Some(at)) => (&*self, old, at),
            _ if old.lines == SOMEWHERE => return !shares_a_line(&self.text, &old.text),
            _ => return old.lines.end <= self.lines.start || self.lines.end <= old.lines.start,
        };
        let shared = &first.text[at..];
        let Some(rest) = second.text.strip_prefix(shared).or(shared.starts_with(&second.text).then_some(""))
        else {
            return false;
        };
        let moved = second.touches.iter().map(|(range, pos)| (range.start + at..range.end + at, *pos));
        let known = old.lines != SOMEWHERE && self.lines != SOMEWHERE;
        *self = Self {
            text: [&first.text, rest].concat(),
            touches: first.touches.iter().cloned().chain(moved).collect(),
            reformatted: self.reformatted || old.reformatted,
            lines: if known {
                first.lines.start..first.lines.end.max(second.lines.end)
            } else {
                self.lines.clone()
            },
        };
        false
    }

    /// Applies an edit that succeeded on the file, and says whether the passage is still to be trusted.
    fn replace(&mut self, old: &str, new: &str, pos: Pos) -> bool {
        if self.lines != WHOLE && old.lines().count() != new.lines().count() {
            self.lines = SOMEWHERE;
        }
        let found: Vec<_> = memmem::find_iter(self.text.as_bytes(), old).take(2).collect();
        let at = match found[..] {
            [at] => at,
            // It lies elsewhere in the file, unless we hold the whole file or some of its lines.
            [] => {
                return self.lines != WHOLE
                    && !shares_a_line(&self.text, old)
                    && !old.contains(self.text.trim());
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

/// Whether `text` has one of the lines of `other`, other than a short one that could be anywhere.
fn shares_a_line(text: &str, other: &str) -> bool {
    let telling = |line: &&str| line.len() >= 16 || other.len() < 32 && !line.is_empty();
    other
        .lines()
        .map(str::trim)
        .filter(telling)
        .any(|line| memmem::find(text.as_bytes(), line.as_bytes()).is_some())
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
