//! All that an agent needs to get memory, compaction, shaping and recall.

use std::error::Error;
use std::fs::File;
use std::io::Write;

use om_engine::{
    Body, Content, Engine, Genai, GenaiRequest, Message, Outcome, Session, Timestamp, Tool, ToolCall,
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
    /// The workers run on this. The observer may send it again, which the provider reads from its cache.
    pub latest_request: Option<GenaiRequest>,
}

impl Agent {
    /// Runs until the model answers without calling a tool.
    pub async fn ask(&mut self, prompt: impl Into<Content>) -> Fallible<String> {
        self.session.prompt(prompt, Timestamp::now());
        for _ in 0..MOST_TURNS {
            let reply = self.next_reply().await?;
            self.session.push(Body::Message(reply.clone()), Timestamp::now());
            for call in reply.content.calls() {
                let result =
                    if call.name == "recall" { self.session.recall(call) } else { (self.run_tool)(call) };
                self.session.push_result(call, result, Timestamp::now());
            }
            self.session.end_turn(Timestamp::now());

            let finished = self.workers.try_join_next().transpose()?;
            self.tend_workers(finished)?;
            if reply.content.calls().next().is_none() {
                return Ok(reply.content.text().into());
            }
        }
        Err(format!("no answer in {MOST_TURNS} turns").into())
    }

    /// Sends the conversation to the model. If it is too large, the session makes room and it is sent again.
    async fn next_reply(&mut self) -> Fallible<Message> {
        let tools = [&self.tools[..], &[Engine::recall_tool()]].concat();
        loop {
            self.save()?;
            let request = self.model.request(SYSTEM, &self.session.messages(), &tools).await?;
            self.latest_request = Some(request.clone());
            self.session.engine.request_sent(Timestamp::now());
            match request.send().await {
                Ok(reply) => return Ok(reply),
                Err(error) => self.session.recover(error, Timestamp::now())?,
            }
        }
    }

    /// Stores what a worker has finished, and starts the next one if it is due.
    pub fn tend_workers(&mut self, finished: Option<Outcome>) -> Fallible<()> {
        if let Some(outcome) = finished {
            self.session.finish_job(outcome, Timestamp::now());
        }
        if let Some(request) = self.latest_request.clone()
            && let Some(job) = self.session.engine.next_job(Timestamp::now())
        {
            self.workers.spawn(async move { job.run(&request).await });
        }
        self.save()
    }

    fn save(&mut self) -> Fallible<()> {
        Ok(self.file.write_all(self.session.take_lines().as_bytes())?)
    }
}
