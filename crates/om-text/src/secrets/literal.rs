//! Where a literal ends, and what only stands in for one.

use std::ops::Range;

use crate::Pattern;

/// A variable, a template's field or a placeholder, at the start of a value.
pub(super) static REFERENCE: Pattern = Pattern::new(
    r#"^(?:
      \$\{ [\w{(!]                                                           # ${NAME}, ${{ secrets.NAME }}
    | \$\( [\w./<-]+ (?: \x20 | $ | \)(?:$|[\s"',;]) )                             # $(command)
    | \{\{ [\x20.\w] | <%= | \#\{\w
    | (?: \$ (?: [A-Z_][A-Z\d_]* | [a-z_]+ | \d | env:\w+ ) | %[A-Z_]+% | %[sqv] | %\(\w+\)s | \{[\w.]*\}
        | <[[:alpha:]][[:alpha:]\x20_-]*> | (?i:\[(?:masked|redacted|filtered)\]) | \*{3,} | \.{3} | … )
      (?: $ | [\s"'`\\] | :[%{$] | [,;&)\]}]+(?:$|[\s"']) | [,;&][[:alpha:]_]{3,}= )
    )"#,
);

pub(super) fn is_reference(value: &str) -> bool {
    REFERENCE.is_in(value)
}

/// The inside of the string that `quote` opened just before `start`. One that is never closed, as
/// in a line that was cut, ends with its line.
pub(super) fn quoted(text: &str, start: usize, quote: &str) -> Range<usize> {
    let spans_lines = matches!(quote, "\"\"\"" | "'''");
    let bytes = text.as_bytes();
    let mut at = start;
    while at < bytes.len()
        && !bytes[at..].starts_with(quote.as_bytes())
        && (spans_lines || bytes[at] != b'\n')
    {
        let is_escape = bytes[at] == b'\\' && bytes.get(at + 1).is_some_and(|next| b"\\\"'`".contains(next));
        at += if is_escape { 2 } else { 1 };
    }
    start..at
}

/// The lines of a YAML block whose `|` or `>` stands on the line that holds `at`.
pub(super) fn block(text: &str, at: usize, key_indent: usize) -> Option<Range<usize>> {
    let start = at + text[at..].find('\n')? + 1;
    let is_inside = |line: &&str| indent(line) > key_indent || line.trim().is_empty();
    let end = start + text[start..].split_inclusive('\n').take_while(is_inside).map(str::len).sum::<usize>();
    let block = text[start..end].trim_start();
    (!block.is_empty()).then(|| end - block.len()..end - block.len() + block.trim_end().len())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Follows the quotes of a text from left to right, to tell which string a place is in.
#[derive(Default)]
pub(super) struct OpenQuote {
    read_to: usize,
    open: Option<u8>,
}

impl OpenQuote {
    /// The quote that is open at `at` on its line. `at` may only grow.
    pub(super) fn at(&mut self, text: &str, at: usize) -> Option<char> {
        let bytes = text.as_bytes();
        if let Some(line_end) = memchr::memrchr(b'\n', &bytes[self.read_to..at]) {
            *self = Self { read_to: self.read_to + line_end, open: None };
        }
        for index in self.read_to..at {
            let byte = bytes[index];
            let previous = index.checked_sub(1).map_or(b' ', |before| bytes[before]);
            // After a letter it is an apostrophe, unless that may be a string's prefix, as in `b'…'`.
            let is_apostrophe =
                byte == b'\'' && previous.is_ascii_alphabetic() && !b"bfru".contains(&previous);
            match self.open {
                _ if previous == b'\\' => {}
                Some(open) if open == byte => self.open = None,
                None if b"\"'`".contains(&byte) && !is_apostrophe => self.open = Some(byte),
                _ => {}
            }
        }
        self.read_to = at;
        self.open.map(char::from)
    }
}
