//! Secrets that have no name, but a fixed place in a URL, a header or a command.

use std::ops::Range;

use regex::bytes::Captures;

use super::literal::is_reference;
use crate::Pattern;

/// In each branch the one group is the secret.
pub(super) static PLACE: Pattern = Pattern::new(
    r#"
      :// [\w.%+@-]* : ([^\s/"`]+) @ [\w\[]                                            # a URL's password
    | https?:// ([[:alnum:]_-]{20,}) @ \w                                              # a token as its user
    | (?i: authorization \\?["']?\]? \x20*[:=,]\x20* \\?["'`]? (?:basic|bearer|token|bot|api-?key|negotiate|ntlm) )
      \x20+ ([^\s"'`\\]+)
    | (?i: \bcookie \\?["']? : \x20* \\?["']? | \bcookie \x20*=\x20* ["'] | --cookie [\x20=] ["']? | \bcurl\x20 (?:.*?\x20)?? -b\x20["']? )
      [\w.%-]+ = ( [^\s"'`\\;=][^\s"'`\\;]* (?: ;\x20? [\w.%-]+ = [^\s"'`\\;]* )* )
    | (?i: \bidentified \x20 (?:with\x20\w+\x20)? by ) \x20 ' ([^'\n]+) '             # SQL
    | \blogin \s+ \S+ \s+ password [\x20\t]+ (\S+) (?m:\r?$)                           # .netrc
    | \b(?:echo|printf) \x20 (?: -[neE]+\x20 | ["']?%s(?:\\n)?["']?\x20 )*            # piped to a prompt
      ( "[^"\n]+" | '[^'\n]+' | [^\s"'`|]+ ) \x20* \|
      \x20* (?: sudo \x20 (?: (?: -\w*[CDghpRrTtUu]\x20 | - ) (?: "[^"\n]*" | '[^'\n]*' | [^\s"'] )+ \x20 )* (?: -\w*S | --stdin )
              | [^\n|;&]* --password-stdin )
    | (?: \bsudo \x20 (?: (?: -\w*[CDghpRrTtUu]\x20 | - ) (?: "[^"\n]*" | '[^'\n]*' | [^\s"'] )+ \x20 )* (?: -\w*S | --stdin )
        | --password-stdin )                                                           # or given as a here-string
      [^\n|;&<]* <<< \x20* ( "[^"\n]+" | '[^'\n]+' | [^\s"'`|;&]+ )
    | \bpoetry \x20config \x20 (?:--\w*\x20)* (?: pypi-token\.\S+ | http-basic\.\S+ \x20 (?:--\w*\x20)* [^\s|;&<>-]\S* )
      \x20 (?:--\w*\x20)* ( "[^"\n]+" | '[^'\n]+' | -?[^\s"'`|;&<>-][^\s"'`]* )
    | \b(?:git|npm|pnpm|yarn|pip) \x20 config(?:ure)? (?: \x20set | \x20--(?:global|local|system) )*
      \x20 \S* (?i: password | token | secret ) \x20 ( "[^"\n]+" | '[^'\n]+' | [^\s"'`|;&<>-][^\s"'`]* )
    | (?: \bauth \x20*=\x20* | BasicAuth ) \( ["'][^"'\n]*["'] ,\x20* ["'] ([^"'\n]+) ["'] \)
    "#,
);

/// A password as a short option, which means something else to other programs. Between the program
/// and the option stand only its other arguments, perhaps on continued lines.
pub(super) static OPTION: Pattern = Pattern::new(
    r#"
    \b (?:
        (?: curl (?: [^\n] | \\\r?\n )*? \s (?: -[[:alpha:]]*[uU]\x20* | --(?:proxy-)?user[\x20=] )
          | (?:https?|xh) (?: \x20 [^\n|;&]*? )?? \x20 (?: -a\x20+ | --auth[\x20=] ) )
        (?: " [^\s:"]* : ([^"\n]+) " | ' [^\s:']* : ([^'\n]+) ' | [^\s:]* : ( "[^"\n]+" | '[^'\n]+' | [^\s"'`]+ ) )
      | (?: (?:mysql|mariadb)[\w-]* (?: \x20 (?: [^\n|;&] | \\\r?\n )*? )?? \s -p
          | sshpass \x20 -p\x20*
          | (?: (?:docker|podman|az|oc|helm\x20registry)\x20login | mongo(?:sh|dump|restore)? )
            (?: \x20 (?: [^\n|;&] | \\\r?\n )*? )?? \s -p\x20+
          | (?:redis|valkey)-cli (?: \x20 [^\n|;&]*? )?? \x20-a\x20+
          | gh \x20secret\x20set \x20 [^\n|;&]*? \x20 (?:-b|--body) [\x20=]
          | ldap[a-z]+ (?: \x20 [^\n|;&]*? )?? \x20-w\x20+
          | (?:sqlcmd|zip|unzip) (?: \x20 [^\n|;&]*? )?? \x20-P\x20+ )
        ( "[^"\n]+" | '[^'\n]+' | [^\s"'`-][^\s"'`]* )
    )
    "#,
);

/// The secret in a match of [`PLACE`] or [`OPTION`], without its quotes. `None` if it is only a variable
/// or a placeholder.
pub(super) fn secret_in(text: &str, found: &Captures) -> Option<Range<usize>> {
    let mut range = found.iter().skip(1).flatten().next()?.range();
    let value = &text[range.clone()];
    let is_quoted = ['"', '\''].into_iter().any(|quote| value.starts_with(quote) && value.ends_with(quote));
    if is_quoted && value.len() > 2 {
        range = range.start + 1..range.end - 1;
    }
    (!is_reference(&text[range.clone()])).then_some(range)
}
