//! Other extensions that do part of our job.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use om_app::read_settings;
use serde::Deserialize;
use ts_rs::TS;

/// The rival whose ledger format we share.
pub(crate) const MEMORY: &str = "pi-observational-memory";
/// The rival that registers no command and no tool, so that on Pi only the settings show it.
const TRACELESS: &str = "pi-preemptive-compact";

/// Each rival's package, and a command that it shares with us.
const KNOWN: [(&str, Option<&str>); 6] = [
    (MEMORY, Some("om:status")),
    ("@pify/compact", Some("autocompact")),
    (TRACELESS, None),
    ("pi-context-ninja", Some("pcn")),
    ("pi-blackhole", None),
    ("pi-vcc", None),
];

/// What the host tells of its loaded extensions. Pi has no list of them, so there they are inferred from
/// commands, tools and settings.
#[derive(Debug, Default, Deserialize, TS)]
#[serde(default)]
pub(crate) struct Neighbours {
    /// Every command, ours included. Pi numbers those with the same name: `pcn:1`, `pcn:2`.
    commands: Vec<String>,
    /// The files of extensions that are loaded.
    sources: Vec<PathBuf>,
    /// Pi's `packages` and `extensions` settings, which may name what is not loaded.
    #[ts(type = "unknown[]")]
    listed: Vec<Listed>,
}

/// An item of Pi's `packages` or `extensions` setting.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Listed {
    Whole(String),
    Filtered { source: String, extensions: Option<Vec<String>> },
    Unknown(serde::de::IgnoredAny),
}

impl Neighbours {
    /// The package names of the known rivals that are loaded.
    pub(crate) fn rivals(&self) -> Vec<String> {
        let files: BTreeSet<_> = self.sources.iter().collect();
        let loaded: Vec<_> = files.into_iter().filter_map(|file| names_of(file)).flatten().collect();
        let registered_twice = |command: &str| {
            let same = |name: &&String| {
                name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(':') == command
            };
            self.commands.iter().filter(same).count() > 1
        };
        let is_listed = |rival: &str| {
            self.listed.iter().filter_map(Listed::enabled).any(|source| is_source_of(rival, source))
        };
        let found = KNOWN.iter().filter(|&&(rival, command)| {
            loaded.iter().any(|name| is_source_of(rival, name))
                || command.is_some_and(registered_twice)
                || (rival == TRACELESS && is_listed(rival))
        });
        found.map(|(rival, _)| (*rival).to_owned()).collect()
    }
}

impl Listed {
    /// Its source, unless a filter switches it off.
    fn enabled(&self) -> Option<&str> {
        let includes = |pattern: &String| !pattern.starts_with(['-', '!']);
        match self {
            Self::Whole(source) => includes(source).then_some(source),
            Self::Filtered { source, extensions } => {
                extensions.as_ref().is_none_or(|patterns| patterns.iter().any(includes)).then_some(source)
            }
            Self::Unknown(_) => None,
        }
        .map(String::as_str)
    }
}

/// The two names that the extension in `file` may go by: its package's (for an `index` file with no package,
/// its folder's), and the file's own. Folders further up are ignored, since anything may be kept in them.
fn names_of(file: &Path) -> Option<[String; 2]> {
    #[derive(Deserialize)]
    struct Manifest {
        name: String,
    }
    if !file.is_file() {
        return None;
    }
    let stem = file.file_stem()?.to_string_lossy();
    let manifest =
        file.ancestors().skip(1).find_map(|folder| read_settings(&folder.join("package.json")).ok());
    let package = manifest.and_then(|text| serde_json::from_str::<Manifest>(&text).ok());
    let folder = || Some(file.parent().filter(|_| stem == "index")?.file_name()?.to_string_lossy().into());
    Some([package.map(|package| package.name).or_else(folder).unwrap_or_default(), stem.into()])
}

/// Whether `source` (a name, `npm:name@1.0`, a git URL or a path) ends in the package name `rival`.
fn is_source_of(rival: &str, source: &str) -> bool {
    let source = source.replace('\\', "/");
    let versionless = source.rsplit_once('@').filter(|(_, version)| !version.contains('/'));
    let name = versionless.map_or(&*source, |(name, _)| name).trim_end_matches('/');
    let name = [".git", ".ts", ".js"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    let scope = name.strip_suffix(rival.trim_start_matches('@'));
    scope.is_some_and(|scope| scope.is_empty() || scope.ends_with(['/', ':', '@']))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rivals(neighbours: serde_json::Value) -> Vec<String> {
        serde_json::from_value::<Neighbours>(neighbours).unwrap().rivals()
    }

    #[test]
    fn row_16_a_file_goes_by_its_package_and_not_by_the_folders_above() {
        let home = tempfile::tempdir().unwrap();
        let install = |folder: &str, name: &str| {
            let root = home.path().join(folder);
            std::fs::create_dir_all(root.join("src")).unwrap();
            std::fs::write(root.join("package.json"), json!({"name": name}).to_string()).unwrap();
            std::fs::write(root.join("src/index.ts"), "").unwrap();
            json!({"sources": [root.join("src/index.ts")]})
        };
        assert!(rivals(install(MEMORY, "pi-throughline")).is_empty());
        assert_eq!(rivals(install("memory", MEMORY)), [MEMORY]);
        assert_eq!(rivals(install("fork", "@someone/pi-vcc")), ["pi-vcc"]);
        assert_eq!(rivals(install("compact", "@pify/compact")), ["@pify/compact"]);
    }

    #[test]
    fn row_16_a_listing_counts_only_for_a_rival_that_leaves_no_trace() {
        let named = |item| rivals(json!({"listed": [item]}));
        for source in ["npm:pi-preemptive-compact@1.2", "git:git@example.com:a/pi-preemptive-compact.git@v1"]
        {
            assert_eq!(named(json!(source)), [TRACELESS]);
            assert_eq!(named(json!({"source": source, "skills": []})), [TRACELESS]);
            assert!(named(json!({"source": source, "extensions": []})).is_empty());
            assert!(named(json!({"source": source, "extensions": ["-src/index.ts"]})).is_empty());
        }
        assert!(named(json!("/src/pi-preemptive-compact/other")).is_empty());
        assert!(named(json!("npm:pi-observational-memory")).is_empty());
        assert!(named(json!(7)).is_empty());
    }
}
