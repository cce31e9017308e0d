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
/// Members of a class or an `impl` stand at most this far in, with a tab as four.
const MEMBER_INDENT: usize = 4;

/// A line that declares something by a keyword. Each group names what follows.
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
    /// All of it on one line.
    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        for line in &self.lines {
            let is_joined = text.is_empty() || text.ends_with('(') || line.starts_with(')');
            let is_parted =
                text.ends_with([',', ';', '{', '=', ':', '[']) || line.starts_with(['}', '|', ']']);
            text.extend([
                if is_joined {
                    ""
                } else if is_parted {
                    " "
                } else {
                    "; "
                },
                line,
            ]);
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
        if indent > MEMBER_INDENT || head.len() > MOST_BYTES || is_comment(head) {
            continue;
        }
        if indent == 0 && !head.starts_with([')', '{']) {
            owner = None;
        }
        let Some((name, extent, is_container)) = classify(head, indent, &lines[start..]) else { continue };
        let (own, length, is_cut_short) = gather(&lines[start..], extent);
        next = start + length;
        let bytes = offset_of(line)..offset_of(lines[next - 1]) + lines[next - 1].len();
        let owner_name = owner.map(String::from);
        found.push(Declaration { name: name.into(), owner: owner_name, bytes, lines: own, is_cut_short });
        if is_container && indent == 0 {
            owner = Some(name);
        }
    }
    found
}

/// The name that `head` declares, how far that runs, and whether methods may follow inside it.
fn classify<'a>(head: &'a str, indent: usize, lines: &[&'a str]) -> Option<(&'a str, Extent, bool)> {
    if KEYWORD.is_match(head) {
        let parts = KEYWORD.captures(head)?;
        let name = parts.name("name")?;
        let is = |group| parts.name(group).is_some();
        // Prose can start with "type" or "let" too, but then a word follows the name.
        let is_code = head[name.end()..].contains(['(', '{', '=', ':', ';', '<']) || head.starts_with('#');
        let has_fields = is("container") && head.ends_with(':') && has_only_fields(lines);
        let is_function_value = head.contains("=>") || head.ends_with('(');
        let extent = if is("record") || has_fields {
            Extent::Members
        } else if is("value") && !is_function_value {
            Extent::Value
        } else {
            Extent::Signature
        };
        // An indented value is a local variable.
        return (is_code && !(is("value") && indent > 0)).then_some((name.as_str(), extent, is("container")));
    }
    if indent == 0 {
        // Go's group of constants goes by its first, and a script's constant is in capitals.
        if matches!(head, "const (" | "var (") {
            let first = lines[1..].iter().map(|line| line.trim()).find(|line| !is_comment(line))?;
            return Some((first.split_whitespace().next()?, Extent::Members, false));
        }
        let name = head.split([' ', ':']).next().filter(|name| name.len() > 2 && head.contains(" = "));
        let is_capital = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
        if let Some(name) = name.filter(|name| name.bytes().all(is_capital)) {
            return Some((name, Extent::Value, false));
        }
    }
    // A call has the same start, but no body after its arguments.
    if !without_comment(head).ends_with(['{', '(', ',']) || !CALLABLE.is_match(head) {
        return None;
    }
    let (own, ..) = gather(lines, Extent::Signature);
    let is_balanced = own.iter().map(|line| depth_change(line)).sum::<isize>() == 0;
    let has_body = is_balanced && own.last()?.ends_with('{');
    let first_word = head.split([' ', '(']).next()?;
    let is_statement =
        matches!(first_word, "if" | "else" | "for" | "while" | "switch" | "match" | "catch" | "return");
    (has_body && !is_statement).then_some((
        CALLABLE.captures(head)?.name("name")?.as_str(),
        Extent::Signature,
        false,
    ))
}

/// Whether a Python class opens with fields and not with methods, as a data class or a model does.
fn has_only_fields(lines: &[&str]) -> bool {
    let mut body = lines[1..].iter().map(|line| line.trim()).filter(|line| !is_comment(line));
    body.next().is_some_and(|line| {
        !line.starts_with(['@', '"']) && line.contains([':', '=']) && !line.ends_with(':')
    })
}

/// The lines of the declaration that `lines` start with, how many of `lines` they span, and whether some
/// were left out.
fn gather(lines: &[&str], extent: Extent) -> (Vec<String>, usize, bool) {
    let indent = indent_of(lines[0]);
    let mut own: Vec<String> = Vec::new();
    let mut depth = 0;
    let mut bytes = 0;
    let most_bytes = if extent == Extent::Value { MOST_VALUE_BYTES } else { MOST_BYTES };
    for (index, line) in lines.iter().enumerate() {
        let text = without_comment(line);
        if text.is_empty() {
            continue;
        }
        let closes = index > 0 && indent_of(line) <= indent;
        let is_method = text.starts_with("def ") || text.starts_with(['@']) || text.starts_with("async def ");
        let is_own_bracket = text.starts_with(['}', ')', ']']) && (indent_of(line) == indent || depth > 0);
        if index > 0 && (closes && !is_own_bracket || is_method && depth == 0) {
            let is_cut_short = leaves_block_open(&own);
            return (own, index, is_cut_short);
        }
        bytes += text.len();
        if index > 0 && (bytes > most_bytes || own.len() == MOST_LINES) {
            return (own, index, true);
        }
        own.push(text.split_whitespace().collect::<Vec<_>>().join(" "));
        depth += depth_change(text);
        if depth <= 0 && (extent == Extent::Signature || closes) {
            return (own, index + 1, false);
        }
    }
    let is_cut_short = depth > 0 || leaves_block_open(&own);
    (own, lines.len(), is_cut_short)
}

/// Whether the first of `lines` ends by opening a brace or a square bracket that the others do not close.
fn leaves_block_open(lines: &[String]) -> bool {
    let count = |brackets: [char; 2]| lines.iter().flat_map(|line| line.matches(brackets)).count();
    lines.first().is_some_and(|first| first.ends_with(['{', '['])) && count(['{', '[']) > count(['}', ']'])
}

fn depth_change(line: &str) -> isize {
    line.bytes().map(|byte| isize::from(byte == b'(') - isize::from(byte == b')')).sum()
}

fn indent_of(line: &str) -> usize {
    line.bytes()
        .map_while(|byte| [(b' ', 1), (b'\t', 4)].iter().find(|(blank, _)| *blank == byte))
        .map(|(_, width)| width)
        .sum()
}

/// Whether a trimmed line is blank, a comment or an attribute.
fn is_comment(line: &str) -> bool {
    line.is_empty()
        || ["//", "/*", "* ", "*/", "# ", "#["].iter().any(|start| line.starts_with(start))
        || line == "*"
}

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
