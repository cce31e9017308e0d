//! An agent that answers questions about the files in the current folder, one prompt a line.
//!
//! `agent URL MODEL WINDOW SESSION_FILE`, for a server that speaks OpenAI's protocol. The key is `API_KEY`.

mod agent;

use std::fs::{self, File};
use std::path::Path;

use agent::{Agent, Fallible};
use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use om_engine::{Genai, ModelInfo, Session, Settings, Tokens, Tool, ToolCall};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Fallible<()> {
    om_engine::preload();
    let mut agent = open()?;
    let mut prompts = BufReader::new(stdin()).lines();
    let mut has_input = true;
    loop {
        tokio::select! {
            prompt = prompts.next_line(), if has_input => match prompt? {
                Some(prompt) if prompt.trim().is_empty() => {}
                Some(prompt) => println!("{}", om_text::printable(&agent.ask(prompt).await?)),
                None => has_input = false,
            },
            Some(outcome) = agent.workers.join_next() => agent.tend_workers(Some(outcome?))?,
            else => return Ok(()),
        }
        agent.session.engine.take_notices().iter().for_each(|notice| eprintln!("{}", notice.text));
    }
}

fn open() -> Fallible<Agent> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, id, window, path] = &arguments[..] else {
        return Err("usage: agent URL MODEL WINDOW SESSION_FILE".into());
    };
    let target = ServiceTarget {
        endpoint: Endpoint::from_owned(format!("{}/", url.trim_end_matches('/'))),
        auth: AuthData::from_single(std::env::var("API_KEY").unwrap_or_default()),
        model: ModelIden::new(AdapterKind::OpenAI, id),
    };
    let loopback = url.contains("://127.0.0.1") || url.contains("://localhost");
    let info =
        ModelInfo { id: id.clone(), window: Tokens(window.parse()?), loopback, ..ModelInfo::default() };
    let file = File::options().append(true).create(true).open(path)?;
    let parameters = serde_json::json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    Ok(Agent {
        session: Session::resume(Settings::default(), info, &String::from_utf8_lossy(&fs::read(path)?))?,
        model: Genai { client: Client::new()?, model: target.into() },
        file,
        tools: vec![Tool {
            name: "view".into(),
            description: "Show a file of the folder.".into(),
            parameters,
        }],
        run_tool: view,
        workers: Default::default(),
        latest_request: None,
    })
}

fn view(call: &ToolCall) -> Result<String, String> {
    let name =
        call.argument(&["name"]).filter(|_| call.name == "view").map(Path::new).and_then(Path::file_name);
    fs::read_to_string(name.ok_or("Call view with the name of a file.")?).map_err(|error| error.to_string())
}
