use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A path with `.` and `..` resolved against the working folder, so that two spellings of it are equal.
/// It is displayed in its [short](Self::short) form. Links are not followed.
#[derive(Clone, Debug)]
pub struct FilePath {
    full: Arc<str>,
    /// The working folder, resolved likewise. Empty if it is not known.
    project: Arc<str>,
}

/// Where systems keep temporary files, and oh-my-pi its session's own.
const TEMPORARY_FOLDERS: [&str; 7] =
    ["/tmp/", "/var/tmp/", "/var/folders/", "/private/tmp/", "/private/var/", "/dev/", "local://"];
/// Names of folders at the top of a project that an agent keeps for itself.
const SCRATCH_FOLDERS: [&str; 4] = ["tmp", "temp", "scratch", "scratchpad"];
/// The same for `.md` and `.txt` files.
const SCRATCH_NOTES: [&str; 5] = ["notes", "plan", "todo", "scratch", "scratchpad"];
/// The conventional file names of guides, in lower case.
const GUIDE_NAMES: [&str; 8] = [
    "skill.md",
    "agents.md",
    "agent.md",
    "claude.md",
    "gemini.md",
    "contributing.md",
    "copilot-instructions.md",
    ".cursorrules",
];
/// oh-my-pi's addresses for skills and rules, and the folders that hold a project's rules.
const GUIDE_PLACES: [&str; 4] = ["skill://", "rule://", "/.cursor/rules/", "/.claude/rules/"];

impl FilePath {
    /// `path` as seen from the working folder `cwd`, which may be empty if it is not known.
    pub fn new(path: &str, cwd: &str) -> Self {
        Self::project(cwd).join(path)
    }

    /// The working folder `cwd` itself.
    pub(crate) fn project(cwd: &str) -> Self {
        let windows = has_drive(cwd) || cwd.starts_with(r"\\");
        let project: Arc<str> = resolve("", cwd, windows).into();
        Self { full: project.clone(), project }
    }

    /// `path` as seen from this folder.
    pub fn join(&self, path: &str) -> Self {
        let windows = has_drive(&self.project) || self.project.starts_with("//") || has_drive(path);
        Self { full: resolve(&self.full, path, windows).into(), project: self.project.clone() }
    }

    /// The whole path, with forward slashes.
    pub fn full(&self) -> &str {
        &self.full
    }

    /// The path from the working folder if it lies inside it, and otherwise the whole path.
    pub fn short(&self) -> &str {
        match below(&self.project, &self.full) {
            Some("") => ".",
            short => short.unwrap_or(&self.full),
        }
    }

    /// Its last part.
    pub fn name(&self) -> &str {
        self.full.rsplit('/').next().unwrap_or_default()
    }

    /// What follows the last dot of its name.
    pub fn extension(&self) -> Option<&str> {
        self.name().rsplit_once('.').map(|(_, extension)| extension)
    }

    /// Whether it lies in the working folder.
    pub fn is_in_project(&self) -> bool {
        below(&self.project, &self.full).is_some()
    }

    /// Whether it is an address such as `https://…` or `skill://…`, and no file on the disk.
    pub fn is_address(&self) -> bool {
        is_address(&self.full)
    }

    /// Whether it is a temporary file or the agent's own notes, and so no part of the work itself.
    pub fn is_scratch(&self) -> bool {
        let Some(inside) = below(&self.project, &self.full) else {
            return TEMPORARY_FOLDERS.iter().any(|folder| self.full.starts_with(folder))
                || self.full.contains("/AppData/Local/Temp/");
        };
        let top = inside.split('/').next().unwrap_or_default().trim_start_matches('.').to_lowercase();
        match top.strip_suffix(".md").or(top.strip_suffix(".txt")) {
            Some(stem) => SCRATCH_NOTES.contains(&stem),
            None => SCRATCH_FOLDERS.contains(&&*top),
        }
    }

