//! Settings as people write them.

use om_settings::{Loaded, MAX_FILE_BYTES, ModelChoice, Settings, Source, Sources, load};
use om_tokens::Tokens;
use serde_json::{Value, json};

fn file(name: &str, text: impl ToString) -> Option<Source> {
    Some(Source { name: name.into(), text: text.to_string() })
}

fn memory(global: Value, project: Value) -> Sources {
    Sources {
        global_host: file("global.json", json!({"theme": "dark", "observational-memory": global})),
        project_host: file("project.json", json!({"observational-memory": project})),
        ..Sources::default()
    }
}

fn compact(text: impl ToString) -> Sources {
    Sources { project_compact: file("compact.json", text), ..Sources::default() }
}

fn pcn(text: &str) -> Loaded {
    load(&Sources { pcn: file("config.yaml", text), ..Sources::default() })
}

fn with_env(sources: Sources, env: &[(&str, &str)]) -> Loaded {
    load(&Sources { env: env.iter().map(|&(name, text)| (name.into(), text.into())).collect(), ..sources })
}

fn problems(loaded: &Loaded) -> Vec<String> {
    loaded.problems.iter().map(ToString::to_string).collect()
}

fn row<'a>(loaded: &'a Loaded, key: &str) -> (&'a str, &'a str) {
    let row = loaded.values.iter().find(|row| row.key == key).unwrap();
    (&row.value, &row.origin)
}

