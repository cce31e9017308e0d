//! What steers the work without being the person's words: the plan they answered, and skills.

use foldhash::HashSet;
use om_session::{Item, Pos, Role, Skill};
use om_text::{fenced, fit, gist, masked};
use om_tokens::Tokens;

use super::Past;
use super::section::Section;
use crate::action::actions;

/// A prompt this short may mean nothing without the reply before it: "do option 2".
const SHORT_PROMPT: Tokens = Tokens(120);
/// How many prompts ago a plan is still quoted, and at what length. An older one is only named.
const PLAN_PROMPTS: usize = 6;
const PLAN_TOKENS: Tokens = Tokens(1_200);
/// How far back plans are sought: how many, in prompts and in entries.
const PLANS: usize = 3;
const PROMPTS: usize = 30;
const PLAN_REACH: usize = 3_000;
const PLAN_STEPS: usize = 3;
/// The label and fence around a quoted reply.
const FRAME: Tokens = Tokens(40);

/// Adds to `quoted` each reply that it gives.
pub(super) fn plan(past: Past, quoted: &mut Vec<Pos>, budget: Tokens) -> Section {
    let Past { branch, cut, .. } = past;
    let start = branch.len().saturating_sub(PLAN_REACH);
    let prompts = branch.sources(start..branch.len()).rev().filter(|item| *item.role == Role::User);
    let prompts: Vec<_> = prompts.take(PROMPTS + 1).map(|item| item.pos).collect();
    let mut section = Section::new("Your replies that the user answered", budget);
    let mut plans = 0;
    for (age, &prompt) in prompts.iter().take(PROMPTS).enumerate() {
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
            let label = format!("[{}], answered by [{}]", reply.id, branch.entry(prompt).id);
            let most =
                if age == 0 { section.left() } else { section.left().min(PLAN_TOKENS - section.tokens()) };
            let is_recent = age < PLAN_PROMPTS && plans == 0 && most > FRAME + FRAME;
            if is_recent && section.push(format!("{label}:\n{}", fenced(&fit(&text, most - FRAME)))) {
                quoted.push(reply.pos);
            } else {
                section.push(format!("{label}, not shown: {}", gist(&text, 80)));
            }
        }
        plans += usize::from(is_plan);
        if plans == PLANS {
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
    let mut section = Section::new("Skills and files that the user loaded", budget);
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
    let text = (*item.role == Role::User).then(|| item.content.text())?;
    let skill = Skill::read(&text)?;
    Some((item, gist(skill.tag, 300), masked(skill.whole.strip_prefix(skill.tag)?.trim()).into_owned()))
}
