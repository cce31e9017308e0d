//! The person's own words, which outrank everything else.
//!
//! No list of keywords can tell a rule from a remark, so every message is kept for as long as they all
//! fit. Once some are left out, those before the last gap go under a warning, since a missing message may
//! have revoked them.

use om_session::Role;
use om_tokens::Tokens;

use super::given::{Given, Origin, SHORT};
use super::older::{self, Subjects};
use super::past::Past;
use super::section::Section;
use crate::prompt;
use crate::room::fair_share;

/// The most that the messages other than the task may take: about 200 ordinary prompts.
const MOST_BESIDE_TASK: Tokens = Tokens(6_000);
/// Long messages are clipped down to this size before any message is left out.
const STUB: Tokens = Tokens(60);
/// The headings and the note on what was left out.
const HEADINGS: Tokens = Tokens(140);
/// However many other messages there are, the task may take this share of the budget.
const TASK_SHARE: f64 = 0.4;
/// When not all fit, the newest messages take this share, and chosen older ones the rest.
const NEWEST_SHARE: f64 = 0.5;

/// The person's pins, oldest first. The newest get the room first, and one that does not fit shows its id.
pub(super) fn pins(past: &Past, budget: Tokens) -> Section {
    let mut section = Section::new("Pinned by the user", budget);
    for pin in past.ledger.pins().rev() {
        if !section.push(format!("[{}] {}", pin.id, pin.text)) {
            section.push(format!("[{}] (too long to show here: recall it)", pin.id));
        }
    }
    section.reversed()
}

/// The tokens needed to show the task's messages unclipped.
pub(super) fn task_tokens(all: &[Given]) -> Tokens {
    all.iter().filter(|given| given.is_task).map(|given| given.tokens + given.frame).sum()
}

/// The person's messages, `all` from [`collect`](super::given::collect), under up to three headings: the
/// latest, if it is still unanswered; the oldest, which messages that were left out may have changed; and the
/// rest, which stand.
pub(super) fn render(past: &Past, all: &[Given], budget: Tokens) -> Section {
    let allowed = allot(past, all, budget - HEADINGS);
    // Each message that is shown, with the most tokens that its text may take.
    let mut shown: Vec<_> =
        all.iter().zip(&allowed).filter_map(|(given, most)| Some((given, (*most)?))).collect();
    let hidden: Vec<_> =
        all.iter().zip(&allowed).filter(|(_, most)| most.is_none()).map(|(given, _)| given.pos).collect();

    // Clipping must not hide the one sentence that revokes a rule.
    let is_clipped = |(given, most): &(&Given, Tokens)| given.tokens > *most && given.origin == Origin::Typed;
    let subjects = shown.iter().any(is_clipped).then(|| Subjects::of(&shown));

    let mut section = Section::new("", budget);
    let mut add = |heading: &str, messages: &[(&Given, Tokens)]| {
        let mut part = Section::new(heading, section.left());
        for message @ (given, most) in messages {
            let subjects = subjects.as_ref().filter(|_| is_clipped(message));
            let wanted = subjects.map(|subjects| subjects.related_sentences(given)).unwrap_or_default();
            part.push(given.line(*most, &wanted));
        }
        section.nest(part);
    };
    let newer_in_view = past
        .branch
        .sources(past.cut..past.branch.len())
        .any(|item| *item.role == Role::User || prompt::starts_a_run(past.branch, &item));
    let latest = shown.iter().rposition(|(given, _)| given.origin != Origin::Answered);
    // The latest prompt gets its own heading if it belongs to this run and the tail holds no newer one.
    if let Some(index) = latest
        && let (prompt, _) = shown[index]
        && prompt.pos >= past.run_start
        && !newer_in_view
    {
        let heading = match prompt.origin {
            Origin::Sent(_) => "The current task",
            _ => "The user's latest message",
        };
        add(heading, &shown.split_off(index));
    }
    let before_gap = shown.partition_point(|(given, _)| Some(&given.pos) < hidden.last());
    if let (Some(&first), Some(&last)) = (hidden.first(), hidden.last()) {
        let heading = format!(
            "Some of the user's oldest messages\n{} others within [{}] did not fit, and may have changed these. \
             Search for a rule's subject before you act on it.",
            hidden.len(),
            past.span(first, last),
        );
        add(&heading, &shown[..before_gap]);
    }
    let caution = if shown[before_gap..].iter().any(is_clipped) {
        ", which a clipped one may do: recall it"
    } else {
        ""
    };
    add(
        &format!("The user's earlier messages, oldest first (rules stand until revoked{caution})"),
        &shown[before_gap..],
    );
    section
}

/// Divides `budget` among `all`. Returns, for each message, the most tokens that its text may take, or `None`
/// to leave it out.
///
/// The task is served first. If the others all fit at their least size, short ones stay whole and long ones
/// share the rest. If not, the newest take `NEWEST_SHARE`, and [`older::choose`] fills what is left.
fn allot(past: &Past, all: &[Given], budget: Tokens) -> Vec<Option<Tokens>> {
    let mut allowed = vec![None; all.len()];
    let least = |index: usize| if all[index].tokens <= SHORT { all[index].tokens } else { STUB };
    let cost = |index: usize| least(index) + all[index].frame;
    let (task, others): (Vec<_>, Vec<_>) = (0..all.len()).partition(|&index| all[index].is_task);
    let others_need: Tokens = others.iter().map(|&index| cost(index)).sum();

    // The task gets what the others leave at their least size, and never less than `TASK_SHARE`.
    let for_task = (budget - others_need.min(MOST_BESIDE_TASK)).max(budget.times(TASK_SHARE));
    let task_took = share_out(all, &task, for_task, &mut allowed);
    let mut left = (budget - task_took).min(MOST_BESIDE_TASK);
    if others_need <= left {
        let (short, long): (Vec<_>, Vec<_>) = others.iter().partition(|&&index| all[index].tokens <= SHORT);
        left -= share_out(all, &short, left, &mut allowed);
        share_out(all, &long, left, &mut allowed);
        return allowed;
    }

    let for_older = left.times(1.0 - NEWEST_SHARE);
    let mut older = others;
    while let Some(index) = older.pop_if(|index| cost(*index) + for_older <= left) {
        left -= cost(index);
        allowed[index] = Some(least(index));
    }
    for index in older::choose(past, all, &older, cost, left) {
        allowed[index] = Some(least(index));
    }
    allowed
}

/// Shares `budget` among the messages at `indices`, by clipping the longest to one common size. Writes each
/// one's tokens to `allowed`, and returns their total with their labels.
fn share_out(all: &[Given], indices: &[usize], budget: Tokens, allowed: &mut [Option<Tokens>]) -> Tokens {
    let frames: Tokens = indices.iter().map(|&index| all[index].frame).sum();
    let cap = fair_share(indices.iter().map(|&index| all[index].tokens).collect(), budget - frames);
    let mut used = frames;
    for &index in indices {
        let most = all[index].tokens.min(cap);
        allowed[index] = Some(most);
        used += most;
    }
    used
}
