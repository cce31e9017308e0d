//! `/om:status`, `/om:view`, `/om:pin` and `/om:forget`.

use std::collections::HashSet;

use jiff::Timestamp;
use om_display::{counted, dollars};
use om_engine::{Engine, MemoryId, Projection, Removal, Savings, Tokens};
use om_text::{bare_id, printable};

use crate::words::{self, list_or_none, table, usage};
use crate::{Action, App, project};

pub(super) const VIEW_ARGUMENTS: &[&str] = &["full"];

pub(super) fn status(app: &mut App, _: &str, now: Timestamp) -> Result<String, String> {
    let status = app.engine.status(now);
    let Savings { workers, worker_requests, .. } = *app.engine.savings();
    let engine = &app.engine;
    let ledger = engine.ledger();
    let memory = &engine.settings().memory;
    let counts = ledger.counts();
    let active = ledger.full(engine.branch());
    let visible = ledger.visible();
    let observation_ids = |memory: &Projection| memory.observations.iter().map(|one| one.id).collect();
    let reflection_ids = |memory: &Projection| memory.reflections.iter().map(|one| one.id).collect();
    let observation_drift = drift(&observation_ids(&active), &observation_ids(&visible));
    let reflection_drift = drift(&reflection_ids(&active), &reflection_ids(&visible));
    let cost = if engine.model.prices.are_known() {
        format!(", {} at API prices", dollars(workers))
    } else {
        String::new()
    };
    let next_observation = if status.lane.waits_for_cut {
        format!("before the next compaction; {} tokens are new", status.lane.to_observe)
    } else {
        progress(status.lane.to_observe, status.observe_after)
    };
    let mut rows = vec![
        (
            "Observations",
            format!(
                "{} recorded, {} dropped, {} active, {} visible (drift {observation_drift})",
                counts.observations,
                counts.dropped,
                active.observations.len(),
                visible.observations.len(),
            ),
        ),
        (
            "Reflections",
            format!(
                "{} recorded, {} visible (drift {reflection_drift})",
                counts.reflections,
                visible.reflections.len()
            ),
        ),
        ("Pins", ledger.pins().count().to_string()),
        ("Visible pool", progress(visible.observation_tokens(), memory.observations_pool_max_tokens)),
        (
            "Active pool",
            format!("{} (the dropper's target)", progress(active.observation_tokens(), engine.pool_target())),
        ),
        ("Observer", words::observer(&status)),
        ("Next observation", next_observation),
        ("Next reflection", progress(status.lane.to_reflect, status.reflect_after)),
        ("Next compaction", words::next_compaction(&status)),
        ("Dropper", status.lane.dropper.clone()),
        (
            "Workers",
            format!("{}; {}{cost}", words::workers(engine, &status), counted(worker_requests, "request")),
        ),
        ("Switches", list_or_none(&words::switches(engine))),
    ];
    rows.extend(
        status.lane.last_errors.iter().map(|(worker, error)| ("Last error", format!("{worker}: {error}"))),
    );
    Ok(table("Throughline memory", &rows))
}

fn progress(now: Tokens, limit: Tokens) -> String {
    format!("{now} of {limit} tokens")
}

/// How the `active` memories differ from the `visible` ones, which the latest summary shows. `+8 -2` means
/// that eight are active but not visible yet, and two are visible but no longer active.
fn drift(active: &HashSet<MemoryId>, visible: &HashSet<MemoryId>) -> String {
    format!("+{} -{}", active.difference(visible).count(), visible.difference(active).count())
}

pub(super) fn view(app: &mut App, args: &str, _: Timestamp) -> Result<String, String> {
    let full = match args {
        "" | "visible" => false,
        "full" => true,
        _ => return Err(usage("om:view", VIEW_ARGUMENTS)),
    };
    let text = printable(&app.engine.memory_text(full)).into_owned();
    // Without any memory the text is a single sentence, which should not overwrite the person's clipboard.
    let has_memory = text.contains('\n');
    if has_memory {
        app.outbox.push(Action::Copy(text.clone()));
    }
    Ok(text)
}

pub(super) fn pin(app: &mut App, args: &str, _: Timestamp) -> Result<String, String> {
    if args.is_empty() {
        return Err("Usage: /om:pin <text>".into());
    }
    let size = om_tokens::count(args);
    let room = app.engine.pin_room();
    if size > room {
        return Err(format!(
            "Not pinned: it is {size} tokens, and there is room for {room}. Put it in a file and pin the path, or \
             /om:forget an older pin."
        ));
    }
    app.store(Engine::pin(args));
    Ok("Pinned. It will stand word for word in every summary from the next compaction on. /om:view shows its id.".into())
}

pub(super) fn forget(app: &mut App, args: &str, _: Timestamp) -> Result<String, String> {
    if args.is_empty() {
        return Err("Usage: /om:forget <id>".into());
    }
    // The id may be that of an item of project memory, or else of something on this branch.
    if let Some(answer) = project::commands::forget(app, args) {
        return answer;
    }
    let entry = app.engine.forget(args).map_err(|error| format!("Not forgotten: {error}."))?;
    let removal = app.engine.removal(args);
    app.store(entry);
    Ok(forgotten(args, &removal))
}

/// The answer to `/om:forget`. It names what else was removed by id alone, since any of that may repeat the
/// forgotten text.
fn forgotten(id: &str, removal: &Removal) -> String {
    fn listed(title: &str, ids: &[impl ToString]) -> Option<String> {
        let ids: Vec<_> = ids.iter().map(ToString::to_string).collect();
        (!ids.is_empty()).then(|| format!("\n{title}: {}", ids.join(", ")))
    }
    let others = [
        listed("Also removed, as observations that cite it", &removal.observations),
        listed("Also removed, as reflections that rest on it", &removal.reflections),
        removal.notes.then(|| "\nAlso removed: the notes on the work in hand".into()),
        listed("Its text is also taken out of", &removal.repeats),
    ];
    let others: String = others.into_iter().flatten().collect();
    format!("Forgotten: {}. It leaves the agent's view before the next request.{others}", bare_id(id))
}
