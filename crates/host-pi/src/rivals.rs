//! Other extensions that do part of our job.

use serde::Deserialize;

/// The original whose ledger we share.
pub(crate) const MEMORY: &str = "pi-observational-memory";

/// Each rival, what its path or package name contains, and a command that it shares with us.
const KNOWN: [(&str, &str, Option<&str>); 6] = [
    (MEMORY, "pi-observational-memory", Some("om:status")),
    ("@pify/compact", "pify/compact", Some("autocompact")),
    ("pi-preemptive-compact", "preemptive-compact", None),
    ("pi-context-ninja", "context-ninja", Some("pcn")),
    ("pi-blackhole", "pi-blackhole", None),
    ("pi-vcc", "pi-vcc", None),
];

/// What the host tells of its extensions. It has no list of them, so this is their traces.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Neighbours {
    /// Every command, ours included. Pi numbers those with the same name: `pcn:1`, `pcn:2`.
    commands: Vec<String>,
    /// The paths and packages that extensions were loaded from.
    sources: Vec<String>,
}

impl Neighbours {
    pub(crate) fn rivals(&self) -> Vec<String> {
        let registered_twice = |command: &str| {
            let same = |name: &&String| {
                name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(':') == command
            };
            self.commands.iter().filter(same).count() > 1
        };
        let loaded = |part: &str| self.sources.iter().any(|source| source.replace('\\', "/").contains(part));
        let found =
            KNOWN.iter().filter(|(_, part, command)| loaded(part) || command.is_some_and(registered_twice));
        found.map(|(name, ..)| (*name).to_owned()).collect()
    }
}
