//! A session file, from its bytes to a compaction.
#![no_main]

use std::collections::HashSet;

use libfuzzer_sys::fuzz_target;
use om_engine::{Body, Engine, Entry, ModelInfo, Reason, Settings, Tokens};
use om_fuzz::{NOW, canary, hidden};
use om_session::SessionFile;

const WINDOW: Tokens = Tokens(8_000);

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let Ok(file) = SessionFile::parse(&text) else { return };
    let saved = SessionFile::parse(&format!("\u{feff}{}\r\n", text.replace('\n', "\r\n\r\n"))).unwrap();
    assert_eq!(saved.branch, file.branch, "a BOM, CRLF and blank lines change nothing");
    assert_eq!(saved.skipped.len(), file.skipped.len());

    let (mut live, secret) = (engine(), canary(&text));
    for entry in file.branch {
        live.append([entry]);
    }
    for body in [hidden(&secret), Body::user("Go on"), Body::reply("Going on.")] {
        live.append([live.branch().mint(body, NOW)]);
    }
    let entries: Vec<&Entry> = (0..live.branch().len()).map(|pos| live.branch().entry(pos)).collect();
    let has_distinct_ids =
        entries.iter().map(|entry| &entry.id).collect::<HashSet<_>>().len() == entries.len();
    let mut restarted = engine();
    restarted.append(entries.iter().map(|entry| stored(entry)));

    assert_eq!(live.status(NOW).context, restarted.status(NOW).context);
    assert_eq!(live.memory_text(true), restarted.memory_text(true));
    let compaction = live.compact(Reason::Overflow.into(), NOW);
    assert_eq!(compaction, restarted.compact(Reason::Overflow.into(), NOW), "a restart changes nothing");

    let Some(compaction) = compaction else { return };
    assert!(!compaction.summary.contains(&secret), "hidden text is in no summary");
    assert!(om_tokens::count(&compaction.summary) < WINDOW);
    // An earlier summary can be all that it replaces.
    let before = live.branch().view().count() + live.branch().compactions().take(1).count();
    live.append([live.branch().mint(Body::Compaction(compaction), NOW)]);
    assert!(!has_distinct_ids || live.branch().view().count() < before, "a compaction cuts something");
    assert!(!has_distinct_ids || live.branch().view().next().is_none_or(|first| first.outcome().is_none()));
});

fn engine() -> Engine {
    Engine::new(Settings::default(), ModelInfo { window: WINDOW, ..ModelInfo::default() })
}

fn stored(entry: &Entry) -> Entry {
    Entry::from_json(&serde_json::to_string(entry).unwrap()).unwrap()
}
