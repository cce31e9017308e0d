use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::Error;

/// `<project>/<host dir>/pcn`. It is created by the first write and keeps itself out of git.
///
/// A cloned project can ship symbolic links, so no write follows one at or below the host's directory.
/// The project itself may live under a link.
#[derive(Clone, Debug)]
pub struct ProjectFolder {
    project: PathBuf,
    path: PathBuf,
}

/// A file whose presence switches something off for the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// `.pcn_disabled`
    Disabled,
    /// `.pcn_dashboard_disabled`
    DashboardDisabled,
}

impl ProjectFolder {
    /// Touches nothing. `host_dir` is `.pi` or `.omp`.
    pub fn new(project: &Path, host_dir: &str) -> Self {
        Self { project: project.to_owned(), path: project.join(host_dir).join("pcn") }
    }

    /// Where the folder is, or would be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the marker is there.
    pub fn is_set(&self, marker: Marker) -> bool {
        self.marker_path(marker).symlink_metadata().is_ok()
    }

    /// Creates the marker, unless it is there.
    pub fn set(&self, marker: Marker) -> Result<(), Error> {
        let path = self.marker_path(marker);
        self.prepare(&path)?;
        create_if_absent(&path, "")
    }

    /// Removes the marker, if it is there. Of a marker that is a link, only the link goes.
    pub fn clear(&self, marker: Marker) -> Result<(), Error> {
        self.refuse_links(&self.path)?;
        let path = self.marker_path(marker);
        ignoring(ErrorKind::NotFound, fs::remove_file(&path)).map_err(Error::io(&path))
    }

    /// Writes `reports/<name>`, replacing a report of that name, and returns its path.
    pub fn write_report(&self, name: &str, text: &str) -> Result<PathBuf, Error> {
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(Error::ReportName(name.to_owned()));
        }
        let path = self.path.join("reports").join(name);
        self.prepare(&path)?;
        fs::write(&path, text).map_err(Error::io(&path))?;
        Ok(path)
    }

    /// Where the store is: `analytics.sqlite` in this folder, or the user's `dbPath`, relative to the project.
    pub fn store(&self, db_path: Option<&Path>) -> Location {
        let db_path = db_path.filter(|path| !path.as_os_str().is_empty());
        let path = db_path.map_or_else(|| self.path.join("analytics.sqlite"), |path| self.project.join(path));
        // An absolute path elsewhere is the user's own choice, links and all.
        let guarded = db_path.is_some_and(Path::is_relative) || path.starts_with(&self.path);
        Location { path, guard: guarded.then(|| self.clone()) }
    }

    fn marker_path(&self, marker: Marker) -> PathBuf {
        self.path.join(match marker {
            Marker::Disabled => ".pcn_disabled",
            Marker::DashboardDisabled => ".pcn_dashboard_disabled",
        })
    }

    /// Creates the folders above `file`, and our `.gitignore` if the file is in our folder. Fails on a link.
    fn prepare(&self, file: &Path) -> Result<(), Error> {
        self.refuse_links(file)?;
        if file.starts_with(&self.path) {
            let ignore = self.path.join(".gitignore");
            self.refuse_links(&ignore)?;
            create_parent(&ignore)?;
            create_if_absent(&ignore, "*\n")?;
        }
        create_parent(file)
    }

    /// Fails if `path`, or a folder between it and the project, is a symbolic link.
    // Checked by name: SQLite takes a path, not a directory handle, and what this guards against is a link
    // that came with a checkout, not a process that races us. `is_symlink` covers Windows junctions too.
    fn refuse_links(&self, path: &Path) -> Result<(), Error> {
        match path.ancestors().take_while(|part| *part != self.project).find(|part| part.is_symlink()) {
            Some(link) => Err(Error::Symlink(link.to_owned())),
            None => Ok(()),
        }
    }
}

/// Where a store is, from [`ProjectFolder::store`].
#[derive(Clone, Debug)]
pub struct Location {
    path: PathBuf,
    /// The folder whose rule against links applies to `path`; `None` for a path that the user chose
    /// elsewhere.
    guard: Option<ProjectFolder>,
}

impl Location {
    /// The configured path. [`Store::path`](crate::Store::path) differs if another program's database is here.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the store goes if another program's database has its place.
    pub(crate) fn beside(&self) -> Self {
        Self { path: self.path.with_extension("throughline.sqlite"), guard: self.guard.clone() }
    }

    /// The database's path with a suffix such as `-wal`.
    pub(crate) fn companion(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    /// Fails if a link leads to the database, or to one of the files that SQLite keeps beside it.
    pub(crate) fn refuse_links(&self) -> Result<(), Error> {
        let Some(folder) = &self.guard else { return Ok(()) };
        ["", "-wal", "-shm", "-journal"].iter().try_for_each(|end| folder.refuse_links(&self.companion(end)))
    }

    /// Creates the folders that the database goes in.
    pub(crate) fn prepare(&self) -> Result<(), Error> {
        match &self.guard {
            Some(folder) => folder.prepare(&self.path),
            None => create_parent(&self.path),
        }
    }
}

fn create_parent(file: &Path) -> Result<(), Error> {
    file.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).map_err(Error::io(parent)))
}

fn create_if_absent(path: &Path, text: &str) -> Result<(), Error> {
    let written = File::create_new(path).and_then(|mut file| {
        // If the write fails, as on a full disk, the empty file must go, or it would pass for a finished one.
        file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))
    });
    ignoring(ErrorKind::AlreadyExists, written).map_err(Error::io(path))
}

fn ignoring(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == kind { Ok(()) } else { Err(error) })
}
