//! Values that are given to a secret's name.

use std::ops::Range;

use super::bare::{Bare, Syntax};
use super::literal::{OpenQuote, block, is_reference, quoted};
use super::names::{HINT, Holds, holds};
use super::shapes::is_random;
use crate::Pattern;

/// How many bytes to either side of a name are examined. The limit keeps the work linear.
const REACH: usize = 256;

/// What leads from the end of a name to the start of its value. The named groups tell the forms apart:
///
/// - `quote` opens a string, perhaps wrapped as in `Some("`. It follows an assignment, a comparison
///   (`compared`), a `(` or `",` (`argument`), or only white space (`spaced`).
/// - `element` is XML's `<name>`; `bold` and `cell` are Markdown's `**name:**` and `| name |`.
/// - `listed` is YAML's `value:` on the next line; `default` is the shell's `${NAME:-`.
/// - `sign` (`=` or `:`) and `space` come before a value without quotes.
pub(super) static SIGN: Pattern = Pattern::new(
    r#"^(?:
      (?: (?: \\?["'`] [\])]? )? [\x20\t]*
          (?: (?: : \x20* [&\w][\w\x20&'.<>\[\]|?]{0,40}? | \[\d*\] | \x20string ) \x20=
            | (?<compared> [!=]==? ) | [:?]?= | => | : | \|\| | \?\? | \x20or | <- )
          \s* (?: \(\s* | (?: Some | String::from | Secret\w*(?:::new|::from)? | \[\]byte | Buffer\.from | new\x20String ) \( )*
        | (?<argument> ["'] ,\x20* (?:default=)? | \( )
        | ["'] (?: \x20+ | ,\x20* ["']? ) (?i:value) ["']? \x20*[:=]\x20*
        | (?<spaced> [\x20\t]+ (?:is\x20)? ) )
      (?: [bruf@L]{1,2} \#* )? (?<quote> """ | ''' | \\?["'`] )
    | (?<element> > )
    | (?: (?<bold> \*\*: | :\*\* ) | (?: \*\* | ` )? \x20 (?<cell> \| ) ) \x20+ (?<markdown_quote> ["'`] )?
    | ["']? \r?\n \x20* value: \x20* (?<listed> ) (?<listed_quote> ["'] )?
    | (?<default> :- )
    | (?: \\?["'] )? (?<sign> [\x20\t]* (?: \??= | :=? ) [\x20\t]* )
    | (?<space> \x20 (?:is:?\x20)? )
    )"#,
);

/// In YAML, this puts the value on the lines below.
static BLOCK_HEADER: Pattern = Pattern::new(r"^ [|>] [1-9+-]{0,2} (?: [\x20\t]+ (?: \# .* )? )? $");

/// The literals in `text` that are given to a secret's name.
pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut quotes = OpenQuote::default();
    let mut from = 0;
    let lowered = text.to_ascii_lowercase();
    while let Some(hint) = HINT.find_at(lowered.as_bytes(), from) {
        // Most names are given no value, and that is quicker to see than what a name means.
        let has_value = SIGN.is_in(ahead(text, hint.end()));
        let secret = has_value.then(|| Mention::new(text, from, hint.range()).value(&mut quotes)).flatten();
        from = secret.as_ref().map_or(hint.end(), |secret| secret.end);
        secrets.extend(secret);
    }
    secrets
}

/// The next [`REACH`] bytes of `text` at `from`.
fn ahead(text: &str, from: usize) -> &str {
    &text[from..text.floor_char_boundary(from + REACH)]
}

/// One occurrence of a name that may be a secret's.
struct Mention<'a> {
    text: &'a str,
    /// Its line, up to the name.
    before: &'a str,
    /// With any qualifier or dashes: `self.token`, `--api-key`.
    name: &'a str,
    /// Where the name ends in `text`.
    end: usize,
}

impl<'a> Mention<'a> {
    /// The whole name around `hint`, a match of [`HINT`]. It starts no earlier than `floor`.
    fn new(text: &'a str, floor: usize, hint: Range<usize>) -> Self {
        let in_name = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
        let mut start = floor + text[floor..hint.start].trim_end_matches(in_name).len();
        // In a JSON string, a line starts after `\n`.
        if text[..start].ends_with('\\') && start < hint.start {
            start += 1;
        }
        let before = &text[text.ceil_char_boundary(start.saturating_sub(REACH))..start];
        let before = before.rsplit('\n').next().unwrap_or(before);
        Self { text, before, name: &text[start..hint.end], end: hint.end }
    }

    fn ahead(&self, from: usize) -> &'a str {
        ahead(self.text, from)
    }

    /// What the name says of its value. A bare `key` is joined to the word before it, as in prose:
    /// `API key`.
    fn holds(&self) -> Option<Holds> {
        let kind = self.before.strip_suffix(' ').filter(|_| self.name.eq_ignore_ascii_case("key"));
        match kind.and_then(|before| before.rsplit(|character: char| !character.is_alphanumeric()).next()) {
            Some(kind) => holds(&format!("{kind}_key")),
            None => holds(self.name),
        }
    }

    /// Where the secret is that is given to this name, if one is.
    fn value(&self, quotes: &mut OpenQuote) -> Option<Range<usize>> {
        let holds = self.holds()?;
        let sign = SIGN.captures(self.ahead(self.end).as_bytes())?;
        let start = self.end + sign.get(0)?.end();
        let part = |name: &str| sign.name(name).map(|part| &self.ahead(self.end)[part.range()]);
        let enclosing = quotes.at(self.text, self.end);

        // Outside a Markdown table, `|` is a pipe or an operator.
        if part("cell").is_some() && !self.before.trim_start().starts_with('|') {
            return None;
        }
        if let Some(quote) = part("quote").or(part("listed_quote")).or(part("markdown_quote")) {
            // A table of settings gives types and defaults in quotes.
            let holds = if part("cell").is_some() && holds == Holds::Key { Holds::Unsure } else { holds };
            // Code compares a token with much that is no secret, and a password with its type.
            let is_compared =
                part("compared").is_some() && (holds != Holds::Password || self.before.ends_with("typeof "));
            let holds = if is_compared { Holds::Unsure } else { holds };
            let is_given = match (part("argument"), part("spaced")) {
                (Some("("), _) => self.is_setter(),
                (Some(_), _) => self.is_first_argument(),
                (_, Some(space)) => {
                    // `password is "…"`, or a column of aligned values.
                    let is_stated_password = holds == Holds::Password && space.len() > 1;
                    self.is_option() || self.is_directive() || is_stated_password
                }
                // The branches of `ready ? "token" : "none"`.
                _ => !self.before.trim_end_matches(['"', '\'']).ends_with("? "),
            };
            return self.string(holds, start, quote, enclosing).filter(|_| is_given);
        }
        let syntax = match (part("sign"), part("space")) {
            (Some(sign), _) if sign.contains('=') && sign.len() == 1 => Syntax::Tight,
            (Some(sign), _) if sign.contains('=') => Syntax::Spaced,
            (Some(sign), _) if sign.ends_with(':') => Syntax::Joined,
            (Some(_), _) => Syntax::Colon,
            (_, Some(" ")) if self.is_option() || self.is_directive() => Syntax::Argument,
            (_, Some(" ")) => return None,
            (_, Some(_)) => Syntax::Prose,
            _ if part("element").is_some() => return self.element(holds, start),
            _ if part("listed").is_some() => Syntax::Argument,
            // One word after `**Password:**` is a value; several are a sentence.
            _ if part("bold").is_some() && !self.ahead(start).lines().next()?.trim_end().contains(' ') => {
                Syntax::Colon
            }
            _ if part("bold").or(part("cell")).is_some() => Syntax::Prose,
            _ => Syntax::Default,
        };
        let ahead = self.ahead(start);
        if syntax == Syntax::Colon && BLOCK_HEADER.is_in(ahead.lines().next()?) {
            // A list item's dash is part of the key's indent.
            let key_indent = self.before.len() - self.before.trim_start_matches([' ', '-']).len();
            return block(self.text, start, key_indent).filter(|_| holds != Holds::Unsure);
        }
        let bare = Bare { before: self.before, name: self.name, holds, syntax, enclosing };
        bare.is_secret(ahead).then(|| start..start + bare.extent(&self.text[start..]).len())
    }

    /// The inside of the string that `quote` opens just before `start`, if it is a secret. `enclosing` is
    /// the quote of the string that the name itself stands in.
    fn string(
        &self,
        holds: Holds,
        start: usize,
        quote: &str,
        enclosing: Option<char>,
    ) -> Option<Range<usize>> {
        let ahead = self.ahead(start);
        // In `input("Password: ")` the quote ends a string. In `"password": "…"` the name's has ended.
        let ends_string = enclosing.is_some_and(|open| quote.starts_with(open))
            && !self.text[self.end..start - 1].contains(quote)
            && !ahead.starts_with(char::is_alphanumeric);
        let seen = &ahead[quoted(ahead, 0, quote)];
        let looks_like_key = || is_random(seen) && !seen.contains(' ') && !seen.contains("://");
        let is_secret = !ends_string
            && !seen.trim().is_empty()
            && !is_reference(seen)
            && (holds != Holds::Unsure || looks_like_key());
        is_secret.then(|| quoted(self.text, start, quote))
    }

    /// The text of `<password>…</password>`.
    fn element(&self, holds: Holds, start: usize) -> Option<Range<usize>> {
        let (value, rest) = self.ahead(start).split_once("</").filter(|_| self.before.ends_with('<'))?;
        let is_secret = rest.starts_with(self.name)
            && !value.trim().is_empty()
            && !value.contains('\n')
            && !is_reference(value)
            && (holds != Holds::Unsure || is_random(value));
        is_secret.then(|| start..start + value.len())
    }

    /// Whether the name is a command's option, such as `--token`, and more than one letter.
    fn is_option(&self) -> bool {
        self.name.starts_with('-') && self.name.len() > 2
    }

    /// Whether a value follows the name after only a space, as in `ENV API_KEY …`, Redis's
    /// `requirepass …` or SQL's `PASSWORD '…'`.
    fn is_directive(&self) -> bool {
        let verb = self.before.trim_end().rsplit(' ').next().unwrap_or_default();
        let sets_variable =
            ["ENV", "#define", "set", "setenv", "setx", "SetEnv"].contains(&verb) && self.name.contains('_');
        let is_redis = verb.is_empty() && self.name == "requirepass";
        let is_sql = self.name.eq_ignore_ascii_case("password") && self.ahead(self.end).starts_with(" '");
        sets_variable || is_redis || is_sql
    }

    /// `setPassword("…")` or `.api_key("…")`, but not `getSecret("name")`.
    fn is_setter(&self) -> bool {
        let method = self.name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        method.starts_with("set")
            || method.starts_with("with")
            || self.name.contains('.') && ["password", "apikey", "api_key", "token"].contains(&&*method)
    }

    /// `define("DB_PASSWORD", "…")` or `getenv("API_KEY", "…")`, but not a tuple of names.
    fn is_first_argument(&self) -> bool {
        let callee =
            self.before.strip_suffix(['"', '\'']).and_then(|before| before.trim_end().strip_suffix('('));
        callee.is_some_and(|callee| callee.ends_with(char::is_alphanumeric))
    }
}
