//! Where each host keeps its files, and the reading of the settings among them.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use om_settings::{Loaded, MAX_FILE_BYTES, Problem, Settings, Source, Sources};
use pcn_analytics::{Location, ProjectFolder};

/// What a host calls itself and its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostFiles {
    /// Its name, for people.
    pub name: &'static str,
    /// Its folder in a home or a project, such as `.pi`.
    pub folder: &'static str,
    /// Its own settings file, in either folder.
    pub settings_file: &'static str,
}

/// The folders of one host and one project.
#[derive(Clone, Debug)]
pub struct Places {
    /// The host.
    pub host: HostFiles,
    /// Its global folder, such as `~/.pi/agent`.
    pub agent_dir: PathBuf,
    /// The folder that the agent works in.
    pub project: PathBuf,
    /// Whether the project's own settings apply.
    pub trusted: bool,
}

impl Places {
    /// Reads every settings file. One that cannot be read is a problem, and its defaults apply.
    pub fn load_settings(&self) -> Loaded {
        let (sources, unread) = self.sources();
        let mut loaded = om_settings::load(&sources);
        loaded.problems.extend(unread);
        loaded
    }

    /// The settings files as they are, and those that could not be read.
    pub fn sources(&self) -> (Sources, Vec<Problem>) {
        let mut unread = Vec::new();
        let in_project = |file| self.trusted.then(|| self.project.join(self.host.folder).join(file));
        let Self { host, agent_dir, .. } = self;
        let sources = Sources {
            global_host: read_source(&agent_dir.join(host.settings_file), &mut unread),
            project_host: in_project(host.settings_file).and_then(|path| read_source(&path, &mut unread)),
            global_compact: read_source(&agent_dir.join("compact.json"), &mut unread),
            project_compact: in_project("compact.json").and_then(|path| read_source(&path, &mut unread)),
            pcn: read_source(&self.pcn_config(), &mut unread),
            env: std::env::vars_os()
                .filter_map(|(key, value)| key.into_string().ok().zip(value.into_string().ok()))
                .collect(),
        };
        (sources, unread)
    }

    /// The YAML file of shaping, analytics and the dashboard.
    pub fn pcn_config(&self) -> PathBuf {
        let chosen = std::env::var_os("PCN_CONFIG_PATH").filter(|path| !path.is_empty());
        chosen.map_or_else(|| self.agent_dir.join("pcn").join("config.yaml"), |path| with_home(path.as_ref()))
    }

    /// Our folder in the project.
    pub fn project_folder(&self) -> ProjectFolder {
        ProjectFolder::new(&self.project, self.host.folder)
    }

    /// The analytics store.
    pub fn store(&self, settings: &Settings) -> Location {
        let chosen = settings.pcn.analytics.db_path.as_ref().map(|path| with_home(path.as_ref()));
        self.project_folder().store(chosen.as_deref())
    }
}

/// The settings file at `path`, if it can be read. One that exists but cannot is added to `unread`.
fn read_source(path: &Path, unread: &mut Vec<Problem>) -> Option<Source> {
    let name = path.display().to_string();
    match read_settings(path) {
        Ok(text) => Some(Source { name, text }),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
        Err(error) => {
            unread.push(Problem { source: name, key: String::new(), cause: error.to_string() });
            None
        }
    }
}

/// `path` with a leading `~` as the home folder.
pub fn with_home(path: &Path) -> PathBuf {
    path.strip_prefix("~")
        .ok()
        .zip(std::env::home_dir())
        .map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

/// The text of a settings file. It reads at most one byte past [`MAX_FILE_BYTES`], which is enough for the
/// parser to refuse a huge file.
pub fn read_settings(path: &Path) -> io::Result<String> {
    // Opening a pipe would block the host for good.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES as u64 + 1))
}