    /// Whether it is a skill, or a guide that a repository keeps for those who work on it.
    pub fn is_guide(&self) -> bool {
        GUIDE_NAMES.iter().any(|name| self.name().eq_ignore_ascii_case(name))
            || GUIDE_PLACES.iter().any(|place| self.full.contains(place))
    }

    /// Whether `other` is this path, or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        below(&self.full, &other.full).is_some()
    }

    /// Whether the two could be one file. Unequal paths can, if one starts from a folder that we do
    /// not know: `~`, or an unknown working folder.
    pub fn may_be(&self, other: &Self) -> bool {
        let is_tail_of = |partial: &Self, whole: &Self| {
            let is_relative = root_of(&partial.full).is_empty();
            let tail = if is_relative { Some(&*partial.full) } else { partial.full.strip_prefix("~/") };
            tail.and_then(|tail| whole.full.strip_suffix(tail)).is_some_and(|head| head.ends_with('/'))
        };
        self == other || is_tail_of(self, other) || is_tail_of(other, self)
    }
}

/// The rest of `path`, if it is `folder` or lies below it.
fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    // An unknown working folder holds every relative path that does not climb out of it.
    if folder.is_empty() {
        let leaves = !root_of(path).is_empty() || is_address(path) || path.split('/').next() == Some("..");
        return (!leaves).then_some(path);
    }
    if rest.is_empty() || folder.ends_with('/') { Some(rest) } else { rest.strip_prefix('/') }
}

/// `path` as seen from `folder`, without `.`, `..` or doubled slashes. An address stays as it is. With
/// `windows`, backslashes part folders and a drive has one spelling.
fn resolve(folder: &str, path: &str, windows: bool) -> String {
    let path = path.strip_prefix("file://").unwrap_or(path);
    if is_address(path) {
        return path.to_owned();
    }
    let mut path = if windows { with_windows_root(&path.replace('\\', "/")) } else { path.to_owned() };
    if root_of(&path).is_empty() && !folder.is_empty() {
        path = format!("{}/{path}", folder.trim_end_matches('/'));
    }
    let root = if windows && path.starts_with("//") { "//" } else { root_of(&path) };
    // What lies above `~`, or above an unknown working folder, has no other name.
    let is_absolute = !root.is_empty() && !root.starts_with('~');
    let mut parts: Vec<&str> = Vec::new();
    for part in path[root.len()..].split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    [root, &parts.join("/")].concat()
}

/// Spells `//?/C:/x`, `/C:/x`, `c:/x` and Git Bash's `/c/x` all as `C:/x`.
fn with_windows_root(path: &str) -> String {
    let path = path.strip_prefix("//?/").unwrap_or(path);
    match path.as_bytes() {
        [drive, b':', b'/', ..] | [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("{}:/{}", drive.to_ascii_uppercase() as char, &path[3..])
        }
        [b'/', ..] if has_drive(&path[1..]) => with_windows_root(&path[1..]),
        _ => path.to_owned(),
    }
}

/// The start of a path that does not depend on the working folder; empty for a relative path.
fn root_of(path: &str) -> &str {
    match path.as_bytes() {
        [b'/', ..] | [b'~'] => &path[..1],
        [b'~', b'/', ..] => &path[..2],
        _ if has_drive(path) => &path[..3],
        _ => "",
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

/// Whether `path` starts with `scheme://`. A single letter there is a drive.
fn is_address(path: &str) -> bool {
    path.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1 && !scheme.contains('/'))
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.short())
    }
}

impl PartialEq for FilePath {
    fn eq(&self, other: &Self) -> bool {
        self.full == other.full
    }
}

impl Eq for FilePath {}

impl Hash for FilePath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.full.hash(state);
    }
}

impl Ord for FilePath {
    fn cmp(&self, other: &Self) -> Ordering {
        self.full.cmp(&other.full)
    }
}

impl PartialOrd for FilePath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
