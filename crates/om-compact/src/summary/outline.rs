//! What the files that left the view declare, and where: signatures, members and constants.
//!
//! A declaration is worth more the more lately its file was used, and the more its name has come up in
//! the conversation. Those worth most for their size are kept.

use foldhash::HashMap;
use om_session::{Block, Pos};
use om_text::masked;
use om_tokens::{Tokens, count};

use super::copies::FileCopy;
use super::declarations::{Declaration, declarations};
use super::passage::{Passage, Standing};
use super::past::{BEFORE_ALL, Past};
use super::section::{Section, line_tokens};

/// A file's weight, and a mention's, halves in this many turns.
const HALF_LIFE: f64 = 120.0;
/// How much of the conversation is searched for mentions, in bytes from its end.
const MENTION_REACH: usize = 400_000;
/// What a declaration is worth before anything mentions it, beside 1 for each fresh mention.
const UNMENTIONED: f64 = 0.5;
/// Beyond this many, further mentions say that the name is a common word, not that it matters more.
const MOST_MENTIONS: f64 = 4.0;
/// A file of tests weighs this much beside another, since only other tests use its helpers.
const TEST_WEIGHT: f64 = 0.3;
/// For ranking, a declaration's tokens are estimated from its bytes.
const BYTES_PER_TOKEN: f64 = 4.0;
/// The fence and the line break around a file's declarations.
const FILE_FRAME: Tokens = Tokens(6);
/// The most declarations taken from one passage. A generated file can have thousands, and no summary has
/// room.
const MOST_OF_A_PASSAGE: usize = 300;
const PATH_BYTES: usize = 400;
/// A shorter word does not count as a mention.
const LEAST_WORD_BYTES: usize = 3;

/// A declaration that the summary may show.
struct Candidate<'a> {
    /// The index of its file among the copies.
    file: usize,
    passage: &'a Passage,
    declaration: Declaration,
    /// Its line in the summary.
    text: String,
    /// Its rank, highest first; zero if a later passage supersedes it.
    worth: f64,
}

/// The declarations of most worth that fit `budget`, file by file. `shown` is the text of the section "Files
/// in progress": what it holds is not repeated.
pub(super) fn render(past: &Past, copies: &[FileCopy], shown: &str, budget: Tokens) -> Section {
    let mut section = Section::new(
        "What the files that you saw declare\nA selection, as you last saw them, so it may be out of date. Read a file before you edit it.",
        budget,
    );
    let candidates = candidates(past, copies);
    let mut ranked: Vec<_> = (0..candidates.len()).filter(|&index| candidates[index].worth > 0.0).collect();
    ranked.sort_by(|&one, &other| candidates[other].worth.total_cmp(&candidates[one].worth));

    let mut left = section.left();
    let mut is_chosen = vec![false; candidates.len()];
    let mut has_label = vec![false; copies.len()];
    let may_show = |&index: &usize| {
        let Candidate { file, passage, declaration, text, .. } = &candidates[index];
        let source = &passage.text[declaration.bytes.clone()];
        copies[*file].may_show(passage, source, Standing::Drifted)
            && masked(text) == *text
            && !past.retracted.is_in(BEFORE_ALL, source)
    };
    let is_new = |&index: &usize| {
        let Candidate { passage, declaration, .. } = &candidates[index];
        !shown.contains(&passage.text[declaration.bytes.clone()])
    };
    for index in ranked.into_iter().filter(is_new).filter(may_show) {
        let Candidate { file, declaration, .. } = &candidates[index];
        // A method means little without the line of its class.
        let is_owner = |&other: &usize| {
            candidates[other].file == *file
                && Some(&candidates[other].declaration.name) == declaration.owner.as_ref()
        };
        let owner = declaration.owner.as_ref().and_then(|_| (0..index).rfind(is_owner)).filter(may_show);
        // Either may have been chosen already, as the owner of an earlier method.
        let new: Vec<_> = owner.into_iter().chain([index]).filter(|&one| !is_chosen[one]).collect();
        let label =
            if has_label[*file] { Tokens::ZERO } else { FILE_FRAME + count(copies[*file].path.short()) };
        let tokens = label + new.iter().map(|&one| line_tokens(&candidates[one].text)).sum();
        if tokens > left {
            break;
        }
        left -= tokens;
        has_label[*file] = true;
        for one in new {
            is_chosen[one] = true;
        }
    }

    let chosen: Vec<_> = candidates
        .iter()
        .zip(is_chosen)
        .filter_map(|(candidate, chosen)| chosen.then_some(candidate))
        .collect();
    for file in chosen.chunk_by(|one, other| one.file == other.file) {
        let lines: Vec<_> = file.iter().map(|candidate| candidate.text.as_str()).collect();
        section.push(format!(
            "{}:\n{}",
            past.gist(BEFORE_ALL, copies[file[0].file].path.short(), PATH_BYTES),
            lines.join("\n")
        ));
    }
    section
}

