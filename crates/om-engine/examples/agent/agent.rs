//! All that an agent needs to get memory, compaction, shaping and recall.

use std::error::Error;
use std::fs::File;
use std::io::Write;

use om_engine::{
    Body, Content, Engine, Genai, GenaiRequest, Model, Outcome, Session, Timestamp, Tool, ToolCall,
};
use tokio::task::JoinSet;

const SYSTEM: &str = "You answer questions about the files in a folder. Be brief.";
const MOST_TURNS: usize = 100;

pub type Fallible<T> = Result<T, Box<dyn Error>>;

pub struct Agent {
    pub session: Session,
    pub model: Genai,
    /// Where the session is kept.
    pub file: File,
    pub tools: Vec<Tool>,
    pub run_tool: fn(&ToolCall) -> Result<String, String>,
    pub workers: JoinSet<Outcome>,
    /// The observer sends it again, which the provider reads from its cache.
    pub latest_request: Option<GenaiRequest>,
}

impl Agent {
    /// Runs until the model answers without calling a tool.
    pub async fn ask(&mut self, prompt: impl Into<Content>) -> Fallible<String> {
        let tools = [&self.tools[..], &[Engine::recall_tool()]].concat();
        self.session.prompt(prompt, Timestamp::now());
        for _ in 0..MOST_TURNS {
            let finished = self.workers.try_join_next().transpose()?;
            self.tend(finished)?;
            let request = self.model.request(SYSTEM, &self.session.messages(), &tools).await?;
            self.session.engine.request_sent(Timestamp::now());
            let reply = match self.latest_request.insert(request).send().await {
                Ok(reply) => reply,
                Err(error) => {
                    self.session.recover(error, Timestamp::now())?;
                    continue;
                }
            };
            self.session.push(Body::Message(reply.clone()), Timestamp::now());
            for call in reply.content.calls() {
                let result =
                    if call.name == "recall" { self.session.recall(call) } else { (self.run_tool)(call) };
                let failed = result.is_err();
                let text = result.unwrap_or_else(|error| error);
                self.session.push(Body::result(&call.id, &call.name, text, failed), Timestamp::now());
            }
            self.session.end_turn(Timestamp::now());
            if reply.content.calls().next().is_none() {
                return self.tend(None).map(|()| reply.content.text().into());
            }
        }
        self.tend(None)?;
        Err(format!("no answer in {MOST_TURNS} turns").into())
    }

    /// Takes in what a worker has finished, starts the next one, and saves the session.
    pub fn tend(&mut self, finished: Option<Outcome>) -> Fallible<()> {
        if let Some(outcome) = finished {
            self.session.finish_job(outcome, Timestamp::now());
        }
        if let Some(job) = self.session.engine.next_job(Timestamp::now()) {
            let model: Box<dyn Model> = match &self.latest_request {
                Some(request) => Box::new(request.clone()),
                None => Box::new(self.model.clone()),
            };
            self.workers.spawn(async move { job.run(&*model).await });
        }
        Ok(self.file.write_all(self.session.take_lines().as_bytes())?)
    }
}
