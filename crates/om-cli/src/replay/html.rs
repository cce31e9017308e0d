//! A replay's report as one page, with no script and nothing to fetch. `maud` escapes all that it is given.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use om_display::{counted, dollars};
use om_engine::{Timestamp, Tokens};
use om_text::printable;

use super::plot::{COARSE, FINE, Plot};
use super::report::{BARE, Charge, OURS, Replay, Report, Request};
use crate::read;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// On a page of more sessions, the cheaper ones go without their summaries and lists of compactions.
const SESSIONS_IN_FULL: usize = 20;

/// Fails unless `path` is a new file, an empty one or a web page, so that a slip on the command line
/// overwrites no session.
pub fn check_target(path: &Path) -> Result<()> {
    let named_as_session = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"));
    ensure!(!named_as_session, "--html takes the page to write, and this is the name of a session");
    ensure!(!path.is_dir(), "--html takes the page to write, and this is a folder");
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "its folder does not exist");
    if path.is_file() {
        let mut start = Vec::new();
        File::open(path)?.take(DOCTYPE.0.len() as u64).read_to_end(&mut start)?;
        let is_page = start.is_empty() || start.eq_ignore_ascii_case(DOCTYPE.0.as_bytes());
        ensure!(is_page, "it exists and is not a web page, so it is left alone");
    }
    Ok(())
}

pub fn page(report: &Report) -> String {
    let totals = &report.totals;
    let skipped_lines = report.sessions.iter().flat_map(|it| read::skipped(it.name(), &it.skipped_lines));
    let skipped: Vec<_> = report.skipped_files.iter().map(ToString::to_string).chain(skipped_lines).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Throughline: replay of " (report.subject()) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    p.muted { "Replay of " (report.subject()) }
                    h1 { (totals.verdict()) }
                    @for note in report.notes() { p.muted { (note) } }
                }
                div.pair {
                    table.totals {
                        tr { td {} th.bare { (BARE) } th.ours { (OURS) } }
                        @for [name, bare, ours] in totals.comparison() {
                            tr { th { (name) } td { (bare) } td { (ours) } }
                        }
                    }
                    dl { @for (subject, text) in &report.assumptions { dt { (subject) } dd { (text) } } }
                }
                @match &*report.sessions {
                    [only] => { h2 { "Request by request" } (plots(only, FINE)) (compactions(only)) }
                    _ => (sessions(report)),
                }
                @if !skipped.is_empty() { h2 { "Skipped" } ul { @for line in skipped { li { (line) } } } }
            }
        }
    };
    printable(&page.into_string()).into_owned()
}

fn sessions(report: &Report) -> Markup {
    let mut all: Vec<_> = report.sessions.iter().flat_map(|it| &it.requests[it.inherited..]).collect();
    all.sort_by_key(|request| request.at);
    let costliest = report.costliest();
    // The cost of a full bar. It starts just above zero, since it is a divisor.
    let most =
        costliest.iter().map(|it| it.totals.bare.total.max(it.totals.throughline.total)).fold(1e-9, f64::max);
    let bar = |cost: f64| format!("width:{:.1}%", cost / most * 100.0);
    html! {
        h2 { "All requests, in the order of time" }
        (legend(/* with_marks */ false))
        (running_total(&all).draw(FINE))
        h2 { "Sessions, costliest first" }
        div.row.muted { span { "First prompt" } span.bars {} span { (BARE) } span { (OURS) } }
        @for (rank, session) in costliest.iter().enumerate() {
            @let totals = &session.totals;
            details.session open[rank == 0] {
                summary.row {
                    span { (session.label()) }
                    span.bars {
                        i.bare style=(bar(totals.bare.total)) {}
                        i.ours style=(bar(totals.throughline.total)) {}
                    }
                    span { (dollars(totals.bare.total)) }
                    span { (dollars(totals.throughline.total)) }
                    span.change.loss[totals.is_loss()] { (totals.change()) }
                }
                p.muted {
                    (time(session.requests[0].at)) " · " (counted(totals.requests, "request"))
                    " · " (session.project)
                    @if let Some(cost) = totals.recorded { " · " (dollars(cost)) " as recorded" }
                    br; (session.name())
                }
                (plots(session, COARSE))
                @if rank < SESSIONS_IN_FULL { (compactions(session)) }
            }
        }
    }
}

fn plots(session: &Replay, most_points: usize) -> Markup {
    let requests: Vec<_> = session.requests.iter().collect();
    let marks = session.compactions.iter().map(|it| {
        (it.request, format!("Before request {}: {} to {} ({})", it.request, it.before, it.after, it.reason))
    });
    let context = Plot {
        label: |tokens| Tokens(tokens as u64).to_string(),
        marks: marks.collect(),
        ..plot("Context, in tokens", &requests, |_, charge| charge.context.as_f64())
    };
    html! {
        (legend(!session.compactions.is_empty()))
        (context.draw(most_points))
        div.pair {
            (plot("Cost of each request", &requests, cost).draw(most_points))
            (running_total(&requests).draw(most_points))
        }
    }
}

/// A plot of `value` for each request on both sides, labelled in dollars.
fn plot<'a>(title: &'a str, requests: &[&Request], value: fn(&Request, Charge) -> f64) -> Plot<'a> {
    let (bare, ours) = requests.iter().map(|it| (value(it, it.bare), value(it, it.throughline))).unzip();
    Plot {
        title,
        bare,
        ours,
        label: |amount| dollars(amount).trim_end_matches(".00").into(),
        marks: Vec::new(),
    }
}

fn running_total(requests: &[&Request]) -> Plot<'static> {
    let mut plot = plot("Cost so far", requests, cost);
    for values in [&mut plot.bare, &mut plot.ours] {
        for index in 1..values.len() {
            values[index] += values[index - 1];
        }
    }
    plot
}

fn cost(request: &Request, charge: Charge) -> f64 {
    request.output + charge.input + charge.helpers
}

fn legend(with_marks: bool) -> Markup {
    html! {
        p.legend { span.bare { (BARE) } span.ours { (OURS) } @if with_marks { span.mark { "Compaction" } } }
    }
}

fn compactions(session: &Replay) -> Markup {
    html! {
        @if let Some(summary) = &session.last_summary {
            details {
                summary { (counted(session.compactions.len() as u64, "compaction")) }
                table.compactions {
                    tr { @for title in ["Request", "Time", "Before", "After", "Reason"] { th { (title) } } }
                    @for it in &session.compactions {
                        tr {
                            td { (it.request) } td { (time(it.at)) }
                            td { (it.before) } td { (it.after) } td { (it.reason) }
                        }
                    }
                }
            }
            details { summary { "The last summary, as the agent would get it" } pre { (summary) } }
        }
    }
}

fn time(at: Timestamp) -> String {
    TimeZone::system().to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string()
}
