//! The parser, behind limits. It recurses and backtracks, so deep nesting would overflow the stack or
//! take exponential time. A line past a limit is not parsed, and so may have changed anything.

use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{ParserOptions, Token, ast, parse_tokens, uncached_tokenize_str};

use super::stage::Word;

/// More than a model writes in one call, here-documents included.
const MAX_LINE_BYTES: usize = 128 * 1024;
const MAX_TOKENS: usize = 4_000;
/// The tokenizer recurses at each `$(`, `${` and `$[`, so their number bounds its depth.
const MAX_EXPANSIONS: usize = 100;
/// How deep compound commands may nest, and how many prefixes such as `!` may be open in one.
const MAX_DEPTH: usize = 8;
/// The most opening brackets in a word from its first expansion on. The parser may try each in several
/// ways.
const MAX_BRACKETS_IN_WORD: usize = 6;

/// The shells that we read. The simple lines that agents write in PowerShell parse as bash does,
/// except that a backslash parts folders.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Bash,
    PowerShell,
}

impl Dialect {
    /// That of the tool or program with this name.
    pub(crate) fn of(name: &str) -> Self {
        if matches!(&*name.to_lowercase(), "powershell" | "pwsh") { Self::PowerShell } else { Self::Bash }
    }
}

/// The syntax tree of `line`; `None` if it is not valid or is past a limit.
pub(super) fn parse(line: &str, dialect: Dialect) -> Option<ast::Program> {
    if line.len() > MAX_LINE_BYTES || expansions(line).count() > MAX_EXPANSIONS {
        return None;
    }
    let mut line = if dialect == Dialect::PowerShell { line.replace('\\', "/") } else { line.to_owned() };
    // The tokenizer never ends if the input stops between an empty here-document tag and its body.
    line.push_str("\n\n\n");
    let options = options();
    let tokens = uncached_tokenize_str(&line, &options.tokenizer_options()).ok()?;
    if tokens.len() > MAX_TOKENS || nests_too_deep(&tokens) || tokens.windows(2).any(is_huge_descriptor) {
        return None;
    }
    parse_tokens(&tokens, &options).ok()
}

/// A `~` stays text, since we do not know the home folder.
fn options() -> ParserOptions {
    ParserOptions { tilde_expansion_at_word_start: false, ..ParserOptions::default() }
}

/// Whether two tokens are a redirection such as `99999999999>`, on which the parser panics.
fn is_huge_descriptor(pair: &[Token]) -> bool {
    let number = pair[0].to_str();
    pair[1].to_str().starts_with(['<', '>'])
        && number.bytes().all(|byte| byte.is_ascii_digit())
        && number.parse::<ast::IoFd>().is_err()
}

/// Where each `$(`, `${` and `$[` starts.
fn expansions(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('$').map(|(at, _)| at).filter(|at| text[at + 1..].starts_with(['(', '{', '[']))
}

/// Whether `tokens` nest deeper than [`MAX_DEPTH`]. It errs towards yes: a keyword opens a level wherever
/// a command could start, and closes one only where a command surely does.
fn nests_too_deep(tokens: &[Token]) -> bool {
    // The token that will close each open level.
    let mut closers: Vec<&str> = Vec::new();
    // Keywords that make the parser recurse but have no closer of their own.
    let mut prefixes = 0;
    let mut previous = ";";
    for token in tokens {
        let text = token.to_str();
        let after_separator = matches!(previous, ";" | "\n" | "&" | ";;");
        let is_argument = !after_separator
            && previous.starts_with(char::is_alphanumeric)
            && !matches!(previous, "if" | "then" | "else" | "elif" | "do" | "while" | "until" | "time");
        match text {
            "(" => closers.push(")"),
            "{" => closers.push("}"),
            "[[" => closers.push("]]"),
            "if" if !is_argument => closers.push("fi"),
            "case" if !is_argument => closers.push("esac"),
            "do" => closers.push("done"),
            "while" | "until" if !is_argument => prefixes += 1,
            "!" | "coproc" | "function" => prefixes += 1,
            _ if closers.last() == Some(&text) && (after_separator || matches!(text, ")" | "]]")) => {
                closers.pop();
                if closers.is_empty() {
                    prefixes = 0;
                }
            }
            _ => {}
        }
        if closers.len() > MAX_DEPTH || prefixes > MAX_DEPTH {
            return true;
        }
        previous = text;
    }
    false
}

/// A word as the program gets it, and the commands that are run to make it.
pub(super) struct Expanded {
    pub(super) word: Word,
    pub(super) substitutions: Vec<String>,
}

/// The word written as `raw`, without its quotes; `None` if it is too intricate to parse. Plain and
/// single-quoted words, the usual ones, skip the parser.
pub(super) fn expand(raw: &str) -> Option<Expanded> {
    let mut expanded =
        Expanded { word: Word { text: String::new(), literal: true }, substitutions: Vec::new() };
    let single_quoted = raw.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    if let Some(text) = single_quoted.filter(|text| !text.contains('\'')) {
        expanded.word.text.push_str(text);
    } else if !raw.contains(['\'', '"', '\\', '$', '`']) {
        expanded.add_unquoted(raw);
    } else {
        let from_expansion = expansions(raw).next().map_or("", |at| &raw[at..]);
        if from_expansion.matches(['(', '{', '[']).count() > MAX_BRACKETS_IN_WORD {
            return None;
        }
        expanded.add(&word::parse(raw, &options()).ok()?, raw, Quoting::None);
    }
    Some(expanded)
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Double,
}

impl Expanded {
    /// Appends text from outside quotes, where a glob or braces make the word no longer literal.
    fn add_unquoted(&mut self, text: &str) {
        self.word.literal &= !text.contains(['*', '?', '[', '{']);
        self.word.text.push_str(text);
    }

    /// Appends the parsed `pieces` of `raw`. A variable or a substitution stays as it was written.
    fn add(&mut self, pieces: &[WordPieceWithSource], raw: &str, quoting: Quoting) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            match piece {
                WordPiece::Text(text) if quoting == Quoting::None => self.add_unquoted(text),
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => self.word.text.push_str(text),
                WordPiece::EscapeSequence(text) => self.word.text.extend(text.chars().skip(1)),
                WordPiece::DoubleQuotedSequence(inner) => self.add(inner, raw, Quoting::Double),
                _ => {
                    if let WordPiece::CommandSubstitution(line)
                    | WordPiece::BackquotedCommandSubstitution(line) = piece
                    {
                        self.substitutions.push(line.clone());
                    }
                    self.word.literal = false;
                    self.word.text.push_str(raw.get(*start_index..*end_index).unwrap_or_default());
                }
            }
        }
    }
}
