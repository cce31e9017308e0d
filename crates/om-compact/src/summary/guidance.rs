//! What steers the work without being the person's words: the plan they answered, and skills.

use foldhash::HashSet;
use om_session::{Item, Pos, Role, Skill};
use om_text::{fenced, fit, one_line};
use om_tokens::Tokens;

use super::Past;
use super::section::Section;
use crate::action::actions;

/// A prompt this short may mean nothing without the reply before it: "do option 2".
const SHORT_PROMPT: Tokens = Tokens(120);
/// How many prompts ago a plan may have been agreed, and how many entries.
const PLAN_PROMPTS: usize = 6;
const PLAN_REACH: usize = 3_000;
const PLAN_STEPS: usize = 3;
/// The label and fence around a quoted reply.
const FRAME: Tokens = Tokens(40);
/// How oh-my-pi sends a skill.
const SKILL_MESSAGE: &str = "skill-prompt";

/// Adds to `quoted` each reply that it gives.
pub(super) fn plan(past: Past, quoted: &mut Vec<Pos>, budget: Tokens) -> Section {
    let Past { branch, cut, .. } = past;
    let start = branch.len().saturating_sub(PLAN_REACH);
    let prompts = branch.sources(start..branch.len()).rev().filter(|item| *item.role == Role::User);
    let prompts: Vec<_> = prompts.take(PLAN_PROMPTS + 1).map(|item| item.pos).collect();
    let mut section = Section::new("Your replies that the user answered", budget);
    for (age, &prompt) in prompts.iter().take(PLAN_PROMPTS).enumerate() {
        let run = prompts.get(age + 1).map_or(start, |&before| before)..prompt;
        let reply = branch.sources(run.clone()).rfind(|item| item.reply().is_some());
        let Some(reply) = reply.filter(|reply| reply.content.calls().next().is_none()) else { continue };
        let text = reply.content.text();
        // Steps after a run that changed nothing are a proposal; after one that did, a report.
        let is_plan =
            steps(&text) >= PLAN_STEPS && actions(branch, run).all(|action| action.changed().is_empty());
        let is_meant = age == 0 && branch.source_tokens(prompt) <= SHORT_PROMPT;
        if (is_plan || is_meant)
            && reply.pos < cut
            && !past.is_forgotten(reply.pos)
            && !text.trim().is_empty()
        {
            let (text, answer) = (fenced(&fit(&text, section.left() - FRAME)), &branch.entry(prompt).id);
            if section.left() > FRAME + FRAME
                && section.push(format!("[{}], answered by [{answer}]:\n{text}", reply.id))
            {
                quoted.push(reply.pos);
            }
        }
        if is_plan {
            break;
        }
    }
    section.reversed()
}

fn steps(text: &str) -> usize {
    let is_step = |line: &&str| {
        let line = line.trim_start_matches([' ', '#', '*']);
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        line.starts_with("- ")
            || (after_number.len() < line.len() && after_number.starts_with(['.', ')', '、']))
    };
    text.lines().filter(is_step).count()
}

pub(super) fn skills(past: Past, budget: Tokens) -> Section {
    let loaded = past.branch.sources(0..past.cut).rev().filter(|item| !past.is_forgotten(item.pos));
    let mut seen = HashSet::default();
    let skills: Vec<_> =
        loaded.filter_map(skill).filter(|(_, title, _)| seen.insert(title.clone())).collect();
    let mut section = Section::new("Skills that the user loaded", budget);
    for (index, (item, title, text)) in skills.iter().enumerate() {
        let notes_to_come = FRAME.times((skills.len() - index + 1) as f64);
        let fits = past.branch.source_tokens(item.pos) + notes_to_come <= section.left();
        if !(fits && section.push(format!("[{}] {title}:\n{}", item.id, fenced(text)))) {
            section.push(format!("[{}] {title}: not shown; read it again before you rely on it.", item.id));
        }
    }
    section.reversed()
}

fn skill(item: Item<'_>) -> Option<(Item<'_>, String, String)> {
    match item.role {
        Role::User => {
            let text = item.content.text();
            let skill = Skill::read(&text)?;
            Some((item, one_line(skill.tag, 300), skill.whole[skill.tag.len()..].trim().to_owned()))
        }
        Role::Injected { kind } if kind == SKILL_MESSAGE => {
            let text = item.content.text().into_owned();
            Some((item, one_line(text.lines().next()?, 200), text))
        }
        _ => None,
    }
}
