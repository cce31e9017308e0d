use pcn_shaping::Config;

use crate::Sources;
use crate::keys::Keys;
use crate::kinds::{flag, name, names, one_of, text, tokens, whole};
use crate::report::Report;
use crate::source::Format;

/// `pcn/config.yaml`: shaping, and what reports on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Pcn {
    /// `strategies` and `shaping`.
    pub shaping: Config,
    /// `analytics`.
    pub analytics: Analytics,
    /// `dashboard`.
    pub dashboard: Dashboard,
    /// `systemHint`.
    pub system_hint: SystemHint,
}

/// The store of what was saved.
#[derive(Clone, Debug, PartialEq)]
pub struct Analytics {
    /// Whether anything is stored.
    pub enabled: bool,
    /// Where, if not in the project's `pcn` folder.
    pub db_path: Option<String>,
    /// How many days events are kept; 0 is for ever.
    pub retention_days: u32,
}

/// The status item and the overlay.
#[derive(Clone, Debug, PartialEq)]
pub struct Dashboard {
    /// Whether they are drawn.
    pub enabled: bool,
    /// The host's name for the key that opens the overlay.
    pub shortcut: String,
}

/// The note that is added to the system prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct SystemHint {
    /// Whether it is added.
    pub enabled: bool,
    /// What it says.
    pub text: String,
}

const HINT: &str = "Long or old output is shortened for you, so spend no effort on saving context.";

impl Pcn {
    pub(crate) fn read(sources: &Sources, report: &mut Report) -> Self {
        let mut keys = Keys::new("", report);
        keys.add_file(sources.pcn.as_ref(), Format::Yaml);
        let pcn = Self {
            shaping: shaping(&mut keys),
            analytics: Analytics {
                enabled: keys.get("analytics.enabled", flag, true),
                db_path: keys
                    .optional("analytics.dbPath", text, "in the project")
                    .filter(|path| !path.trim().is_empty()),
                retention_days: keys.get("analytics.retentionDays", whole(0), 30),
            },
            dashboard: Dashboard {
                enabled: keys.get("dashboard.enabled", flag, true),
                shortcut: keys.get("dashboard.shortcut", name, "alt+n".into()),
            },
            system_hint: SystemHint {
                enabled: keys.get("systemHint.enabled", flag, true),
                text: keys.get("systemHint.text", text, HINT.into()),
            },
        };
        // Accepted, to no effect: a hint that came and went would break the prompt cache.
        keys.get("systemHint.frequency", one_of(&["once_per_session", "always", "on_change"]), "always");
        pcn
    }
}

/// The defaults are `pcn-shaping`'s own.
fn shaping(keys: &mut Keys<'_>) -> Config {
    let mut config = Config::default();

    let purge = &mut config.strategies.error_purge;
    keys.update("strategies.errorPurge.enabled", flag, &mut purge.enabled);
    keys.update("strategies.errorPurge.maxTurnsAgo", whole(0), &mut purge.max_turns_ago);
    keys.update("strategies.errorPurge.immediate", flag, &mut purge.immediate);

    keys.update("strategies.cleanup.enabled", flag, &mut config.strategies.cleanup.enabled);

    let short = &mut config.strategies.short_circuit;
    keys.update("strategies.shortCircuit.enabled", flag, &mut short.enabled);
    keys.update("strategies.shortCircuit.maxTokens", tokens, &mut short.max_tokens);

    let filter = &mut config.strategies.code_filter;
    keys.update("strategies.codeFilter.enabled", flag, &mut filter.enabled);
    keys.update("strategies.codeFilter.keepDocstrings", flag, &mut filter.keep_docstrings);
    keys.update("strategies.codeFilter.maxBodyLines", whole(0), &mut filter.max_body_lines);
    keys.update("strategies.codeFilter.keepImports", flag, &mut filter.keep_imports);

    let cut = &mut config.strategies.truncation;
    keys.update("strategies.truncation.enabled", flag, &mut cut.enabled);
    keys.update("strategies.truncation.headLines", whole(0), &mut cut.head_lines);
    keys.update("strategies.truncation.tailLines", whole(0), &mut cut.tail_lines);
    keys.update("strategies.truncation.minLines", whole(1), &mut cut.min_lines);
    keys.update("strategies.truncation.maxBytes", whole(0), &mut cut.max_bytes);
    keys.update("strategies.truncation.maxLineBytes", whole(0), &mut cut.max_line_bytes);
    keys.update("strategies.truncation.fileFactor", whole(1), &mut cut.file_factor);

    let copies = &mut config.strategies.deduplication;
    keys.update("strategies.deduplication.enabled", flag, &mut copies.enabled);
    keys.update("strategies.deduplication.maxOccurrences", whole(1), &mut copies.max_occurrences);

    keys.update("shaping.protectedTools", names, &mut config.protected_tools);
    config
}
