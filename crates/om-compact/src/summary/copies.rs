//! What the agent knows of each file: the text that it read or wrote, with its later edits applied.
//!
//! Any program may rewrite any file, so the session alone never proves that a copy is current. Where the
//! disk can be checked, it decides. Elsewhere a copy is shown as last seen, unless it is known to be stale.

use std::cmp::Reverse;

use om_session::tools::{Change, FileChange, Lines};
use om_session::{Activity, Body, FilePath, Item, Message, Pos, Role};

use super::disk::{Disk, OnDisk};
use super::passage::{Passage, Standing};
use super::past::Past;

/// How far back files are followed, in entries.
const REACH: usize = 1_500;
/// How many of the most lately used files are kept. No summary has room to tell of more.
const FILES: usize = 60;

/// What the agent has seen of one file.
pub(super) struct FileCopy<'a> {
    pub(super) path: &'a FilePath,
    pub(super) passages: Vec<Passage>,
    /// The positions of the tool results that changed it.
    pub(super) changes: Vec<Pos>,
    /// The position of the last result that read or changed it.
    pub(super) last_used: Pos,
    /// Its present text, if the disk could be read.
    on_disk: Option<OnDisk>,
}

/// The files that the agent used, the latest first, found by replaying its reads and edits. Scratch files and
/// those of which no text is known are left out.
pub(super) fn collect<'a>(past: &Past<'a>, disk: Option<&dyn Disk>) -> Vec<FileCopy<'a>> {
    let branch = past.branch;
    let mut copies: Vec<FileCopy> = Vec::new();
    for pos in branch.len().saturating_sub(REACH)..branch.len() {
        let Some((result, activity)) = past.activities(pos..pos + 1).next() else {
            // A call that is hidden or retracted could have changed anything.
            if matches!(branch.entry(pos).body, Body::Message(Message { role: Role::ToolResult(_), .. })) {
                copies.iter_mut().for_each(FileCopy::become_stale);
            }
            continue;
        };
        for path in activity.files_read().chain(activity.files_changed()).filter(|path| !path.is_address()) {
            match copies.iter_mut().find(|copy| copy.path == path) {
                Some(copy) => copy.last_used = pos,
                None => copies.push(FileCopy::new(path, pos)),
            }
        }
        if !activity.reads.is_empty() || !activity.changes.is_empty() {
            copies.iter_mut().for_each(|copy| copy.follow(&result, activity));
        }
    }
    copies.retain(|copy| !copy.passages.is_empty() && !copy.path.is_scratch());
    copies.sort_by_key(|copy| Reverse(copy.last_used));
    copies.truncate(FILES);
    if let Some(disk) = disk {
        copies.iter_mut().for_each(|copy| copy.on_disk = OnDisk::read(disk, copy.path.full()));
        // If no file is on this disk, the tools work elsewhere, as over SSH. If some are, the others are
        // gone.
        if copies.iter().any(FileCopy::is_checked) {
            copies.retain(FileCopy::is_checked);
        }
    }
    copies
}

impl<'a> FileCopy<'a> {
    fn new(path: &'a FilePath, pos: Pos) -> Self {
        Self { path, passages: Vec::new(), changes: Vec::new(), last_used: pos, on_disk: None }
    }

    /// Whether [`may_show`](Self::may_show) goes by the file on the disk.
    pub(super) fn is_checked(&self) -> bool {
        self.on_disk.is_some()
    }

    /// Whether `lines` of `passage` may be shown as the file's text. If the disk was read, they must be in
    /// the file now. Otherwise the passage's standing must be no worse than `worst`.
    pub(super) fn may_show(&self, passage: &Passage, lines: &str, worst: Standing) -> bool {
        self.on_disk.as_ref().map_or(passage.standing <= worst, |file| file.has_lines(lines))
    }

    fn become_stale(&mut self) {
        self.passages.iter_mut().for_each(|passage| passage.standing = Standing::Stale);
    }

    /// Updates this copy with what one call did: applies its changes, and adds what it read of this file.
    fn follow(&mut self, result: &Item, activity: &Activity) {
        for change in &activity.changes {
            if change.path == *self.path {
                let by_shell = activity.command_line.is_some();
                self.change(change, by_shell, result.pos);
            } else if change.path.contains(self.path) || change.path.may_be(self.path) {
                // It changed a folder above this file, or a path that may name it.
                self.become_stale();
            }
        }
        // A file that can no longer be read may be gone.
        if activity.reads.iter().any(|read| read.failed && read.path.as_ref() == Some(self.path)) {
            self.become_stale();
        }
        let is_pruned = result.outcome().is_some_and(|outcome| outcome.pruned);
        if let Some(read) = activity.only_read().filter(|read| read.revision.is_none() && !is_pruned)
            && read.path.as_ref() == Some(self.path)
            && let Some(output) = result.content.only_text()
        {
            let mut new = Passage::read(read, output, result.pos);
            for old in std::mem::take(&mut self.passages) {
                // A read of the whole file replaces all that was known of it.
                if new.lines == Lines::All {
                    break;
                }
                let stays_apart = new.take_in(&old);
                if stays_apart {
                    self.passages.push(old);
                }
            }
            self.passages.push(new);
        }
    }

    /// Applies `change`, made by the result at `pos`. One that cannot be replayed makes the copy stale.
    fn change(&mut self, change: &FileChange, by_shell: bool, pos: Pos) {
        if change.failed {
            // A failed shell command may have changed the file part way. A failed edit changes nothing, but
            // if it would have fitted our copy, the file must differ from that.
            let is_in_copy =
                |old: &str| self.passages.iter().any(|passage| passage.text.matches(old).count() == 1);
            let fits_our_copy =
                matches!(&change.change, Change::Replace(all) if all.iter().all(|one| is_in_copy(&one.old)));
            if by_shell || fits_our_copy {
                self.become_stale();
            }
            return;
        }
        self.changes.push(pos);
        match &change.change {
            Change::Write(text) => self.passages = vec![Passage::new(text, Lines::All, pos)],
            Change::Remove => self.passages.clear(),
            Change::Replace(replacements) if replacements.iter().all(|replacement| !replacement.all) => {
                for replacement in replacements {
                    let is_placed =
                        self.passages.iter().any(|passage| passage.text.contains(&replacement.old));
                    for passage in &mut self.passages {
                        passage.replace(&replacement.old, &replacement.new, pos);
                    }
                    // The edit lies outside all that is known, so its new text is a passage of its own.
                    if !is_placed && !replacement.new.is_empty() {
                        self.passages.push(Passage::new(&replacement.new, Lines::Unknown, pos));
                    }
                }
            }
            _ => self.become_stale(),
        }
    }
}
