//! Values without quotes. In a file of settings they are literals; in source code they are
//! expressions. A value counts as a literal unless something in or around it shows that it is code.

use super::literal::is_reference;
use super::names::{Holds, mentions_secret};
use super::shapes::is_random;
use crate::Pattern;

/// How a name and its value are joined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// `name=value`: the environment, a query, an option, or a keyword argument.
    Tight,
    /// `name = value`: an INI file, or a statement.
    Spaced,
    /// `name: value`: YAML, a header, a field, or a type.
    Colon,
    /// `name:value`: a header, or a path with its line number.
    Joined,
    /// `--name value`.
    Argument,
    /// `${NAME:-value}`.
    Default,
    /// `the name is value`.
    Prose,
}

/// What surrounds a value without quotes.
pub(super) struct Bare<'a> {
    /// The line, up to the name.
    pub(super) before: &'a str,
    pub(super) name: &'a str,
    pub(super) holds: Holds,
    pub(super) syntax: Syntax,
    /// The quote of the string that the name stands in.
    pub(super) enclosing: Option<char>,
}

/// A word that is no secret in any language: a constant, a type, or the start of an expression.
pub(super) static KEYWORD: Pattern = Pattern::new(
    r"^(?: (?i: null | nil | none | undefined | true | false | yes | no | required | optional | str | string | bytes | int
              | number | bool | boolean | any | unknown | object | text | varchar | secretstr(?:ing)? )
         | [ui](?:8|16|32|64|size) | await | new | if | match | not | lambda | function | async | yield | typeof | try | impl )
      (?: $ | [\s,;)\]}|?>`] | \[\] | \.(?:\s|$) )",
);

/// A member, a call, an index, a generic type, a borrow, or a value with parts.
pub(super) static EXPRESSION: Pattern = Pattern::new(
    r#"^(?:
      [&*!$@(]* [[:alpha:]_]\w* (?: (?: \??\. | :: | -> ) \#?[[:alpha:]_]\w* | \.\d | !?\( | (?:!\[[^\]\s]{0,9}\]) | \[ | < )
      [\w.,:;?&*()\[\]<>{}=/|!-]* (?: $ | [\s"'`] )
    | [\[{(] (?: $ | [\s"'] | \.\.\. | [\w.]* (?: [\]}),:] [,;)\w]* )? (?:$|\s) ) | & (?: ' | mut\x20 | \[ )
    | (?: [=>~|]{1,2} | ==?[[:alpha:]_.]+ | ==?\d+ ) (?: $ | [\s"'] | [):]+(?:$|\s) ) | \|\w*\| | \\\s
    )"#,
);

/// The longest number that is taken for a count, a port or a line number.
const MOST_COUNT_DIGITS: usize = 7;

impl Bare<'_> {
    /// The value at the start of `text`, up to whatever ends it in this syntax.
    pub(super) fn extent<'t>(&self, text: &'t str) -> &'t str {
        let is_in_query = self.before.ends_with(['?', '&']);
        let is_in_connection_string = self.before.ends_with(';');
        let takes_line = matches!(self.syntax, Syntax::Colon | Syntax::Spaced) && self.starts_line();
        let ends_at = |&(at, character): &(usize, char)| match character {
            '\n' | '\r' => true,
            ' ' | '\t' => !takes_line || text[at + 1..].starts_with(['#', ' ', '\t']),
            '&' => is_in_query,
            ';' => is_in_connection_string,
            '}' => self.syntax == Syntax::Default,
            '\\' => self.enclosing.is_some() && text[at + 1..].starts_with(['n', 'r', '"']),
            _ => Some(character) == self.enclosing && at > 0,
        };
        text[..text.char_indices().find(ends_at).map_or(text.len(), |(at, _)| at)].trim_end()
    }

    /// Whether `ahead`, the text from the value on, starts with a secret.
    pub(super) fn is_secret(&self, ahead: &str) -> bool {
        let value = self.extent(ahead);
        let first_word = value.split(' ').next().unwrap_or_default();
        // Without the punctuation of the code or sentence around it.
        let word = first_word.trim_end_matches([',', ';', ')', ']', '}', '.', ':', '?']);
        let is_path = (word.starts_with(['/', '~', '.']) && word.contains('/') && !is_random(word))
            || word.contains("://");
        let is_count =
            word.len() <= MOST_COUNT_DIGITS && word.split([':', '.']).all(|part| part.parse::<i32>().is_ok());
        let is_ruled_out = match self.holds {
            // `password:12:4` is a file and a line.
            Holds::Password => is_count && self.syntax == Syntax::Joined,
            Holds::Key => {
                // As in Go's `--- PASS: TestLogin`.
                let is_test_result = self.name == "PASS" && self.syntax != Syntax::Tight;
                (is_count && !self.is_env_variable()) || is_path || is_test_result
            }
            Holds::Unsure => is_count || is_path || (!is_random(word) && !self.is_env_key()),
        };
        if word.is_empty()
            || is_ruled_out
            || is_reference(ahead)
            || is_reference(value)
            || KEYWORD.is_in(value)
        {
            return false;
        }
        match self.syntax {
            Syntax::Default => true,
            Syntax::Argument => !word.starts_with('-') && !self.is_usage(word),
            Syntax::Prose => {
                (self.holds == Holds::Password && word.contains(char::is_numeric)) || is_random(word)
            }
            // `token::Kind` is a path in code.
            Syntax::Joined if word.starts_with(':') => false,
            // `Summer.Rain` could be a member, but only its surroundings can show that.
            _ if is_plain_member(word) => !self.is_identifier_code(word, &ahead[word.len()..]),
            _ if self.is_expression(ahead, first_word) => false,
            _ if is_identifier(word) => !self.is_identifier_code(word, &ahead[word.len()..]),
            _ => true,
        }
    }

    /// Whether this is `NAME=value` with a name in upper case, as in the environment.
    fn is_env_variable(&self) -> bool {
        self.syntax == Syntax::Tight && !self.name.contains(char::is_lowercase)
    }

    /// `STRIPE_KEY=…`: in the environment, a key is a secret whatever it is for.
    fn is_env_key(&self) -> bool {
        self.is_env_variable() && self.name.ends_with("_KEY")
    }

    /// Whether the name starts its line, apart from indentation, a list's dash, a line number or the file
    /// and line of a search hit.
    fn starts_line(&self) -> bool {
        let before = self.before.trim_end_matches([' ', '\t', '-', '+', '#', '>']).trim_start();
        before.chars().all(char::is_numeric) || self.enclosing.is_none() && is_file_location(before)
    }

    /// `--token TOKEN` in a command's help, or `--token to` in a sentence.
    fn is_usage(&self, word: &str) -> bool {
        self.name.to_ascii_uppercase().replace('-', "_").ends_with(word)
            || ["to", "and", "or", "is", "for", "with", "flag", "option"].contains(&word)
    }

    /// Whether `ahead`, the text from the value on, is an expression in code. `first` is its first word.
    /// One with a part that looks random is not.
    fn is_expression(&self, ahead: &str, first: &str) -> bool {
        // `my.secret` is a password in the environment, where `settings.KEY,` is an argument.
        let may_be_code = self.syntax != Syntax::Tight
            || first.contains(['(', '[', '{'])
            || first.ends_with([',', ')'])
            || !self.is_env_variable() && !self.name.starts_with('-') && !self.before.is_empty();
        let has_key = first
            .split(['.', '(', '[', '<', '"', '\''])
            .any(|part| is_random(part) && !mentions_secret(part));
        may_be_code && !has_key && EXPRESSION.is_in(ahead)
    }

    /// Whether `word`, which `after` follows, names a variable or a type, or begins a sentence.
    fn is_identifier_code(&self, word: &str, after: &str) -> bool {
        let is_secrets_name = mentions_secret(word);
        // `hunter2` is likelier a password than a variable, unlike `v2` or `token_2`.
        if word.contains(char::is_numeric) && !is_secrets_name && word.len() > 3 {
            return false;
        }
        let (line, next_lines) = after.split_once('\n').unwrap_or((after, ""));
        let line = line.split(" #").next().unwrap_or_default().trim_end();
        let is_statement = self.name.starts_with("self.")
            || self.name.starts_with("this.")
            || ["let ", "const ", "var ", "val ", "mut ", "$", "->"]
                .iter()
                .any(|word| self.before.ends_with(word));
        // The last field or argument may have no comma.
        let is_last_of_list = line.is_empty() && next_lines.trim_start().starts_with(['}', ')']);
        let is_in_list = is_last_of_list || line.starts_with([',', ')']) || line.starts_with(" }");
        match self.syntax {
            Syntax::Tight => is_statement || is_in_list && !self.name.starts_with('-'),
            Syntax::Spaced => {
                let is_indented = self.before.ends_with("  ");
                let has_operator =
                    line.contains(['(', ';', '|', '?', '+', '{', '=']) || line.contains(" or ");
                is_statement || is_in_list || is_indented || is_secrets_name || has_operator
            }
            _ => {
                let is_type =
                    self.holds == Holds::Key && is_secrets_name && word.starts_with(char::is_uppercase);
                let has_operator = [";", " =", " |", " ?"].iter().any(|operator| line.starts_with(operator));
                is_statement || is_in_list || is_type || has_operator || self.is_sentence(word, line)
            }
        }
    }

    /// Whether `word` and the rest of its `line` are prose: `password: The user's password.` in a
    /// comment, or `Unexpected token: else` in an error.
    fn is_sentence(&self, word: &str, line: &str) -> bool {
        let is_plain = word.chars().skip(1).all(char::is_lowercase);
        let goes_on = line.starts_with(' ') && self.enclosing.is_none_or(|quote| !line.contains(quote));
        if self.starts_line() {
            let is_article = ["the", "a", "an"].contains(&&*word.to_ascii_lowercase());
            goes_on && (is_article || line.ends_with('.'))
        } else {
            is_plain && self.before.ends_with(' ') && (line.starts_with(' ') || self.name == "token")
        }
    }
}

fn is_identifier(word: &str) -> bool {
    let word = word.trim_start_matches(['$', '&', '*']);
    word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// `a.b`, where neither part suggests a program's own object or a secret.
fn is_plain_member(word: &str) -> bool {
    let is_own = ["self.", "this.", "process.env."].iter().any(|object| word.starts_with(object));
    word.contains('.') && word.split('.').all(is_identifier) && !is_own && !mentions_secret(word)
}

/// `src/app.yml:12:`, as a search prints it.
fn is_file_location(text: &str) -> bool {
    text.ends_with([':', '|']) && !text.contains(' ')
}
