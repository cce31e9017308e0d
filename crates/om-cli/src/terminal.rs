//! Text for a person. Colour appears only on a terminal, and control codes in text from outside are removed.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use console::{Term, style};
use om_text::{one_line, printable};

/// Output is laid out for at least this many columns, so that a table has room for its fixed ones.
const MIN_WIDTH: usize = 40;
/// On a wider terminal, lines stay this short to be easy to read.
const MAX_WIDTH: usize = 100;
const WIDTH_IN_A_PIPE: usize = 80;
pub const INDENT: &str = "  ";

/// The columns that output may take.
pub fn width() -> usize {
    let columns = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
    columns.map_or(WIDTH_IN_A_PIPE, |columns| columns.clamp(MIN_WIDTH, MAX_WIDTH))
}

pub fn error(message: &str) {
    complain(style("error:").red(), message);
}

pub fn warn(message: &str) {
    complain(style("warning:").yellow(), message);
}

fn complain(label: console::StyledObject<&str>, message: &str) {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{} {}", label.bold().for_stderr(), printable(message));
}

/// A title in bold, with its body below.
pub fn section(title: &str, body: &str) -> String {
    format!("{}\n{}", style(title).bold(), body.trim_end())
}

/// Text wrapped to the terminal, indented.
pub fn paragraph(text: &str) -> String {
    textwrap::fill(
        &printable(text),
        textwrap::Options::new(width()).initial_indent(INDENT).subsequent_indent(INDENT),
    )
}

/// Text from outside on one line of at most `columns`.
pub fn cell(text: &str, columns: usize) -> String {
    let max_bytes = columns * char::MAX.len_utf8();
    console::truncate_str(&printable(&one_line(text, max_bytes)), columns, "…").into_owned()
}

/// Indented columns with no borders. `alignment` has a character for each column: `<` for left, `>` for
/// right.
pub fn table(alignment: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    for row in rows {
        table.add_row(row.iter().map(|text| printable(text).replace('\t', " ")));
    }
    for (column, side) in table.column_iter_mut().zip(alignment.chars()) {
        column.set_padding((INDENT.len() as u16, 0));
        column.set_cell_alignment(if side == '>' { CellAlignment::Right } else { CellAlignment::Left });
    }
    let mut lines: Vec<_> = table.lines().map(|line| line.trim_end().to_owned()).collect();
    if !header.is_empty() {
        lines[0] = style(&lines[0]).dim().to_string();
    }
    lines.join("\n")
}

/// One row of a [`table`].
pub fn row(cells: &[&dyn Display]) -> Vec<String> {
    cells.iter().map(ToString::to_string).collect()
}

/// The same JSON value, safe to print. JSON allows some characters unescaped that a terminal acts on, such as
/// C1 controls and bidi overrides; these become `\u` escapes.
pub fn terminal_safe_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character > '~' && printable(character.encode_utf8(&mut [0; 4])).is_empty() {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe
}
