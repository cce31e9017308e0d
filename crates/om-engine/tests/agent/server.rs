//! A scripted provider on loopback, which speaks Anthropic's protocol.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use om_engine::Genai;
use serde_json::{Value, json};

pub enum Answer {
    Blocks(Value),
    Refusal(u16, &'static str),
}

#[derive(Default)]
pub struct Script {
    /// For the agent. When they run out, it is told "Done."
    pub answers: VecDeque<Answer>,
    /// For the workers. When they run out, the observer records one observation of the first entry.
    pub worker_answers: VecDeque<Answer>,
    pub requests: Vec<Value>,
    pub worker_requests: Vec<Value>,
    pub forks: Vec<Value>,
}

pub fn serve() -> (Genai, Arc<Mutex<Script>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let target = ServiceTarget {
        endpoint: Endpoint::from_owned(format!("http://{}/v1/", listener.local_addr().unwrap())),
        auth: AuthData::from_single("none"),
        model: ModelIden::new(AdapterKind::Anthropic, "scripted"),
    };
    let script = Arc::new(Mutex::new(Script::default()));
    let shared = script.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let Some(request) = read(BufReader::new(&stream)) else { continue };
            let (status, body) = shared.lock().unwrap().answer(request);
            let head = "content-type: application/json\r\nretry-after: 900\r\nconnection: close";
            write!(stream, "HTTP/1.1 {status} X\r\n{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                .ok();
        }
    });
    (Genai { client: Client::new().unwrap(), model: target.into() }, script)
}

fn read(mut reader: impl BufRead) -> Option<Value> {
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
    serde_json::from_reader(reader.take(length)).ok()
}

impl Script {
    fn answer(&mut self, request: Value) -> (u16, String) {
        let size = om_tokens::count(&request.to_string()).0;
        let last = request["messages"].as_array().unwrap().last().unwrap().to_string();
        let is_agents = request["tools"][0]["name"] == "view";
        let is_fork = is_agents && last.contains("record_observations");
        let answer = if is_fork {
            self.forks.push(request);
            let text = json!({"observations": [{"content": "Seen by a fork"}], "notes": "Day 2 is next"})
                .to_string();
            Answer::Blocks(json!([{"type": "text", "text": text}]))
        } else if is_agents {
            self.requests.push(request);
            self.answers.pop_front().unwrap_or(Answer::Blocks(json!([{"type": "text", "text": "Done."}])))
        } else {
            let answer = self.worker_answers.pop_front().unwrap_or_else(|| work(&request));
            self.worker_requests.push(request);
            answer
        };
        match answer {
            Answer::Refusal(status, message) => (status, json!({"error": {"message": message}}).to_string()),
            Answer::Blocks(content) => {
                let usage = json!({"input_tokens": size - 30, "cache_read_input_tokens": 20,
                    "cache_creation_input_tokens": 10, "output_tokens": 7});
                (200, json!({"content": content, "stop_reason": "end_turn", "usage": usage}).to_string())
            }
        }
    }
}

fn work(request: &Value) -> Answer {
    let material = request["messages"][0].to_string();
    let arguments = match material.split_once("[Source entry id: ") {
        Some((_, rest)) => json!({"observations": [
            {"content": "The logs are being read in order", "relevance": "high", "sourceEntryIds": [rest[..8]]}
        ]}),
        None => json!([]),
    };
    call("w", request["tools"][0]["name"].as_str().unwrap(), arguments)
}

/// A call after signed thinking.
pub fn call(id: &str, tool: &str, arguments: Value) -> Answer {
    Answer::Blocks(json!([
        {"type": "thinking", "thinking": format!("Thought {id}"), "signature": format!("signature-{id}")},
        {"type": "tool_use", "id": id, "name": tool, "input": arguments},
    ]))
}
