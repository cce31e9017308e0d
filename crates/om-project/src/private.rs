//! Folders and files that only their owner can read. On Windows the home folder's own rights do that.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::Path;

/// Whether a write waits until its data is on the disk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flush {
    ToDisk,
    No,
}

/// Opens `path` to append to it, and makes it and its folders if need be.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    create_parent(path)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true).open(path)
}

/// Writes `path` in one step, so that neither a reader nor a crash meets half of it.
pub(crate) fn replace(path: &Path, text: &str, flush: Flush) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(create_parent(path)?)?;
    file.write_all(text.as_bytes())?;
    if flush == Flush::ToDisk {
        file.as_file().sync_data()?;
    }
    file.persist(path)?;
    Ok(())
}

/// The lines of a list that [`add_line`] keeps; none if it cannot be read.
pub(crate) fn lines(path: &Path) -> Vec<String> {
    std::fs::read_to_string(path).unwrap_or_default().lines().map(String::from).collect()
}

/// Adds `line` to a list, unless it is there.
pub(crate) fn add_line(path: &Path, line: &str) -> io::Result<()> {
    if lines(path).iter().any(|other| other == line) {
        return Ok(());
    }
    open(path)?.write_all(format!("{line}\n").as_bytes())
}

/// Creates the folders above `path`, and returns the one that holds it.
fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(parent)?;
    Ok(parent)
}
