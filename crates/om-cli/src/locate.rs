//! Finds a host's folders, and a project's latest session, as that host does.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use host_pi::{HostKind, Places};
use om_settings::{MAX_FILE_BYTES, Source};
use serde_json::Value;
use walkdir::WalkDir;

use crate::args::{Host, Place};
use crate::read;

/// What makes Pi ask whether a project is trusted.
const NEEDS_TRUST: [&str; 8] = [
    "settings.json",
    "mcp.json",
    "extensions",
    "skills",
    "prompts",
    "themes",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
];

/// One host's view of one project.
pub struct Located {
    pub places: Places,
    /// The folder that holds its sessions.
    pub sessions: PathBuf,
    /// The project's session that was written last.
    pub latest: Option<PathBuf>,
}

impl Located {
    pub fn find(place: &Place) -> Result<Self> {
        let given = place.project.clone().unwrap_or_else(|| ".".into());
        let project = given.canonicalize().with_context(|| given.display().to_string())?;
        if let Some(folder) = &place.agent_dir {
            ensure!(folder.is_dir(), "{}: no such folder", folder.display());
        }
        let of = |host| Self::of(host, place.agent_dir.clone(), &project);
        Ok(match place.host {
            Some(Host::Pi) => of(HostKind::Pi),
            Some(Host::Omp) => of(HostKind::Omp),
            None => {
                let (pi, omp) = (of(HostKind::Pi), of(HostKind::Omp));
                if omp.claim() > pi.claim() { omp } else { pi }
            }
        })
    }

    fn of(host: HostKind, agent_dir: Option<PathBuf>, project: &Path) -> Self {
        let (agent_dir, sessions, trusted) = match host {
            HostKind::Pi => pi(agent_dir, project),
            HostKind::Omp => omp(agent_dir),
        };
        let latest = latest_session(&sessions, project);
        Self { places: Places { host, agent_dir, project: project.into(), trusted }, sessions, latest }
    }

    /// How likely this host is meant. One variable moves both hosts' folders, so they can tie on time.
    fn claim(&self) -> (Option<SystemTime>, bool, bool) {
        let Places { host, agent_dir, project, .. } = &self.places;
        let has_settings = agent_dir.join(if *host == HostKind::Pi { "settings.json" } else { "config.yml" });
        (
            self.latest.as_deref().and_then(modified),
            has_settings.exists(),
            project.join(host.folder()).exists(),
        )
    }

    /// The latest session, which there must be.
    pub fn session(&self) -> Result<PathBuf> {
        self.latest.clone().with_context(|| {
            let (project, sessions) = (self.places.project.display(), self.sessions.display());
            format!("no session of {project} in {sessions}; name a session file, or give --project or --host")
        })
    }
}

/// The agent folder, the sessions' folder, and whether the project's settings apply.
type Folders = (PathBuf, PathBuf, bool);

fn pi(given: Option<PathBuf>, project: &Path) -> Folders {
    let agent = given.or_else(|| variable("PI_CODING_AGENT_DIR")).unwrap_or_else(|| home().join(".pi/agent"));
    let (global, local) =
        (document(&agent.join("settings.json")), document(&project.join(".pi/settings.json")));
    let setting = || local["sessionDir"].as_str().or(global["sessionDir"].as_str());
    let sessions = variable("PI_CODING_AGENT_SESSION_DIR")
        .or_else(|| Some(project.join(host_pi::with_home(setting()?.as_ref()))))
        .unwrap_or_else(|| agent.join("sessions"));

    let decisions = document(&agent.join("trust.json"));
    let decided = project.ancestors().find_map(|folder| decisions[folder.to_str()?].as_bool());
    let asks = NEEDS_TRUST.iter().any(|name| project.join(".pi").join(name).exists());
    (agent, sessions, decided.unwrap_or(!asks || global["defaultProjectTrust"] == "always"))
}

fn omp(given: Option<PathBuf>) -> Folders {
    let profile = env::var("OMP_PROFILE").or_else(|_| env::var("PI_PROFILE")).unwrap_or_default();
    let profile = Some(profile.trim()).filter(|name| !["", "default"].contains(name));
    let in_profile = |root: PathBuf| profile.map_or(root.clone(), |name| root.join("profiles").join(name));
    let usual =
        in_profile(home().join(variable("PI_CONFIG_DIR").unwrap_or_else(|| ".omp".into()))).join("agent");
    let moved = variable("PI_CODING_AGENT_DIR").filter(|_| profile.is_none());
    let agent = given.or(moved).unwrap_or_else(|| usual.clone());
    let migrated = variable("XDG_DATA_HOME").map(|data| in_profile(data.join("omp")));
    let data = migrated.filter(|data| cfg!(unix) && agent == usual && data.exists());
    let sessions = data.unwrap_or_else(|| agent.clone()).join("sessions");
    (agent, sessions, true)
}

/// Reads headers, newest first, since the hosts' names for a project's folder differ and can collide.
fn latest_session(sessions: &Path, project: &Path) -> Option<PathBuf> {
    // Deeper files are subagents'.
    let entries = WalkDir::new(sessions).max_depth(2).into_iter().flatten();
    let mut files: Vec<_> =
        entries.map(walkdir::DirEntry::into_path).filter(|path| is_session_name(path)).collect();
    files.sort_by_cached_key(|path| Reverse((modified(path), path.clone())));
    files.into_iter().find(|path| {
        read::header(path)
            .is_some_and(|header| Path::new(&header.cwd).canonicalize().is_ok_and(|cwd| cwd == project))
    })
}

/// Whether this is a regular file with the name of a session.
pub fn is_session_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl")) && path.is_file()
}

/// What a host's own file holds; null if it cannot be read, which the settings' problems say.
fn document(path: &Path) -> Value {
    let small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES as u64);
    let text = small.then(|| std::fs::read_to_string(path).ok()).flatten().unwrap_or_default();
    Source { name: path.display().to_string(), text }.document().unwrap_or_default()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| host_pi::with_home(value.as_ref()))
}

fn home() -> PathBuf {
    env::home_dir().unwrap_or_default()
}