#[test]
fn defaults_are_those_of_the_originals() {
    let loaded = load(&Sources::default());
    let defaults = [
        ("observational-memory.observeAfterTokens", "10000"),
        ("observational-memory.reflectAfterTokens", "20000"),
        ("observational-memory.compactAfterTokens", "81000"),
        ("observational-memory.compactAfterTokensRatio", "0.68"),
        ("observational-memory.observationsPoolTargetTokens", "10000"),
        ("observational-memory.agentMaxTurns", "16"),
        ("observational-memory.agentMaxTokens", "32000"),
        ("thresholdPercent", "80"),
        ("thresholdTokens", "150000"),
        ("maxTokens", "off"),
        ("degenerationMinRun", "200"),
        ("shaping.protectedTools", r#"["write","edit","task"]"#),
        ("analytics.retentionDays", "30"),
        ("dashboard.shortcut", "alt+n"),
    ];
    for (key, value) in defaults {
        assert_eq!(row(&loaded, key), (value, "default"), "{key}");
    }
    let Settings { memory, compact, .. } = loaded.settings;
    assert_eq!((memory.observe_after_tokens, memory.compact_after_ratio, memory.workers), (None, None, None));
    assert_eq!((compact.threshold_percent, compact.threshold_tokens), (None, None));
    assert_eq!(loaded.problems, []);
}

/// Catches a key that is listed but not stored, or stored in its neighbour's field.
#[test]
fn each_key_changes_a_setting_of_its_own() {
    let mut seen = vec![Settings::default()];
    for row in load(&Sources::default()).values {
        let value = match (row.key.rsplit('.').next().unwrap(), row.value.as_str()) {
            ("frequency" | "thinking" | "compactAfterTokensRatio", _) => continue,
            ("model" | "observerModel" | "reflectorModel" | "dropperModel", _) => {
                json!({"provider": "p", "id": "m"})
            }
            ("compactAfterTokensMode", _) => json!("ratio"),
            ("protectedTools", _) => json!(["grep"]),
            ("dbPath" | "shortcut" | "text", _) => json!("x"),
            ("thresholdPercent", _) => json!(42),
            ("workers" | "forkObserver", _) | (_, "true") => json!(false),
            (_, "false") => json!(true),
            _ => json!(4_321),
        };
        let text = row.key.rsplit('.').fold(value, |inner, level| json!({level: inner})).to_string();
        let loaded = match row.key.split_once('.') {
            Some(("observational-memory", _)) => {
                load(&Sources { global_host: file("s.json", text), ..Sources::default() })
            }
            Some(_) => pcn(&text),
            None => load(&compact(text)),
        };
        assert_eq!(loaded.problems, [], "{}", row.key);
        assert!(!seen.contains(&loaded.settings), "{}", row.key);
        seen.push(loaded.settings);
    }
    assert!(seen.len() > 50);
}

#[test]
fn row_34_a_bad_value_is_named_and_leaves_the_lower_layer_in_force() {
    let loaded = load(&memory(
        json!({"observeAfterTokens": 5000, "agentMaxTurns": 4, "debugLog": true}),
        json!({"observeAfterTokens": "7000", "agentMaxTurns": 8.0, "reflectAfterTokens": 0, "agentMaxTokens": 1.5}),
    ));
    let memory = &loaded.settings.memory;
    assert_eq!((memory.observe_after_tokens, memory.reflect_after_tokens), (Some(Tokens(5_000)), None));
    assert_eq!(
        (memory.agent_max_turns, memory.agent_max_tokens, memory.debug_log),
        (8, Tokens(32_000), true)
    );
    assert_eq!(row(&loaded, "observational-memory.observeAfterTokens"), ("5000", "global.json"));
    assert_eq!(row(&loaded, "observational-memory.agentMaxTurns"), ("8", "project.json"));
    assert_eq!(problems(&loaded).len(), 3);
    assert_eq!(
        problems(&loaded)[0],
        r#"project.json: observational-memory.observeAfterTokens: expected a whole number, 1 or more, found "7000"; ignored"#
    );
}

#[test]
fn a_refusal_shows_the_spaces_that_caused_it() {
    for (text, shown) in [
        (r#"{"frequency": " less "}"#, r#"found " less "; ignored"#),
        (r#"{"frequency": "less\t"}"#, r#"found "less\t"; ignored"#),
        (r#"{"frequency": "\u00a0less\u200b"}"#, r#"found "\u{a0}less\u{200b}"; ignored"#),
        (r#"{"frequency ": "less"}"#, r#"compact.json: "frequency ": unknown key"#),
    ] {
        let problems = problems(&load(&compact(text)));
        assert!(problems[0].contains(shown), "{problems:?}");
    }
}

#[test]
fn row_34_a_bom_and_crlf_change_nothing() {
    let sources = |save: fn(&str) -> String| Sources {
        global_host: file("config.yml", save("# omp\nobservational-memory:\n  passive: true\n")),
        project_compact: file("compact.json", save("\n{\n  \"maxTokens\": 9000\n}\n\n")),
        pcn: file("config.yaml", save("systemHint:\n  text: |\n    one\n    two\n")),
        ..Sources::default()
    };
    let clean = load(&sources(str::to_owned));
    let windows = load(&sources(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    assert_eq!((&windows.settings, windows.problems.len()), (&clean.settings, 0));
    assert!(clean.settings.memory.passive);
    assert_eq!(clean.settings.compact.max_tokens, Some(Tokens(9_000)));
    assert_eq!(clean.settings.pcn.system_hint.text, "one\ntwo\n");
}

#[test]
fn row_34_a_file_with_nothing_in_it_is_clean() {
    let yaml = ["", "\u{feff}\r\n", "# a comment\n", "---\n", "strategies:\n  # truncation:\n"].map(pcn);
    for loaded in yaml.into_iter().chain(["", "\u{feff} \n", "{}"].map(|text| load(&compact(text)))) {
        assert_eq!((loaded.settings, loaded.problems), (Settings::default(), vec![]));
    }
}

#[test]
fn row_34_a_v2_key_is_named_with_its_replacement() {
    let loaded = load(&memory(json!({"observationThresholdTokens": 500, "pasive": true}), json!({})));
    assert_eq!(loaded.settings, Settings::default());
    assert_eq!(
        problems(&loaded),
        [
            "global.json: observational-memory.observationThresholdTokens: a V2 key, which is ignored; use observeAfterTokens",
            "global.json: observational-memory.pasive: unknown key; ignored",
        ]
    );
}

#[test]
fn row_34_a_syntax_error_names_its_line() {
    for loaded in
        [load(&compact("{\n\"anchors\": false,\n}")), pcn("dashboard:\n  enabled: false\n  a: b: c\n")]
    {
        assert_eq!(loaded.settings, Settings::default());
        assert!(matches!(&problems(&loaded)[..], [only] if only.contains("line 3")), "{:?}", loaded.problems);
    }
}

#[test]
fn a_group_of_the_wrong_type_is_named_once() {
    let loaded = pcn("strategies:\n  truncation: false\n  codeFilter: {enabled: true, maxBodyLines: .inf}\n");
    assert!(loaded.settings.pcn.shaping.strategies.code_filter.enabled);
    let keys: Vec<_> = loaded.problems.iter().map(|problem| problem.key.as_str()).collect();
    assert_eq!(keys, ["strategies.codeFilter.maxBodyLines", "strategies.truncation"]);
    assert_eq!(
        problems(&load(&compact("[1]"))),
        ["compact.json: expected keys and values, found a list; the file is ignored"]
    );
}

#[test]
fn yaml_merges_key_by_key_and_drops_unknown_keys() {
    let loaded = pcn(
        "mystery: 1\n2: two\nstrategies: {truncation: {headLines: 7, colour: red}}\nshaping: {protectedTools: [grep]}\n\
         analytics: {dbPath: ''}\nsystemHint: {frequency: on_change}\n",
    );
    let mut expected = Settings::default();
    expected.pcn.shaping.strategies.truncation.head_lines = 7;
    expected.pcn.shaping.protected_tools = vec!["grep".into()];
    assert_eq!((loaded.settings, loaded.problems), (expected, vec![]));
}

#[test]
fn the_projects_compact_file_replaces_the_global_one_unless_it_is_broken() {
    let over_global = |text| {
        let global_compact = file("global.json", json!({"thresholdPercent": 50, "anchors": false}));
        load(&Sources { global_compact, ..compact(text) }).settings.compact
    };
    let replaced = over_global(r#"{"thresholdPercent": 60}"#);
    assert_eq!((replaced.threshold_percent, replaced.anchors), (Some(60), true));
    assert_eq!(over_global("{").threshold_percent, Some(50));
}

#[test]
fn numbers_out_of_range_are_held_and_named() {
    let loaded = load(&Sources {
        global_host: memory(json!({"observerChunkMaxTokens": 10}), json!({})).global_host,
        ..compact(json!({
            "thresholdPercent": 140, "maxTokens": 5, "minGrowthTokens": 1e30, "degenerationMinRun": -3, "thresholdTokens": 0
        }))
    });
    let held = &loaded.settings.compact;
    assert_eq!(
        (held.threshold_percent, held.degeneration_min_run, held.threshold_tokens),
        (Some(99), 8, None)
    );
    assert_eq!((held.max_tokens, held.min_growth_tokens), (Some(Tokens(1_000)), Some(Tokens(4_000_000))));
    assert_eq!(loaded.settings.memory.observer_chunk_max_tokens, Some(Tokens(256)));
    assert_eq!(problems(&loaded).len(), 6);
    assert_eq!(
        problems(&loaded)[1],
        "compact.json: thresholdPercent: expected a whole number from 1 to 99, found 140; using 99"
    );

    let loaded = load(&compact(json!({"thresholdPercent": 69.5, "maxTokens": -1, "minGrowthTokens": 0})));
    let held = &loaded.settings.compact;
    assert_eq!((held.threshold_percent, held.max_tokens, held.min_growth_tokens), (Some(70), None, None));
    assert_eq!(problems(&loaded).len(), 1);
}

#[test]
fn variables_override_files() {
    let sources = Sources {
        global_host: memory(json!({"passive": true}), json!({})).global_host,
        ..compact(json!({"thresholdPercent": 60, "maxTokens": 9000, "minGrowthTokens": 2000}))
    };
    let loaded = with_env(
        sources.clone(),
        &[
            ("PI_OBSERVATIONAL_MEMORY_PASSIVE", " OFF "),
            ("PIFY_COMPACT_THRESHOLD", "45"),
            ("PIFY_COMPACT_MAX_TOKENS", "0"),
            ("PIFY_COMPACT_MIN_GROWTH", "3000"),
        ],
    );
    let set = &loaded.settings.compact;
    assert_eq!(
        (set.threshold_percent, set.max_tokens, set.min_growth_tokens),
        (Some(45), None, Some(Tokens(3_000)))
    );
    assert_eq!((loaded.settings.memory.passive, loaded.problems.len()), (false, 0));
    assert_eq!(row(&loaded, "maxTokens"), ("off", "PIFY_COMPACT_MAX_TOKENS"));

    let bad = [
        ("PI_OBSERVATIONAL_MEMORY_PASSIVE", "maybe"),
        ("PIFY_COMPACT_THRESHOLD", "half"),
        ("PIFY_COMPACT_MAX_TOKENS", ""),
    ];
    let loaded = with_env(sources.clone(), &bad);
    assert_eq!(loaded.settings, load(&sources).settings);
    let named: Vec<_> = loaded.problems.iter().map(|problem| problem.source.as_str()).collect();
    assert_eq!(named, ["PI_OBSERVATIONAL_MEMORY_PASSIVE", "PIFY_COMPACT_THRESHOLD"]);
}

#[test]
fn the_pool_target_stays_below_the_maximum() {
    let target =
        |settings| load(&memory(settings, json!({}))).settings.memory.observations_pool_target_tokens;
    assert_eq!(target(json!({"observationsPoolMaxTokens": 9001})), Tokens(4_500));
    assert_eq!(target(json!({"observationsPoolTargetTokens": 19_999})), Tokens(19_999));
    assert_eq!(target(json!({"observationsPoolTargetTokens": 20_000})), Tokens(10_000));
}

#[test]
fn the_ratio_applies_only_in_ratio_mode() {
    let ratio = |mode: &str, ratio: f64| {
        let sources =
            memory(json!({"compactAfterTokensRatio": ratio}), json!({"compactAfterTokensMode": mode}));
        load(&sources).settings.memory.compact_after_ratio
    };
    assert_eq!(
        [ratio("ratio", 0.5), ratio("ratio", 1.0), ratio("calibrated", 0.5)],
        [Some(0.5), Some(0.68), None]
    );
}

/// The names of a worker's models in a session on `provider`, with their thinking levels.
fn chosen(loaded: &Loaded, worker: usize, provider: &str) -> Vec<String> {
    let name = |choice: &ModelChoice| match choice {
        ModelChoice::Session => "session".into(),
        ModelChoice::Named(model) => {
            format!("{model} {}", model.thinking.as_deref().unwrap_or("")).trim().into()
        }
    };
    let models = &loaded.settings.memory.models;
    models.choose(worker, provider, |model| model.id != "gone").into_iter().map(name).collect()
}

#[test]
fn row_35_no_model_of_a_project_sends_the_conversation_to_a_new_provider() {
    let global = json!({"model": {"provider": "home", "id": "big", "thinking": "high"}});
    let away = json!({"provider": "away", "id": "small"});
    for (key, worker) in [("model", 0), ("observerModel", 0), ("reflectorModel", 1), ("dropperModel", 2)] {
        let loaded = load(&memory(global.clone(), json!({key: away})));
        assert_eq!(chosen(&loaded, worker, "other"), ["home/big high"]);
        assert_eq!(chosen(&loaded, worker, "away"), ["away/small"]);
        let warnings = loaded.settings.memory.models.warnings("other", |_| true);
        assert!(matches!(&warnings[..], [only] if only.contains("away/small is ignored")), "{warnings:?}");

        let loaded = load(&memory(global.clone(), json!({key: [{"provider": "home", "id": "small"}, away]})));
        assert_eq!(chosen(&loaded, worker, "other"), ["home/small"]);
    }
}

#[test]
fn each_worker_has_its_models_in_order_and_an_entry_can_follow_the_session() {
    let global = json!({
        "model": [
            {"provider": "a", "id": "small", "sessionProvider": "a"},
            {"provider": "b", "id": "gone"},
            {"provider": "b", "id": "small"},
        ],
        "observerModel": "session",
    });
    let loaded = load(&memory(global, json!({})));
    assert_eq!(loaded.problems, []);
    assert_eq!(chosen(&loaded, 0, "a"), ["session"]);
    assert_eq!(chosen(&loaded, 1, "a"), ["a/small", "b/small"]);
    assert_eq!(chosen(&loaded, 2, "c"), ["b/small"]);
}

#[test]
fn an_incomplete_model_borrows_nothing_from_the_global_one() {
    for bad in
        [json!({"provider": "away"}), json!({"provider": "away", "id": " "}), json!("away/small"), json!([])]
    {
        let loaded =
            load(&memory(json!({"model": {"provider": "home", "id": "big"}}), json!({"model": bad})));
        assert_eq!(row(&loaded, "observational-memory.model"), ("home/big", "global.json"));
        assert_eq!((chosen(&loaded, 0, "away"), loaded.problems.len()), (vec!["home/big".to_owned()], 1));
    }
}

#[test]
fn a_model_with_a_wrong_detail_is_used_without_it() {
    for (field, value) in [("thinking", "deep"), ("effort", "low")] {
        let loaded = load(&memory(json!({"model": {"provider": "p", "id": "m", field: value}}), json!({})));
        assert_eq!((chosen(&loaded, 0, "p"), loaded.problems.len()), (vec!["p/m".to_owned()], 1));
    }
}

#[test]
fn off_is_a_thinking_level_in_yaml_too() {
    let project_host =
        file("config.yml", "observational-memory:\n  model: {provider: p, id: m, thinking: off}\n");
    assert_eq!(chosen(&load(&Sources { project_host, ..Sources::default() }), 0, "p"), ["p/m off"]);
}

#[test]
fn files_past_a_limit_are_refused() {
    let bomb = |first: &str| {
        (1..12).fold(format!("a0: &a0 {first}\n"), |text, n| {
            format!("{text}a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","))
        })
    };
    let refused = [
        load(&compact(format!("{{\"anchors\": false}}{}", " ".repeat(MAX_FILE_BYTES)))),
        load(&compact("[".repeat(500_000))),
        pcn(&"[".repeat(500_000)),
        pcn(&"- ".repeat(200_000)),
        pcn(&bomb("[x]")),
        pcn(&format!("a: &a {}\nb: [{}]\n", "x".repeat(500_000), "*a,".repeat(90))),
    ];
    for loaded in refused {
        assert_eq!(loaded.settings, Settings::default());
        assert!(
            matches!(&problems(&loaded)[..], [only] if only.ends_with("the file is ignored")),
            "{:?}",
            loaded.problems
        );
    }
}

#[test]
fn row_36_what_is_echoed_is_short_printable_and_masked() {
    let key = format!("sk-ant-api03-{}", "Zx9Qw3Lm".repeat(11));
    let mut settings = json!({"anchors": key, "preflight": "é".repeat(9_000), "\u{1b}[2J\nkey": 1});
    (0..5_000).for_each(|n| settings[format!("key{n}")] = n.into());
    let loaded = load(&Sources {
        pcn: file("config.yaml", json!({"systemHint": {"text": key}})),
        ..compact(settings)
    });
    assert!(loaded.problems.len() < 30);
    for line in problems(&loaded).iter().chain(loaded.values.iter().map(|row| &row.value)) {
        assert!(line.len() < 200 && !line.contains("Zx9Qw3Lm") && !line.contains(char::is_control), "{line}");
    }
}

/// The manual is outside the package, so a copy of this crate on its own has nothing to check.
#[test]
fn the_manual_lists_every_key() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    if root.join("Cargo.toml.orig").exists() {
        return;
    }
    let manual = std::fs::read_to_string(root.join("../../docs/settings.md")).unwrap();
    for row in load(&Sources::default()).values {
        let key = row.key.trim_start_matches("observational-memory.");
        assert!(manual.contains(&format!("| `{key}` |")), "{key}");
    }
}
