//! `/autocompact`.

use jiff::Timestamp;
use om_engine::{Cache, Engine, Reason, Status, Tokens};

use super::{Output, list_or_none, table, usage};
use crate::Extension;

pub(super) fn run(extension: &mut Extension, args: &str, now: Timestamp) -> Output {
    match args {
        "" | "status" => Ok(status(extension, now)),
        "now" if extension.engine.is_running() => {
            Err("The agent is working, and a compaction now would abort it. Try again when it has finished."
                .into())
        }
        "now" => match extension.ask_to_compact(Reason::Manual.into(), now) {
            true => Ok(String::new()),
            false => Err("There is nothing to compact yet.".into()),
        },
        "on" if extension.engine.settings().memory.passive => {
            Err("Automatic compaction stays off while `passive` is set.".into())
        }
        "on" | "off" => {
            extension.append(Engine::autocompact(args == "on"));
            Ok(format!("Automatic compaction is {args} for this session."))
        }
        _ => Err(usage("autocompact")),
    }
}

fn status(extension: &mut Extension, now: Timestamp) -> String {
    let status = extension.engine.status(now);
    let window = extension.engine.model.window;
    let share = match window {
        Tokens::ZERO => String::new(),
        _ => format!(" of {window} ({:.0}%)", 100.0 * status.context.as_f64() / window.as_f64()),
    };
    let policy = match (status.own_threshold, status.thrift) {
        (true, _) => "your threshold, in place of the defaults and thrift",
        (_, true) => "thrift, within the default thresholds",
        _ if extension.engine.settings().memory.thrift => {
            "the default thresholds (thrift needs a model with prices)"
        }
        _ => "the default thresholds",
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
        ("Next", next(&status)),
        ("Policy", policy.into()),
        ("Cache", cache.into()),
        ("Switches", list_or_none(&extension.switches())),
    ];
    if status.percentage_dormant {
        rows.push(("Percentage", "dormant, since the host's own compaction is on".into()));
    }
    table(
        if status.next.is_ok() { "Automatic compaction is active" } else { "Automatic compaction is off" },
        &rows,
    )
}

/// What will trigger next, and how far off it is.
pub(super) fn next(status: &Status) -> String {
    match status.next {
        Err(pause) => format!("none ({pause})"),
        Ok(limit) if limit.distance() == Tokens::ZERO => {
            format!("{}: reached ({} of {})", limit.reason, limit.now, limit.at)
        }
        Ok(limit) => {
            format!("{}, in {} tokens ({} of {})", limit.reason, limit.distance(), limit.now, limit.at)
        }
    }
}
