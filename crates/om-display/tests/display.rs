//! What the person sees.

use std::time::Duration;

use insta::assert_snapshot;
use om_display::{
    Chart, Choice, Dashboard, Impact, LastCompaction, Money, Palette, Sample, Series, Stored, Workers,
    dollars, overlay, status_line,
};
use om_tokens::Tokens;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// A context that grows unevenly and is compacted whenever it passes `limit`.
fn history(requests: u64, limit: u64) -> Vec<Sample> {
    let mut size = 6_000;
    let grow = |n| {
        let compacted = size > limit;
        size = if compacted { 15_000 } else { size + 200 + n * n * 37 % 1_700 };
        Sample { tokens: Tokens(size), compacted }
    };
    (0..requests).map(grow).collect()
}

fn busy() -> Dashboard {
    let history = history(164, 50_000);
    let impact = |kind: &str, tool: Option<&str>, kept_out, seconds| Impact {
        kind: kind.into(),
        tool: tool.map(Into::into),
        kept_out: Tokens(kept_out),
        age: Some(Duration::from_secs(seconds)),
    };
    let strategies = [
        ("deduplication", 9_400),
        ("truncation", 48_200),
        ("code filter", 0),
        ("short circuit", 610),
        ("compaction", 107_000),
        ("error purge", 3_100),
    ];
    let choices = [("1", "more often"), ("2", "as usual"), ("3", "less often"), ("4", "not at all")];
    Dashboard {
        outlook: "No compaction now: the agent has not yet acted on what it read.".into(),
        last_compaction: Some(LastCompaction {
            age: Some(Duration::from_secs(900)),
            reason: "thrift".into(),
            cut: "84 messages (35.6k tokens); recall finds them".into(),
            kept: "24 messages (9.1k tokens) word for word, and a summary of 6.2k tokens with 31 memories"
                .into(),
        }),
        choices: choices.map(|(key, label)| Choice { key, label, is_chosen: key == "2" }).into(),
        context: history.last().unwrap().tokens,
        window: Some(Tokens(200_000)),
        trigger: Some(Tokens(50_000)),
        history,
        cache_hit_rate: Some(0.943),
        workers: Workers { state: "observing".into(), troubled: false, requests: 12 },
        kept_out: Tokens(168_310),
        stored: Stored::Totals { project: Tokens(2_400_000), lifetime: Tokens(18_100_000) },
        strategies: strategies.map(|(name, tokens)| (name.into(), Tokens(tokens))).into(),
        recent: vec![
            impact("truncation", Some("bash"), 4_200, 20),
            impact("deduplication", Some("grep"), 880, 200),
            impact("compaction", None, 35_600, 900),
            impact("short circuit", Some("bash"), 95, 7_300),
            impact("truncation", Some("web_fetch"), 12_300, 200_000),
        ],
        money: Some(Money { gross: 4.1, workers: 0.31, lost_cache: 0.42, refetched: 0.0 }),
        switches: Vec::new(),
    }
}

fn troubled() -> Dashboard {
    let mut dashboard = Dashboard {
        workers: Workers { state: "paused until 14:05".into(), troubled: true, requests: 1 },
        stored: Stored::Unavailable("the store is read-only: /home/me/shop/.pi/pcn/analytics.sqlite".into()),
        money: Some(Money { gross: 0.1, workers: 0.31, lost_cache: 0.004, refetched: 0.0 }),
        switches: vec!["thrift off".into(), "autocompact off".into()],
        trigger: None,
        ..busy()
    };
    dashboard.recent[0].tool = Some("検索🔍ツールの長い長い名前".into());
    dashboard
}

fn plain(dashboard: &Dashboard, width: usize, height: usize) -> String {
    overlay(dashboard, width, height, &Palette::default()).join("\n")
}

#[test]
fn the_overlay_at_each_size() {
    for (width, height) in [(100, 40), (80, 24), (60, 22), (40, 24), (60, 12)] {
        assert_snapshot!(format!("{width}x{height}"), plain(&busy(), width, height));
    }
}

#[test]
fn row_37_without_a_store_it_says_so_and_shows_live_counters() {
    assert_snapshot!("troubled", plain(&troubled(), 60, 24));
}

#[test]
fn a_new_session_on_a_model_without_prices() {
    let workers = Workers { state: "idle".into(), ..Workers::default() };
    assert_snapshot!("new", plain(&Dashboard { workers, ..Dashboard::default() }, 60, 24));
}

#[test]
fn the_hosts_theme_colours_it() {
    let theme = r#"{"success": "<good>", "error": "<bad>", "unknown": ""}"#;
    let palette: Palette = serde_json::from_str(theme).unwrap();
    assert!(overlay(&busy(), 80, 24, &palette).concat().contains("<good>$3.37\x1b[22;39m"));
    assert!(overlay(&troubled(), 80, 24, &palette).concat().contains("<bad>-$0.21\x1b[22;39m"));
}

