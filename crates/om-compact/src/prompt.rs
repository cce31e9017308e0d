//! What the agent was asked to do, and where the run that does it began.

use std::borrow::Cow;

use om_session::{Branch, Item, Pos, Role, Skill, Stop};

/// The text that the person typed in `item`, without any skill that the host expanded into it. `None` if that
/// is blank, or `item` is not the person's.
pub(crate) fn words<'a>(item: &Item<'a>) -> Option<Cow<'a, str>> {
    if *item.role != Role::User {
        return None;
    }
    let text = item.content.text();
    let own = Skill::read(&text).map(|skill| skill.words.to_owned());
    Some(own.map_or(text, Cow::Owned)).filter(|text| !text.trim().is_empty())
}

/// Whether `item` is a reply that ends its run by answering, and not by failing or being cancelled. One that
/// was cut off counts once the person has taken it up, since until then it may be tried again.
pub(crate) fn is_final_reply(branch: &Branch, item: &Item) -> bool {
    let is_taken_up = || {
        let next = branch.sources(item.pos + 1..branch.len()).find(is_dialogue);
        next.is_some_and(|next| *next.role == Role::User)
    };
    let ends_well = |stop: Stop| !stop.is_unfinished() || (stop == Stop::Length && is_taken_up());
    item.content.calls().next().is_none() && item.reply().is_some_and(|reply| ends_well(reply.stop))
}

fn is_dialogue(item: &Item) -> bool {
    matches!(item.role, Role::User | Role::Assistant(_))
}

/// The first position after the latest final reply. Whatever was asked from there on is not answered yet.
pub(crate) fn run_start(branch: &Branch) -> Pos {
    let mut replies = branch.replies().iter().rev().filter_map(|&pos| branch.source(pos));
    replies.find(|reply| is_final_reply(branch, reply)).map_or(0, |reply| reply.pos + 1)
}

/// The kind of `item`, if it is a message that the host or another extension injected.
pub(crate) fn foreign_kind<'a>(item: &Item<'a>) -> Option<&'a str> {
    match item.role {
        Role::Injected { kind } if !item.role.is_ours() => Some(kind),
        _ => None,
    }
}

/// Whether `item` is an extension's message that started a run, such as a goal or an approved plan: the
/// agent was idle before it, and answered it with no prompt from the person.
pub(crate) fn starts_a_run(branch: &Branch, item: &Item) -> bool {
    let was_idle = || {
        branch.sources(0..item.pos).rfind(is_dialogue).is_none_or(|before| {
            let has_calls = before.content.calls().next().is_some();
            before.reply().is_some_and(|reply| reply.stop.is_failure() || !has_calls)
        })
    };
    let agent_speaks_next = || {
        let next = branch.sources(item.pos..branch.len()).find(is_dialogue);
        next.is_none_or(|next| next.reply().is_some())
    };
    foreign_kind(item).is_some() && was_idle() && agent_speaks_next()
}
