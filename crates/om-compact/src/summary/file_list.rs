use om_text::gist;
use om_tokens::{Tokens, count};

use super::section::Section;

const PATH_BYTES: usize = 400;
/// The line's own words and punctuation.
const FRAME: Tokens = Tokens(16);

/// The first of `paths` that fit `budget`, in one line that names each folder once: `src/{a.rs, b.rs}`.
pub(super) fn file_list(title: &str, paths: &[&str], budget: Tokens) -> Section {
    let paths: Vec<_> = paths.iter().map(|path| gist(path, PATH_BYTES)).collect();
    let root = common_root(&paths);
    let title = if root.is_empty() { title.to_owned() } else { format!("{title}, under {root}") };
    let mut folders: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut used = count(&title) + FRAME;
    let mut more = "";
    for path in &paths {
        let (folder, file) = split(&path[root.len()..]);
        let known = folders.iter().position(|(known, _)| *known == folder);
        used += count(file) + Tokens(1) + known.map_or_else(|| count(folder) + Tokens(2), |_| Tokens::ZERO);
        if used > budget {
            more = ", and older ones";
            break;
        }
        match known {
            Some(index) => folders[index].1.push(file),
            None => folders.push((folder, vec![file])),
        }
    }
    let list = folders.iter().map(|(folder, files)| {
        let names = files.join(", ");
        if files.len() == 1 || folder.is_empty() {
            format!("{folder}{names}")
        } else {
            format!("{folder}{{{names}}}")
        }
    });
    let mut section = Section::new("", budget);
    if !folders.is_empty() {
        section.push(format!("{title}: {}{more}", list.collect::<Vec<_>>().join(", ")));
    }
    section
}

fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// The deepest folder that holds all of several absolute paths.
fn common_root(paths: &[String]) -> &str {
    let [first, _, ..] = paths else { return "" };
    let folders = first.match_indices('/').skip(1).map(|(at, _)| &first[..=at]);
    let shared = folders.take_while(|folder| paths.iter().all(|path| path.starts_with(folder)));
    shared.last().filter(|root| root.starts_with('/')).unwrap_or_default()
}
