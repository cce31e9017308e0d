//! Sources as the observer reads them.
//!
//! Every line that starts in the first column is ours. All else is quoted, so no text can pass for a
//! label, a speaker or a memory.

use om_session::{Block, Role, Skill, ToolCall, ToolOutcome};
use om_text::{excerpt, first_failure};
use om_tokens::{Tokens, count};

use crate::listing::{LABEL, bytes_for, data, data_line};
use crate::source::Source;

/// The first sources that fit one request.
pub(crate) struct Transcript {
    pub(crate) text: String,
    /// How many sources it shows.
    pub(crate) sources: usize,
}

// When clipping, the most bytes of each kind of text.
/// Anything longer is a paste.
const USER_BYTES: usize = 48_000;
const AGENT_BYTES: usize = 4_000;
const NOTICE_BYTES: usize = 600;
const CALL_BYTES: usize = 200;
const RESULT_BYTES: usize = 240;
const FAILURE_BYTES: usize = 600;
const NAME_BYTES: usize = 60;
/// When these succeed, the file says the rest.
const FILE_TOOLS: [&str; 3] = ["read", "edit", "write"];

impl Transcript {
    /// Whole turns while they fit; else whole sources; else an excerpt of the first.
    pub(crate) fn within(budget: Tokens, sources: &[Source], clip: bool) -> Self {
        let (mut shown, mut tokens) = (Vec::new(), Tokens::ZERO);
        for source in sources {
            let passage = Passage::of(source, clip);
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

/// Whether the person typed any of this source.
pub(crate) fn has_users_words(source: &Source) -> bool {
    source.role == Role::User
        && Skill::read(&source.content.text()).is_none_or(|skill| !skill.words.is_empty())
}

/// One source: headings of ours, each with the masked text that it introduces.
struct Passage {
    label: String,
    parts: Vec<(String, String)>,
    clip: bool,
}

impl Passage {
    fn of(source: &Source, clip: bool) -> Self {
        let mut passage = Self { label: format!("{LABEL} {}] ", source.id), parts: Vec::new(), clip };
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
            Role::BranchSummary => passage.add("Summary of an abandoned branch", &text, AGENT_BYTES),
        }
        if source.content.images() > 0 {
            passage.add(format!("Images, not shown: {}", source.content.images()), "", 0);
        }
        passage
    }

    fn user(&mut self, text: &str) {
        let Some(skill) = Skill::read(text) else { return self.add("User", text, USER_BYTES) };
        self.add("User", skill.words, USER_BYTES);
        let loaded = if self.clip { skill.tag } else { skill.whole };
        self.add("Skill that the user loaded, not their words", loaded, NOTICE_BYTES);
    }

    fn agent(&mut self, source: &Source) {
        let interrupted = matches!(&source.role, Role::Assistant(reply) if reply.stop.is_failure());
        self.add(
            if interrupted { "Agent, interrupted" } else { "Agent" },
            &source.content.text(),
            AGENT_BYTES,
        );
        for block in &source.content.0 {
            match block {
                Block::Thinking { text, .. } => self.add("Thinking", text, 0),
                Block::Call(call) => self.add(format!("Call {}", name(&call.name)), &call.text(), 0),
                _ => {}
            }
        }
    }

    fn result(&mut self, call: Option<&ToolCall>, outcome: &ToolOutcome, text: &str) {
        let (tool, ended) = (name(&outcome.tool), if outcome.is_error { "failed" } else { "returned" });
        let Some(call) = call else { return self.add(format!("Tool {tool} {ended}"), text, FAILURE_BYTES) };
        let heading = |arguments: &str| format!("Tool {tool}({})", data_line(arguments, CALL_BYTES));
        match call.path().filter(|_| FILE_TOOLS.contains(&&*tool)) {
            Some(path) if !outcome.is_error => self.add(heading(path) + " ok", "", 0),
            path => {
                let heading = path.or(call.command()).map_or_else(|| heading(&call.text()), heading);
                let failed = outcome.is_error || first_failure(text).is_some();
                self.add(
                    format!("{heading} {ended}"),
                    text,
                    if failed { FAILURE_BYTES } else { RESULT_BYTES },
                );
            }
        }
    }

    fn add(&mut self, heading: impl Into<String>, text: &str, clipped_bytes: usize) {
        let text = data(text.trim());
        let text = if self.clip { excerpt(&text, clipped_bytes).into_owned() } else { text };
        self.parts.push((heading.into(), text));
    }

    fn render(&self, part_bytes: usize) -> String {
        let mut rendered = self.label.clone();
        for (heading, text) in &self.parts {
            rendered.extend([heading, "\n"]);
            let text = excerpt(text, part_bytes);
            let lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']).map(str::trim_end);
            rendered.extend(lines.filter(|line| !line.is_empty()).flat_map(|line| ["> ", line, "\n"]));
        }
        rendered
    }

    /// Clips before quoting: a cut through quoted text could leave a line with no mark.
    fn fit(&self, budget: Tokens) -> String {
        let longest = self.parts.iter().map(|(_, text)| text.len()).max().unwrap_or_default();
        let mut part_bytes = longest.min(bytes_for(budget));
        loop {
            let rendered = self.render(part_bytes);
            let tokens = count(&rendered);
            if tokens <= budget || part_bytes == 0 {
                return rendered;
            }
            part_bytes = (part_bytes as f64 * 0.95 * budget.as_f64() / tokens.as_f64()) as usize;
        }
    }
}

/// A tool's or an extension's name, with nothing that could pass for the rest of a heading.
fn name(text: &str) -> String {
    data_line(text, NAME_BYTES).replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_")
}
