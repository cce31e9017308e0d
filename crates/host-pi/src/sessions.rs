//! Where Pi and oh-my-pi keep their sessions, worked out as each of them does.

use std::env;
use std::path::{Path, PathBuf};

use om_app::{read_settings, with_home};
use om_project::SessionStore;
use om_settings::Source;
use serde_json::Value;

use crate::{HostKind, with_originals};

impl HostKind {
    /// The host's global folder, unless its command line names another.
    pub fn agent_dir(self) -> PathBuf {
        // In omp a profile wins over the variable.
        if self == Self::Omp && omp_profile().is_some() {
            return self.usual_agent_dir();
        }
        path_variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| self.usual_agent_dir())
    }

    /// The host's global folder when `PI_CODING_AGENT_DIR` is ignored.
    fn usual_agent_dir(self) -> PathBuf {
        let home = env::home_dir().unwrap_or_default();
        match self {
            Self::Pi => home.join(".pi/agent"),
            Self::Omp => {
                in_omp_profile(home.join(path_variable("PI_CONFIG_DIR").unwrap_or_else(|| ".omp".into())))
                    .join("agent")
            }
        }
    }

    /// The folder of its sessions. With a `project`, that project's own settings count.
    pub fn sessions_dir(self, agent_dir: &Path, project: Option<&Path>) -> PathBuf {
        let chosen = match self {
            Self::Pi => path_variable("PI_CODING_AGENT_SESSION_DIR")
                .or_else(|| pi_session_dir_setting(agent_dir, project)),
            Self::Omp => path_variable("XDG_DATA_HOME")
                .map(|data| in_omp_profile(data.join("omp")))
                .filter(|data| cfg!(unix) && agent_dir == self.usual_agent_dir() && data.exists())
                .map(|data| data.join("sessions")),
        };
        chosen.unwrap_or_else(|| agent_dir.join("sessions"))
    }

    /// The folders to search for earlier sessions: both hosts', and that of the open `session_file`.
    /// `agent_dir` is this host's. A project's own settings add no folder, or a cloned repository could
    /// supply a false history.
    pub fn session_store(self, agent_dir: &Path, session_file: Option<&Path>) -> SessionStore {
        let other = if self == Self::Pi { Self::Omp } else { Self::Pi };
        let own = self.sessions_dir(agent_dir, None);
        let open_elsewhere = session_file.and_then(Path::parent).filter(|parent| !parent.starts_with(&own));
        let mut folders = vec![
            own,
            other.sessions_dir(&other.agent_dir(), None),
            // `PI_CODING_AGENT_DIR` moves both hosts' folders, but may have been set for only this one.
            other.sessions_dir(&other.usual_agent_dir(), None),
        ];
        folders.extend(open_elsewhere.map(Path::to_owned));
        folders.sort();
        folders.dedup();
        SessionStore { folders, restore: with_originals }
    }
}

/// The `sessionDir` of the project's settings, or else of the global ones. It is relative to the project.
fn pi_session_dir_setting(agent_dir: &Path, project: Option<&Path>) -> Option<PathBuf> {
    let setting_in = |folder: &Path| {
        let settings = host_file(&folder.join("settings.json"));
        Some(with_home(settings["sessionDir"].as_str()?.as_ref()))
    };
    let folder =
        project.and_then(|project| setting_in(&project.join(".pi"))).or_else(|| setting_in(agent_dir))?;
    Some(project.unwrap_or("".as_ref()).join(folder))
}

/// What one of a host's own JSON files holds; null if it cannot be read.
pub fn host_file(path: &Path) -> Value {
    let text = read_settings(path).unwrap_or_default();
    Source { name: path.display().to_string(), text }.document().unwrap_or_default()
}

/// The name of oh-my-pi's profile, unless it is the default one.
fn omp_profile() -> Option<String> {
    let profile = env::var("OMP_PROFILE").or_else(|_| env::var("PI_PROFILE")).ok()?;
    Some(profile.trim().to_owned()).filter(|name| !["", "default"].contains(&name.as_str()))
}

fn in_omp_profile(root: PathBuf) -> PathBuf {
    match omp_profile() {
        Some(name) => root.join("profiles").join(name),
        None => root,
    }
}

/// The path in an environment variable, with `~` expanded. `None` if it is unset or empty.
fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| with_home(value.as_ref()))
}
