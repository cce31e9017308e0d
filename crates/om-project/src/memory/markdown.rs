//! The memory file's format. It is read leniently, since a person edits it, and a change rewrites only
//! the lines of the item that it concerns.

use std::ops::Range;
use std::sync::LazyLock;

use om_session::{Timestamp, short_hash};
use regex::Regex;

const ID_DIGITS: usize = 6;

/// One thing that later sessions are told.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    /// The person's words.
    pub text: String,
    /// When they said so; unknown for what was written into the file by hand.
    pub stated: Option<Timestamp>,
    /// The id of the prompt that it was found in, which `recall` resolves.
    pub source: Option<String>,
    /// It was said to a local model, and no hosted one is told.
    pub is_local: bool,
}

impl Item {
    /// A short hash of its words. Case and spacing do not change it.
    pub fn id(&self) -> String {
        short_hash(self.text.to_lowercase().split_whitespace(), ID_DIGITS)
    }

    /// Its text as an item of a Markdown list.
    pub(crate) fn bullet(&self) -> String {
        format!("- {}", self.text.replace('\n', "\n  "))
    }

    /// Its lines in the file: the bullet, then a comment with when and where it was said.
    pub(super) fn written(&self) -> String {
        let Some(stated) = self.stated else { return format!("{}\n", self.bullet()) };
        let source = self.source.as_ref().map(|source| format!(", said in {source}")).unwrap_or_default();
        let local = if self.is_local { ", local models only" } else { "" };
        format!("{} <!-- {stated:.0}{source}{local} -->\n", self.bullet())
    }

    /// The item in these `lines` of the file; the inverse of [`written`](Self::written).
    fn read(lines: &str) -> Self {
        static NOTE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"<!-- ([0-9]{4}-[0-9:TZ-]+)(?:, said in ([^ ,]+))?(, local models only)? -->")
                .expect("it is valid")
        });
        let mut item = Self::default();
        let mut text = lines.to_owned();
        // The person's words may hold such a comment too, but ours comes last.
        if let Some(note) = NOTE.captures_iter(lines).last() {
            item.stated = note[1].parse().ok();
            item.source = note.get(2).map(|source| source.as_str().into());
            item.is_local = note.get(3).is_some();
            text.replace_range(note.get_match().range(), "");
        }
        let lines = after_bullet(&text).unwrap_or(&text).lines();
        let lines: Vec<&str> = lines.map(|line| line.strip_prefix("  ").unwrap_or(line).trim_end()).collect();
        Self { text: lines.join("\n").trim().into(), ..item }
    }
}

/// Each list item and paragraph of `file`, and the bytes that it takes. Headings and comments are no items.
pub(super) fn parse(file: &str) -> Vec<(Item, Range<usize>)> {
    let file = &with_line_feeds(file);
    let mut blocks: Vec<Range<usize>> = Vec::new();
    // Whether the last block may go on, and whether a blank line has followed it.
    let mut is_open = false;
    let mut after_blank = false;
    // A byte order mark is skipped.
    let mut at = file.len() - file.trim_start_matches('\u{feff}').len();
    while let Some(line) = file[at..].split_inclusive('\n').next() {
        // A comment that starts a line is taken whole, however many lines it has.
        let comment = line.starts_with("<!--").then(|| file[at..].find("-->")).flatten();
        let end = at + comment.map_or(line.len(), |close| close + "-->".len());
        let is_indented = line.starts_with([' ', '\t']);
        let is_wrapped_text = !after_blank && after_bullet(line).is_none();
        let goes_on = is_open && (is_indented || is_wrapped_text);
        let is_blank = line.trim().is_empty();
        match blocks.last_mut() {
            _ if is_blank => {}
            _ if comment.is_some() || is_heading(line) => is_open = false,
            Some(block) if goes_on => block.end = end,
            _ => {
                blocks.push(at..end);
                is_open = true;
            }
        }
        after_blank = is_blank;
        at = end;
    }
    let items = blocks.into_iter().map(|block| (Item::read(&file[block.clone()]), block));
    items.filter(|(item, _)| !item.text.is_empty()).collect()
}

/// The line ending that `file` uses, for lines that are added to it.
pub(super) fn line_break(file: &str) -> &'static str {
    ["\r\n", "\n", "\r"].into_iter().find(|ending| file.contains(ending)).unwrap_or("\n")
}

/// `file` with a line feed for each lone carriage return, which also ends a line in Markdown. No byte moves.
fn with_line_feeds(file: &str) -> String {
    file.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(char::is_whitespace)
}

/// What follows the list marker, such as `-` or `1.`, that `line` starts with. `None` if it has none.
fn after_bullet(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_number.len() < line.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+'])
    };
    rest.filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}
