//! The incremental fold against the format's rules, applied from scratch to the raw JSON.

use om_ledger::{Clock, Ledger, Projection};
use om_session::{Body, Branch, Compaction, Edit, Json, Pos, Timestamp};
use om_tokens::Tokens;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// One entry, from a few numbers. Ids come from small sets, so they collide and dangle.
fn entry(branch: &Branch, (kind, a, b, c): (u8, usize, usize, usize)) -> Body {
    let entry_id = |n: usize| match n % (branch.len() + 1) {
        pos if pos < branch.len() => branch.entry(pos).id.to_string(),
        _ => "elsewhere".into(),
    };
    let (observation, reflection) = (|n| format!("a{:011x}", n % 14), |n| format!("b{:011x}", n % 6));
    let record = |kind, mut data: Value| {
        data["coversUpToId"] = entry_id(a).into();
        Body::record(kind, &data)
    };
    let observations = [b, b + c].map(|n| {
        json!({"id": observation(n), "content": format!("seen {a} {n}"), "timestamp": "2026-01-01 00:00",
            "relevance": if n % 17 == 0 { "vital" } else { "low" }, "sourceEntryIds": [entry_id(n)], "tokenCount": 9})
    });
    let reflections = json!([{"id": reflection(b), "content": format!("holds {a}"),
        "supportingObservationIds": [observation(c)], "tokenCount": 5}]);
    match kind {
        0..5 => Body::user("word ".repeat(b % 9 + 1)),
        5..9 => record("om.observations.recorded", json!({"observations": observations})),
        9..11 => record("om.reflections.recorded", json!({"reflections": reflections})),
        11..13 => {
            record("om.observations.dropped", json!({"observationIds": [observation(b), observation(c)]}))
        }
        13 => {
            record("om.covered", json!({"pass": (["skipped", "nothingObserved", "nothingReflected"][b % 3])}))
        }
        14 => om_ledger::forget(&[observation(b), reflection(b), entry_id(b)][c % 3]),
        15 => Body::Edit(Edit {
            target: entry_id(a).as_str().into(),
            content: (b % 2 == 0).then(|| "edited".into()),
            own: (c % 2 == 0).then(|| Json::of(&1)),
        }),
        _ => Body::Compaction(Compaction {
            first_kept: Some(entry_id(a).as_str().into()),
            details: Json::of(&json!({"type": if c % 4 == 0 { "other" } else { "om.folded" }, "version": 1,
                "fullFold": b % 2 == 0, "observations": [], "reflections": reflections})),
            ..Compaction::default()
        }),
    }
}

struct Oracle<'a>(&'a Branch);

