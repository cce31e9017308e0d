//! The example agent, through genai, against a scripted provider.

#[path = "../../examples/agent/agent.rs"]
mod agent;
mod server;

use std::fs::{self, File};
use std::sync::{Arc, Mutex, MutexGuard};

use agent::Agent;
use genai::chat::ContentPart;
use om_engine::{Body, Genai, ModelInfo, Session, Settings, Timestamp, Tokens, Tool, ToolCall};
use serde_json::{Value, json};
use server::{Answer, Script, call, serve};
use tempfile::NamedTempFile;

struct Rig {
    agent: Agent,
    script: Arc<Mutex<Script>>,
    file: NamedTempFile,
}

impl Rig {
    fn new() -> Self {
        let ((model, script), file) = (serve(), NamedTempFile::new().unwrap());
        Self { agent: open(model, &file), script, file }
    }

    fn restart(&mut self) {
        self.agent = open(self.agent.model.clone(), &self.file);
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    /// The messages of the last request, once the workers have nothing left to do.
    async fn ask(&mut self, prompt: &str, answers: impl IntoIterator<Item = Answer>) -> Vec<Value> {
        self.script().answers.extend(answers);
        assert_eq!(self.agent.ask(prompt).await.unwrap(), "Done.");
        while let Some(outcome) = self.agent.workers.join_next().await {
            self.agent.tend_workers(Some(outcome.unwrap())).unwrap();
        }
        self.script().requests.last().unwrap()["messages"].as_array().unwrap().clone()
    }

    fn compactions(&self) -> usize {
        self.agent.session.engine.branch().compactions().count()
    }
}

fn open(model: Genai, file: &NamedTempFile) -> Agent {
    // On loopback the workers wait until the agent is idle, so the order of requests is fixed.
    let info =
        ModelInfo { id: "scripted".into(), window: Tokens(16_000), loopback: true, ..Default::default() };
    let mut settings = Settings::default();
    settings.memory.observe_after_tokens = Some(Tokens(2_000));
    settings.memory.fork = Some(false);
    Agent {
        session: Session::resume(settings, info, &fs::read_to_string(file).unwrap()).unwrap(),
        model,
        file: File::options().append(true).open(file).unwrap(),
        tools: vec![Tool { name: "view".into(), description: "A log.".into(), parameters: json!({}) }],
        run_tool: log,
        workers: Default::default(),
        latest_request: None,
    }
}

fn log(call: &ToolCall) -> Result<String, String> {
    let day = call.arguments()["day"].as_u64().ok_or("no such log")?;
    Ok((0..400).map(|line| format!("day {day} event {line} code K{day}x{line}\n")).collect())
}

fn days(days: std::ops::Range<u32>) -> impl Iterator<Item = Answer> {
    days.map(|day| call(&format!("c{day}"), "view", json!({"day": day})))
}

#[tokio::test]
async fn it_shapes_observes_compacts_resumes_and_recalls() {
    let mut rig = Rig::new();
    let shaped = rig.ask("Read the logs. Never delete them.", days(0..2)).await[2].to_string();
    assert!(shaped.contains("lines omitted") && !shaped.contains("K0x200"));

    let summary = rig.ask("Go on.", days(2..12)).await[0].to_string();
    assert!(rig.compactions() > 0);
    assert!(summary.contains("Never delete them.") && summary.contains("The logs are being read in order"));
    assert!(rig.script().requests.iter().all(|request| om_tokens::count(&request.to_string()).0 < 16_000));

    let before = (rig.agent.session.messages(), rig.agent.session.engine.memory_text(true));
    rig.restart();
    assert_eq!((rig.agent.session.messages(), rig.agent.session.engine.memory_text(true)), before);
    let recalled =
        rig.ask("Which event had K0x200?", [call("r", "recall", json!({"query": "K0x200"}))]).await;
    assert!(recalled.last().unwrap().to_string().contains("day 0 event 200 code K0x200"));
}

#[tokio::test]
async fn signed_thinking_and_images_go_back_after_a_restart_and_reach_no_worker() {
    let mut rig = Rig::new();
    let redacted = json!({"type": "redacted_thinking", "data": "opaque"});
    let Answer::Blocks(mut reply) = call("c", "view", json!({"day": 1})) else { unreachable!() };
    reply.as_array_mut().unwrap().insert(1, redacted);
    rig.script().answers.push_back(Answer::Blocks(reply.clone()));
    let picture = ContentPart::from_binary_base64("image/png", "UElDVFVSRQ==", None);
    rig.agent.ask(Genai::content(vec!["Like this".into(), picture])).await.unwrap();

    rig.restart();
    let messages = rig.ask("Thanks", []).await;
    assert_eq!(messages[0]["content"][1]["source"]["data"], "UElDVFVSRQ==");
    assert_eq!(messages[1]["content"], reply);
    assert_eq!(messages.last().unwrap()["content"][0]["cache_control"]["type"], "ephemeral");
    let seen = json!(rig.script().worker_requests).to_string();
    assert!(seen.contains("Like this") && !seen.contains("UElDVFVSRQ") && !seen.contains("signature-c"));
}

#[tokio::test]
async fn usage_keeps_the_three_kinds_of_input_apart() {
    let mut rig = Rig::new();
    rig.ask("Hello", []).await;
    let usage = rig.agent.session.engine.branch().shown(1).unwrap().reply().unwrap().usage;
    assert_eq!(usage.prompt(), om_tokens::count(&rig.script().requests[0].to_string()));
    assert_eq!([usage.cache_read.0, usage.cache_write.0, usage.output.0], [20, 10, 7]);
}

#[tokio::test]
async fn an_overflow_is_compacted_away_and_any_other_error_is_returned() {
    let mut rig = Rig::new();
    rig.ask("Read", days(0..3).chain([Answer::Refusal(400, "prompt is too long")])).await;
    assert_eq!(rig.compactions(), 1);

    rig.script().answers.push_back(Answer::Refusal(401, "bad key"));
    let error = rig.agent.ask("More").await.unwrap_err().to_string();
    assert!(error.starts_with("401") && error.contains("bad key"), "{error}");
    assert!(rig.compactions() == 1 && !rig.agent.session.engine.is_running());
}

#[tokio::test]
async fn a_worker_is_corrected_and_then_waits_as_long_as_the_provider_asks() {
    let mut rig = Rig::new();
    let forged = json!({"observations": [{"content": "x", "sourceEntryIds": ["nowhere"]}]});
    rig.script()
        .worker_answers
        .extend([call("w", "record_observations", forged), Answer::Refusal(429, "slow down")]);
    let start = Timestamp::now();
    rig.ask("Read", days(0..1)).await;

    let second = rig.script().worker_requests[1]["messages"].clone();
    assert_eq!(second[1]["content"][0]["signature"], "signature-w");
    assert!(second[2]["content"][0]["content"].as_str().unwrap().starts_with("Error: 1 refused"));
    let paused_until = rig.agent.session.engine.status(start).lane.paused_until.unwrap();
    assert!(paused_until.duration_since(start).as_secs() >= 900);
}

#[tokio::test]
async fn a_crash_in_the_middle_of_a_turn_and_of_a_line_is_resumed() {
    let mut rig = Rig::new();
    rig.agent.session.prompt("Read", Timestamp::now());
    rig.agent.session.push(Body::call("lost", "view", json!({})), Timestamp::now());
    fs::write(&rig.file, rig.agent.session.take_lines() + r#"{"type":"mess"#).unwrap();

    rig.restart();
    assert!(rig.agent.session.engine.take_notices()[0].text.contains("line 3"));
    let messages = rig.ask("Well?", []).await;
    assert_eq!(messages[2]["content"][0]["tool_use_id"], "lost");
    let before = rig.agent.session.messages();
    rig.restart();
    assert_eq!(rig.agent.session.messages(), before);
}

#[tokio::test]
async fn the_observer_forks_the_agents_request() {
    let mut rig = Rig::new();
    let mut settings = rig.agent.session.engine.settings().clone();
    settings.memory.fork = None;
    let model = ModelInfo { window: Tokens(64_000), ..rig.agent.session.engine.model.clone() };
    rig.agent.session = Session::new(settings, model);
    let messages = rig.ask("Read", days(0..2)).await;

    let mut fork = rig.script().forks.pop().unwrap();
    let added = fork["messages"].as_array_mut().unwrap().split_off(messages.len());
    assert_eq!((added.len(), Some(&fork)), (1, rig.script().requests.last()));
    assert!(rig.agent.session.engine.memory_text(true).contains("Seen by a fork"));
    assert!(rig.agent.session.engine.memory_text(true).ends_with("Day 2 is next"));
}
