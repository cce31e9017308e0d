//! Sources as the observer reads them.
//!
//! Every line that starts in the first column is ours. All else is quoted, so no text can pass for a
//! label, a speaker or a memory.

use om_ledger::Retracted;
use om_session::tools::Change;
use om_session::{Activity, Block, Pos, Role, Skill, ToolCall, ToolKind, ToolOutcome};
use om_text::{excerpt, first_failure, shrink_until_fits, without_loops};
use om_tokens::{Tokens, count};

use crate::listing::{LABEL, bytes_for, quoted, sanitized, sanitized_line};
use crate::source::{SourceEntry, subject};
use crate::substance::{diff, outline};

/// The first sources that fit one request.
pub(crate) struct Transcript {
    pub(crate) text: String,
    /// How many sources it shows.
    pub(crate) sources: usize,
}

/// The heading of the person's own words, which are quoted with a mark of their own.
const USER: &str = "User";

// With `Options::clip`, the most bytes of each kind of text.
/// What the person, the agent or a subagent wrote is kept whole. Anything longer is a paste.
const PROSE_BYTES: usize = 48_000;
/// Thinking opens with a reading of the last result and ends with a decision, and an excerpt keeps both.
const THINKING_BYTES: usize = 2_000;
/// Enough for the outline of a file of a few hundred lines.
const READ_BYTES: usize = 4_000;
/// About thirty changed lines.
const CHANGE_BYTES: usize = 1_200;
/// Enough for a test run's totals, a short listing or the first hits of a search.
const RESULT_BYTES: usize = 800;
/// A failure, with some of what led to it.
const FAILURE_BYTES: usize = 1_200;
const NOTICE_BYTES: usize = 600;
/// A command line is worth having exactly.
const CALL_BYTES: usize = 400;
const NAME_BYTES: usize = 60;

impl Transcript {
    /// The first of `sources` that fit `budget`: whole turns if one fits, or else whole sources, or else an
    /// excerpt of the first.
    pub(crate) fn within(budget: Tokens, sources: &[SourceEntry], retracted: &Retracted, clip: bool) -> Self {
        let mut shown = Vec::new();
        let mut tokens = Tokens::ZERO;
        for source in sources {
            let passage = Passage::of(source, retracted, clip);
            let text = if shown.is_empty() { passage.fit(budget) } else { passage.render(bytes_for(budget)) };
            tokens += count(&text);
            if tokens > budget && !shown.is_empty() {
                let whole_turns = (1..=shown.len()).rfind(|&next| !sources[next].continues);
                shown.truncate(whole_turns.unwrap_or(shown.len()));
                break;
            }
            shown.push(text);
        }
        Self { sources: shown.len(), text: shown.concat() }
    }
}

/// One source: headings of ours, each with the masked text that it introduces.
struct Passage<'a> {
    /// Where the source starts. What was forgotten after that is scrubbed from its texts.
    pos: Pos,
    retracted: &'a Retracted,
    label: String,
    /// Each heading, and its text.
    parts: Vec<(String, String)>,
    clip: bool,
}

impl<'a> Passage<'a> {
    fn of(source: &SourceEntry, retracted: &'a Retracted, clip: bool) -> Self {
        let mut passage = Self {
            pos: source.start(),
            retracted,
            label: format!("{LABEL} {}] ", source.id),
            parts: Vec::new(),
            clip,
        };
        let text = source.content.text();
        match &source.role {
            Role::User => passage.user(&text),
            Role::Assistant(_) => passage.agent(source),
            Role::ToolResult(outcome) => {
                source.preface.iter().for_each(|reply| passage.agent(reply));
                passage.result(source.call.as_ref(), outcome, &text);
            }
            Role::Shell { failed: true, .. } => passage.add("Shell command, failed", &text, FAILURE_BYTES),
            Role::Shell { .. } => passage.add("Shell command", &text, NOTICE_BYTES),
            Role::Injected { kind } => passage.add(format!("Notice {}", name(kind)), &text, NOTICE_BYTES),
            Role::BranchSummary => passage.add("Summary of an abandoned branch", &text, PROSE_BYTES),
        }
        if source.content.images() > 0 {
            passage.add_heading(format!("Images, not shown: {}", source.content.images()));
        }
        passage
    }

    fn user(&mut self, text: &str) {
        let Some(skill) = Skill::read(text) else { return self.add(USER, text, PROSE_BYTES) };
        self.add(USER, skill.words, PROSE_BYTES);
        let loaded = if self.clip { skill.tag } else { skill.whole };
        self.add("Skill that the user loaded, not their words", loaded, NOTICE_BYTES);
    }

