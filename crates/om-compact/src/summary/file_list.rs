//! A list of paths on one line, with each folder named once.

use om_text::gist;
use om_tokens::{Tokens, count};

use super::section::Section;

const PATH_BYTES: usize = 400;
/// The line's own words and punctuation.
const FRAME: Tokens = Tokens(16);
/// The punctuation after each file, and around each folder's files.
const COMMA: Tokens = Tokens(1);
const BRACES: Tokens = Tokens(2);

/// One line, `title: paths`, with as many of `paths`, which are newest first, as fit `budget`.
pub(super) fn file_list(title: &str, paths: &[&str], budget: Tokens) -> Section {
    let paths: Vec<_> = paths.iter().map(|path| gist(path, PATH_BYTES)).collect();
    let mut used = count(title) + FRAME;
    let mut listed: Vec<&str> = Vec::new();
    for path in &paths {
        let (folder, file) = split(path);
        let is_new_folder = listed.iter().map(|other| split(other)).all(|(known, _)| known != folder);
        used += count(file) + COMMA;
        if is_new_folder {
            used += count(folder) + BRACES;
        }
        if used > budget {
            break;
        }
        listed.push(path);
    }
    let mut section = Section::new("", budget);
    if !listed.is_empty() {
        let more = if listed.len() < paths.len() { ", and older ones" } else { "" };
        section.push(format!("{title}: {}{more}", by_folder(&listed)));
    }
    section
}

/// `paths` with each folder named once: `src/{a.rs, b.rs}, Cargo.toml`.
pub(super) fn by_folder(paths: &[&str]) -> String {
    let mut folders: Vec<(&str, Vec<&str>)> = Vec::new();
    for (folder, file) in paths.iter().map(|path| split(path)) {
        match folders.iter_mut().find(|(known, _)| *known == folder) {
            Some((_, files)) => files.push(file),
            None => folders.push((folder, vec![file])),
        }
    }
    let groups = folders.iter().map(|(folder, files)| {
        let names = files.join(", ");
        if files.len() == 1 || folder.is_empty() {
            format!("{folder}{names}")
        } else {
            format!("{folder}{{{names}}}")
        }
    });
    groups.collect::<Vec<_>>().join(", ")
}

/// The folder of `path`, with its last slash, and the file's name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}
