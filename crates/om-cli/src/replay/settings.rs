//! The settings of a replay: the person's own files, then the files given, then `--set`.

use std::path::Path;

use anyhow::{Context, Error, Result, bail, ensure};
use host_pi::HostCompaction;
use om_engine::ModelInfo;
use om_settings::{Loaded, Settings, Source, Sources, load};
use serde_json::{Value, json};

use crate::args::{BadUsage, Place, ReplayArgs};
use crate::locate::Located;
use crate::terminal;

/// The key in the host's settings file under which memory's settings stand.
const MEMORY: &str = "observational-memory";
/// The host's own keys that a replay follows.
const HOST_KEYS: [&str; 3] =
    ["compaction.enabled", "compaction.reserveTokens", "compaction.keepRecentTokens"];
/// How many similar keys are offered for one that does not exist.
const MAX_SUGGESTIONS: usize = 4;

/// The settings that a replay runs with.
pub struct Chosen {
    pub settings: Settings,
    /// Each setting that is not at its default, as `key=value`.
    pub changed: Vec<String>,
    pub host: om_engine::Host,
}

pub fn choose(args: &ReplayArgs, place: &Place) -> Result<Chosen> {
    let (mut sources, unread) =
        if args.defaults { Default::default() } else { Located::find(place)?.places.sources() };
    for path in &args.settings {
        substitute_file(&mut sources, path).with_context(|| path.display().to_string())?;
    }
    let file_problems = load(&sources).problems;
    unread.iter().chain(&file_problems).for_each(|problem| terminal::warn(&problem.to_string()));
    for (key, value) in &args.set {
        let mistake = |cause| BadUsage(format!("--set {key}={value}: {cause}"));
        set(&mut sources, key, value).map_err(|error| mistake(error.to_string()))?;
        if let Some(problem) = load(&sources).problems.iter().find(|problem| !file_problems.contains(problem))
        {
            // After its `;` a cause says what happens next, such as "ignored", but here the command stops.
            bail!(mistake(problem.cause.split(';').next().unwrap_or_default().into()));
        }
    }

    let Loaded { settings, values, .. } = load(&sources);
    let mut changed: Vec<_> = values
        .iter()
        .filter(|value| value.origin != "default")
        .map(|value| format!("{}={}", value.key, value.value))
        .collect();
    let files = [&sources.project_host, &sources.global_host].map(document);
    let mut compaction = json!({});
    for key in HOST_KEYS {
        let name = key.trim_start_matches("compaction.");
        if let Some(value) = files.iter().map(|file| &file["compaction"][name]).find(|it| !it.is_null()) {
            changed.push(format!("{key}={value}"));
            compaction[name] = value.clone();
        }
    }
    let mut host = om_engine::Host::default();
    HostCompaction(compaction).apply(&ModelInfo::default(), &mut host);
    Ok(Chosen { settings, changed, host })
}

/// The three kinds of settings file.
#[derive(Clone, Copy)]
enum FileKind {
    Host,
    Compact,
    Pcn,
}

impl FileKind {
    /// The kind of file that holds the setting `key`.
    fn of(key: &str) -> Self {
        match key.split_once('.') {
            Some((MEMORY | "compaction", _)) => Self::Host,
            Some(_) => Self::Pcn,
            None => Self::Compact,
        }
    }

    /// The place in `sources` of the file of this kind that takes precedence.
    fn slot(self, sources: &mut Sources) -> &mut Option<Source> {
        match self {
            Self::Host => &mut sources.project_host,
            Self::Compact if sources.project_compact.as_ref().is_some_and(|file| file.document().is_ok()) => {
                &mut sources.project_compact
            }
            Self::Compact => &mut sources.global_compact,
            Self::Pcn => &mut sources.pcn,
        }
    }
}

/// Puts the file at `path` in place of the person's own of the same kind. Its keys show which kind that is.
fn substitute_file(sources: &mut Sources, path: &Path) -> Result<()> {
    // The extension decides between YAML and JSON, and is matched in lower case.
    let name = path.with_extension(path.extension().unwrap_or_default().to_ascii_lowercase());
    let source = Source { name: name.display().to_string(), text: om_app::read_settings(path)? };
    let content = source.document().map_err(Error::msg)?;
    let has = |key: &String| !content[key.split('.').next().unwrap_or_default()].is_null();
    let Some(kind) = keys().iter().find(|key| has(key)).map(|key| FileKind::of(key)) else {
        terminal::warn(&format!("{}: it holds no setting that a replay uses", source.name));
        return Ok(());
    };
    if let FileKind::Host = kind {
        sources.global_host = None;
    }
    *kind.slot(sources) = Some(source);
    Ok(())
}

/// Applies one `--set` by writing `value` into the text of the file in `sources` that takes precedence for
/// `key`. Memory's keys may be given without their prefix.
fn set(sources: &mut Sources, key: &str, value: &str) -> Result<()> {
    let keys = keys();
    let Some(key) = [key.to_owned(), format!("{MEMORY}.{key}")].into_iter().find(|key| keys.contains(key))
    else {
        let last = key.rsplit('.').next().unwrap_or(key).to_lowercase();
        let alike = keys.into_iter().filter(|known| known.to_lowercase().contains(&last));
        let alike: Vec<_> = alike.take(MAX_SUGGESTIONS).collect();
        ensure!(!alike.is_empty(), "no such setting; `throughline doctor --all` lists them");
        bail!("no such setting; did you mean {}?", alike.join(" or "));
    };
    let value = Source { name: "value.yaml".into(), text: value.into() }.document().map_err(Error::msg)?;
    ensure!(!value.is_null(), "expected a value");
    // Loading checks our own keys, but not the host's.
    if key == "compaction.enabled" {
        ensure!(value.is_boolean(), "expected true or false");
    } else if HOST_KEYS.contains(&key.as_str()) {
        ensure!(value.is_u64(), "expected a whole number");
    }
    // If the value now comes from an environment variable, that would override the file, so it is removed.
    let variable = load(sources).values.into_iter().find(|value| value.key == key).map(|value| value.origin);
    sources.env.remove(&variable.unwrap_or_default());

    let slot = FileKind::of(&key).slot(sources);
    let mut content = document(slot);
    let mut level = &mut content;
    for name in key.split('.') {
        if !level.is_object() {
            *level = json!({});
        }
        level = &mut level[name];
    }
    *level = value;
    // JSON is YAML too, so the file keeps its name.
    slot.get_or_insert_with(|| Source { name: "--set".into(), ..Source::default() }).text =
        content.to_string();
    Ok(())
}

/// Every key that a replay accepts: ours, and the host's that it follows.
fn keys() -> Vec<String> {
    let ours = load(&Sources::default()).values.into_iter().map(|value| value.key);
    ours.chain(HOST_KEYS.map(String::from)).collect()
}

/// The parsed content of a settings file; null if there is none or it cannot be parsed.
fn document(source: &Option<Source>) -> Value {
    source.as_ref().and_then(|source| source.document().ok()).unwrap_or_default()
}
