//! Shaping, as an agent that links the crate would drive it.

#[cfg(feature = "code-filter")]
mod code_filter;
mod copies;
mod guard;
mod older_results;
mod properties;
mod strategies;
mod tools;
mod wanted;

use om_session::{Body, Branch, Content, Pos, Timestamp};
use pcn_shaping::{Arrival, Config, Credits, Mark, Shaper, Strategy};
use serde_json::{Value, json};

struct Session {
    branch: Branch,
    shaper: Shaper,
}

impl Session {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(change: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::default();
        change(&mut config);
        Self { branch: Branch::default(), shaper: Shaper::new(config) }
    }

    fn append(&mut self, body: Body) -> Pos {
        let pos = self.branch.append(body, Timestamp::UNIX_EPOCH);
        self.shaper.advance(&self.branch);
        pos
    }

    /// One turn: a call, its result, and our edit if there is one.
    fn turn(&mut self, tool: &str, arguments: Value, content: impl Into<Content>, is_error: bool) -> Pos {
        let id = format!("call{}", self.branch.len());
        self.append(Body::call(&id, tool, arguments));
        let pos = self.append(Body::result(&id, tool, content, is_error));
        self.shape(pos);
        pos
    }

    fn shape(&mut self, pos: Pos) {
        if let Some(shaped) = self.shaper.shape(&self.branch, Arrival::at(&self.branch, pos).unwrap(), pos) {
            self.append(shaped.into_edit(self.branch.entry(pos).id.clone()));
        }
    }

    /// What the model sees of a command that printed `output`.
    fn run(&mut self, command: &str, output: &str) -> String {
        let pos = self.turn("bash", json!({"command": command}), output, false);
        self.shown(pos)
    }

    fn shown(&self, pos: Pos) -> String {
        self.branch.shown(pos).unwrap().content.text().into_owned()
    }

    fn credited(&self) -> Vec<Strategy> {
        self.credits().iter().map(|(strategy, _)| strategy).collect()
    }

    /// What the marks of our edits add up to.
    fn credits(&self) -> Credits {
        let marks = (0..self.branch.len()).filter_map(|pos| match &self.branch.entry(pos).body {
            Body::Edit(edit) => edit.own.as_ref()?.read::<Mark>(),
            _ => None,
        });
        marks.flat_map(|mark| mark.credits.iter().collect::<Vec<_>>()).collect()
    }
}

/// `line` for each of `numbers`, with the number in place of `§`.
fn numbered(numbers: std::ops::Range<usize>, line: &str) -> String {
    numbers.map(|n| line.replace('§', &n.to_string()) + "\n").collect()
}

/// A word of letters alone, different for each number.
fn name(number: usize) -> String {
    number
        .to_string()
        .bytes()
        .map(|digit| ["ba", "ke", "di", "fo", "gu", "la", "me", "ni", "po", "ru"][usize::from(digit - b'0')])
        .collect()
}

fn log(lines: std::ops::Range<usize>) -> String {
    lines.map(|n| format!("building module number {n}\n")).collect()
}
