//! The arguments of `recall`: a line for `id` and one for `query`. The rest is [`expand`]ed into the session.
#![no_main]

use libfuzzer_sys::fuzz_target;
use om_fuzz::{Folding, canary, expand, hidden};
use om_ledger::{Observation, Relevance};
use om_recall::{MIN_PAGE_SIZE, Query, Recall, RecallError};
use om_session::{Body, Compaction};
use om_tokens::{Tokens, count};

fuzz_target!(|input: &str| {
    let [id, words, rest] = input.splitn(3, '\n').collect::<Vec<_>>()[..] else { return };
    let (text, secret) = (expand(rest), canary(input));
    let mut session = Folding::started();
    let holder = session.add(Body::user(format!("Mind {words} here")));
    session.add(Body::call("d", "bash", serde_json::json!({"command": words})));
    session.add(Body::result("d", "bash", text.as_str(), false));
    let private = format!("{words} {secret}");
    session.add(hidden(&private));
    let retracted = session.add(Body::user(&private));
    let note = Observation::new(&private, "2026-01-05 09:30", Relevance::High, vec![retracted.clone()]);
    session.add(om_ledger::observed(vec![note], retracted.clone()));
    session.add(om_ledger::forget(retracted.as_str()));
    session.add(Body::Compaction(Compaction::default()));

    let size = MIN_PAGE_SIZE + Tokens(input.len() as u64 * 13 % 900);
    let ask = |id: &str, page: usize| {
        let query = Query { id: Some(id.into()), query: Some(words.into()), page: Some(page) };
        let answer = Recall::default().answer(&session.branch, &session.ledger, &query, size)?;
        assert!(count(&answer) <= size, "a page fits");
        assert!(!answer.contains(&secret), "hidden and forgotten text comes back by no route");
        Ok(answer)
    };

    if let Ok(first) = ask(id, 1) {
        let last: usize = first["Page 1 of ".len()..first.find('.').unwrap()].parse().unwrap();
        assert!(ask(id, last).is_ok());
        assert_eq!(ask(id, last + 1), Err(RecallError::NoSuchPage { asked: last + 1, last }));
    }
    // A search masks keys, so it need not find one.
    let is_key = om_text::mask_secrets(&format!("Mind {words} here")).contains("[masked]");
    if let Ok(hits) = ask(holder.as_str(), 1) {
        assert!(is_key || !hits.contains("\nNothing there matches"), "a query finds the text that holds it");
    }
});