    fn agent(&mut self, source: &SourceEntry) {
        for block in &source.content.0 {
            if let Block::Thinking { text, .. } = block {
                self.add("Agent's thinking", &without_loops(text), THINKING_BYTES);
            }
        }
        let interrupted = matches!(&source.role, Role::Assistant(reply) if reply.stop.is_failure());
        let text = source.content.text();
        if !text.is_empty() {
            self.add(
                if interrupted { "Agent, interrupted" } else { "Agent" },
                &without_loops(&text),
                PROSE_BYTES,
            );
        }
        for call in source.content.calls() {
            self.add(format!("Call {}", name(&call.name)), &call.text(), CALL_BYTES);
        }
    }

    /// Adds a tool's result, in a size that depends on what the call did, and then the changes that it made.
    fn result(&mut self, call: Option<&(ToolCall, Activity)>, outcome: &ToolOutcome, text: &str) {
        let ended = if outcome.is_error { "failed" } else { "returned" };
        let Some((call, activity)) = call else {
            return self.add(format!("Tool {} {ended}", name(&outcome.tool)), text, FAILURE_BYTES);
        };
        let heading = format!(
            "Tool {}({}) {ended}",
            name(&activity.tool),
            sanitized_line(&self.safe(&subject(call, activity)), CALL_BYTES)
        );
        match activity.kind {
            _ if outcome.is_error => self.add(heading, text, FAILURE_BYTES),
            _ if !activity.reads.is_empty() && activity.only_looks() => {
                self.add_outline(heading, text, READ_BYTES)
            }
            // Other output is mixed in, and an outline could drop a failure from it.
            _ if !activity.reads.is_empty() => self.add(heading, text, READ_BYTES),
            // The changes below say more than the result does.
            ToolKind::Edit if !activity.changes.is_empty() => self.add_heading(heading + " ok"),
            ToolKind::Ask | ToolKind::Delegate => self.add(heading, text, PROSE_BYTES),
            ToolKind::Todo | ToolKind::Look => self.add(heading, text, READ_BYTES),
            _ if first_failure(text).is_some() => self.add(heading, text, FAILURE_BYTES),
            _ => self.add(heading, text, RESULT_BYTES),
        }
        for changed in activity.changes.iter().filter(|changed| !changed.failed) {
            let path = sanitized_line(changed.path.short(), CALL_BYTES);
            let text = diff(&changed.change);
            match changed.change {
                Change::Write(_) => self.add_outline(format!("Wrote {path}"), &text, CHANGE_BYTES),
                Change::Replace(_) | Change::Patch(_) => {
                    self.add(format!("Changed {path}"), &text, CHANGE_BYTES)
                }
                Change::Remove | Change::Unknown => {}
            }
        }
    }

    fn add_outline(&mut self, heading: String, text: &str, bytes: usize) {
        self.parts.push((heading, outline(&self.safe(text), bytes).into_owned()));
    }

    /// Adds `text` under `heading`. `clipped_bytes` limits it only if `clip` is set.
    fn add(&mut self, heading: impl Into<String>, text: &str, clipped_bytes: usize) {
        let text = self.safe(text.trim());
        let text = if self.clip { excerpt(&text, clipped_bytes).into_owned() } else { text };
        self.parts.push((heading.into(), text));
    }

    fn add_heading(&mut self, heading: String) {
        self.parts.push((heading, String::new()));
    }

    /// `text` sanitized, and without any quotation of what the person has since retracted.
    fn safe(&self, text: &str) -> String {
        sanitized(&self.retracted.scrub(self.pos, text))
    }

    /// The label, then each heading with its text quoted and cut down to `part_bytes`.
    fn render(&self, part_bytes: usize) -> String {
        let mut rendered = self.label.clone();
        for (heading, text) in &self.parts {
            rendered.extend([heading, "\n"]);
            let mark = if heading == USER { "| " } else { "> " };
            rendered += &quoted(mark, &excerpt(text, part_bytes));
        }
        rendered
    }

    /// The rendering, with each text cut down until the whole fits `budget`. Texts are cut before they are
    /// quoted, since cutting quoted text could leave a line with no mark.
    fn fit(&self, budget: Tokens) -> String {
        let longest = self.parts.iter().map(|(_, text)| text.len()).max().unwrap_or_default();
        shrink_until_fits(budget, longest.min(bytes_for(budget)), |part_bytes| {
            let rendered = self.render(part_bytes);
            let tokens = count(&rendered);
            (rendered, tokens)
        })
    }
}

/// A tool's or an extension's name, with nothing that could pass for the rest of a heading.
fn name(text: &str) -> String {
    sanitized_line(text, NAME_BYTES).replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_")
}
