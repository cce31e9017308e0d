//! Thresholds for each model, in `compact.json`.

use om_settings::{Loaded, Source, Sources, load};
use om_tokens::Tokens;
use serde_json::{Value, json};

fn loaded(file: Value, env: &[(&str, &str)]) -> Loaded {
    load(&Sources {
        project_compact: Some(Source { name: "compact.json".into(), text: file.to_string() }),
        env: env.iter().map(|&(name, text)| (name.into(), text.into())).collect(),
        ..Sources::default()
    })
}

#[test]
fn the_closest_entry_applies_whatever_the_order() {
    let models = json!({
        "gpt-5.1": {"thresholdTokens": 1_000},
        "openrouter/*": {"thresholdTokens": 2_000},
        "openrouter/anthropic/Claude-*": {"thresholdTokens": 3_000},
        "gpt-*": {"thresholdTokens": 4_000},
    });
    let loaded = loaded(json!({"thresholdTokens": 9_000, "models": models}), &[]);
    assert_eq!(loaded.problems, []);
    for (provider, id, tokens) in [
        ("openrouter", "gpt-5.1", 1_000),
        ("openrouter", "qwen", 2_000),
        ("openrouter", "anthropic/claude-opus", 3_000),
        ("openai", "gpt-5.1-mini", 4_000),
        ("ollama", "qwen", 9_000),
    ] {
        assert_eq!(
            loaded.settings.compact.for_model(provider, id).threshold_tokens,
            Some(Tokens(tokens)),
            "{id}"
        );
    }
}

#[test]
fn an_entry_changes_only_its_own_keys_and_a_variable_outranks_it() {
    let file = json!({
        "maxTokens": 90_000,
        "minGrowthTokens": 5_000,
        "models": {"big": {"maxTokens": 0, "thresholdPercent": 50}},
    });
    let big = loaded(file, &[("PIFY_COMPACT_THRESHOLD", "70")]).settings.compact.for_model("any", "big");
    assert_eq!((big.max_tokens, big.min_growth_tokens), (None, Some(Tokens(5_000))));
    assert_eq!(big.threshold_percent, Some(70));
}

#[test]
fn a_bad_value_is_named_and_costs_only_itself() {
    let models = json!({"a": {"thresholdTokens": "many", "maxTokens": 8_000, "anchors": false}, "b": 7});
    let loaded = loaded(json!({"models": models}), &[]);
    let problems: Vec<_> = loaded.problems.iter().map(ToString::to_string).collect();
    assert_eq!(
        problems,
        [
            r#"compact.json, models.a: thresholdTokens: expected a whole number, 1 or more, found "many"; ignored"#,
            "compact.json, models.a: anchors: not a key that a model can have of its own; ignored",
            "compact.json, models.b: expected keys and values, found 7; ignored",
        ]
    );
    assert_eq!(loaded.settings.compact.for_model("any", "a").max_tokens, Some(Tokens(8_000)));
}
