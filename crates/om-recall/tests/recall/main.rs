//! `recall` as the model calls it.

mod by_id;
mod paging;
mod search;
mod withheld;

use om_ledger::{Ledger, Observation, Reflection, Relevance};
use om_recall::{Found, Query, Reader, Recall, RecallError, TOOL_DESCRIPTION, TOOL_NAME, tool_parameters};
use om_session::{Body, Branch, Compaction, Edit, Json, Timestamp};
use om_tokens::{Tokens, count};
use serde_json::{Value, json};

#[derive(Default)]
struct Session {
    branch: Branch,
    ledger: Ledger,
    recall: Recall,
}

impl Session {
    fn add(&mut self, body: Body) -> String {
        let pos = self.branch.append(body, Timestamp::UNIX_EPOCH);
        self.ledger.advance(&self.branch);
        self.branch.entry(pos).id.to_string()
    }

    /// The ids of the call and of its result.
    fn run(&mut self, command: &str, output: &str) -> (String, String) {
        let call = self.add(Body::call("c", "bash", json!({"command": command})));
        (call, self.add(Body::result("c", "bash", output, false)))
    }

    fn cut(&mut self) {
        self.summarise("", json!({"type": "om.folded"}));
    }

    fn summarise(&mut self, summary: &str, details: Value) -> String {
        self.add(Body::Compaction(Compaction {
            summary: summary.into(),
            details: Json::of(&details),
            ..Compaction::default()
        }))
    }

    fn edit(&mut self, id: &str, text: Option<&str>, own: bool) {
        self.add(Body::Edit(Edit {
            target: id.into(),
            content: text.map(Into::into),
            own: own.then(Json::default),
        }));
    }

    fn observe(&mut self, content: &str, sources: &[&str]) -> Observation {
        let sources = sources.iter().map(|&id| id.into()).collect();
        let observation = Observation::new(content, "2026-01-05 09:30", Relevance::High, sources);
        self.add(om_ledger::observed(vec![observation.clone()], self.branch.tip().unwrap().id.clone()));
        observation
    }

    fn reflect(&mut self, content: &str, on: &[&Observation]) -> Reflection {
        let reflection = Reflection::new(content, on.iter().map(|observation| observation.id).collect());
        self.add(om_ledger::reflected(vec![reflection.clone()], self.branch.tip().unwrap().id.clone()));
        reflection
    }

    fn ask(&mut self, arguments: Value, size: u64) -> Result<String, RecallError> {
        let query: Query = serde_json::from_value(arguments).unwrap();
        self.recall.answer(&self.branch, &self.ledger, &query, Tokens(size))
    }

    fn find(&mut self, arguments: Value, reader: Reader<'_>) -> Found {
        let query = serde_json::from_value(arguments).unwrap();
        self.recall.find(&self.branch, &self.ledger, &query, reader).unwrap()
    }

    fn id(&mut self, id: impl ToString) -> Result<String, RecallError> {
        self.ask(json!({"id": id.to_string()}), 2_000)
    }

    fn search(&mut self, query: &str) -> String {
        self.ask(json!({"query": query}), 2_000).unwrap()
    }

    fn hits(&mut self, query: &str) -> Vec<String> {
        labelled(&self.search(query))
    }

    /// Every page, each checked for its size and its heading.
    fn pages(&mut self, mut arguments: Value, size: u64) -> Vec<String> {
        let mut pages = Vec::new();
        loop {
            arguments["page"] = json!(pages.len() + 1);
            match self.ask(arguments.clone(), size) {
                Ok(page) => pages.push(page),
                Err(error) => {
                    assert_eq!(error, RecallError::NoSuchPage { asked: pages.len() + 1, last: pages.len() });
                    break;
                }
            }
        }
        for (index, page) in pages.iter().enumerate() {
            assert!(count(page) <= Tokens(size), "{} tokens in {page}", count(page));
            assert!(page.starts_with(&format!("Page {} of {}.", index + 1, pages.len())), "{page}");
        }
        pages
    }
}

/// A page as a reader of Markdown parts it: the lines outside fences, and the text inside them.
fn read(page: &str) -> (Vec<&str>, String) {
    let (mut ours, mut quoted, mut rest) = (Vec::new(), String::new(), page);
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after;
        if line.starts_with("```") {
            let (text, after) = rest.split_once(&format!("\n{line}\n")).unwrap();
            quoted.push_str(text);
            rest = after;
        } else {
            ours.push(line);
        }
    }
    (ours, quoted)
}

/// The id at the head of each label.
fn labelled(page: &str) -> Vec<String> {
    read(page)
        .0
        .iter()
        .filter_map(|line| Some(line.strip_prefix('[')?.split_once(']')?.0.to_owned()))
        .collect()
}

#[test]
fn row_21_the_tool_is_short_and_its_schema_plain() {
    let tool = json!({"name": TOOL_NAME, "description": TOOL_DESCRIPTION, "parameters": tool_parameters()})
        .to_string();
    assert!(count(&tool) <= Tokens(120), "{}", count(&tool));
    assert!(!tool.contains("pattern") && !tool.contains("required"));
}
