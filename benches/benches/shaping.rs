//! Shaping a result against counting its tokens.
//!
//! `shape` includes the counts that a rewrite needs for its credits. Each group ends with the ratio
//! of what is left without them to the tokenizer's own count, which should stay below 1, and to our
//! `count`, which here remembers every word.

use std::hint::black_box;
use std::time::Instant;

use criterion::Criterion;
use om_benches::{criterion, lines};
use om_session::{Body, Branch, Content, Pos, Timestamp};
use om_tokens::count;
use pcn_shaping::{Arrival, Config, Shaper, repair};
use serde_json::json;

fn main() {
    let criterion = &mut criterion();
    let log = |count: usize| lines(count, "12:00:01 INFO worker § finished its batch in 35 ms\n");
    let source = format!("fn long() {{\n{}}}\n", lines(400, "    let value_§ = compute(&input, §)?;\n"));
    let minified = lines(8, &format!("dist/app.js:§:{}needle\n", lines(400, "var a§=b(c);")));
    // Each becomes two lines, and together they must be too few to be truncated.
    let coloured = lines(140, "\x1b[2K\rFetching 1%\rFetching 100%\r\x1b[32mfetched\x1b[0m package §\n");

    shaping(criterion, "untouched_small", "make", &log(10), 1);
    shaping(criterion, "untouched", "make", &log(250), 1);
    shaping(criterion, "cleanup", "install", &coloured, 1);
    shaping(
        criterion,
        "short_circuit",
        "test",
        &(lines(150, "test parses::case_§ ... ok\n") + "test result: ok. 150 passed; 0 failed; 0 ignored"),
        1,
    );
    shaping(criterion, "code_filter", "cat long.rs", &source, 1);
    shaping(criterion, "truncation", "make", &log(1_000), 1);
    shaping(criterion, "truncation_tenfold", "make", &log(10_000), 1);
    shaping(criterion, "long_lines", "rg needle", &minified, 1);
    shaping(criterion, "deduplication", "make", &log(250), 3);

    let error = log(1_000) + "error: linking failed\n\nCommand exited with code 1";
    let (mut branch, _) = session("make", &error, 1, true);
    for _ in 0..4 {
        branch.append(Body::reply("Next"), Timestamp::UNIX_EPOCH);
    }
    let shaper = shaper_of(&branch);
    let [Body::Edit(purge)] = &shaper.purge_errors(&branch, 0)[..] else { panic!("the error is due") };
    compare(criterion, "error_purge", &error, purge.content.as_ref(), || shaper.purge_errors(&branch, 0));

    let reply = Content::from(log(250));
    compare(criterion, "guard_untouched", &reply.text(), None, || repair(black_box(&reply), 200));
    criterion.final_summary();
}

/// Times the whole pipeline on the last of `copies` results, chosen so that one strategy acts.
fn shaping(criterion: &mut Criterion, name: &str, command: &str, text: &str, copies: usize) {
    let (branch, pos) = session(command, text, copies, false);
    let shaper = shaper_of(&branch);
    let arrival = Arrival::at(&branch, pos).expect("it is a result");
    let shape = || shaper.shape(&branch, black_box(arrival), pos);
    let shaped = shape().map(|shaped| shaped.content);
    assert_eq!(shaped.is_none(), name.starts_with("untouched"), "{name}");
    compare(criterion, name, text, shaped.as_ref(), shape);
}

fn compare<T>(
    criterion: &mut Criterion,
    name: &str,
    text: &str,
    shaped: Option<&Content>,
    shape: impl Fn() -> T,
) {
    let mut was_selected = false;
    let mut group = criterion.benchmark_group(format!("shaping/{name}"));
    group.sample_size(20);
    group.bench_function("shape", |bencher| {
        was_selected = true;
        bencher.iter(&shape);
    });
    group.bench_function("count", |bencher| bencher.iter(|| count(black_box(text))));
    if !was_selected {
        return;
    }
    // A difference of two means drowns in a busy machine's noise; the best of alternate runs does not.
    let mut best = [f64::MAX; 3];
    for _ in 0..100 {
        let times =
            [seconds(&shape), seconds(|| count(black_box(text))), seconds(|| shaped.map(Content::tokens))];
        best = std::array::from_fn(|which| best[which].min(times[which]));
    }
    let [whole, original, rewrite] = best;
    let counting = if shaped.is_some() { original + rewrite } else { 0.0 };
    let tokenizer = seconds(|| tiktoken_rs::o200k_base_singleton().count_ordinary(black_box(text)));
    let [first, remembered] = [tokenizer, original].map(|baseline| (whole - counting) / baseline);
    println!("shaping/{name}: {first:.2} × the tokenizer, {remembered:.2} × remembered words\n");
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

fn session(command: &str, text: &str, copies: usize, is_error: bool) -> (Branch, Pos) {
    let mut branch = Branch::default();
    for id in (0..copies).map(|copy| format!("call{copy}")) {
        branch.append(Body::call(&id, "bash", json!({"command": command})), Timestamp::UNIX_EPOCH);
        branch.append(Body::result(&id, "bash", text, is_error), Timestamp::UNIX_EPOCH);
    }
    let last = branch.len() - 1;
    (branch, last)
}

fn shaper_of(branch: &Branch) -> Shaper {
    let mut config = Config::default();
    config.strategies.code_filter.enabled = true;
    let mut shaper = Shaper::new(config);
    shaper.advance(branch);
    shaper
}
