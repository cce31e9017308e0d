//! The declarations in a piece of source code: signatures, types with their members, and constants.
//!
//! It goes by lines and not by a grammar, because the agent mostly sees fragments: a range of a file, the
//! context of a search, the new text of an edit. It also costs a small part of what parsing would.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The most lines that one declaration is followed over, and the most bytes that are kept of it.
const MOST_LINES: usize = 40;
const MOST_BYTES: usize = 480;
/// A long value, such as a table or an object of functions, says less for its size than a type does.
const MOST_VALUE_BYTES: usize = 200;
/// Members of a class or an `impl` are indented at most this many columns.
const MEMBER_INDENT: usize = 4;
const TAB_WIDTH: usize = 4;
/// A shorter name in capitals, such as `X`, is not taken for a script's constant.
const LEAST_CONSTANT_BYTES: usize = 3;

/// A line that declares something by a keyword. The group that matches the keyword says what kind of thing.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u)^
        (?:(?:export|default|declare|pub(?:\([a-z]+\))?|public|private|protected|internal|static|abstract
            |final|sealed|data|async|unsafe|const|override|open|typedef)\ )*
        (?: (?<function> fn | func(?:\ \([\w\ *\[\],.]+\))? | function\*? | def | fun )
          | (?<record> struct | interface | enum | type | union )
          | (?<container> class | trait | impl(?:<[\w\ ,':+]+>)? | object | protocol | module )
          | (?<value> const | static | var | let | val | \#define ) )
        \ (?<name>[A-Za-z_$][\w$]*)",
    )
    .expect("the pattern is valid")
});

/// The start of a method or a C function, which has no keyword: any words, a name and a parenthesis.
static CALLABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(?:[\w:<>\[\],*&?]+ )*[*&#]?(?<name>[A-Za-z_][\w:]*)(?:<[\w ,]+>)?\(")
        .expect("the pattern is valid")
});

pub(super) fn preload() {
    LazyLock::force(&KEYWORD);
    LazyLock::force(&CALLABLE);
}

/// One declaration, without its body.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Declaration {
    pub(super) name: String,
    /// The class or `impl` that it stands in, if the text shows one.
    pub(super) owner: Option<String>,
    /// Where its whole lines stand in the text.
    pub(super) bytes: Range<usize>,
    /// Its lines, without comments or indentation.
    lines: Vec<String>,
    /// Some of its members were left out.
    is_cut_short: bool,
}

impl Declaration {
    /// All of it on one line. Lines that no punctuation separates, as Go's fields, are joined with `;`.
    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        for line in &self.lines {
            let needs_no_space = text.is_empty() || text.ends_with('(') || line.starts_with(')');
            let is_punctuated =
                text.ends_with([',', ';', '{', '=', ':', '[']) || line.starts_with(['}', '|', ']']);
            if !needs_no_space {
                text.push_str(if is_punctuated { " " } else { "; " });
            }
            text.push_str(line);
        }
        text + if self.is_cut_short { " …" } else { "" }
    }
}

/// How far a declaration runs.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// To the end of its parameters.
    Signature,
    /// Over all the lines that are indented under it.
    Members,
    /// The same, but for fewer bytes.
    Value,
}

/// What the first line of a declaration shows.
struct Head<'a> {
    name: &'a str,
    extent: Extent,
    /// It is a class, an `impl` or the like, so methods may follow inside it.
    is_container: bool,
}

/// The lines of one declaration.
struct Gathered {
    /// Without comments or indentation.
    kept: Vec<String>,
    /// How many source lines they span, with the blank lines and comments among and after them.
    span: usize,
    /// It goes on beyond these lines.
    is_cut_short: bool,
}