/// The declarations that the cut takes out of view, file by file, each with its worth. Markdown files and
/// test functions are left out.
fn candidates<'a>(past: &Past, copies: &'a [FileCopy]) -> Vec<Candidate<'a>> {
    let mentions = mentions(past);
    let mut candidates: Vec<Candidate> = Vec::new();
    for (file, copy) in copies.iter().enumerate().filter(|(_, copy)| copy.path.extension() != Some("md")) {
        let first_of_file = candidates.len();
        let is_test_file = copy.path.short().contains("test") || copy.path.name().contains(".spec.");
        let weight = past.weight(copy.last_used, HALF_LIFE) * if is_test_file { TEST_WEIGHT } else { 1.0 };
        for passage in
            copy.passages.iter().filter(|passage| !passage.is_in_view(&(0..passage.text.len()), past.cut))
        {
            for declaration in declarations(&passage.text).into_iter().take(MOST_OF_A_PASSAGE) {
                let indent = if declaration.owner.is_some() { "  " } else { " " };
                let text = format!("{indent}{}", declaration.text());
                let is_repeat = || candidates[first_of_file..].iter().any(|earlier| earlier.text == text);
                let is_test_function = is_test_file && declaration.name.to_lowercase().starts_with("test");
                if passage.is_in_view(&declaration.bytes, past.cut) || is_test_function || is_repeat() {
                    continue;
                }
                // This supersedes a declaration of the same name in an earlier passage that is out of date.
                for earlier in &mut candidates[first_of_file..] {
                    if earlier.passage.standing != Standing::AsSeen
                        && earlier.declaration.name == declaration.name
                        && !std::ptr::eq(earlier.passage, passage)
                    {
                        earlier.worth = 0.0;
                    }
                }
                let mentioned = mentions.get(declaration.name.as_str()).copied().unwrap_or_default();
                // By the square root, a declaration four times as long needs twice the weight to rank alike.
                let size = (text.len() as f64 / BYTES_PER_TOKEN).sqrt();
                let worth = weight * (UNMENTIONED + mentioned.min(MOST_MENTIONS)) / size;
                candidates.push(Candidate { file, passage, declaration, text, worth });
            }
        }
    }
    candidates
}

/// How much each word has come up lately: the sum, over the messages and calls that hold it, of a weight that
/// fades with their age. Tool results do not count.
fn mentions<'a>(past: &Past<'a>) -> HashMap<&'a str, f64> {
    // Each word's total, and the last message that added to it, so that a message counts once.
    let mut found: HashMap<&str, (f64, Pos)> = HashMap::default();
    let mut bytes = 0;
    for item in past.messages(0..past.branch.len()).rev().filter(|item| item.outcome().is_none()) {
        let weight = past.weight(item.pos, HALF_LIFE);
        for block in &item.content.0 {
            let text = match block {
                Block::Text { text, .. } => text.as_str(),
                Block::Call(call) => call.raw_arguments().as_str(),
                _ => continue,
            };
            let text = &text[..text.floor_char_boundary(MENTION_REACH - bytes)];
            bytes += text.len();
            for word in text
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .filter(|word| word.len() >= LEAST_WORD_BYTES)
            {
                let (total, last) = found.entry(word).or_insert((0.0, Pos::MAX));
                if *last != item.pos {
                    *last = item.pos;
                    *total += weight;
                }
            }
        }
        if bytes >= MENTION_REACH {
            break;
        }
    }
    found.into_iter().map(|(word, (total, _))| (word, total)).collect()
}
