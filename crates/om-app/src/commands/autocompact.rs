//! `/autocompact`.

use jiff::Timestamp;
use om_engine::{Cache, Engine, Event, Tokens};

use crate::App;
use crate::words::{self, list_or_none, table, usage};

pub(super) const ARGUMENTS: &[&str] = &["now", "on", "off"];

pub(super) fn run(app: &mut App, args: &str, now: Timestamp) -> Result<String, String> {
    match args {
        "" | "status" => Ok(status(app, now)),
        "now" if app.engine.is_running() => {
            Err("The agent is working, and a compaction now would abort it. Try again when it has finished."
                .into())
        }
        "now" => compact_now(app, now),
        "on" if app.engine.settings().memory.passive => {
            Err("Automatic compaction stays off while `passive` is set.".into())
        }
        "on" | "off" => {
            app.store(Engine::autocompact(args == "on"));
            Ok(format!("Automatic compaction is {args} for this session."))
        }
        _ => Err(usage("autocompact", ARGUMENTS)),
    }
}

/// Asks the host for a compaction. The answer is empty, since the person is told once the host has stored it.
fn compact_now(app: &mut App, now: Timestamp) -> Result<String, String> {
    let actions = app.engine.handle(Event::CompactNow, now);
    if actions.is_empty() {
        return Err("There is nothing to compact yet.".into());
    }
    app.outbox.answer_is_on_screen = false;
    for action in actions {
        app.pass_on(action, now);
    }
    Ok(String::new())
}

fn status(app: &mut App, now: Timestamp) -> String {
    let status = app.engine.status(now);
    let window = app.engine.model.window;
    let share = match window {
        Tokens::ZERO => String::new(),
        _ => format!(" of {window} ({:.0}%)", 100.0 * status.context.as_f64() / window.as_f64()),
    };
    let policy = if status.own_threshold {
        "your threshold, in place of the defaults and thrift"
    } else if status.thrift {
        "thrift, within the default thresholds"
    } else if app.engine.settings().memory.thrift {
        "the default thresholds (thrift is off for a local model)"
    } else {
        "the default thresholds"
    };
    let cache = match status.cache {
        Cache::Warm => "warm",
        Cache::Cold => "cold",
        Cache::Absent => "none reported",
    };
    let mut rows = vec![
        (
            "Context",
            format!("{} tokens{share}{}", status.context, if status.measured { "" } else { ", estimated" }),
        ),
        ("Next", words::next_compaction(&status)),
        ("Policy", policy.into()),
    ];
    rows.extend(status.hold.map(|hold| ("Held back", hold.to_string())));
    rows.push(("Cache", cache.into()));
    rows.push(("Switches", list_or_none(&words::switches(&app.engine))));
    if status.percentage_dormant {
        rows.push(("Percentage", "dormant, since the host's own compaction is on".into()));
    }
    table(
        if status.next.is_ok() { "Automatic compaction is active" } else { "Automatic compaction is off" },
        &rows,
    )
}