impl Oracle<'_> {
    /// Where each valid record of this kind stands, its watermark, and its data.
    fn records(&self, kind: &str) -> Vec<(Pos, Option<Pos>, Value)> {
        let read = |pos| match &self.0.entry(pos).body {
            Body::Record(record) if record.kind == kind && !record.data.as_str().contains("vital") => {
                let data: Value = record.data.read()?;
                Some((pos, data["coversUpToId"].as_str().and_then(|id| self.0.position(id)), data))
            }
            _ => None,
        };
        (0..self.0.len()).filter_map(read).collect()
    }

    /// The first memory with each id; those of void records come last.
    fn memories(&self, list: &str) -> Vec<(Pos, Option<Pos>, Value)> {
        let mut records = self.records(&format!("om.{list}.recorded"));
        records.sort_by_key(|(_, watermark, _)| watermark.is_none());
        let mut all: Vec<(Pos, Option<Pos>, Value)> = Vec::new();
        for (pos, watermark, data) in records {
            for memory in data[list].as_array().unwrap() {
                if all.iter().all(|(_, _, first)| first["id"] != memory["id"]) {
                    all.push((pos, watermark, memory.clone()));
                }
            }
        }
        all
    }

    fn forgotten(&self, id: &Value) -> bool {
        self.records("om.forgotten").iter().any(|(_, _, data)| data["id"] == *id)
    }

    fn retracted(&self, recorded: Pos, observation: &Value) -> bool {
        let source = &observation["sourceEntryIds"][0];
        let is_message = |pos| matches!(self.0.entry(pos).body, Body::Message(_));
        let target = self.0.position(source.as_str().unwrap()).filter(|&pos| is_message(pos));
        let last_edit = (0..self.0.len()).rev().find_map(|pos| match &self.0.entry(pos).body {
            Body::Edit(edit) if edit.own.is_none() && target.is_some() && source == edit.target.as_str() => {
                Some(pos > recorded || edit.content.is_none())
            }
            _ => None,
        });
        self.forgotten(&observation["id"]) || self.forgotten(source) || last_edit == Some(true)
    }

    fn folds(&self) -> Vec<(Pos, Value)> {
        let read = |(pos, compaction): (Pos, &Compaction)| {
            let cut = self.0.position(compaction.first_kept.as_ref()?.as_str()).unwrap_or(pos);
            Some((cut, compaction.details.read::<Value>().filter(|details| details["type"] == "om.folded")?))
        };
        self.0.compactions().filter_map(read).collect()
    }

    fn project(&self, cut: Pos, full_fold: bool) -> Value {
        let held = self.folds().iter().rfind(|(_, details)| details["fullFold"] == true).map(|(cut, _)| *cut);
        let settled = if full_fold { Some(cut) } else { held };
        let within = |watermark: &Option<Pos>, boundary| watermark.zip(boundary).is_some_and(|(w, b)| w <= b);
        let (all, drops) = (self.memories("observations"), self.records("om.observations.dropped"));
        let dropped = |id| {
            let lists = |data: &Value| data["observationIds"].as_array().unwrap().contains(id);
            drops.iter().any(|(_, watermark, data)| within(watermark, settled) && lists(data))
        };
        let observations: Vec<&Value> = (all.iter())
            .filter(|(pos, at, one)| {
                within(at, Some(cut)) && !dropped(&one["id"]) && !self.retracted(*pos, one)
            })
            .map(|(_, _, one)| one)
            .collect();
        let unsound =
            |id: &Value| all.iter().any(|(pos, _, one)| one["id"] == *id && self.retracted(*pos, one));
        let reflections: Vec<Value> = (self.memories("reflections").into_iter())
            .filter(|(_, at, one)| within(at, settled) && !self.forgotten(&one["id"]))
            .filter(|(_, _, one)| !unsound(&one["supportingObservationIds"][0]))
            .map(|(_, _, one)| one)
            .collect();
        json!([observations, reflections])
    }

    fn uncovered(&self, cut: Pos) -> Vec<Pos> {
        let mut passes = [self.records("om.observations.recorded"), self.records("om.covered")].concat();
        passes.retain(|(_, watermark, data)| watermark.is_some() && data["pass"] != "nothingReflected");
        passes.sort_by_key(|(pos, ..)| *pos);
        let is_uncovered = |&pos: &Pos| {
            let first_to_reach = passes.iter().find(|(_, watermark, _)| *watermark >= Some(pos));
            first_to_reach.is_some_and(|(_, _, data)| data["pass"] == "skipped")
                || !passes.iter().any(|(_, watermark, _)| (pos..=cut).contains(&watermark.unwrap()))
        };
        (0..cut).filter(is_uncovered).collect()
    }
}

fn as_json(projection: Projection) -> Value {
    json!([projection.observations, projection.reflections])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_incremental_fold_equals_a_fold_from_scratch(
        batches in prop::collection::vec(
            (prop::collection::vec((0..18_u8, 0..999_usize, 0..999_usize, 0..999_usize), 1..10), 0..999_usize),
            1..9,
        ),
    ) {
        let (mut branch, mut ledger, mut clock) = (Branch::default(), Ledger::default(), Clock::default());
        for (batch, pick) in batches {
            for numbers in batch {
                branch.append(entry(&branch, numbers), Timestamp::UNIX_EPOCH);
            }
            ledger.advance(&branch);
            let mut reopened = Ledger::default();
            reopened.advance(&branch);
            let (oracle, cut) = (Oracle(&branch), pick % (branch.len() + 1));
            let visible = oracle.folds().pop().map_or(json!([]), |(_, details)| details["reflections"].clone());
            for ledger in [&ledger, &reopened] {
                prop_assert_eq!(as_json(ledger.full(&branch)), oracle.project(branch.len(), true));
                for full_fold in [false, true] {
                    prop_assert_eq!(as_json(ledger.project(&branch, cut, full_fold)), oracle.project(cut, full_fold));
                }
                prop_assert_eq!(&as_json(ledger.visible())[1], &visible);
                prop_assert_eq!(Vec::from_iter(ledger.uncovered(cut).into_iter().flatten()), oracle.uncovered(cut));
            }
            let (from, limit) = (ledger.reflected_to(), Tokens(pick as u64 % 200));
            let source_tokens: Tokens = (from..branch.len()).map(|pos| branch.source_tokens(pos)).sum();
            prop_assert_eq!(clock.reading(&branch, from, limit), source_tokens.min(limit));
        }
    }
}
