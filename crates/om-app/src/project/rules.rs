//! Has the person's prompts read for standing rules, and tells them what was kept.

use jiff::Timestamp;
use om_engine::{ModelError, Notice, Response, Spend};
use om_project::{Item, RuleChange};
use om_text::gist;

use super::state::Rules;
use crate::{Action, App};

/// The kind of a request's [`Spend`]. It counts among the workers'.
const SPEND: &str = "om.rules";
/// How much of a rule a notice repeats.
const NOTICE_BYTES: usize = 100;
/// How much of a provider's error the doctor shows.
const ERROR_BYTES: usize = 300;

impl App {
    /// Queues the new prompts, and asks the host to send the request that reads them for rules, if one is
    /// due.
    pub(super) fn read_prompts(&mut self, now: Timestamp) {
        let engine = &self.engine;
        let rules = &mut self.project.rules;
        let Some(finder) = rules.finder.as_mut().filter(|_| engine.workers_are_on()) else { return };
        if let Err(error) = finder.advance(engine.branch(), engine.ledger(), engine.model.is_free()) {
            self.faults.note(&format!("a prompt could not be kept for the project's memory: {error}"));
        }
        if !finder.is_due() {
            return;
        }
        let Some(model) = engine.side_model(now) else { return };
        // On the agent's own local server a request can evict its cache, which takes minutes to refill.
        if model.is_free() && model.provider == engine.model.provider && !finder.is_urgent() {
            return;
        }
        let Some(request) = finder.next_request(model.is_free()) else { return };
        let target = model.for_job(None);
        rules.asked = Some((target.clone(), model.prices));
        self.outbox.push(Action::Ask(target, request));
    }

    /// Takes an input before the host expands it: what the person typed, or `None` if an extension sent it.
    /// A host that reports this keeps templates and other extensions from adding to the project's memory.
    pub fn note_input(&mut self, typed: Option<&str>) {
        if let Some(finder) = &mut self.project.rules.finder {
            finder.note_input(typed);
        }
    }

    /// Takes the model's answer to [`Action::Ask`], or why there is none.
    pub fn answered(&mut self, answer: Result<Response, ModelError>, now: Timestamp) {
        let Rules { finder: Some(finder), asked, .. } = &mut self.project.rules else { return };
        let Some((model, prices)) = asked.take() else { return };
        let changes = finder.finish(answer.as_ref().ok());
        let error = answer.as_ref().err();
        self.engine.end_side_request(&model, error, now);
        // The failure counts against that model. If the engine still offers one, the finder may try again.
        if error.is_some() && self.engine.side_model(now).is_some() {
            finder.try_another_model();
        }
        self.project.rules.last_error = error.map(|error| gist(&error.to_string(), ERROR_BYTES));
        if let Ok(Response { usage, .. }) = answer {
            let spend = Spend { kind: SPEND.into(), usage, dollars: prices.of(&usage) };
            self.outbox.push(Action::Engine(om_engine::Action::Spend(spend, model)));
        }
        match changes {
            Ok(changes) if changes.is_empty() => {}
            Ok(changes) => {
                let told: Vec<String> = changes.iter().map(describe).collect();
                self.outbox.notify(Notice::info(format!(
                    "Throughline: {}. See /throughline memory.",
                    told.join("; ")
                )));
            }
            Err(error) => self.outbox.warn_once(&format!("a rule could not be kept. {error}")),
        }
    }

    /// After each `/om:forget`, removes from the project's memory the rules that were found in a forgotten
    /// prompt or repeat a forgotten text, and tells the person.
    pub(super) fn drop_forgotten_rules(&mut self) {
        let ledger = self.engine.ledger();
        let rules = &mut self.project.rules;
        let has_just_forgotten = ledger.last_forgetting() > rules.last_forgetting;
        rules.last_forgetting = ledger.last_forgetting();
        let Some(finder) = rules.finder.as_mut().filter(|_| has_just_forgotten) else { return };
        match finder.follow_retractions(self.engine.branch(), ledger) {
            Ok(removed) if removed.is_empty() => {}
            Ok(removed) => {
                // By id alone, since their words are retracted.
                let ids: Vec<String> = removed.iter().map(Item::id).collect();
                let text = format!("Throughline: also removed from project memory: {}.", ids.join(", "));
                self.outbox.notify(Notice::info(text));
            }
            Err(error) => self.outbox.warn_once(&format!("a forgotten rule could not be removed. {error}")),
        }
    }
}

/// What a change means for later sessions, as a clause of a notice.
fn describe(RuleChange { added, removed }: &RuleChange) -> String {
    let removed: Vec<String> =
        removed.iter().map(|item| format!("{:?}", gist(&item.text, NOTICE_BYTES))).collect();
    match added.as_ref().map(|item| gist(&item.text, NOTICE_BYTES)) {
        None => format!("later sessions are no longer told {}", removed.join(" or ")),
        Some(text) if removed.is_empty() => format!("later sessions are told {text:?}"),
        Some(text) => format!("later sessions are told {text:?} in place of {}", removed.join(" and ")),
    }
}
