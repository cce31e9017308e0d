//! The answer to each event.

use jiff::Timestamp;
use om_engine::{
    Answer, Block, Body, Branch, CompactionNote, Content, Due, Engine, HOST_KEEPS, Json, Notice, Reason,
    Role, Tokens,
};
use om_session::Compaction;
use serde_json::json;

use crate::protocol::{Action, Draft, Event};
use crate::{Extension, HostKind, commands};

/// An id that no entry has: the hosts then keep nothing.
const KEEP_NOTHING: &str = "none";
const UNKNOWN_RIVAL: &str = "another extension that compacts";

impl Extension {
    pub(crate) fn answer(&mut self, event: Event, now: Timestamp) -> Json {
        let is_omp = self.places.host == HostKind::Omp;
        match event {
            Event::Start(_) => return Json::of(&self.configured_worker_models()),
            Event::Environment(environment) => self.set_environment(&environment),
            Event::Prompt { text, images } => {
                let prompt =
                    Content([Block::text(text)].into_iter().chain(vec![Block::Image; images]).collect());
                match self.engine.before_prompt(&prompt, now) {
                    Some(due) if is_omp => self.arm_before_prompt(due),
                    Some(due) => drop(self.ask_to_compact(due, now)),
                    None => {}
                }
            }
            Event::Request {} if self.engine.is_running() => return self.before_request(),
            Event::Request {} | Event::RunStart {} => {
                self.read_markers();
                self.engine.set_running(true);
                return self.before_request();
            }
            Event::Arrival { message } => return Json::of(&self.arrival(&message, now)),
            Event::Message { message } => return Json::of(&self.engine.needs_turn_end(&message, now)),
            Event::TurnEnd { drafts } => return Json::of(&self.turn_end(drafts, now)),
            Event::Overflow {} if is_omp => self.arm_after_overflow(),
            Event::Overflow {} => return Json::of(&self.engine.after_overflow(now)),
            Event::RunEnd {} => {
                self.disarm();
                self.engine.set_running(false);
            }
            Event::BeforeCompact { ours: true, .. } if self.asked.is_none() => return cancel(),
            Event::BeforeCompact { overflow, has_instructions, automatic, .. } => {
                if !automatic {
                    self.disarm();
                }
                return self.before_compact(overflow, has_instructions, now);
            }
            Event::Compacted { from_extension } => self.compacted(from_extension),
            Event::CompactionEnded {} => self.asked = None,
            Event::JobEnded {} => self.job_ended(now),
            Event::Recall(query) => {
                return Json::of(&match self.engine.recall(&query) {
                    Ok(text) => json!({"text": text, "isError": false}),
                    Err(error) => json!({"text": error.to_string(), "isError": true}),
                });
            }
            Event::Render { width, height, palette } => {
                return Json::of(&om_display::overlay(&self.dashboard(now), width, height, &palette));
            }
            Event::Shutdown {} => {
                self.closed = true;
                self.engine.cancel_job();
                self.report(now);
                self.analytics.close();
                // The host frees us only when it collects garbage, and cannot see how much we hold.
                self.engine.clear();
            }
            other => return self.answer_without_a_session(other, now),
        }
        Json::default()
    }

    /// What still works after we have given up on a session.
    pub(crate) fn answer_without_a_session(&mut self, event: Event, now: Timestamp) -> Json {
        match event {
            Event::Describe {} => return self.describe(),
            Event::Command { name, args } => self.command(&name, args.trim(), now),
            Event::Complete { name, prefix } => return Json::of(&commands::completions(&name, &prefix)),
            Event::Fault { message } => self.faults.note(&message),
            _ => {}
        }
        Json::default()
    }

    /// Returns the hint.
    fn before_request(&mut self) -> Json {
        self.disarm();
        let hint = &self.engine.settings().pcn.system_hint;
        Json::of(&(hint.enabled && self.engine.host.shaping).then_some(&hint.text))
    }

    fn describe(&self) -> Json {
        let (tool, dashboard) = (Engine::recall_tool(), self.places.load_settings().settings.pcn.dashboard);
        Json::of(&json!({
            "commands": commands::ALL,
            "tool": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
            "shortcut": dashboard.enabled.then_some(dashboard.shortcut),
            "recap": om_engine::RECAP,
            "original": crate::omp::ORIGINAL,
        }))
    }