/// The declarations in `code`, in order.
pub(super) fn declarations(code: &str) -> Vec<Declaration> {
    let lines: Vec<_> = code.lines().collect();
    let offset_of = |line: &str| line.as_ptr().addr() - code.as_ptr().addr();
    let mut found: Vec<Declaration> = Vec::new();
    let mut owner: Option<&str> = None;
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        let start = next;
        next += 1;
        let indent = indent_of(line);
        let head = line.trim();
        // Deeper lines are inside a body, and a very long one could not be kept.
        if indent > MEMBER_INDENT || head.len() > MOST_BYTES || is_comment(head) {
            continue;
        }
        // A line at the margin ends the class, unless it only finishes the class's own header.
        if indent == 0 && !head.starts_with([')', '{']) {
            owner = None;
        }
        let Some(Head { name, extent, is_container }) = classify(head, indent, &lines[start..]) else {
            continue;
        };
        let Gathered { kept, span, is_cut_short } = gather(&lines[start..], extent);
        next = start + span;
        let bytes = offset_of(line)..offset_of(lines[next - 1]) + lines[next - 1].len();
        let owner_name = owner.map(String::from);
        found.push(Declaration { name: name.into(), owner: owner_name, bytes, lines: kept, is_cut_short });
        if is_container && indent == 0 {
            owner = Some(name);
        }
    }
    found
}

/// What `head`, the trimmed first of `lines`, declares; `None` if it is no declaration.
fn classify<'a>(head: &'a str, indent: usize, lines: &[&'a str]) -> Option<Head<'a>> {
    if KEYWORD.is_match(head) {
        return keyword_head(head, indent, lines);
    }
    let constant = if indent == 0 { constant_head(head, lines) } else { None };
    constant.or_else(|| callable_head(head, lines))
}

/// A declaration that starts with a keyword, such as `fn`, `class` or `const`.
fn keyword_head<'a>(head: &'a str, indent: usize, lines: &[&str]) -> Option<Head<'a>> {
    let parts = KEYWORD.captures(head)?;
    let name = parts.name("name")?;
    let is = |group| parts.name(group).is_some();
    // Prose can start with "type" or "let" too, but has none of this punctuation after the name.
    let is_code = head[name.end()..].contains(['(', '{', '=', ':', ';', '<']) || head.starts_with('#');
    let is_local_variable = is("value") && indent > 0;
    if !is_code || is_local_variable {
        return None;
    }
    let has_fields = is("container") && head.ends_with(':') && opens_with_a_field(lines);
    let is_function_value = head.contains("=>") || head.ends_with('(');
    let extent = if is("record") || has_fields {
        Extent::Members
    } else if is("value") && !is_function_value {
        Extent::Value
    } else {
        Extent::Signature
    };
    Some(Head { name: name.as_str(), extent, is_container: is("container") })
}

/// Go's `const (…)` or `var (…)` group, named after its first member, or a script's `NAME = value`.
fn constant_head<'a>(head: &'a str, lines: &[&'a str]) -> Option<Head<'a>> {
    if matches!(head, "const (" | "var (") {
        let first = lines[1..].iter().map(|line| line.trim()).find(|line| !is_comment(line))?;
        let name = first.split_whitespace().next()?;
        return Some(Head { name, extent: Extent::Members, is_container: false });
    }
    let name = head.split([' ', ':']).next()?;
    let is_capital = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    let is_constant =
        name.len() >= LEAST_CONSTANT_BYTES && name.bytes().all(is_capital) && head.contains(" = ");
    is_constant.then_some(Head { name, extent: Extent::Value, is_container: false })
}

/// A method or a C function, which has no keyword. A call starts the same way, so a body must follow the
/// parameters.
fn callable_head<'a>(head: &'a str, lines: &[&str]) -> Option<Head<'a>> {
    if !without_comment(head).ends_with(['{', '(', ',']) || !CALLABLE.is_match(head) {
        return None;
    }
    let signature = gather(lines, Extent::Signature).kept;
    let is_balanced = signature.iter().map(|line| parentheses_opened(line)).sum::<isize>() == 0;
    let has_body = is_balanced && signature.last()?.ends_with('{');
    let first_word = head.split([' ', '(']).next()?;
    let is_statement =
        matches!(first_word, "if" | "else" | "for" | "while" | "switch" | "match" | "catch" | "return");
    if !has_body || is_statement {
        return None;
    }
    let name = CALLABLE.captures(head)?.name("name")?.as_str();
    Some(Head { name, extent: Extent::Signature, is_container: false })
}

