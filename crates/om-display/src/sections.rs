//! What each part of the overlay says.

use std::cmp::Reverse;

use om_tokens::Tokens;

use crate::figures::{age, counted, dollars, is_loss, percent};
use crate::frame::Section;
use crate::line::{Line, clean};
use crate::palette::Role;
use crate::{Choice, Dashboard, Impact, LastCompaction, Money, Stored};

/// As in `Switches` and two spaces.
const LABEL_WIDTH: usize = 10;
/// As in `123.4k`.
const FIGURE_WIDTH: usize = 6;
/// As in `59m` and a space.
const AGE_WIDTH: usize = 4;
/// A list narrower than this has no room for bars or ages.
const ROOMY_WIDTH: usize = 32;
/// The least space between two items in a row.
const GAP: usize = 2;
/// As in `Kept` and two spaces.
const SHORT_LABEL_WIDTH: usize = 6;

/// What is going on, then the context in figures and as a gauge of the window.
pub(crate) fn context(dashboard: &Dashboard, width: usize) -> Vec<Line> {
    let Dashboard { context, trigger, .. } = *dashboard;
    let window = dashboard.window.filter(|window| *window > Tokens::ZERO);
    let mut now = labelled("Context").and(Role::Text, context);
    if let Some(window) = window {
        now = now.and(Role::Muted, format!(" of {window} · {}", percent(context.as_f64() / window.as_f64())));
    }
    let next = trigger.map(|trigger| Line::new(Role::Muted, "compacts by ").and(Role::Warning, trigger));
    let mut rows = wrapped(&dashboard.outlook, width);
    rows.extend(side_by_side(now, next, width));
    rows.extend(window.map(|window| gauge(context, trigger, window, width)));
    rows
}

/// A bar of the whole window, filled as far as `context`, with a mark where a compaction is due.
fn gauge(context: Tokens, trigger: Option<Tokens>, window: Tokens, width: usize) -> Line {
    let used = cells(context, window, width);
    let mark = trigger.filter(|at| *at <= window).map(|at| cells(at, window, width).saturating_sub(1));
    let role = if context > window { Role::Error } else { Role::Accent };
    (0..width).fold(Line::default(), |line, cell| match cell {
        _ if mark == Some(cell) => line.and(Role::Warning, '┃'),
        _ if cell < used => line.and(role, '━'),
        _ => line.and(Role::Muted, '┄'),
    })
}

/// The workers, the cache, the switches, and why there is no store.
pub(crate) fn state(dashboard: &Dashboard, width: usize) -> Vec<Line> {
    let workers = &dashboard.workers;
    let requests = Line::new(Role::Muted, format!(" · {}", counted(workers.requests, "request")));
    let doing = Line::new(if workers.troubled { Role::Warning } else { Role::Text }, clean(&workers.state));
    let doing = labelled("Workers").then(doing).clip(width.saturating_sub(requests.width())).then(requests);
    let cache = dashboard
        .cache_hit_rate
        .map(|rate| Line::new(Role::Muted, "cache hits ").and(Role::Text, percent(rate)));
    let mut rows = side_by_side(doing, cache, width);
    if !dashboard.switches.is_empty() {
        let switches: Vec<String> = dashboard.switches.iter().map(|switch| clean(switch)).collect();
        rows.push(labelled("Switches").and(Role::Warning, switches.join(" · ")));
    }
    if let Stored::Unavailable(reason) = &dashboard.stored {
        rows.push(labelled("No store").and(Role::Warning, clean(reason)));
    }
    rows
}

pub(crate) fn last_compaction(last: &LastCompaction, width: usize) -> Section {
    let mut rows = Vec::new();
    for (label, text) in [("Cut", &last.cut), ("Kept", &last.kept)] {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        let lines = wrapped(text, width.saturating_sub(SHORT_LABEL_WIDTH));
        rows.extend(
            labels
                .zip(lines)
                .map(|(label, line)| Line::new(Role::Muted, label).fit(SHORT_LABEL_WIDTH).then(line)),
        );
    }
    let when = match last.age.map(age) {
        Some(age) if age != "now" => format!(", {age} ago"),
        _ => String::new(),
    };
    titled(&format!("Last compaction{when} ({})", clean(&last.reason)), rows)
}

/// The choices, as many to a row as fit. The one in force is in brackets, so that it shows without colour.
pub(crate) fn choices(choices: &[Choice], width: usize) -> Section {
    let mut rows: Vec<Line> = Vec::new();
    for Choice { key, label, is_chosen } in choices {
        let item = if *is_chosen {
            Line::new(Role::Success, format!("[{key} {label}]"))
        } else {
            Line::new(Role::Accent, key).and(Role::Text, format!(" {label}"))
        };
        match rows.pop_if(|row| row.width() + GAP + item.width() <= width) {
            Some(row) => rows.push(row.and(Role::Text, " ".repeat(GAP)).then(item)),
            None => rows.push(item),
        }
    }
    titled("Compact (press a number)", rows)
}

