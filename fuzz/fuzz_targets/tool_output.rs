//! What a tool prints, or a model repeats. The first line is the command; the rest is [`expand`]ed.
#![no_main]

use libfuzzer_sys::fuzz_target;
use om_fuzz::{NOW, canary, expand};
use om_session::{Body, Branch, Content, Handle};
use om_text::{
    clip, excerpt, fenced, fit, is_failure_line, mask_secrets, one_line, printable, without_escapes,
};
use om_tokens::{Tokens, count};
use pcn_shaping::{Arrival, Config, Shaper, repair, shrink};

fuzz_target!(|input: &str| {
    let (command, output) = input.split_once('\n').unwrap_or(("make", input));
    let text = expand(output);
    bounds(&text, input.len() * 7 % 900);
    masking(&text, &format!("ghp_{}", canary(input)));
    guard(&text);
    shaping(command, &text);
});

fn bounds(text: &str, most: usize) {
    for short in [clip(text, most), excerpt(text, most)] {
        assert!(short.len() <= most);
        assert_eq!(short == text, text.len() <= most);
    }
    let (line, budget) = (one_line(text, most), Tokens(most as u64 / 4));
    assert!(line.len() <= most && !line.contains(char::is_control));
    assert!(count(&fit(text, budget)) <= budget);
    assert!(!printable(text).contains(|next: char| next.is_control() && !"\n\t".contains(next)));
    assert!(!text.contains(fenced(text).lines().next().unwrap()), "text cannot close its fence");
}

fn masking(text: &str, key: &str) {
    let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert!(!mask_secrets(&format!("{head} {key} {tail}")).contains(key), "no context unmasks a key");
}

fn guard(text: &str) {
    let Some(repaired) = repair(&Content::from(text), 100) else { return };
    assert!(repaired.content.text().len() < text.len(), "a repair is smaller");
}

fn shaping(command: &str, text: &str) {
    let mut config = Config::default();
    config.strategies.code_filter.enabled = true;
    config.strategies.deduplication.max_occurrences = 1;
    let (mut branch, mut shaper) = (Branch::default(), Shaper::new(config));
    let reports_failure = without_escapes(text).lines().any(|line| line == "1 failed, 2 passed");
    for id in ["first", "copy"] {
        branch.append(Body::call(id, "bash", serde_json::json!({"command": command})), NOW);
        let pos = branch.append(Body::result(id, "bash", text, false), NOW);
        shaper.advance(&branch);
        let Some(shaped) = shaper.shape(&branch, Arrival::at(&branch, pos).unwrap(), pos) else { continue };
        branch.append(shaped.into_edit(branch.entry(pos).id.clone()), NOW);

        let shown = branch.shown(pos).unwrap().content.text();
        assert!(shown.len() < text.len() && branch.shown_tokens(pos) < branch.source_tokens(pos));
        assert!(shown.contains(&Handle::of(id, text).to_string()), "a notice carries its handle");
        assert_eq!(branch.source(pos).unwrap().content.text(), text, "the original stays");
        if reports_failure && command == "make" {
            let still_fails = shown.lines().any(is_failure_line) || shown.contains("including: ");
            assert!(still_fails, "a failure never looks like a success");
        }
    }
    if let Some(edit) = shrink(&branch, 1, Tokens(120)) {
        branch.append(edit, NOW);
    }
    assert!(branch.shown_tokens(1) <= Tokens(120));
}
