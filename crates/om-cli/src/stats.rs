//! `throughline stats`: the analytics store, read only.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::tz::TimeZone;
use om_display::dollars;
use om_engine::{SavingKind, Tokens};
use pcn_analytics::{Event, Scope, Store, Totals};
use serde_json::{Value, json};

use crate::args::Place;
use crate::locate::Located;
use crate::output::Output;
use crate::terminal::{cell, row, section, table};
use crate::{read, terminal};

/// How many events are listed under "Recent".
const RECENT: usize = 8;
const LABEL_WIDTH: usize = 30;
const TOOL_WIDTH: usize = 24;
/// How many of the latest events are searched for those to list. Most are requests, which keep nothing out.
const EVENTS_SEARCHED: u32 = 1_000;

struct Stats {
    store: String,
    latest_session: Option<Totals>,
    project: Totals,
    lifetime: Totals,
    recent: Vec<Event>,
}

pub fn run(place: &Place, json: bool) -> Result<Output> {
    let Located { places, latest, .. } = Located::find(place)?;
    let loaded = places.load_settings();
    loaded.problems.iter().for_each(|problem| terminal::warn(&problem.to_string()));
    let store = Store::open_read_only(&places.store(&loaded.settings))?;
    let project = places.project.display().to_string();
    let session = latest.as_deref().and_then(read::header);
    let events = store.latest(Scope::Project(&project), EVENTS_SEARCHED)?.into_iter();
    let stats = Stats {
        store: store.path().display().to_string(),
        latest_session: session.map(|header| store.totals(Scope::Session(&header.id))).transpose()?,
        project: store.totals(Scope::Project(&project))?,
        lifetime: store.totals(Scope::Lifetime)?,
        recent: events.filter(|event| event.kept_out > Tokens::ZERO).take(RECENT).collect(),
    };
    if json { Output::json(&stats.json()) } else { Ok(Output::text(stats.text())) }
}

/// The label for a kind's key in the store. A key that this version does not know is shown as it is.
fn label(key: &str) -> String {
    SavingKind::from_key(key).map_or_else(|| cell(key, LABEL_WIDTH), |kind| kind.to_string())
}

impl Stats {
    fn json(&self) -> Value {
        let event =
            |it: &Event| json!({"at": it.at, "kind": it.kind, "tool": it.tool, "keptOut": it.kept_out});
        json!({
            "store": self.store,
            "latestSession": self.latest_session,
            "project": self.project,
            "lifetime": self.lifetime,
            "recent": self.recent.iter().map(event).collect::<Value>(),
        })
    }

    fn text(&self) -> String {
        let scopes = [
            ("Latest session", self.latest_session.as_ref()),
            ("This project", Some(&self.project)),
            ("The whole store", Some(&self.lifetime)),
        ];
        let scopes = scopes.into_iter().filter_map(|(name, totals)| {
            let Totals { all, by_kind } = totals?;
            let [requests, compactions, workers, refetches] =
                [SavingKind::Request, SavingKind::Compaction, SavingKind::Worker, SavingKind::Refetch]
                    .map(|kind| by_kind.get(kind.key()).copied().unwrap_or_default());
            let [workers, refetches] = [workers, refetches].map(|cost| dollars(-cost.dollars_saved));
            let saved = dollars(all.dollars_saved);
            Some(row(&[
                &name,
                &requests.events,
                &compactions.events,
                &all.kept_out,
                &workers,
                &refetches,
                &saved,
            ]))
        });
        let header = ["", "Requests", "Compactions", "Kept out", "Workers", "Refetched", "Net saving"];
        let mut sections = vec![section("Savings, at API prices", &table("<>>>>>>", &header, scopes))];

        let mut kinds: Vec<_> =
            self.project.by_kind.iter().filter(|(_, sum)| sum.kept_out > Tokens::ZERO).collect();
        kinds.sort_by_key(|(_, sum)| Reverse(sum.kept_out));
        if !kinds.is_empty() {
            let rows = kinds.iter().map(|(kind, sum)| row(&[&label(kind), &sum.events, &sum.kept_out]));
            sections
                .push(section("Kept out in this project", &table("<>>", &["By", "Times", "Tokens"], rows)));
        }
        if !self.recent.is_empty() {
            let rows = self.recent.iter().map(|event| {
                let when = TimeZone::system().to_datetime(event.at).strftime("%Y-%m-%d %H:%M");
                let tool = cell(event.tool.as_deref().unwrap_or_default(), TOOL_WIDTH);
                row(&[&when, &label(&event.kind), &tool, &event.kept_out])
            });
            sections.push(section("Recent", &table("<<<>", &["When", "By", "Tool", "Tokens"], rows)));
        }
        sections.push(format!("From {}", om_text::printable(&self.store)));
        sections.join("\n\n")
    }
}
