use om_app::HostFiles;
use serde::Deserialize;
use ts_rs::TS;

/// Which host we run in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum HostKind {
    /// Pi.
    Pi,
    /// oh-my-pi.
    Omp,
}

impl HostKind {
    /// The host's name, its folder in a project, and the name of its settings file.
    pub fn files(self) -> HostFiles {
        match self {
            Self::Pi => HostFiles { name: "Pi", folder: ".pi", settings_file: "settings.json" },
            Self::Omp => HostFiles { name: "oh-my-pi", folder: ".omp", settings_file: "config.yml" },
        }
    }
}
