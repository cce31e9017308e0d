use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::activity::{Activity, Search, ToolKind};
use crate::path::FilePath;
use crate::shell::{self, Dialect};
use crate::{dialogue, edits, reads};

/// The tools that we know: those of Pi and oh-my-pi, the usual names of other agents', and any that an
/// agent which links this crate [defines](Self::define).
#[derive(Clone, Default)]
pub struct Vocabulary {
    defined: HashMap<String, Arc<Translation>>,
}

/// From a defined tool's arguments to the name and arguments of a tool that we know.
type Translation = dyn Fn(&Value) -> (&'static str, Value) + Send + Sync;

/// A tool call, with what its result says if it has one yet.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The tool, as the model named it.
    pub name: &'a str,
    /// Its arguments.
    pub arguments: &'a Value,
    /// The result is an error.
    pub failed: bool,
    /// The result's `details`, or null.
    pub details: &'a Value,
    /// The result's `nestedCalls`, or null.
    pub nested_calls: &'a Value,
}

impl<'a> Call<'a> {
    /// A call that has no result yet.
    pub fn new(name: &'a str, arguments: &'a Value) -> Self {
        Self { name, arguments, failed: false, details: &Value::Null, nested_calls: &Value::Null }
    }

    /// The first of these arguments that is a string.
    fn text(&self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.arguments[name].as_str())
    }

    /// The file that it names. Both hosts drop the `@` that a person types before a path.
    fn path(&self) -> Option<&'a str> {
        let path = self.text(&["path", "file_path", "filePath", "file", "notebook_path"])?;
        Some(path.strip_prefix('@').unwrap_or(path))
    }
}

impl Vocabulary {
    /// Teaches it a tool, by translating that tool's arguments into a call that it knows.
    ///
    /// ```
    /// # use om_tools::{Call, Vocabulary};
    /// # use serde_json::json;
    /// let mut tools = Vocabulary::default();
    /// tools.define("show", |arguments| ("read", json!({"path": arguments["name"]})));
    ///
    /// let activity = tools.describe(Call::new("show", &json!({"name": "a.rs"})), "/shop");
    /// assert_eq!(activity.files_read().next().unwrap().full(), "/shop/a.rs");
    /// ```
    pub fn define(
        &mut self,
        name: &str,
        translate: impl Fn(&Value) -> (&'static str, Value) + Send + Sync + 'static,
    ) {
        self.defined.insert(name.to_lowercase(), Arc::new(translate));
    }

    /// What `call` did, in the working folder `cwd`.
    pub fn describe(&self, call: Call<'_>, cwd: &str) -> Activity {
        let mut activity = self.describe_outer(call, &FilePath::project(cwd));
        let Some(nested_calls) = call.nested_calls["calls"].as_array() else { return activity };
        // A script reaches files only through its calls, so a complete record of them says everything.
        activity.may_change_others |= call.nested_calls["complete"] != true;
        for nested in nested_calls {
            let inner = Call::new(nested["name"].as_str().unwrap_or_default(), &nested["arguments"]);
            activity.nest(self.describe(Call { failed: nested["status"] != "ok", ..inner }, cwd));
        }
        activity
    }

    /// What `call` itself did, without its nested calls. oh-my-pi runs most tools, and all of MCP's, as a
    /// `write` of their arguments to `xd://tool`; such a `write` is described as the tool that it names.
    fn describe_outer(&self, call: Call<'_>, project: &FilePath) -> Activity {
        let path = call.path().filter(|_| call.name.eq_ignore_ascii_case("write"));
        let Some(name) = path.and_then(|path| path.strip_prefix("xd://")) else {
            return self.describe_tool(call, project);
        };
        let arguments = call.text(&["content"]).and_then(|json| serde_json::from_str(json).ok());
        let details = &call.details["xdev"]["inner"];
        self.describe_tool(Call { name, arguments: &arguments.unwrap_or_default(), details, ..call }, project)
    }

    /// What the tool that `call` names did, after its translation if it is a [defined](Self::define) one.
    fn describe_tool(&self, call: Call<'_>, project: &FilePath) -> Activity {
        let tool = call.name.to_lowercase();
        let activity = match self.defined.get(&tool).map(|translate| translate(call.arguments)) {
            Some((name, arguments)) => describe_known(Call { name, arguments: &arguments, ..call }, project),
            None => describe_known(call, project),
        };
        Activity { tool, ..activity }
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.defined.keys()).finish()
    }
}

/// Whether these `details` of a result of `tool` are worth keeping. The long ones of the tools for files
/// and shells only repeat the result's text. Those of `write` are kept, because oh-my-pi runs other tools
/// through it.
pub fn needs_details(tool: &str, details: &str) -> bool {
    const SHORT_BYTES: usize = 1_024;
    let repeats = [ToolKind::Read, ToolKind::Edit, ToolKind::Shell, ToolKind::Search, ToolKind::Look];
    details.len() <= SHORT_BYTES
        || tool.eq_ignore_ascii_case("write")
        || !repeats.contains(&kind_by_name(tool))
}

