//! A replay's report for the terminal. It ends with the verdict, since the end is what stays on the screen.

use console::style;
use jiff::tz::TimeZone;
use om_display::{Chart, Palette, Sample, Series, counted, dollars};
use om_text::printable;

use super::report::{BARE, Charge, OURS, Replay, Report, Request};
use crate::args::ReplayArgs;
use crate::terminal::{self, INDENT, cell, paragraph, row, section, table};

const CHART_ROWS: usize = 13;
/// Without `--full`, these three limit how much is listed.
const SESSIONS_LISTED: usize = 10;
const COMPACTIONS_LISTED: usize = 8;
const SUMMARY_LINES: usize = 12;
/// The columns that a session's figures take of its row; its name gets the rest.
const FIGURES_WIDTH: usize = 48;
const MIN_NAME_WIDTH: usize = 12;
/// The columns of an assumption's subject, such as "Bare host", with its indent.
const SUBJECT_WIDTH: usize = 11;

pub fn report(report: &Report, args: &ReplayArgs) -> String {
    let most = |usual: usize| if args.full { usize::MAX } else { usual };
    let title = style(printable(&format!("Replay of {}", report.subject())).into_owned()).bold().to_string();
    let mut parts = vec![title, section("Assumed", &assumptions(report))];
    match &*report.sessions {
        [only] => {
            parts.extend(only.last_summary.as_deref().map(|text| summary(text, most(SUMMARY_LINES))));
            parts.extend(compactions(only, most(COMPACTIONS_LISTED)));
            parts.push(section("Context of each request", &chart(&only.requests)));
        }
        _ => {
            let costliest = report.costliest();
            parts.push(sessions(&costliest, most(SESSIONS_LISTED)));
            parts.push(section("Context of each request in the costliest", &chart(&costliest[0].requests)));
        }
    }
    let totals = &report.totals;
    parts.push(table("<>>", &["", BARE, OURS], totals.comparison().into_iter().map(Vec::from)));

    let verdict = style(totals.verdict()).bold();
    let mut ending =
        vec![format!("{INDENT}{}", if totals.is_loss() { verdict.yellow() } else { verdict.green() })];
    let mut notes = report.notes();
    if args.paths.is_empty() {
        notes.push("The sample is made up. Try yours: throughline replay ~/.pi/agent/sessions".into());
    }
    notes.extend(args.html.as_ref().map(|page| format!("Wrote {}", page.display())));
    ending.extend(notes.iter().map(|note| paragraph(note)));
    parts.push(ending.join("\n"));
    parts.join("\n\n")
}

fn assumptions(report: &Report) -> String {
    let room = terminal::width() - SUBJECT_WIDTH - INDENT.len();
    let rows = report.assumptions.iter().map(|(subject, text)| row(&[subject, &textwrap::fill(text, room)]));
    table("<<", &[], rows)
}

fn chart(requests: &[Request]) -> String {
    let sample = |charge: Charge| Sample { tokens: charge.context, compacted: charge.compacted };
    let (ours, bare): (Vec<_>, Vec<_>) =
        requests.iter().map(|request| (sample(request.throughline), sample(request.bare))).unzip();
    let chart = Chart {
        series: Series { name: OURS, samples: &ours },
        baseline: Some(Series { name: BARE, samples: &bare }),
    };
    let palette = if console::colors_enabled() { Palette::ansi() } else { Palette::default() };
    let lines = chart.render(terminal::width() - INDENT.len(), CHART_ROWS, &palette);
    lines.iter().map(|line| format!("{INDENT}{}\n", line.trim_end())).collect()
}

fn compactions(session: &Replay, most: usize) -> Option<String> {
    let zone = TimeZone::system();
    let rows = session.compactions.iter().take(most).map(|it| {
        row(&[&it.request, &zone.to_datetime(it.at).strftime("%a %H:%M"), &it.before, &it.after, &it.reason])
    });
    let body = table("><>><", &["Request", "Time", "Before", "After", "Reason"], rows);
    let count = session.compactions.len();
    (count > 0).then(|| section("Compactions", &(body + &more(count, most, "compaction"))))
}

fn sessions(costliest: &[&Replay], most: usize) -> String {
    let room = terminal::width().saturating_sub(FIGURES_WIDTH).max(MIN_NAME_WIDTH);
    let rows = costliest.iter().take(most).map(|session| {
        let totals = &session.totals;
        let name = cell(session.label(), room);
        row(&[
            &name,
            &totals.requests,
            &dollars(totals.bare.total),
            &dollars(totals.throughline.total),
            &totals.change(),
        ])
    });
    let body = table("<>>>>", &["First prompt", "Requests", BARE, OURS, ""], rows);
    section("Sessions, costliest first", &(body + &more(costliest.len(), most, "session")))
}

/// The section that quotes a summary: whole if `most` is `usize::MAX`, and otherwise its first `most` lines,
/// each cut to the terminal's width.
fn summary(text: &str, most: usize) -> String {
    let text = printable(text);
    let whole = most == usize::MAX;
    // The first paragraph is the same in every summary, so an excerpt skips it.
    let text = if whole { &*text } else { text.split_once("\n\n").map_or(&*text, |(_, rest)| rest) };
    let lines: Vec<_> = text.lines().filter(|line| whole || !line.is_empty()).collect();
    let room = terminal::width() - 2 * INDENT.len();
    let quoted = lines.iter().take(most).map(|line| {
        let line = if whole { (*line).to_owned() } else { cell(line, room) };
        format!("{INDENT}{} {line}", style('│').dim())
    });
    let body = quoted.collect::<Vec<_>>().join("\n") + &more(lines.len(), most, "line");
    section("The last summary, as the agent would get it", &body)
}

/// A line that says how many of `count` items were not `shown`; empty if all were.
fn more(count: usize, shown: usize, noun: &str) -> String {
    match count.saturating_sub(shown) {
        0 => String::new(),
        rest => {
            let rest = counted(rest as u64, &format!("more {noun}"));
            format!("\n{INDENT}{}", style(format!("… {rest} with --full")).dim())
        }
    }
}
