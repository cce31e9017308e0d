use foldhash::HashMap;
use om_text::Pattern;

/// About the most that the list takes, so that it is a small part of what a truncation saves.
const MOST_BYTES: usize = 2_000;
/// The list wraps after this many bytes, so that no line of it looks like one to shorten.
const LINE_BYTES: usize = 400;

/// A file's name in a hit or a diagnostic (`a.rs:12:`, `--> a.rs:12`, `a.ts(12,4):`), alone on its
/// line, or in a diff's header.
pub(crate) static FILE: Pattern = Pattern::new(
    r"^(?:diff\x20--git\x20a/ | \x20+-->\x20)? (?: (?:[A-Z]:)? [^\s:]*\.[[:alpha:]]\w* (?::|\(\d+,\d+\):|\x20b/|\s*$) | [^\s:]*/[^\s:]+ (?::\d|\s*$) )",
);

/// A note that lists the files which `lines` name, so that the agent knows where else to look. When they
/// are too many, it lists their folders. `None` if they name no file.
pub(crate) fn omitted_files<'a>(lines: impl Iterator<Item = &'a str>) -> Option<String> {
    let files = tally(lines.filter_map(file_of));
    if files.is_empty() {
        return None;
    }
    let bytes =
        |names: &[(&str, usize)]| names.iter().map(|(name, _)| name.len() + ", ".len()).sum::<usize>();
    let (unit, names) = if bytes(&files) <= MOST_BYTES {
        ("lines", files)
    } else {
        ("files", tally(files.iter().map(|(file, _)| folder_of(file))))
    };
    let mut list = "[Omitted lines are in:".to_owned();
    let mut line_start = 0;
    for (index, (name, count)) in names.iter().enumerate() {
        if list.len() + name.len() > MOST_BYTES + LINE_BYTES {
            list += &format!(" and {} more,", names.len() - index);
            break;
        }
        let wraps = list.len() - line_start > LINE_BYTES;
        line_start = if wraps { list.len() } else { line_start };
        list.extend([if wraps { "\n" } else { " " }, name]);
        list += &if *count > 1 { format!(" ({count} {unit}),") } else { ",".to_owned() };
    }
    // The last comma.
    list.pop();
    Some(list + "]\n")
}

/// The file's name in `line`, without what [`FILE`] matches around it.
fn file_of(line: &str) -> Option<&str> {
    let found = line.get(FILE.find(line.as_bytes())?.range())?;
    let name =
        found.trim_start_matches("diff --git a/").trim_end_matches(" b/").trim().trim_start_matches("--> ");
    if let Some((name, _)) = name.rsplit_once('(').filter(|_| name.ends_with("):")) {
        return Some(name);
    }
    match name.rsplit_once(':') {
        // A colon after a single letter belongs to a Windows drive.
        Some((before, _)) if before.len() > 1 => Some(before),
        _ => Some(name),
    }
}

fn folder_of(file: &str) -> &str {
    file.rfind(['/', '\\']).map_or("./", |slash| &file[..=slash])
}

/// Each name and how often it occurs, in order of first appearance.
fn tally<'a>(names: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let mut places = HashMap::default();
    let mut counts = Vec::new();
    for name in names {
        let place = *places.entry(name).or_insert(counts.len());
        if place == counts.len() {
            counts.push((name, 0));
        }
        let (_, count) = &mut counts[place];
        *count += 1;
    }
    counts
}
