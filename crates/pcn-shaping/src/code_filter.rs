use std::ops::Range;

use om_session::Activity;
use om_session::tools::Lines;
use om_text::without_timing;
use tree_sitter::{Language, Node, Parser};

use crate::CodeFilter;

/// Parsing is far slower than any other strategy, and hosts cut their tools' output long before this.
const MOST_BYTES: usize = 512 << 10;

/// `source` without the parts that `settings` leave out: long function bodies, and perhaps imports and
/// comments. `None` if nothing is left out, or it is not one whole, unnumbered file that we can parse.
pub(crate) fn outline(source: &str, activity: &Activity, settings: &CodeFilter) -> Option<String> {
    let read = activity.only_read().filter(|read| read.lines == Lines::All && !read.numbered)?;
    let path = read.path.as_ref()?.full();
    if source.len() > MOST_BYTES || source.lines().count() <= settings.max_body_lines {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&language(path)?).ok()?;
    let tree = parser.parse(without_timing(source), None).filter(|tree| !tree.root_node().has_error())?;

    let mut gaps = long_bodies(tree.root_node(), settings);
    if gaps.is_empty() {
        return None;
    }
    if !settings.keep_imports {
        gaps.extend(imports(tree.root_node()));
    }
    gaps.sort_by_key(|gap| gap.rows.start);
    with_gaps(source, gaps)
}

/// Rows to leave out.
struct Gap {
    rows: Range<usize>,
    /// What stood there, as the marker names it.
    what: &'static str,
}

/// The bodies of the long functions, and their comments unless those are kept.
fn long_bodies(root: Node, settings: &CodeFilter) -> Vec<Gap> {
    let is_long = |rows: &Range<usize>| rows.len() > settings.max_body_lines;
    let mut gaps = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        let Some(body) = body_rows(node, settings.keep_docstrings).filter(is_long) else {
            pending.extend(children(node).filter(|&child| is_long(&rows(child))));
            continue;
        };
        gaps.push(Gap { rows: body, what: "body" });
        if !settings.keep_docstrings {
            gaps.extend(comment_rows(node).map(|rows| Gap { rows, what: "comment" }));
        }
    }
    gaps
}

/// One gap for each group of imports with nothing else between them.
fn imports(root: Node) -> Vec<Gap> {
    let nodes: Vec<Node> = children(root).collect();
    nodes
        .chunk_by(|a, b| is_import(*a) == is_import(*b))
        .filter(|group| is_import(group[0]))
        .map(|group| Gap { rows: rows(group[0]).start..rows(group[group.len() - 1]).end, what: "import" })
        .collect()
}

/// `source` with a marker in place of each of the sorted `gaps`. A gap that overlaps the one before is
/// skipped. `None` if a gap lies outside `source`.
fn with_gaps(source: &str, gaps: Vec<Gap>) -> Option<String> {
    let lines: Vec<&str> = source.split_inclusive('\n').collect();
    let mut short = String::new();
    let mut end = 0;
    for Gap { rows, what } in gaps {
        let Some(kept) = lines.get(end..rows.start) else { continue };
        let first = lines.get(rows.start)?;
        let indent = &first[..first.len() - first.trim_start_matches([' ', '\t']).len()];
        short += &format!("{}{indent}[{} {what} lines omitted]\n", kept.concat(), rows.len());
        end = rows.end;
    }
    Some(short + &lines.get(end..)?.concat())
}

fn language(path: &str) -> Option<Language> {
    let (_, extension) = path.rsplit_once('.')?;
    let grammar = match extension {
        "rs" => tree_sitter_rust::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        // This grammar extends JavaScript's, so one serves both.
        "tsx" | "js" | "jsx" | "mjs" | "cjs" => tree_sitter_typescript::LANGUAGE_TSX,
        "py" => tree_sitter_python::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "c" => tree_sitter_c::LANGUAGE,
        "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" => tree_sitter_cpp::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

/// The whole rows inside the body of `node`, if it is a function. `None` for a callback or a function in
/// parentheses, which may wrap a whole module or test suite, so that the functions inside it are tried.
fn body_rows(node: Node, keep_docstring: bool) -> Option<Range<usize>> {
    let is_function = match node.kind() {
        "function_item"
        | "function_declaration"
        | "function_definition"
        | "generator_function_declaration" => true,
        "method_declaration" | "method_definition" | "constructor_declaration" => true,
        "arrow_function" | "function_expression" => {
            !matches!(node.parent()?.kind(), "arguments" | "parenthesized_expression")
        }
        _ => false,
    };
    let body = node.child_by_field_name("body").filter(|_| is_function)?;
    let first = body.child(0)?;
    let Range { start, end } = rows(body);
    if matches!(first.kind(), "{" | "(") {
        return Some(start + 1..end - 1);
    }
    // Python has no braces, and its docstring is the first statement.
    let is_docstring =
        first.kind() == "string" || first.child(0).is_some_and(|inner| inner.kind() == "string");
    let start = if is_docstring && keep_docstring { rows(first).end } else { start };
    let after_signature = body.prev_sibling()?.end_position().row + 1;
    Some(start.max(after_signature)..end)
}

/// The rows of the comments right above a function, or above the statement that exports it.
fn comment_rows(function: Node) -> Option<Range<usize>> {
    let start = rows(function).start;
    // The outermost node that starts on the function's row, such as `export …` or `const f = …`.
    let outer =
        std::iter::successors(Some(function), |node| node.parent().filter(|up| rows(*up).start == start))
            .last()?;
    let above = std::iter::successors(outer.prev_sibling(), Node::prev_sibling);
    let is_own_line =
        |node: &Node| node.prev_sibling().is_none_or(|before| rows(before).end <= rows(*node).start);
    let first = above.take_while(|node| node.kind().ends_with("comment") && is_own_line(node)).last()?;
    Some(rows(first).start..start).filter(|rows| !rows.is_empty())
}

fn is_import(node: Node) -> bool {
    node.kind().starts_with("import_") || matches!(node.kind(), "use_declaration" | "preproc_include")
}

fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter()
}

/// The rows that `node` spans. One that includes its line break ends at column 0 of the next row, which
/// does not count.
fn rows(node: Node) -> Range<usize> {
    let end = node.end_position();
    node.start_position().row..end.row + usize::from(end.column > 0)
}