pub(crate) fn kept_out(dashboard: &Dashboard, width: usize) -> Section {
    let mut rows = vec![figure("Session", Line::new(Role::Success, dashboard.kept_out), width)];
    let stored = |role: Role, [project, lifetime]: [&dyn ToString; 2]| {
        [("Project", project), ("Lifetime", lifetime)]
            .map(|(label, total)| figure(label, Line::new(role, total.to_string()), width))
    };
    match &dashboard.stored {
        Stored::Totals { project, lifetime } => rows.extend(stored(Role::Text, [project, lifetime])),
        Stored::Loading => rows.extend(stored(Role::Muted, [&'…'; 2])),
        Stored::Unavailable(_) => rows.push(Line::new(Role::Muted, "Live counters only")),
    }
    titled("Kept out", rows)
}

pub(crate) fn money(money: Money, with_parts: bool, width: usize) -> Section {
    let (label, role) = if is_loss(money.net()) { ("Net loss", Role::Error) } else { ("Net", Role::Success) };
    let mut rows = vec![figure(label, Line::new(role, dollars(money.net())), width)];
    if with_parts {
        let parts = [
            ("  Smaller context", money.gross),
            ("  Workers", -money.workers),
            ("  Lost cache", -money.lost_cache),
        ];
        let refetched = (money.refetched > 0.0).then_some(("  Fetched again", -money.refetched));
        rows.extend(
            parts
                .into_iter()
                .chain(refetched)
                .map(|(label, amount)| figure(label, Line::new(Role::Text, dollars(amount)), width)),
        );
    }
    titled("Saved at API prices", rows)
}

/// The tokens that each strategy kept out, largest first, in at most `limit` rows. The smallest share the
/// last row, so the rows still add up. `None` if there is no row to show.
pub(crate) fn strategies(totals: &[(String, Tokens)], limit: usize, width: usize) -> Option<Section> {
    let mut totals: Vec<(String, Tokens)> = totals
        .iter()
        .filter(|(_, tokens)| *tokens > Tokens::ZERO)
        .map(|(name, tokens)| (clean(name), *tokens))
        .collect();
    totals.sort_by_key(|(_, tokens)| Reverse(*tokens));
    if totals.len() > limit {
        let rest = totals.split_off(limit.checked_sub(1)?);
        totals.push((counted(rest.len() as u64, "other"), rest.iter().map(|(_, tokens)| *tokens).sum()));
    }
    let largest = totals.iter().map(|(_, tokens)| *tokens).max()?;
    let longest_name = totals.iter().map(|(name, _)| Line::new(Role::Muted, name).width()).max()?;
    let name_width = longest_name.min(width / 2);
    let rows = totals.iter().map(|(name, tokens)| {
        let mut left = Line::new(Role::Muted, name);
        if width >= ROOMY_WIDTH {
            // A space follows the name, and another the bar.
            let bar_width = width - (name_width + 1) - (FIGURE_WIDTH + 1);
            let bar = "━".repeat(cells(*tokens, largest, bar_width));
            left = left.clip(name_width).fit(name_width + 1).and(Role::Accent, bar);
        }
        left.spread(Line::new(Role::Text, tokens), width)
    });
    Some(titled("By strategy", rows.collect()))
}

pub(crate) fn recent(impacts: &[Impact], limit: usize, width: usize) -> Option<Section> {
    let shown = &impacts[..limit.min(impacts.len())];
    let with_ages = width >= ROOMY_WIDTH && shown.iter().any(|impact| impact.age.is_some());
    let rows = shown.iter().map(|impact| {
        let when = Line::new(Role::Muted, impact.age.map(age).unwrap_or_default());
        let mut left = when.fit(if with_ages { AGE_WIDTH } else { 0 }).and(Role::Text, clean(&impact.kind));
        if let Some(tool) = &impact.tool {
            left = left.and(Role::Muted, format!(" {}", clean(tool)));
        }
        left.spread(Line::new(Role::Text, impact.kept_out), width)
    });
    (!shown.is_empty()).then(|| titled("Recent", rows.collect()))
}

/// How many of `width` cells `part` fills if `whole` fills them all; at least one, unless `part` is zero.
fn cells(part: Tokens, whole: Tokens, width: usize) -> usize {
    ((part.as_f64() / whole.as_f64() * width as f64).ceil() as usize).min(width)
}

/// One row if both fit, or else one under the other.
fn side_by_side(left: Line, right: Option<Line>, width: usize) -> Vec<Line> {
    match right {
        None => vec![left],
        Some(right) if left.width() + GAP + right.width() <= width => vec![left.spread(right, width)],
        Some(right) => vec![left, labelled("").then(right)],
    }
}

fn wrapped(text: &str, width: usize) -> Vec<Line> {
    let text = clean(text);
    let lines = textwrap::wrap(&text, width.max(1)).into_iter().filter(|line| !line.is_empty());
    lines.map(|line| Line::new(Role::Text, clean(&line))).collect()
}

fn labelled(label: &str) -> Line {
    Line::new(Role::Muted, label).fit(LABEL_WIDTH)
}

/// A row with `label` at its left end and `value` at its right.
fn figure(label: &str, value: Line, width: usize) -> Line {
    Line::new(Role::Muted, label).spread(value, width)
}

fn titled(title: &str, rows: Vec<Line>) -> Section {
    Section { title: Line::new(Role::Accent, title), rows }
}
