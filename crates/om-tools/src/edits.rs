//! The arguments of edit tools, in each form that the hosts accept.

use std::borrow::Cow;

use serde_json::Value;

use crate::activity::{Activity, Change, Replacement};
use crate::path::FilePath;

/// What the various edit tools call the old text and the new.
const REPLACEMENT_NAMES: [(&str, &str); 5] = [
    ("oldText", "newText"),
    ("old_string", "new_string"),
    ("old_text", "new_text"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
];

/// Adds to `activity` what an edit tool changes: the files of its patch, or else the file at `path`.
pub(crate) fn describe(path: Option<&str>, arguments: &Value, project: &FilePath, activity: &mut Activity) {
    let patch = ["input", "patch", "patchText"].iter().find_map(|name| arguments[name].as_str());
    if let Some(patch) = patch.or(arguments.as_str()) {
        describe_patch(patch, project, activity);
    }
    if let Some(path) = path.filter(|_| activity.changes.is_empty()) {
        // oh-my-pi's `write` also takes the header that its `read` printed.
        let path = project.join(hashline_path(path).unwrap_or(path));
        // An address such as `conflict://1` stands for a file that it does not name.
        activity.may_change_others = path.is_address() && !path.is_scratch();
        if !activity.may_change_others {
            describe_file(path, arguments, project, activity);
        }
    }
    // An edit that succeeded changed something, even if we cannot tell what.
    activity.may_change_others |= activity.changes.is_empty() && !activity.failed;
}

/// Adds to `activity` the change that `arguments` make to the one file `path`. A rename removes it, and
/// changes the file of the new name.
fn describe_file(path: FilePath, arguments: &Value, project: &FilePath, activity: &mut Activity) {
    // Pi also accepts `edits` as a string of JSON, and one edit in place of a list.
    let listed = match &arguments["edits"] {
        Value::String(json) => Cow::Owned(serde_json::from_str(json).unwrap_or_default()),
        edits => Cow::Borrowed(edits),
    };
    let edits = listed.as_array().map_or(std::slice::from_ref(&*listed), Vec::as_slice);
    let replacements: Vec<_> = edits.iter().chain([arguments]).filter_map(replacement).collect();
    let hunks: Vec<_> = edits.iter().filter_map(|edit| edit["diff"].as_str()).collect();
    let new_name = edits.iter().find_map(|edit| edit["rename"].as_str());
    let change = if new_name.is_some() || edits.iter().any(|edit| edit["op"] == "delete") {
        Change::Remove
    } else if !replacements.is_empty() {
        Change::Replace(replacements)
    } else if !hunks.is_empty() {
        Change::Patch(hunks.join("\n"))
    } else {
        let text = arguments["content"].as_str().or(arguments["file_text"].as_str());
        text.map_or(Change::Unknown, |text| Change::Write(text.into()))
    };
    activity.change(path, change);
    if let Some(new_name) = new_name {
        activity.change(project.join(new_name), Change::Unknown);
    }
}

/// The replacement that `edit` describes, if it has an old text and a new.
fn replacement(edit: &Value) -> Option<Replacement> {
    let (old, new) =
        REPLACEMENT_NAMES.iter().find_map(|(old, new)| edit[old].as_str().zip(edit[new].as_str()))?;
    let all = ["replace_all", "replaceAll", "all"].iter().any(|name| edit[name] == true);
    Some(Replacement { old: old.into(), new: new.into(), all })
}

/// Adds to `activity` a change for each file of `patch`. A file's part starts at a header: Codex's
/// `*** Update File: path`, or `[path#1A2B]` in oh-my-pi's hashline format, where `MV` renames the file
/// and `REM` deletes it.
pub(crate) fn describe_patch(patch: &str, folder: &FilePath, activity: &mut Activity) {
    // For each file: its header's verb, its path, and the lines below the header.
    let mut files: Vec<(&str, &str, Vec<&str>)> = Vec::new();
    for line in patch.lines().filter(|line| !line.starts_with("*** End ")) {
        let codex = line.strip_prefix("*** ").and_then(|header| header.split_once(" File: "));
        let header = codex.or_else(|| Some(("Update", hashline_path(line)?)));
        if let Some((verb, path)) = header {
            files.push((verb, path.trim(), Vec::new()));
        } else if let Some((_, _, body)) = files.last_mut() {
            body.push(line);
        }
    }
    for (verb, path, body) in files {
        let new_name =
            body.iter().find_map(|line| line.strip_prefix("*** Move to: ").or(line.strip_prefix("MV ")));
        let change = if verb == "Delete" || new_name.is_some() || body.contains(&"REM") {
            Change::Remove
        } else if verb == "Add" {
            Change::Write(
                body.iter().filter_map(|line| line.strip_prefix('+')).flat_map(|line| [line, "\n"]).collect(),
            )
        } else {
            Change::Patch(body.join("\n"))
        };
        activity.change(folder.join(path), change);
        if let Some(new_name) = new_name {
            activity.change(folder.join(new_name.trim().trim_matches('"')), Change::Patch(body.join("\n")));
        }
    }
}

/// The path in oh-my-pi's `[path#1A2B]`, if `header` has that form.
fn hashline_path(header: &str) -> Option<&str> {
    let (path, tag) = header.trim_end().strip_prefix('[')?.strip_suffix(']')?.rsplit_once('#')?;
    (!tag.is_empty() && tag.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(path)
}