#[test]
fn row_36_escape_codes_in_given_text_stay_text() {
    let text = || "a\x1b[2J\x1b]0;title\x07\r\n\t\u{9b}\u{202e}z".to_owned();
    let dashboard = Dashboard {
        workers: Workers { state: text(), ..Workers::default() },
        stored: Stored::Unavailable(text()),
        strategies: vec![(text(), Tokens(1))],
        recent: vec![Impact { kind: text(), tool: Some(text()), ..Impact::default() }],
        switches: vec![text()],
        ..busy()
    };
    let series = Series { name: &text(), samples: &[] };
    let chart = Chart { series, baseline: Some(series) }.render(80, 5, &Palette::default()).concat();
    let all = overlay(&dashboard, 100, 40, &Palette::default()).concat()
        + &chart
        + &status_line(Tokens(1), &[text()]);
    assert!(!all.contains(|c: char| c.is_control() || c == '\u{202e}'), "{all:?}");
    assert_eq!(all.matches('z').count(), 9);
}

#[test]
fn a_chart_with_a_baseline() {
    let (ours, bare) = (history(300, 50_000), history(300, 184_000));
    let series = Series { name: "Throughline", samples: &ours };
    let chart = Chart { series, baseline: Some(Series { name: "as recorded", samples: &bare }) };
    assert_snapshot!("baseline", chart.render(80, 13, &Palette::default()).join("\n"));
}

#[test]
fn one_peak_and_one_compaction_show_among_any_number_of_samples() {
    for count in [1, 3, 57, 100_000] {
        let mut samples = vec![Sample { tokens: Tokens(1_000), compacted: false }; count];
        samples[count - 1] = Sample { tokens: Tokens(80_000), compacted: true };
        let chart = Chart { series: Series { name: "", samples: &samples }, baseline: None };
        let lines = chart.render(60, 6, &Palette::default());
        assert!(lines[0].starts_with("80k ┤") && lines[0].ends_with('▄'), "{lines:#?}");
        assert_eq!(lines[4].matches('▲').count(), 1);
    }
}

#[test]
fn figures() {
    let shown = [12.3, -0.421, 0.004, -0.0001, 0.0, 0.0099, f64::NAN].map(dollars);
    assert_eq!(shown, ["$12.30", "-$0.42", "$0.004", "$0.00", "$0.00", "$0.01", "n/a"]);
    assert_eq!(status_line(Tokens(12_340), &["passive".into()]), "Throughline 12.3k kept out · passive");
}

fn columns(line: &str) -> usize {
    line.graphemes(true).map(UnicodeWidthStr::width).sum()
}

fn text() -> impl Strategy<Value = String> {
    let awkward = "(a| |語|한|🔍|👩‍👩‍👧|❤️|🇯🇵|e\u{301}|\u{fe0f}|\u{200d}|\u{1f3fd}|لا|ｶﾞ|\x1b\\[31m|\n|\t){0,40}";
    prop_oneof![awkward, ".{0,60}"]
}

fn tokens() -> impl Strategy<Value = Tokens> {
    prop_oneof![Just(0), 0..300_000_u64, any::<u64>(), Just(u64::MAX)].prop_map(Tokens)
}

fn samples() -> impl Strategy<Value = Vec<Sample>> {
    vec((tokens(), any::<bool>()).prop_map(|(tokens, compacted)| Sample { tokens, compacted }), 0..150)
}

prop_compose! {
    fn dashboard()(
        (context, window, trigger) in (tokens(), option::of(tokens()), option::of(tokens())),
        history in samples(),
        amount in option::of(prop::num::f64::ANY),
        (state, reason, switches) in (text(), option::of(text()), vec(text(), 0..3)),
        strategies in vec((text(), tokens()), 0..10),
    ) -> Dashboard {
        let impact = |(kind, kept_out): (String, Tokens)| {
            Impact { tool: reason.clone(), kind, kept_out, age: Some(Duration::from_secs(kept_out.0)) }
        };
        Dashboard {
            context, window, trigger, history, switches,
            outlook: state.clone(),
            last_compaction: reason.clone().map(|text| LastCompaction { kept: text.clone(), reason: text, ..Default::default() }),
            choices: busy().choices,
            cache_hit_rate: amount,
            workers: Workers { state, troubled: true, requests: context.0 },
            kept_out: context,
            recent: strategies.iter().cloned().map(impact).collect(),
            strategies,
            stored: reason.map_or(busy().stored, Stored::Unavailable),
            money: amount.map(|gross| Money { gross, workers: 1.0, lost_cache: 0.5, refetched: 0.25 }),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(36), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_line_of_the_overlay_is_exactly_as_wide_as_asked(
        dashboard in dashboard(), width in 0..140_usize, height in 0..50_usize,
    ) {
        let lines = overlay(&dashboard, width, height, &Palette::default());
        prop_assert!(lines.len() <= height);
        for line in &lines {
            prop_assert_eq!(columns(line), width, "{:?}", line);
            prop_assert!(width < 40 || line.ends_with(['╮', '│', '┤', '╯']), "{:?}", line);
        }
        let coloured = overlay(&dashboard, width, height, &Palette::ansi());
        prop_assert_eq!(om_text::printable(&coloured.join("\n")).into_owned(), lines.join("\n"));
    }

    #[test]
    fn a_chart_is_exactly_as_large_as_asked(
        (ours, theirs, name) in (samples(), option::of(samples()), text()), width in 0..140_usize, height in 4..20_usize,
    ) {
        let baseline = theirs.as_deref().map(|samples| Series { name: &name, samples });
        let chart = Chart { series: Series { name: &name, samples: &ours }, baseline };
        let widths: Vec<_> = chart.render(width, height, &Palette::default()).iter().map(|line| columns(line)).collect();
        prop_assert_eq!(widths, vec![width; height]);
    }
}