/// What `call` did, going by the built-in names and forms of arguments alone.
fn describe_known(call: Call<'_>, project: &FilePath) -> Activity {
    let kind = kind_of(call);
    let mut activity = Activity { kind, failed: call.failed, ..Activity::default() };
    match kind {
        ToolKind::Read => {
            activity
                .reads
                .extend(call.path().map(|path| reads::of(path, call.arguments, project, call.failed)));
        }
        ToolKind::Edit => edits::describe(call.path(), call.arguments, project, &mut activity),
        ToolKind::Shell => describe_shell(call, project, &mut activity),
        ToolKind::Search => {
            let pattern = call.text(&["pattern", "regex", "pat", "query"]);
            let search = |pattern: &str| Search { pattern: pattern.into(), shows_matching_lines: true };
            activity.searches.extend(pattern.map(search));
        }
        ToolKind::Ask => activity.questions = dialogue::questions(call.arguments, call.details),
        ToolKind::Todo if !call.failed => activity.todos = dialogue::todos(call.arguments, call.details),
        ToolKind::Todo | ToolKind::Look | ToolKind::Recall => {}
        // Without a record of its calls, a script may have done anything.
        ToolKind::Script => activity.may_change_others = call.nested_calls.is_null(),
        ToolKind::Delegate | ToolKind::Other => activity.may_change_others = true,
    }
    activity
}

fn describe_shell(call: Call<'_>, project: &FilePath, activity: &mut Activity) {
    let Some(line) = call.text(&["command", "cmd"]) else {
        activity.may_change_others = true;
        return;
    };
    let folder = project.join(call.text(&["cwd", "workdir"]).unwrap_or("."));
    shell::describe(line, Dialect::of(call.name), folder, activity);
    activity.command_line = Some(line.to_owned());
    if call.arguments["async"] == true || call.arguments["run_in_background"] == true {
        activity.commands.iter_mut().for_each(|command| command.background = true);
    }
}

/// The sort of tool that `call` ran. An unknown name is judged by the arguments or the details, where
/// they leave little doubt.
fn kind_of(call: Call<'_>) -> ToolKind {
    let asks = call.arguments["questions"].is_array() || call.arguments["question"].is_string();
    let has_answers = ["answer", "answers"].iter().any(|name| call.details.get(name).is_some());
    match kind_by_name(call.name) {
        // Anthropic's editor tool does several jobs, and has a `command` that is no shell line.
        ToolKind::Edit if call.arguments["command"] == "view" => ToolKind::Read,
        // oh-my-pi's `read` also lists folders.
        ToolKind::Read if call.details["isDirectory"] == true => ToolKind::Look,
        ToolKind::Other if call.details["todos"].is_array() => ToolKind::Todo,
        ToolKind::Other if asks && has_answers => ToolKind::Ask,
        ToolKind::Other if call.text(&["command", "cmd"]).is_some() => ToolKind::Shell,
        kind => kind,
    }
}

fn kind_by_name(name: &str) -> ToolKind {
    let name = name.to_lowercase();
    // An MCP tool is named `mcp_<server>_<tool>`. One word at the end could belong to anything, so only
    // endings of two words or more are matched.
    let is_mcp = |own: &str| name.starts_with("mcp_") && name.ends_with(own);
    match &*name.replace(['_', '-'], "") {
        "read" | "readfile" | "view" | "viewfile" => ToolKind::Read,
        "edit"
        | "write"
        | "multiedit"
        | "applypatch"
        | "editfile"
        | "writefile"
        | "createfile"
        | "notebookedit"
        | "strreplace"
        | "strreplaceeditor"
        | "strreplacebasededittool" => ToolKind::Edit,
        "bash" | "shell" | "powershell" | "execcommand" => ToolKind::Shell,
        "grep" | "search" | "astgrep" | "rg" => ToolKind::Search,
        "find" | "glob" | "ls" | "websearch" | "webfetch" | "fetch" | "toolsearch" | "think" | "reflect"
        | "retain" | "checkpoint" | "contextnotes" | "goal" | "yield" => ToolKind::Look,
        "ask" | "question" | "questionnaire" | "askuser" | "askuserquestion" | "askquestion"
        | "requestuserinput" => ToolKind::Ask,
        "task" | "subagent" | "agent" | "delegate" | "spawnagent" | "getsubagentresult" => ToolKind::Delegate,
        "todo" | "todos" | "todowrite" | "todoread" | "todolist" | "writetodos" | "managetodolist"
        | "updateplan" => ToolKind::Todo,
        "recall" => ToolKind::Recall,
        "codemode" => ToolKind::Script,
        _ if ["_read_file", "_read_text_file", "_get_file_contents"].into_iter().any(is_mcp) => {
            ToolKind::Read
        }
        _ if ["_write_file", "_edit_file"].into_iter().any(is_mcp) => ToolKind::Edit,
        _ => ToolKind::Other,
    }
}
