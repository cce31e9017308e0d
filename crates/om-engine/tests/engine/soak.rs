//! A week in one session. Its time and memory are in the `soak` benchmark.

use om_engine::{Block, Body, Content, Tokens};
use om_tokens::count;

use crate::rig::{Call, Conduct, Rig, priced};

const TURNS: usize = 10_000;
const PARTS: usize = 4;

#[test]
fn over_ten_thousand_turns_the_summary_is_flat_and_our_entries_keep_pace() {
    let mut rig = Rig::new(priced(200_000)).started();
    let parts: [_; PARTS] = std::array::from_fn(|part| {
        let start = rig.stored.len();
        (0..TURNS / PARTS).for_each(|turn| play(&mut rig, part * TURNS / PARTS + turn));
        let (mut ours, mut theirs, mut summary) = (0.0, 0.0, Tokens::ZERO);
        for entry in &rig.stored[start..] {
            let bytes = serde_json::to_string(entry).unwrap().len() as f64;
            *(if matches!(entry.body, Body::Message(_)) { &mut theirs } else { &mut ours }) += bytes;
            if let Body::Compaction(compaction) = &entry.body {
                summary = summary.max(count(&compaction.summary));
            }
        }
        (summary, ours / theirs)
    });
    let counts = rig.engine.ledger().counts();
    println!("{parts:?}, {counts:?}, {} compactions", rig.engine.branch().compactions().count());
    let [_, (summary, share), .., (last_summary, last_share)] = parts;
    assert!(last_summary > Tokens::ZERO && last_summary < summary.times(1.1));
    assert!(last_share < share * 1.2);
    assert!(counts.reflections > 0 && counts.dropped > 0);
    assert!(rig.summary().contains("Port the exporter to the new API."));
}

fn play(rig: &mut Rig, turn: usize) {
    let path = format!("src/part_{}.rs", turn / 7);
    match turn % 12 {
        0 => {
            rig.answer(&format!("Part {turn} is finished."));
            rig.prompt(format!("Now take part {turn}, and keep its tests as they are."));
        }
        // Images fill the context, and take no time to count.
        3 | 9 => drop(rig.call(Call::read("screen.png", Content(vec![Block::Image])))),
        5 => drop(rig.call(Call::bash("make", "").failing(&format!("error: part_{turn} is missing")))),
        2 | 7 => drop(rig.call(Call::edit(&path, "old", "new"))),
        _ => drop(rig.call(Call::read(&path, format!("fn part_{turn}() {{ old() }}")))),
    }
    rig.work(Conduct::Good);
}
