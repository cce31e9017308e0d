use om_compact::Progress;
use om_engine::{Body, Branch, CompactionNote, Engine, Role, Timestamp, Tokens};
use om_session::{Item, Pos};
use om_tokens::count;

/// A summary that is no longer than this had room for little but its first line.
const ROOM_FOR_MORE: Tokens = Tokens(200);
/// The most of the window that the running task may take in a summary.
const TASK_SHARE: f64 = 0.6;

/// What must hold of anything that the engine asks a host to append.
pub fn may_append(engine: &Engine, body: &Body) {
    let branch = engine.branch();
    match body {
        Body::Edit(edit) => {
            let target = branch.position(edit.target.as_str()).expect("a host discards an unknown target");
            assert_eq!(branch.foreign_edit_of(target), None, "it overrides someone else's edit");
            assert!(edit.own.is_some() && edit.content.is_some());
        }
        Body::Compaction(compaction) => {
            let kept =
                compaction.first_kept.as_ref().map(|id| branch.position(id.as_str()).expect("a real id"));
            let cut = kept.unwrap_or(branch.len());
            assert!(cut >= branch.view_start(), "it brings back what was cut");
            for result in branch.view().filter(|item| item.pos >= cut && item.outcome().is_some()) {
                let call = branch.replies()[branch.turn_of(result.pos) - 1];
                assert!(call >= cut || branch.shown(call).is_none(), "it parts a call from its result");
            }
            for item in branch.sources(0..cut) {
                assert!(
                    accounts_for(branch, &compaction.summary, item.pos),
                    "{} ({:?}) has no handle in:\n{}",
                    item.id,
                    item.role,
                    compaction.summary
                );
            }
            has_true_handles(engine, &compaction.summary, cut);
            assert!(CompactionNote::of(compaction).is_some());
            // The running task stays whole on top of the summary's own budget.
            let mut progress = Progress::default();
            progress.advance(branch);
            let task = progress.task_tokens(branch, 0..cut).min(engine.model.window.times(TASK_SHARE));
            assert!(
                count(&compaction.summary) - task < engine.model.window.times(0.5),
                "the summary crowds out the work"
            );
        }
        _ => {}
    }
}

/// The first line's range accounts for everything, so this looks past it: each id in the rest names an entry,
/// and the person's latest message has an id of its own.
fn has_true_handles(engine: &Engine, summary: &str, cut: Pos) {
    let branch = engine.branch();
    let rest = summary.split_once('\n').map_or("", |(_, rest)| rest);
    let labels = rest.lines().filter_map(|line| Some(line.strip_prefix('[')?.split_once(']')?.0));
    let is_an_entrys = |id: &&str| id.len() == branch.entry(0).id.as_str().len() && id.starts_with('e');
    for id in labels.flat_map(|label| label.split("..")).filter(is_an_entrys) {
        assert!(branch.position(id).is_some(), "{id} is no entry's id");
    }
    let latest = branch.sources(0..branch.len()).rfind(|item| *item.role == Role::User);
    let is_owed = |prompt: &Item| {
        prompt.pos < cut
            && branch.foreign_edit_of(prompt.pos).is_none()
            && !engine.ledger().is_forgotten(prompt.id.as_str())
    };
    if let Some(prompt) = latest.filter(is_owed).filter(|_| count(summary) > ROOM_FOR_MORE) {
        assert!(rest.contains(prompt.id.as_str()), "the latest prompt, {}, has no handle", prompt.id);
    }
}

/// Whether `summary` lists the entry at `pos`, by its id or within a range that `recall` takes.
pub fn accounts_for(branch: &Branch, summary: &str, pos: Pos) -> bool {
    let width = branch.entry(pos).id.as_str().len();
    let at = |start: usize| branch.position(summary.get(start..start + width)?);
    let range = |dots: usize| Some(at(dots.checked_sub(width)?)?..=at(dots + 2)?);
    summary.match_indices("..").filter_map(|(dots, _)| range(dots)).any(|range| range.contains(&pos))
        || summary.contains(branch.entry(pos).id.as_str())
}

/// Promise 6: all that `live` knows, `restarted` has derived from the branch.
pub fn same_state(live: &mut Engine, restarted: &mut Engine, now: Timestamp) {
    let readings = |engine: &mut Engine| {
        let status = engine.status(now);
        (status.context, status.measured, status.cache, status.next, status.workers_paused)
    };
    assert_eq!(readings(live), readings(restarted));
    let savings = live.savings();
    let derived_again = restarted.savings();
    for (event, again) in savings.events.iter().zip(&derived_again.events) {
        assert_eq!(event, again);
    }
    assert_eq!(savings, derived_again);
    assert_eq!(live.ledger().full(live.branch()), restarted.ledger().full(restarted.branch()));
    assert_eq!(live.ledger().visible(), restarted.ledger().visible());
    let sent = |engine| Engine::branch(engine).view().map(|item| (item.role, item.content));
    assert!(sent(live).eq(sent(restarted)), "a restarted engine sends another request");
}
