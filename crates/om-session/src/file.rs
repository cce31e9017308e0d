use foldhash::HashMap;

use crate::read::Line;
use crate::{Body, Entry, EntryId, well_formed};

/// The longest line that we read: room for dozens of screenshots in one message.
pub const MAX_LINE_BYTES: usize = 256 << 20;

/// A session file of Pi (formats 1 to 3) or oh-my-pi.
#[derive(Clone, Debug, Default)]
pub struct SessionFile {
    /// Its first record.
    pub header: Header,
    /// The entries from the root, or the latest reset, to the last one in the file.
    pub branch: Vec<Entry>,
    /// What could not be read. The rest is read all the same.
    pub skipped: Vec<Skipped>,
}

/// What a session file says about itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    /// The session's id.
    pub id: String,
    /// The folder that the agent worked in.
    pub cwd: String,
}

/// A line that could not be read, or not placed.
#[derive(Clone, Debug, PartialEq, serde::Serialize, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Skipped {
    /// Its number, from one.
    pub line: usize,
    /// What is wrong with it.
    pub cause: String,
}

/// Why a file is not read at all.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FileError {
    /// It has neither a header nor an entry.
    #[error("not a Pi or oh-my-pi session: {}", .0.as_ref().map_or("it holds no session entry".into(), Skipped::to_string))]
    NotASession(Option<Skipped>),
    /// A line is over [`MAX_LINE_BYTES`].
    #[error("line {0}: longer than the limit of {limit} MiB", limit = MAX_LINE_BYTES >> 20)]
    LineTooLong(usize),
}

impl SessionFile {
    /// Reads the text of a session file.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        Self::from_lines(text.lines())
    }

    /// Reads a session file a line at a time, so that its text need not be in memory at once.
    pub fn from_lines(lines: impl Iterator<Item = impl AsRef<str>>) -> Result<Self, FileError> {
        let mut reader = Reader::default();
        for (index, line) in lines.enumerate() {
            let line = line.as_ref().trim_start_matches('\u{feff}');
            if line.len() > MAX_LINE_BYTES {
                return Err(FileError::LineTooLong(index + 1));
            }
            if !line.trim().is_empty() {
                reader.read(index + 1, &well_formed(line));
            }
        }
        reader.finish()
    }
}

/// Collects the entries of a whole session tree, a line at a time.
#[derive(Default)]
struct Reader {
    header: Option<Header>,
    /// Each entry, with the index of its parent.
    entries: Vec<(Entry, Option<usize>)>,
    indices: HashMap<EntryId, usize>,
    skipped: Vec<Skipped>,
}

impl Reader {
    /// Takes in line `number`. A line that cannot be read is reported, but keeps its place in the tree if
    /// it has an id.
    fn read(&mut self, number: usize, json: &str) {
        let line = match Line::parse(json) {
            Ok(line) => line,
            Err(error) => {
                // The parser saw this line alone, so its own line number would mislead.
                let cause = error.to_string().replace(" at line 1 column ", " at column ");
                self.skipped.push(Skipped { line: number, cause });
                let Some(line) = Line::place_of(json) else { return };
                line
            }
        };
        match &*line.entry_type {
            "session" => {
                let id = line.id.as_ref().map(EntryId::to_string).unwrap_or_default();
                self.header.get_or_insert(Header { id, cwd: line.cwd.unwrap_or_default() });
            }
            // The session's title is no entry of the tree.
            "title" => {}
            "" if line.id.is_none() => {
                self.skipped.push(Skipped { line: number, cause: "it has no type".into() })
            }
            _ => self.place(number, line),
        }
    }

    /// Adds `line` to the tree under its parent.
    fn place(&mut self, number: usize, mut line: Line) {
        let index = self.entries.len();
        let previous = index.checked_sub(1);
        let parent = match (&line.id, &line.parent_id) {
            // Format 1 is a list without ids. Entries go by their index, in which the header is 0.
            (None, _) => {
                line.first_kept_entry_id = line.first_kept_entry_index.map(EntryId::numbered);
                previous
            }
            (_, None) => None,
            (_, Some(parent)) if self.indices.contains_key(parent) => Some(self.indices[parent]),
            (_, Some(parent)) => {
                let cause =
                    format!("its parent {:?} is missing, so it follows the line before", parent.as_str());
                self.skipped.push(Skipped { line: number, cause });
                previous
            }
        };
        let id = line.id.clone().unwrap_or_else(|| EntryId::numbered(index + 1));
        self.indices.insert(id.clone(), index);
        self.entries.push((line.into_entry(id), parent));
    }

    /// The file, with the branch found by following parents from the last entry to the root or a reset.
    fn finish(self) -> Result<SessionFile, FileError> {
        let no_entry = self.entries.iter().all(|(entry, _)| matches!(entry.body, Body::Other));
        if self.header.is_none() && no_entry {
            return Err(FileError::NotASession(self.skipped.into_iter().next()));
        }
        let mut branch = Vec::new();
        let mut wanted = self.entries.len().checked_sub(1);
        for (index, (entry, parent)) in self.entries.into_iter().enumerate().rev() {
            if wanted == Some(index) {
                wanted = parent.filter(|_| !matches!(entry.body, Body::Reset));
                branch.push(entry);
            }
        }
        branch.reverse();
        Ok(SessionFile { header: self.header.unwrap_or_default(), branch, skipped: self.skipped })
    }
}
