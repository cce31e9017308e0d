//! What the person gave the agent: prompts, answers to its questions, and tasks that an extension sent
//! on their behalf.

use std::borrow::Cow;

use foldhash::HashSet;
use om_session::{Item, Pos, Role, ToolKind};
use om_text::{fenced, first_failure, fit, gist, mask_secrets, printable};
use om_tokens::{Tokens, count};

use super::past::Past;
use crate::prompt;

/// A message up to this size counts as short. Unless it is part of the task, it is shown whole or not at all.
pub(super) const SHORT: Tokens = Tokens(200);
/// What is left of a log once the agent has answered it: both ends and the failure lines.
const ANSWERED_LOG: Tokens = Tokens(400);
/// A long message is still taken for the task after this many short ones, such as "continue".
const FOLLOW_UPS: usize = 10;
/// What is shown of the agent's question, with the options that the answer may name.
const QUESTION_BYTES: usize = 1_000;
/// The most messages from extensions that are kept. They also start runs with reminders and the results of
/// jobs, which would pile up.
const SENT_TASKS: usize = 4;
const KIND_BYTES: usize = 40;
/// The space and the line break that go with a label.
const SEPARATORS: Tokens = Tokens(2);
/// The note on a clipped message, and the fence around an extension's.
const NOTE_AND_FENCE: Tokens = Tokens(12);
/// A line reads as prose if this percentage of it is letters, spaces and the like.
const PROSE_LINE_PERCENT: usize = 90;
/// A text is no log once this percentage of its lines read as prose.
const PROSE_TEXT_PERCENT: usize = 25;
/// The most of a clipped message's tokens that go to chosen sentences. The rest shows what it was about.
const WANTED_SHARE: f64 = 2.0 / 3.0;

/// One thing that the person gave.
pub(super) struct Given<'a> {
    pub(super) pos: Pos,
    pub(super) origin: Origin<'a>,
    pub(super) text: Cow<'a, str>,
    pub(super) tokens: Tokens,
    /// It is part of the task in hand, so it stays whole while there is room.
    pub(super) is_task: bool,
    /// `text` is already shortened, as an answered log is.
    is_clipped: bool,
    has_images: bool,
    /// The text as it was given, if a secret in it is masked. It only tells messages apart.
    unmasked: Option<Cow<'a, str>>,
    label: String,
    /// What the label, a fence and a note of clipping take.
    pub(super) frame: Tokens,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin<'a> {
    Typed,
    /// Through a question tool.
    Answered,
    /// By an extension, as a message of this kind.
    Sent(&'a str),
}

impl<'a> Given<'a> {
    fn new(
        item: &Item,
        origin: Origin<'a>,
        text: Cow<'a, str>,
        tokens: Tokens,
        unmasked: Option<Cow<'a, str>>,
    ) -> Self {
        let note = match (origin, item.content.images()) {
            (Origin::Sent(kind), _) => format!(" (sent by an extension: {})", gist(kind, KIND_BYTES)),
            (_, 0) => String::new(),
            (_, 1) => " (with an image, which `recall` returns)".into(),
            (_, images) => format!(" (with {images} images, which `recall` returns)"),
        };
        // The person may have given the secret for the agent to use.
        let secret = if unmasked.is_some() { " (`recall` this id for what is masked)" } else { "" };
        let label = format!("[{}]{note}{secret}", item.id);
        let may_need_note_or_fence = tokens > SHORT || matches!(origin, Origin::Sent(_));
        let extras = if may_need_note_or_fence { NOTE_AND_FENCE } else { Tokens::ZERO };
        let has_images = item.content.images() > 0;
        let frame = count(&label) + SEPARATORS + extras;
        Self {
            pos: item.pos,
            origin,
            text,
            tokens,
            is_task: false,
            is_clipped: false,
            has_images,
            unmasked,
            label,
            frame,
        }
    }

    /// Its line in the summary, with at most `most` tokens of its text. If it is clipped, up to two thirds
    /// of those go to the `wanted` sentences of it, best first.
    pub(super) fn line(&self, most: Tokens, wanted: &[&str]) -> String {
        let is_whole = self.tokens <= most;
        let mut quoted = String::new();
        for sentence in wanted {
            let longer = format!("{quoted}\nIt includes: {sentence}");
            if count(&longer) <= most.times(WANTED_SHARE) {
                quoted = longer;
            }
        }
        let text = if is_whole {
            Cow::Borrowed(&*self.text)
        } else {
            format!("{}{quoted}", fit(&self.text, most - count(&quoted))).into()
        };
        let note = if is_whole && !self.is_clipped { "" } else { " (clipped)" };
        match self.origin {
            // It may hold a tool's output, which must not pass for the person's words.
            Origin::Sent(_) => format!("{}{note}\n{}", self.label, fenced(&text)),
            _ => format!("{}{note} {text}", self.label),
        }
    }
}

/// All that was given before the cut, oldest first. A text that was repeated stands where it was last
/// said, and also first if it opened the session.
pub(super) fn collect<'a>(past: &Past<'a>) -> Vec<Given<'a>> {
    let mut all: Vec<_> = past.instructions(0..past.cut).filter_map(|item| given(past, &item)).collect();
    drop_surplus_sent(&mut all);
    drop_repeats(&mut all);

    // A log that was pasted in an earlier run has been answered, so its ends and failure lines are enough.
    for given in all.iter_mut().filter(|given| given.pos < past.run_start && given.tokens > ANSWERED_LOG) {
        if is_log(&given.text) {
            given.text = fit(&given.text, ANSWERED_LOG).into_owned().into();
            given.tokens = count(&given.text);
            given.is_clipped = true;
        }
    }
    mark_the_task(past, &mut all);
    all
}

