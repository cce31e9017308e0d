//! Which folders are one project, and where its files are kept.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use om_session::short_hash;

use crate::private;

/// Our folder in the person's home. Both hosts share it.
const HOME_FOLDER: &str = ".throughline";
/// The provider and id of each model that was seen to be local, one to a line.
const LOCAL_MODELS: &str = "local-models";
/// The worktrees that the project was opened in, one to a line.
const WORKTREES: &str = "worktrees";
/// How much is read of a file in which git keeps one path, such as a worktree's `.git`.
const POINTER_BYTES: u64 = 8 << 10;
/// How much of the project's name goes into its folder's, for a person who looks for it.
const NAME_CHARS: usize = 32;
/// The hash of the project's path follows, to tell apart projects of one name.
const HASH_DIGITS: usize = 12;

/// A git repository with its worktrees, or else a folder.
#[derive(Clone, Debug)]
pub struct Project {
    home: PathBuf,
    checkout: Checkout,
    folder: PathBuf,
}

/// The repository and the worktree that a working folder is in.
#[derive(Clone, Debug)]
struct Checkout {
    /// The main worktree, or the bare repository, or the folder itself outside git.
    root: PathBuf,
    /// The top of the worktree that holds the folder.
    top: PathBuf,
}

impl Project {
    /// The project that `cwd` is in, for the person whose home folder is `home`. Creates nothing.
    pub fn at(cwd: &Path, home: &Path) -> Self {
        let home = real_path(home);
        let checkout = Checkout::of(cwd, &home);
        let name = checkout.root.file_name().unwrap_or_default().to_string_lossy();
        let name: String =
            name.chars().filter(|&c| c.is_alphanumeric() || c == '-').take(NAME_CHARS).collect();
        let hash = short_hash([&*checkout.root.to_string_lossy()], HASH_DIGITS);
        let folder = home.join(HOME_FOLDER).join("projects").join(format!("{name}-{hash}"));
        Self { home, checkout, folder }
    }

    /// Its main worktree, or its folder.
    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// Where its memory and its index are kept.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Notes that a model is local and free, which a session file does not say. Sessions that used only such
    /// models are kept from hosted ones.
    pub fn note_local_model(&self, provider: &str, id: &str) -> io::Result<()> {
        private::add_line(&self.home.join(HOME_FOLDER).join(LOCAL_MODELS), &model_name(provider, id))
    }

    pub(crate) fn local_models(&self) -> Vec<String> {
        private::lines(&self.home.join(HOME_FOLDER).join(LOCAL_MODELS))
    }

    /// Notes the worktree that we are in, so that its sessions are still found once it is removed.
    pub(crate) fn note_worktree(&self) -> io::Result<()> {
        if self.checkout.top == self.checkout.root {
            return Ok(());
        }
        private::add_line(&self.folder.join(WORKTREES), &self.checkout.top.to_string_lossy())
    }

    /// Whether a session that ran in `cwd` is this project's.
    pub(crate) fn contains(&self, cwd: &Path) -> bool {
        let is_removed_worktree = || {
            !cwd.exists()
                && private::lines(&self.folder.join(WORKTREES)).iter().any(|top| cwd.starts_with(top))
        };
        cwd.is_absolute()
            && (Checkout::of(cwd, &self.home).root == self.checkout.root || is_removed_worktree())
    }
}

/// How a model is named in our files.
pub(crate) fn model_name(provider: &str, id: &str) -> String {
    format!("{provider}/{id}").replace(['\n', '\r'], " ")
}

impl Checkout {
    fn of(cwd: &Path, home: &Path) -> Self {
        let cwd = real_path(cwd);
        // A repository of dotfiles in the home folder would make one project of everything below it.
        let top =
            cwd.ancestors().take_while(|&folder| folder != home).find(|folder| folder.join(".git").exists());
        let top = top.unwrap_or(&cwd).to_owned();
        Self { root: main_worktree(&top).unwrap_or_else(|| top.clone()), top }
    }
}

/// If `top` is a linked worktree: the main worktree of its repository, or the repository if that is bare. See
/// `gitrepository-layout` for the files.
fn main_worktree(top: &Path) -> Option<PathBuf> {
    let git_dir = real_path(&top.join(read_pointer(&top.join(".git"))?.strip_prefix("gitdir: ")?));
    let common_dir = real_path(&git_dir.join(read_pointer(&git_dir.join("commondir"))?));
    // An unpacked archive can claim to be any repository's worktree, so that repository must say so too.
    let is_listed = git_dir.starts_with(&common_dir)
        && real_path(&git_dir.join(read_pointer(&git_dir.join("gitdir"))?)) == top.join(".git");
    let root = if common_dir.ends_with(".git") { common_dir.parent()? } else { &common_dir };
    is_listed.then(|| root.to_owned())
}

/// The text of a file in which git keeps one path. `None` if `path` is no regular file.
fn read_pointer(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let file = File::open(path).ok()?;
    Some(io::read_to_string(file.take(POINTER_BYTES)).ok()?.trim_end().into())
}

/// `path` with its links resolved, or as it is if it does not exist.
fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