/// Whether a Python class opens with fields and not with methods, as a data class or a model does.
fn opens_with_a_field(lines: &[&str]) -> bool {
    let mut body = lines[1..].iter().map(|line| line.trim()).filter(|line| !is_comment(line));
    body.next().is_some_and(|line| {
        !line.starts_with(['@', '"']) && line.contains([':', '=']) && !line.ends_with(':')
    })
}

/// Collects the declaration that `lines` start with, as far as `extent` says and the size limits allow.
fn gather(lines: &[&str], extent: Extent) -> Gathered {
    let indent = indent_of(lines[0]);
    let mut kept: Vec<String> = Vec::new();
    let mut open_parentheses = 0;
    let mut bytes = 0;
    let most_bytes = if extent == Extent::Value { MOST_VALUE_BYTES } else { MOST_BYTES };
    for (index, line) in lines.iter().enumerate() {
        let text = without_comment(line);
        if text.is_empty() {
            continue;
        }
        let is_first = index == 0;
        // A line that is not indented under the first is the closing bracket, or belongs to something else.
        let is_outdented = !is_first && indent_of(line) <= indent;
        // A bracket further out closes the enclosing block, unless a parenthesis of ours is still open.
        let is_own_bracket =
            text.starts_with(['}', ')', ']']) && (indent_of(line) == indent || open_parentheses > 0);
        // A Python class's fields end at its first method or decorator. In parentheses, `@` marks a
        // parameter.
        let starts_a_method = !is_first
            && open_parentheses == 0
            && ["def ", "async def ", "@"].iter().any(|start| text.starts_with(start));
        if (is_outdented && !is_own_bracket) || starts_a_method {
            return Gathered { is_cut_short: leaves_block_open(&kept), kept, span: index };
        }
        bytes += text.len();
        if !is_first && (bytes > most_bytes || kept.len() == MOST_LINES) {
            return Gathered { kept, span: index, is_cut_short: true };
        }
        kept.push(text.split_whitespace().collect::<Vec<_>>().join(" "));
        open_parentheses += parentheses_opened(text);
        // A signature ends with its parameters, and anything else with its closing bracket.
        if open_parentheses <= 0 && (extent == Extent::Signature || is_outdented) {
            return Gathered { kept, span: index + 1, is_cut_short: false };
        }
    }
    // The text has ended, which in a fragment may be in the middle of the declaration.
    Gathered { is_cut_short: open_parentheses > 0 || leaves_block_open(&kept), kept, span: lines.len() }
}

/// Whether the first of `lines` ends by opening a brace or a square bracket that the others do not close.
fn leaves_block_open(lines: &[String]) -> bool {
    let count = |brackets: [char; 2]| lines.iter().flat_map(|line| line.matches(brackets)).count();
    lines.first().is_some_and(|first| first.ends_with(['{', '['])) && count(['{', '[']) > count(['}', ']'])
}

/// How many more parentheses `line` opens than it closes.
fn parentheses_opened(line: &str) -> isize {
    line.bytes().map(|byte| isize::from(byte == b'(') - isize::from(byte == b')')).sum()
}

fn indent_of(line: &str) -> usize {
    let width = |byte| match byte {
        b' ' => Some(1),
        b'\t' => Some(TAB_WIDTH),
        _ => None,
    };
    line.bytes().map_while(width).sum()
}

/// Whether a trimmed line is blank, a comment or an attribute.
fn is_comment(line: &str) -> bool {
    line.is_empty()
        || ["//", "/*", "* ", "*/", "# ", "#["].iter().any(|start| line.starts_with(start))
        || line == "*"
}