    fn turn_end(&mut self, drafts: Vec<Draft>, now: Timestamp) -> Vec<Body> {
        let compacting = drafts.iter().any(|draft| draft.r#type == "compaction");
        let edited: Vec<_> = drafts.into_iter().filter_map(|draft| draft.target_id).collect();
        let mut entries = self.engine.turn_end(&edited, now);
        if compacting {
            self.note_rival();
            entries.retain(|entry| !matches!(entry, Body::Compaction(_) | Body::Record(_)));
        }
        entries
    }

    /// While the agent is idle, only the host can start a compaction.
    pub(crate) fn ask_to_compact(&mut self, due: Due, now: Timestamp) -> bool {
        let keeps = self.engine.host.keep_recent.unwrap_or(HOST_KEEPS);
        let would_compact = match self.places.host {
            HostKind::Pi => pi_would_compact(self.engine.branch(), keeps),
            HostKind::Omp => self.omp_would_compact(),
        };
        if would_compact {
            if self.asked.replace(due).is_none() {
                self.actions.push(Action::Compact);
            }
            return true;
        }
        // Pi refuses a context under `keepRecentTokens`, even one that fills a small window or a cold cache.
        let can_append = self.places.host == HostKind::Pi;
        let compaction = can_append.then(|| self.engine.compact(due, now)).flatten();
        compaction.map(|compaction| self.append(Body::Compaction(compaction))).is_some()
    }

    fn before_compact(&mut self, overflow: bool, has_instructions: bool, now: Timestamp) -> Json {
        let answer = match self.asked.take() {
            Some(due) => self.engine.compact(due, now).map(Answer::Ours),
            None if self.is_armed() => self.armed_compaction(now).map(Answer::Ours),
            None => {
                let reason = if overflow { Reason::Overflow } else { Reason::Requested };
                Some(self.engine.answer(reason, has_instructions, now))
            }
        };
        let Some(answer) = answer else { return cancel() };
        Json::of(&match answer {
            Answer::Theirs(anchors) => json!({"anchors": anchors}),
            Answer::Ours(Compaction { summary, first_kept, tokens_before, details }) => {
                json!({"compaction": {
                    "summary": summary,
                    "firstKeptEntryId": first_kept.unwrap_or_else(|| KEEP_NOTHING.into()),
                    "tokensBefore": tokens_before,
                    "details": details,
                }})
            }
        })
    }

    fn compacted(&mut self, from_extension: bool) {
        let branch = self.engine.branch();
        let ours =
            branch.compactions().next_back().and_then(|(_, compaction)| CompactionNote::of(compaction));
        match self.engine.recap(branch.view_start()) {
            // oh-my-pi draws no entry of ours that it does not also send.
            Some(Body::Record(recap)) if self.places.host == HostKind::Omp => {
                self.notify(Notice::info(recap.data.read::<String>().unwrap_or_default()));
                self.is_showing = true;
            }
            recap => recap.into_iter().for_each(|recap| self.append(recap)),
        }
        if from_extension && ours.is_none() {
            self.note_rival();
        }
    }

    fn note_rival(&mut self) {
        if self.rivals.is_empty() {
            self.rivals.push(UNKNOWN_RIVAL.into());
        }
    }

    fn job_ended(&mut self, now: Timestamp) {
        while let Ok(outcome) = self.outcomes.try_recv() {
            let outcome = outcome.unwrap_or_else(|message| std::panic::resume_unwind(Box::new(message)));
            let finished = self.engine.finish_job(outcome, now);
            for (event, data) in &finished.events {
                self.debug(event, Some(finished.run_id), data, now);
            }
            finished.entries.into_iter().for_each(|entry| self.append(entry));
        }
    }

    pub(crate) fn append(&mut self, entry: Body) {
        self.actions.push(match entry {
            Body::Spend(_) => Action::Spend { entry, model: self.worker_target().0 },
            _ => Action::Append { entry },
        });
    }

    pub(crate) fn show(&mut self, notice: Notice) {
        self.is_showing = self.engine.host.screen;
        self.actions.push(Action::Show(Notice { text: om_text::printable(&notice.text).into(), ..notice }));
    }
}

/// The answer that stops a compaction. With no answer the host would call a model.
pub(crate) fn cancel() -> Json {
    Json::of(&json!({"cancel": true}))
}

/// Whether Pi, which counts four characters a token, will find anything to cut. It errs towards no.
fn pi_would_compact(branch: &Branch, keeps: Tokens) -> bool {
    let characters = |block: &Block| match block {
        Block::Text { text, .. } | Block::Thinking { text, .. } => text.chars().count(),
        Block::Call(call) => call.raw_arguments().as_str().chars().count(),
        _ => 0,
    };
    let after_first_turn = branch.view().skip(1).skip_while(|item| matches!(item.role, Role::ToolResult(_)));
    let size: usize = after_first_turn.flat_map(|item| &item.content.0).map(characters).sum();
    let just_compacted = branch.tip().is_some_and(|tip| matches!(tip.body, Body::Compaction(_)));
    size as u64 / 4 > keeps.0 && !just_compacted
}
