//! Records from any writer. Each line is a digit for the kind, then its data.
#![no_main]

use std::collections::HashSet;

use libfuzzer_sys::fuzz_target;
use om_fuzz::{Folding, json};
use om_ledger::Ledger;
use om_session::{Body, Compaction, Edit};

const KINDS: [&str; 6] = [
    "om.observations.recorded",
    "om.reflections.recorded",
    "om.observations.dropped",
    "om.covered",
    "om.pinned",
    "om.forgotten",
];

fuzz_target!(|text: &str| {
    let mut session = Folding::started();
    for line in text.lines() {
        let Some((kind, data)) = line.split_at_checked(1) else { continue };
        let before = session.ledger.clone();
        session.add(match kind.as_bytes()[0] % 8 {
            6 => Body::Compaction(Compaction { details: json(data), ..Compaction::default() }),
            7 => Body::Edit(Edit { target: data.into(), content: None, own: None }),
            kind => Body::record(KINDS[usize::from(kind)], &json(data)),
        });
        let Folding { branch, ledger } = &session;
        if ledger.counts().invalid_records > before.counts().invalid_records {
            assert_eq!(ledger.full(branch), before.full(branch), "an invalid record changes nothing");
            assert_eq!(ledger.observed_to(), before.observed_to());
        }
        assert!((before.observed_to()..branch.len()).contains(&ledger.observed_to()), "coverage only grows");
    }

    let Folding { branch, ledger } = &session;
    let mut reopened = Ledger::default();
    reopened.advance(branch);
    assert_eq!((ledger.visible(), ledger.counts()), (reopened.visible(), reopened.counts()));
    for cut in [0, 3, branch.len() / 2, branch.len()] {
        for full_fold in [false, true] {
            assert_eq!(ledger.project(branch, cut, full_fold), reopened.project(branch, cut, full_fold));
        }
        let uncovered = ledger.with_withheld(branch, cut, ledger.uncovered(cut));
        assert!(uncovered.iter().all(|range| range.start < range.end && range.end <= cut));
        assert!(uncovered.windows(2).all(|pair| pair[0].end < pair[1].start));
    }

    let (memory, mut ids) = (ledger.full(branch), HashSet::new());
    for observation in &memory.observations {
        assert!(ids.insert(observation.id) && !ledger.is_forgotten(observation.id.as_str()));
        assert!(!observation.source_entry_ids.iter().any(|id| ledger.is_forgotten(id.as_str())));
        assert!(!observation.line().contains(char::is_control), "a memory is one line");
        assert_eq!(ledger.observation(&observation.id).map(|(found, _)| found), Some(*observation));
    }
    for reflection in &memory.reflections {
        assert!(
            !ledger.is_forgotten(reflection.id.as_str()) && !reflection.line().contains(char::is_control)
        );
    }
    assert!(ledger.pins().all(|pin| !ledger.is_forgotten(pin.id.as_str())));
});