/// Keeps only the last of the messages with the same origin and text, and the session's first message.
/// One with images always stays, since they may differ.
fn drop_repeats(all: &mut Vec<Given>) {
    let mut seen = HashSet::default();
    let mut kept: HashSet<Pos> = all.first().map(|first| first.pos).into_iter().collect();
    for given in all.iter().rev() {
        let text = given.unmasked.as_deref().unwrap_or(&given.text);
        if given.has_images || seen.insert((given.origin, text)) {
            kept.insert(given.pos);
        }
    }
    all.retain(|given| kept.contains(&given.pos));
}

/// What the person gave in `item`, if anything, without retracted text or secrets.
fn given<'a>(past: &Past<'a>, item: &Item<'a>) -> Option<Given<'a>> {
    let (origin, text) = match item.role {
        Role::User => {
            let only_images = || (item.content.images() > 0).then(Cow::default);
            (Origin::Typed, prompt::words(item).or_else(only_images)?)
        }
        Role::ToolResult(_) => (Origin::Answered, answer(past, item)?.into()),
        Role::Injected { kind } if prompt::starts_a_run(past.branch, item) => {
            (Origin::Sent(kind), printable(&item.content.text()).into_owned().into())
        }
        _ => return None,
    };
    let text = if past.retracted.is_in(item.pos, &text) {
        past.scrub(item.pos, &text).into_owned().into()
    } else {
        text
    };
    let (text, unmasked) = match mask_secrets(&text) {
        Cow::Owned(masked) => (masked.into(), Some(text)),
        Cow::Borrowed(_) => (text, None),
    };
    // The branch has counted a whole message already.
    let is_whole = item.content.only_text().is_some_and(|all| all == text);
    let tokens = if is_whole { past.branch.source_tokens(item.pos) } else { count(&text) };
    Some(Given::new(item, origin, text, tokens, unmasked))
}

/// The question and the person's answer, if `result` is that of a call that asked and did not fail: a
/// question tool, or a script that used one.
fn answer(past: &Past, result: &Item) -> Option<String> {
    let activity = past
        .branch
        .activity(result.pos)
        .filter(|activity| activity.involves(ToolKind::Ask) && !activity.failed)?;
    let mut lines = Vec::new();
    for question in &activity.questions {
        let options = if question.options.is_empty() {
            String::new()
        } else {
            format!(" ({})", question.options.join(" | "))
        };
        lines.push(format!(
            "You asked: {}",
            past.gist(result.pos, &format!("{}{options}", question.text), QUESTION_BYTES)
        ));
        lines.extend(question.answer.iter().map(|answer| format!("They answered: {answer}")));
    }
    // If no answer could be parsed, the tool's whole output stands for it. Not so for a script that asked
    // along the way: its output is not the person's words.
    if activity.kind == ToolKind::Ask && activity.questions.iter().all(|question| question.answer.is_none()) {
        lines.push(result.content.text().into_owned());
    }
    Some(lines.join("\n"))
}

/// Thins out the messages from extensions. Of consecutive ones of one kind it keeps the first, which states
/// the task, and the last, which says how it stands; and of all those, the latest `SENT_TASKS`.
fn drop_surplus_sent(all: &mut Vec<Given>) {
    let is_inside_series = |index: usize| {
        let is_alike = |other: &Given| other.origin == all[index].origin;
        all[..index].last().is_some_and(is_alike) && all.get(index + 1).is_some_and(is_alike)
    };
    let sent = (0..all.len()).rev().filter(|&index| matches!(all[index].origin, Origin::Sent(_)));
    let kept: Vec<_> =
        sent.filter(|&index| !is_inside_series(index)).take(SENT_TASKS).map(|index| all[index].pos).collect();
    all.retain(|given| !matches!(given.origin, Origin::Sent(_)) || kept.contains(&given.pos));
}

/// Sets `is_task` on the first message, the latest, each long one of this run, and the latest long one if it
/// is among the last `FOLLOW_UPS`.
fn mark_the_task(past: &Past, all: &mut [Given]) {
    let is_long = |given: &Given| given.tokens > SHORT && !given.is_clipped;
    let latest_long = all.iter().rposition(is_long).filter(|index| all.len() - index <= FOLLOW_UPS);
    let last = all.len().saturating_sub(1);
    for (index, given) in all.iter_mut().enumerate() {
        let is_long_in_this_run = given.pos >= past.run_start && is_long(given);
        given.is_task = index == 0 || index == last || Some(index) == latest_long || is_long_in_this_run;
    }
}

/// Whether `text` is mostly a program's output, and reports a failure. In doubt it is not.
fn is_log(text: &str) -> bool {
    let reads_as_prose = |line: &&str| {
        let is_wordy = |c: &char| c.is_alphabetic() || matches!(c, ' ' | ',' | '\'' | '`');
        line.starts_with(['#', '|'])
            || line.starts_with("- ")
            || line.ends_with(['.', '?', '!', '。'])
            || line.chars().filter(is_wordy).count() * 100 >= line.chars().count() * PROSE_LINE_PERCENT
    };
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_mostly_output =
        lines().filter(reads_as_prose).count() * 100 < lines().count() * PROSE_TEXT_PERCENT;
    is_mostly_output && first_failure(text).is_some()
}
