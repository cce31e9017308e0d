//! A first `recall` on a session that is wholly out of view. Search keeps no index, so its time should
//! follow the session's size, and stay near that of opening the session (`open`).

use criterion::SamplingMode;
use om_benches::{criterion, file_of, source};
use om_ledger::Ledger;
use om_recall::{Query, Recall};
use om_session::{Body, Branch, Compaction, Handle, SessionFile, Timestamp};
use om_tokens::Tokens;
use serde_json::json;

/// About 4 KB.
const LINES: usize = 64;
const TURNS_PER_MB: usize = 250;

fn main() {
    let criterion = &mut criterion();
    for megabytes in [5, 50] {
        let branch = session(megabytes * TURNS_PER_MB);
        let file = file_of(&branch);
        let mut group = criterion.benchmark_group(format!("recall/{megabytes}MB"));
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function("open", |bencher| bencher.iter(|| SessionFile::parse(&file)));
        let oldest = Handle::of("c", &source(0, LINES)).to_string();
        let asked = [
            ("name", "parseRecord700"),
            ("path", "src/module_700/reader.ts"),
            ("sentence", "why does the reader return an empty record"),
            ("oldest_handle", &oldest),
        ];
        for (name, text) in asked {
            let query = Query { query: Some(text.into()), ..Query::default() };
            let answer = || Recall::default().answer(&branch, &Ledger::default(), &query, Tokens(2_000));
            group.bench_function(name, |bencher| bencher.iter(|| answer().expect("it is in the session")));
        }
    }
    criterion.final_summary();
}

fn session(turns: usize) -> Branch {
    let mut branch = Branch::default();
    let now = Timestamp::UNIX_EPOCH;
    for turn in 0..turns {
        branch.append(Body::call("c", "read", json!({"path": format!("src/module_{turn}/reader.ts")})), now);
        branch.append(Body::result("c", "read", source(turn, LINES), false), now);
    }
    branch.append(Body::Compaction(Compaction::default()), now);
    branch
}
