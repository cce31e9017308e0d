//! The driver for Pi, which takes edits and a compaction at a turn's end.

mod fork;
mod history;

use om_app::App;
use om_engine::{Action as EngineAction, Body, Branch, Capabilities, Entry, Host};

use self::history::{History, binds_thinking};
use crate::driver::Driver;
use crate::environment::Environment;
use crate::internals::Internal;
use crate::protocol::{Action, Event, ForkCall, Reply};

#[derive(Default)]
pub(crate) struct Pi {
    has_terminal: bool,
    /// The shim can store edits and compactions itself, at any time.
    appends_directly: bool,
    history: History,
    /// The agent's model as `provider/id`, if it is known to refuse thinking from before a compaction or an
    /// edit, and Pi does not have the provider drop that thinking.
    refuses_stale_thinking: Option<String>,
}

impl Pi {
    pub(crate) fn new(has_terminal: bool, missing: &[Internal]) -> Self {
        Self { has_terminal, appends_directly: !missing.contains(&Internal::DirectAppend), ..Self::default() }
    }
}

impl Driver for Pi {
    fn declare(&self, host: &mut Host) {
        host.can = Capabilities {
            append_compaction: self.appends_directly,
            run_jobs: true,
            ..Capabilities::default()
        };
    }

    fn set_environment(&mut self, environment: &Environment, _: &mut App) {
        let refusing = environment.model.as_ref().filter(|model| {
            model.api == "anthropic-messages"
                && model.sends_drop_block != Some(true)
                && binds_thinking(&model.id)
        });
        self.refuses_stale_thinking = refusing.map(|model| format!("{}/{}", model.provider, model.id));
    }

    fn read(&mut self, entries: Vec<Entry>, from_root: bool) -> Vec<Entry> {
        if from_root {
            self.history = History::default();
        }
        entries.iter().for_each(|entry| self.history.push(entry));
        entries
    }

    fn answer(&self, event: &Event, app: &App, reply: &mut Reply) {
        match event {
            Event::Context => {
                reply.stale_thinking = self.history.stale_thinking(self.refuses_stale_thinking.as_deref());
                reply.is_follow_up = is_follow_up(app.engine.branch());
            }
            Event::Failed => reply.drafts.extend(self.history.retry()),
            // Pi does not notice an edit or a compaction that we store ourselves, and would keep warming a
            // cache that no request will read.
            Event::Warming => reply.stop_warming = self.history.changed_since_reply(),
            _ => {}
        }
    }

    fn carry_out(
        &mut self,
        action: EngineAction,
        at_boundary: bool,
        reply: &mut Reply,
    ) -> Option<EngineAction> {
        match action {
            EngineAction::Append(entry) if at_boundary => {
                let is_compaction = matches!(entry, Body::Compaction(_));
                reply.drafts.push(entry);
                // Pi clears its screen for a compaction among the drafts, but not for one that we store ourselves.
                if is_compaction && self.has_terminal && self.appends_directly {
                    reply.actions.extend(reply.drafts.drain(..).map(|entry| Action::Append { entry }));
                }
            }
            EngineAction::AwaitTurnEnd => reply.await_turn_end = true,
            other => return Some(other),
        }
        None
    }

    fn forker(&self, api: &str) -> Option<fn(String) -> ForkCall> {
        fork::forker(api)
    }
}

/// Whether the next request ends in hidden messages of ours that follow the agent's own work, and no prompt.
fn is_follow_up(branch: &Branch) -> bool {
    let mut newest_first = branch.view().rev();
    newest_first.next().is_some_and(|last| last.role.is_ours())
        && newest_first
            .find(|item| !item.role.is_ours())
            .is_some_and(|item| item.reply().is_some() || item.outcome().is_some())
}