/// `line` trimmed and without a trailing ` // comment`; empty if it is all comment.
fn without_comment(line: &str) -> &str {
    let line = line.trim();
    if is_comment(line) { "" } else { line.split_once(" // ").map_or(line, |(code, _)| code.trim_end()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(code: &str) -> Vec<String> {
        declarations(code).iter().map(Declaration::text).collect()
    }

    #[test]
    fn a_class_gives_its_methods_and_no_statement() {
        let code = "export class Box extends Base {\n\tconstructor(\n\t\twidth: number,\n\t\theight = 1,\n\t) {\n\t\tsuper();\n\t}\n\n\tprivate async draw(to: Canvas): Promise<void> {\n\t\tif (to) {\n\t\t}\n\t}\n}\nfunction main() {\n\tconst local = 1;\n\tif(local) {\n\t}\n\tdescribe(\"it\", () => {\n\t});\n}";
        let expected = [
            "export class Box extends Base {",
            "constructor(width: number, height = 1,) {",
            "private async draw(to: Canvas): Promise<void> {",
            "function main() {",
        ];
        assert_eq!(outline(code), expected);
        let owners: Vec<_> = declarations(code).into_iter().map(|found| found.owner).collect();
        assert_eq!(owners, [None, Some("Box".into()), Some("Box".into()), None]);
    }

    #[test]
    fn types_keep_their_members_and_constants_their_values() {
        let go = "const (\n\t// Bytes.\n\tMaxBody = 1024\n)\n\ntype Client struct {\n\tURL string // Where.\n\tTries int\n}\n\nfunc (c *Client) Get(path string) error {\n\treturn nil\n}";
        let expected = [
            "const (MaxBody = 1024)",
            "type Client struct { URL string; Tries int }",
            "func (c *Client) Get(path string) error {",
        ];
        assert_eq!(outline(go), expected);
        let python =
            "LIMIT = 5\n\nclass Row(Base):\n    id: int\n\n    def save(self, force=False):\n        x = 1\n";
        assert_eq!(
            outline(python),
            ["LIMIT = 5", "class Row(Base): id: int", "def save(self, force=False):"]
        );
        let rust = "pub const WAIT: u32 = 30;\nimpl Pool {\n    pub(crate) fn get(&self) -> Conn {\n        let x = 1;\n    }\n}";
        assert_eq!(
            outline(rust),
            ["pub const WAIT: u32 = 30;", "impl Pool {", "pub(crate) fn get(&self) -> Conn {"]
        );
    }

    #[test]
    fn a_comment_in_a_signature_does_not_hide_the_method() {
        assert_eq!(
            outline("constructor(\n  // px\n  width: number,\n) {"),
            ["constructor(width: number,) {"]
        );
        assert_eq!(outline("draw() { // note\n}"), ["draw() {"]);
    }

    #[test]
    fn a_member_does_not_take_the_closing_brace_of_its_owner() {
        assert_eq!(outline("impl A for B {\n    type Item = u8;\n}"), ["impl A for B {", "type Item = u8;"]);
    }

    #[test]
    fn a_type_that_the_fragment_cuts_off_is_marked() {
        assert_eq!(outline("struct Point {\n    x: u8,"), ["struct Point { x: u8, …"]);
        assert_eq!(outline("struct Point {\n    x: u8,\n⋮\n"), ["struct Point { x: u8, …"]);
        assert_eq!(outline("SIZES = [\n    1, 2]"), ["SIZES = [ 1, 2]"]);
        assert_eq!(outline("OPEN = '{'"), ["OPEN = '{'"]);
    }

    #[test]
    fn prose_declares_nothing() {
        assert_eq!(
            outline("let me know if that works\ntype the name and press enter\nSee also (below),\nand so on"),
            [""; 0]
        );
    }
}
