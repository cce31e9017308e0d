//! The engine's state in words, shared by the commands, the doctor and the dashboard.

use om_engine::{Engine, LaneStatus, Pause, Status, Tokens};

/// The settings and commands that have turned something off, each as the person would know it.
pub(crate) fn switches(engine: &Engine) -> Vec<String> {
    let memory = &engine.settings().memory;
    let workers = (memory.workers == Some(false)).then_some(Pause::WorkersOff);
    let pauses = engine.triggers_paused().into_iter().chain(workers).map(|pause| pause.to_string());
    let thrift = (!memory.thrift).then(|| "thrift: false".into());
    let shaping = (!engine.host.shaping).then(|| "/pcn disable".into());
    let limits = (!engine.host.limits.is_empty()).then(|| "limited by the host: /throughline doctor".into());
    pauses.chain(thrift).chain(shaping).chain(limits).collect()
}

/// What the workers are doing.
pub(crate) fn workers(engine: &Engine, status: &Status) -> String {
    let LaneStatus { running, paused_until, last_errors, .. } = &status.lane;
    match (running, status.workers_paused, paused_until) {
        (Some(worker), ..) => format!("{worker} running"),
        (_, Some(Pause::SpendingCap), _) => "paused at their spending cap".into(),
        (_, Some(pause), _) => format!("off ({pause})"),
        (_, _, Some(until)) => {
            let until = until.to_zoned_datetime(engine.host.time_zone.clone());
            let state = if last_errors.is_empty() { "paused" } else { "failing, paused" };
            format!("{state} until {}", until.strftime("%a %H:%M"))
        }
        _ if !last_errors.is_empty() => "failing".into(),
        _ => "idle".into(),
    }
}

/// The model that the workers would ask now, or each one's if they differ.
pub(crate) fn worker_models(status: &Status) -> String {
    match &status.lane.models[..] {
        [(_, first), rest @ ..] if rest.iter().all(|(_, model)| model == first) => first.to_string(),
        models => Vec::from_iter(models.iter().map(|(worker, model)| format!("{worker} {model}"))).join(", "),
    }
}

/// How the observer gets to see the conversation.
pub(crate) fn observer(status: &Status) -> String {
    match &status.lane.forks_stopped {
        Some(cause) => format!("reads a transcript, because its forks kept failing: {cause}"),
        None if status.lane.forks => "forks the agent's request".into(),
        None => "reads a transcript".into(),
    }
}

/// The limit that will force the next compaction, and how far off it is.
pub(crate) fn next_compaction(status: &Status) -> String {
    match status.next {
        Err(pause) => format!("none ({pause})"),
        Ok(limit) if limit.distance() == Tokens::ZERO => {
            format!("{}: reached ({} of {})", limit.reason, limit.now, limit.at)
        }
        Ok(limit) => {
            let sooner = if status.own_threshold {
                ""
            } else if status.thrift {
                ", or sooner by thrift"
            } else {
                ", or sooner between runs"
            };
            format!(
                "{}, in {} tokens ({} of {}){sooner}",
                limit.reason,
                limit.distance(),
                limit.now,
                limit.at
            )
        }
    }
}

/// Rows of a label and its value, with the values aligned.
pub(crate) fn table(title: &str, rows: &[(&str, String)]) -> String {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    rows.iter().fold(title.to_owned(), |text, (label, value)| format!("{text}\n  {label:width$}  {value}"))
}

pub(crate) fn list_or_none(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

pub(crate) fn usage(command: &str, arguments: &[&str]) -> String {
    format!("Usage: /{command} [{}]", arguments.join(" | "))
}
