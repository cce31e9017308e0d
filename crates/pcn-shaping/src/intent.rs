use om_text::Pattern;

use crate::Arrival;

/// What the agent was after, as far as its call shows. It decides how much may go.
#[derive(Debug, PartialEq)]
pub(crate) enum Intent<'a> {
    /// To read a file or a diff, where any line may be the one that it needs. Holds the path if
    /// the output is exactly one file.
    File(Option<&'a str>),
    /// To find this pattern.
    Search(&'a str),
    /// Anything else: a log, a listing, an answer.
    Other,
}

/// A word with its quotes, or what ends a command. A wrong guess only moves a limit, so this need
/// not be a shell's grammar.
pub(crate) static SHELL_TOKEN: Pattern =
    Pattern::new(r#"(?s) (?: '[^']*' | "(?:\\.|[^"\\])*" | \\. | >& | [^\s;&|'"\\] )+ | \|\| | [;&|\n]"#);

impl<'a> Intent<'a> {
    pub(crate) fn of(arrival: Arrival<'a>) -> Self {
        let Some(call) = arrival.call else { return Self::Other };
        if let Some(command) = call.command() {
            return Self::of_command(command);
        }
        let reads = ["read", "view", "get_file"].iter().any(|verb| call.name.contains(verb));
        match (call.argument(&["pattern", "regex"]), call.path()) {
            (Some(pattern), _) => Self::Search(pattern),
            (None, Some(path)) if reads => Self::File(Some(path)),
            _ => Self::Other,
        }
    }

    fn of_command(command: &'a str) -> Self {
        let tokens: Vec<&str> = SHELL_TOKEN
            .find_iter(command.as_bytes())
            .filter_map(|token| command.get(token.range()))
            .collect();
        let pipelines: Vec<&[&str]> = tokens
            .split(|token| matches!(*token, ";" | "&" | "||" | "\n"))
            .filter(|pipeline| !matches!(pipeline, [] | ["cd", ..]))
            .collect();
        if pipelines.iter().any(|pipeline| stages(pipeline).all(shows_file)) {
            return Self::File(match pipelines[..] {
                [&["cat", path]] => Some(unquoted(path)),
                _ => None,
            });
        }
        pipelines.into_iter().flat_map(stages).find_map(searched).map_or(Self::Other, Self::Search)
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self, Self::File(_))
    }
}

fn stages<'a, 'b>(pipeline: &'b [&'a str]) -> impl Iterator<Item = &'b [&'a str]> {
    pipeline.split(|token| *token == "|")
}

fn shows_file(words: &[&str]) -> bool {
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_log = |word: &&str| [".log", ".out", ".jsonl"].iter().any(|kind| unquoted(word).ends_with(kind));
    let shows = match words {
        ["cat" | "bat" | "nl" | "head" | "tail" | "diff", ..] => true,
        ["sed", ..] => !words.iter().any(|word| word.starts_with("-i")),
        ["git" | "jj" | "hg" | "gh", ..] => has(&["diff", "show", "blame"]),
        _ => false,
    };
    shows && !words.iter().any(|word| is_log(word) || word.starts_with(['>', '<']))
}

/// With `-v` the pattern is not in the hits, and with `-o` all of each hit is wanted.
fn searched<'a>(words: &[&'a str]) -> Option<&'a str> {
    let program =
        words.iter().take(3).position(|word| matches!(*word, "rg" | "grep" | "egrep" | "ag" | "ack"))?;
    let arguments = &words[program + 1..];
    let is_short_flags =
        |word: &str| word.starts_with('-') && word[1..].bytes().all(|byte| byte.is_ascii_alphabetic());
    if arguments.iter().any(|word| is_short_flags(word) && word.contains(['v', 'o'])) {
        return None;
    }
    arguments
        .iter()
        .find(|word| !word.starts_with('-') && word.parse::<u32>().is_err())
        .map(|word| unquoted(word))
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_files_and_searches_from_logs() {
        for (command, intent) in [
            ("cd src && cat 'my file.rs'", Intent::File(Some("my file.rs"))),
            ("nl -ba a.go | sed -n '1,80p'; echo done", Intent::File(None)),
            ("git status --short && git -C repo diff 2>&1 | head -900", Intent::File(None)),
            (r#"rg -n -C 3 "cat|dog; fish" src | head"#, Intent::Search("cat|dog; fish")),
            ("cat a.txt | grep needle", Intent::Search("needle")),
            ("cargo test 2>&1 | tail -500", Intent::Other),
            ("tail -n 900 server.log", Intent::Other),
            ("cat > run.py <<EOF\nprint(1)\nEOF\npython run.py", Intent::Other),
            ("sed -i s/a/b/ x.c && make", Intent::Other),
            ("curl api | grep -v '^$'", Intent::Other),
            ("| '日本", Intent::Other),
        ] {
            assert_eq!(Intent::of_command(command), intent, "{command}");
        }
    }
}
