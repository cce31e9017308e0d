//! Runs the real `throughline` in a home and a project of its own.

mod command_line;
mod costs;
mod files;
mod inspecting;
mod retraction;
mod sample;
mod settings;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use om_session::{Body, Branch, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Sandbox(TempDir);

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path("")).unwrap();
        sandbox
    }

    /// A path from the project, which stands in the home.
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("my café").join(name).components().collect()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_throughline"));
        command.args(args).current_dir(self.path("")).env_clear();
        command.env("HOME", self.0.path()).env("USERPROFILE", self.0.path()).env("TZ", "UTC");
        command
    }

    fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// The JSON of a command that succeeds.
    fn json(&self, args: &[&str]) -> Value {
        let ran = Ran::of(self.command(args).arg("--json"));
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.json()
    }

    /// An empty session of this project.
    fn session(&self, id: &str) -> Recording {
        let header = json!({"type": "session", "version": 3, "id": id, "cwd": self.path("")});
        Recording { header, branch: Branch::default(), seconds: 1_800_000_000 }
    }
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap())
    }

    fn from(output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), out, err }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    #[track_caller]
    fn complains(&self, code: i32, about: &str) {
        assert!(self.code == code && self.err.contains(about), "exit {}: {}", self.code, self.err);
    }
}

#[derive(Clone)]
struct Recording {
    header: Value,
    branch: Branch,
    seconds: i64,
}

impl Recording {
    fn add(mut self, body: Body) -> Self {
        self.seconds += 1;
        self.branch.append(body, Timestamp::from_second(self.seconds).unwrap());
        self
    }

    fn wait(self, seconds: i64) -> Self {
        Self { seconds: self.seconds + seconds, ..self }
    }

    fn tool(self, tool: &str, arguments: Value, output: &str) -> Self {
        let id = format!("call{}", self.branch.len());
        self.add(Body::call(&id, tool, arguments)).add(Body::result(&id, tool, output, false))
    }

    /// Turns of about 1,000 tokens that no strategy shapes.
    fn work(self, turns: usize) -> Self {
        (0..turns).fold(self, |session, _| {
            let at = session.branch.len();
            let output: String =
                (0..100).map(|line| format!("step {at} checked row {line} of the table\n")).collect();
            session.tool("bash", json!({"command": format!("./check {at}")}), &output)
        })
    }

    fn task(self, turns: usize) -> Self {
        self.add(Body::user("Check the tables. Never drop one.")).work(turns).add(Body::reply("All checked."))
    }

    fn text(&self) -> String {
        let entries = (0..self.branch.len()).map(|pos| json!(self.branch.entry(pos)));
        [self.header.clone()].into_iter().chain(entries).map(|line| format!("{line}\n")).collect()
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= expected.abs() * 1e-9, "{value} is not {expected}");
}
