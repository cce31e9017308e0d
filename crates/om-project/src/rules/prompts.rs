//! The person's prompts that no model has read for rules yet. Each waits in a file of its own, so that
//! the next session takes over what a quit or a kill left.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use om_session::{Skill, Timestamp, short_hash};
use om_text::{clip, masked};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::memory::Item;
use crate::private::{self, Flush};

/// About a thousand tokens. Of a longer prompt, the ends and the lines that sound like rules are read.
const PROMPT_BYTES: usize = 4_000;
const LINES_AT_EACH_END: usize = 5;
/// "yes" and "go on" hold no rule, and "use tabs" does.
const LEAST_BYTES: usize = 8;
/// While no model answers, the oldest prompts beyond these are given up.
const MOST_WAITING: usize = 50;
/// Shorter words are in every text, and say nothing of its subject.
const LEAST_TELLING_BYTES: usize = 4;
/// A waiting prompt's file is named by a hash of its source.
const FILE_NAME_DIGITS: usize = 16;

/// A prompt that waits to be read for rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Prompt {
    /// Its session's key, a slash, and its entry's id.
    pub(super) source: String,
    pub(super) session_file: PathBuf,
    pub(super) at: Timestamp,
    /// The agent's model was local.
    pub(super) is_local: bool,
    /// What the person wrote themselves, masked.
    pub(super) words: String,
}

impl Prompt {
    /// Whether it sounds like a rule, or shares a word with one of the `kept` items and so may change it.
    /// This decides only how soon it is read.
    pub(super) fn is_urgent(&self, kept: &[Item]) -> bool {
        let words = self.words.to_lowercase();
        let mentions = |item: &Item| {
            item.text
                .to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word.len() >= LEAST_TELLING_BYTES && words.contains(word))
        };
        sounds_like_a_rule(&self.words) || kept.iter().any(mentions)
    }

    pub(super) fn path(&self, folder: &Path) -> PathBuf {
        folder.join(short_hash([self.source.as_str()], FILE_NAME_DIGITS)).with_extension("json")
    }

    pub(super) fn save(&self, folder: &Path) -> io::Result<()> {
        private::replace(&self.path(folder), &serde_json::to_string(self)?, Flush::No)
    }

    pub(super) fn discard(&self, folder: &Path) {
        // The file may be gone already, if another host read the prompt first.
        drop(fs::remove_file(self.path(folder)));
    }
}

/// The prompts that wait in `folder`, oldest first. Deletes those beyond [`MOST_WAITING`], and those of a
/// deleted session.
pub(super) fn waiting(folder: &Path) -> Vec<Prompt> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut prompts: Vec<Prompt> =
        files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()).collect();
    prompts.sort_by_key(|prompt| prompt.at);
    let too_old = prompts.drain(..prompts.len().saturating_sub(MOST_WAITING));
    too_old.for_each(|prompt| prompt.discard(folder));
    prompts.extract_if(.., |prompt| !prompt.session_file.exists()).for_each(|prompt| prompt.discard(folder));
    prompts
}

/// A prompt without the skills and files that it loads, and without fenced or quoted text, which is
/// someone else's. `None` if too little is left to hold a rule.
pub(super) fn own_words(prompt: &str) -> Option<String> {
    let typed = masked(Skill::read(prompt).map_or(prompt, |skill| skill.words));
    let mut is_fenced = false;
    let mut lines = Vec::new();
    for line in typed.lines() {
        let start = line.trim_start();
        if start.starts_with("```") || start.starts_with("~~~") {
            is_fenced = !is_fenced;
        } else if !is_fenced && !start.starts_with('>') {
            lines.push(line);
        }
    }
    if lines.iter().map(|line| line.len() + 1).sum::<usize>() > PROMPT_BYTES {
        let middle = LINES_AT_EACH_END..lines.len().saturating_sub(LINES_AT_EACH_END);
        let kept = lines
            .into_iter()
            .enumerate()
            .filter(|(at, line)| !middle.contains(at) || sounds_like_a_rule(line));
        lines = kept.map(|(_, line)| line).collect();
    }
    Some(clip(lines.join("\n").trim(), PROMPT_BYTES).into_owned()).filter(|words| words.len() >= LEAST_BYTES)
}

/// Whether `text` has a word that often marks a rule. Those words are English, so a text with letters outside
/// ASCII always counts.
fn sounds_like_a_rule(text: &str) -> bool {
    static CUES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix-u) \b(?: always | never | whenever | every\ time | from\ (?:now|here)\ on | going\ forward
            | future | any\ ?more | no\ longer | instead | actually | prefer\w* | remember | rules? | conventions?
            | policy | correction | must | avoid | stop | don(?u:['’])?t | do\ not | we | this\ (?:repo\w*|project|codebase) )\b
            | (?m:^|[.:;!]\s) (?: use | no | only | all | keep )\b | ,\ not\b";
        Regex::new(pattern).expect("it is valid")
    });
    CUES.is_match(text) || text.contains(|c: char| c.is_alphabetic() && !c.is_ascii())
}
