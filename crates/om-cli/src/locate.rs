//! Finds a host's folders, and a project's latest session, as that host does.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use host_pi::{HostKind, host_file};
use om_app::{Places, ProjectStores};
use om_project::Project;
use om_session::Header;
use walkdir::WalkDir;

use crate::args::{Host, Place};
use crate::read;

/// Pi asks whether a project is trusted only if its `.pi` folder holds one of these.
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

/// Where one host keeps one project's settings and sessions.
pub struct Located {
    host: HostKind,
    pub places: Places,
    /// The folder that holds its sessions.
    pub sessions: PathBuf,
    /// The project's session that was written last.
    pub latest: Option<PathBuf>,
}

impl Located {
    /// The host that `place` names, or else the one that is most likely meant.
    pub fn find(place: &Place) -> Result<Self> {
        // `max_by_key` takes the last of equals, so reversing makes Pi win a tie.
        Self::each_host(place)?.into_iter().rev().max_by_key(Self::likelihood).context("no host")
    }

    /// The host that `place` names, or else both.
    pub fn each_host(place: &Place) -> Result<Vec<Self>> {
        let given = place.project.clone().unwrap_or_else(|| ".".into());
        // On Windows the standard library's form starts with `\\?\`, which no key in Pi's `trust.json` does.
        let project = dunce::canonicalize(&given).with_context(|| given.display().to_string())?;
        if let Some(folder) = &place.agent_dir {
            ensure!(folder.is_dir(), "{}: no such folder", folder.display());
        }
        let hosts: &[HostKind] = match place.host {
            Some(Host::Pi) => &[HostKind::Pi],
            Some(Host::Omp) => &[HostKind::Omp],
            None => &[HostKind::Pi, HostKind::Omp],
        };
        Ok(hosts.iter().map(|&host| Self::of(host, place.agent_dir.clone(), &project)).collect())
    }

    fn of(host: HostKind, agent_dir: Option<PathBuf>, project: &Path) -> Self {
        let agent_dir = agent_dir.unwrap_or_else(|| host.agent_dir());
        let sessions = host.sessions_dir(&agent_dir, Some(project));
        let trusted = host == HostKind::Omp || pi_trusts(&agent_dir, project);
        let latest = latest_session(&sessions, project);
        Self {
            host,
            places: Places { host: host.files(), agent_dir, project: project.into(), trusted },
            sessions,
            latest,
        }
    }

    /// The earlier sessions and the memory of the project that `session` ran in, or else of this one.
    pub fn project(&self, session: Option<&Path>) -> ProjectStores {
        let Some(home) = env::home_dir() else { return ProjectStores::default() };
        // A pipe can be read only once, and the caller still has to read it.
        let session = session.filter(|path| path.is_file());
        let Header { id, cwd } = session.and_then(read::header).unwrap_or_default();
        let project = Project::at(if cwd.is_empty() { &self.places.project } else { cwd.as_ref() }, &home);
        let sessions = self.host.session_store(&self.places.agent_dir, session);
        ProjectStores::new(&project, sessions, &id, &self.places.load_settings().settings)
    }

    /// A key that is greater for the host that is more likely meant: when it last wrote a session of this
    /// project, whether its settings file exists, and whether the project has its folder. The times can tie,
    /// since `PI_CODING_AGENT_DIR` gives both hosts the same folder.
    fn likelihood(&self) -> (Option<SystemTime>, bool, bool) {
        let Places { host, agent_dir, project, .. } = &self.places;
        let has_settings = agent_dir.join(host.settings_file).exists();
        let has_project_folder = project.join(host.folder).exists();
        (self.latest.as_deref().and_then(modified), has_settings, has_project_folder)
    }
}

/// The session file that `given` names: a file, a folder of sessions or a project's folder, or the
/// start of a session's id. By default it is the project's latest.
pub fn session(given: Option<&Path>, place: &Place) -> Result<PathBuf> {
    match given {
        None => {
            let Located { places, sessions, latest, .. } = Located::find(place)?;
            latest.with_context(|| {
                format!(
                    "no session of {} in {}; name a session file, or give --project or --host",
                    places.project.display(),
                    sessions.display(),
                )
            })
        }
        Some(folder) if folder.is_dir() => {
            let as_project = Located::find(&Place { project: Some(folder.into()), ..place.clone() })?.latest;
            let inside = || newest_first(folder).into_iter().find(|path| read::header(path).is_some());
            as_project
                .or_else(inside)
                .with_context(|| format!("{}: no session in or of this folder", folder.display()))
        }
        Some(path) if path.exists() || path == Path::new("-") => Ok(path.into()),
        Some(id) => session_with_id(&id.to_string_lossy(), place),
    }
}

/// The file of the session with this `id`, or else of the only one whose id starts with it.
fn session_with_id(id: &str, place: &Place) -> Result<PathBuf> {
    let files = Located::each_host(place)?.into_iter().flat_map(|host| newest_first(&host.sessions));
    let headers = files.filter_map(|path| Some((read::header(&path)?.id, path)));
    let mut found: BTreeMap<String, PathBuf> = headers.filter(|(other, _)| other.starts_with(id)).collect();
    if let Some(path) = found.remove(id) {
        return Ok(path);
    }
    ensure!(found.len() < 2, "{id}: the ids of {} sessions start so; give more of it", found.len());
    found
        .into_values()
        .next()
        .with_context(|| format!("{id}: no such file or folder, and no session has this id"))
}

/// Whether Pi would read this project's settings: by the person's decision for it or a folder above, or else
/// because Pi would not ask, or is set to trust always.
fn pi_trusts(agent_dir: &Path, project: &Path) -> bool {
    let decisions = host_file(&agent_dir.join("trust.json"));
    let decided = project.ancestors().find_map(|folder| decisions[folder.to_str()?].as_bool());
    let asks = NEEDS_TRUST.iter().any(|name| project.join(".pi").join(name).exists());
    decided.unwrap_or(!asks || host_file(&agent_dir.join("settings.json"))["defaultProjectTrust"] == "always")
}

/// The newest session that ran in `project`. It goes by each file's header, since the hosts' names for a
/// project's folder differ and can collide.
fn latest_session(sessions: &Path, project: &Path) -> Option<PathBuf> {
    newest_first(sessions).into_iter().find(|path| {
        read::header(path)
            .is_some_and(|header| dunce::canonicalize(&header.cwd).is_ok_and(|cwd| cwd == project))
    })
}

/// The session files in `sessions` and its immediate subfolders, the last modified first.
fn newest_first(sessions: &Path) -> Vec<PathBuf> {
    // Deeper files are subagents'.
    let entries = WalkDir::new(sessions).max_depth(2).into_iter().flatten();
    let mut files: Vec<_> =
        entries.map(walkdir::DirEntry::into_path).filter(|path| is_session_file(path)).collect();
    files.sort_by_cached_key(|path| Reverse((modified(path), path.clone())));
    files
}

/// Whether this is a regular file with the name of a session.
pub fn is_session_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl")) && path.is_file()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
