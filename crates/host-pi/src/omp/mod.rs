//! The driver for oh-my-pi. It has no turn boundary, so a message is changed as it arrives, and a
//! compaction happens when oh-my-pi's own check, whose settings we overlay, asks for one.

mod originals;
mod overlay;
mod spend;

use jiff::SignedDuration;
use om_app::App;
use om_engine::{
    Action as EngineAction, Capabilities, Delivery, Edit, Engine, Entry, EntryId, HOST_RESERVE, Host, Json,
    Message, Tokens,
};
use serde_json::Value;

pub(crate) use self::originals::ORIGINAL;
use self::originals::Originals;
pub use self::originals::with_originals;
use crate::HostCompaction;
use crate::driver::Driver;
use crate::environment::{Environment, retention_variable};
use crate::internals::Internal;
use crate::protocol::{Action, Change, DeliverAs, ForkCall, Reply, Target};

/// The protocols whose requests only ask a model, and so are safe to send again. Others, such as Cursor's, run
/// an agent with tools.
const FORKABLE_APIS: [&str; 10] = [
    "anthropic-messages",
    "azure-openai-responses",
    "bedrock-converse-stream",
    "google-gemini-cli",
    "google-generative-ai",
    "google-vertex",
    "openai-codex-responses",
    "openai-completions",
    "openai-responses",
    "openrouter",
];

#[derive(Default)]
pub(crate) struct Omp {
    missing: Vec<Internal>,
    /// Whether `after_event` has looked for a lost notice of a repaired reply, which it does once a session.
    has_checked_for_repair: bool,
    originals: Originals,
    /// The compaction settings that the person has set.
    chosen: HostCompaction,
    /// The message that is about to be stored.
    arriving: Option<Target>,
    /// What the shim now lays over oh-my-pi's settings; `None` until it has been told.
    overlay: Option<Value>,
}

impl Omp {
    pub(crate) fn new(missing: &[Internal]) -> Self {
        Self { missing: missing.into(), ..Self::default() }
    }

    fn has(&self, internal: Internal) -> bool {
        !self.missing.contains(&internal)
    }

    /// Whether the arriving message can be changed before it is stored.
    fn can_change_arrival(&self) -> bool {
        let is_result = matches!(self.arriving, Some(Target::Call(_)));
        self.has(if is_result { Internal::ResultHook } else { Internal::ReplyHook })
    }
}

impl Driver for Omp {
    fn declare(&self, host: &mut Host) {
        host.can = Capabilities {
            append_at_turn_end: false,
            append_compaction: false,
            force_check: self.has(Internal::Settings),
            run_jobs: true,
        };
        host.allows_workers = self.has(Internal::Masking);
        host.final_tool = Some("yield");
    }

    fn set_environment(&mut self, environment: &Environment, app: &mut App) {
        self.chosen = HostCompaction(environment.compaction.clone());
        let model = &mut app.engine.model;
        let host = &mut app.engine.host;
        host.compacts_above = (model.window > Tokens::ZERO).then(|| self.chosen.omp_threshold(model.window));
        let reserve = host.reserve.unwrap_or(HOST_RESERVE);
        host.reserve = self.chosen.omp_least_reserve(model).filter(|&least| least > reserve).or(host.reserve);
        model.cache_lifetime = model.cache_lifetime.or_else(|| cache_lifetime(environment));
        if let Some(backend @ ("hindsight" | "mnemopi")) = environment.memory_backend.as_deref() {
            app.warn_of_model(format!(
                "its `recall` tool takes the place of {backend}'s, which has the same name."
            ));
        }
    }

    fn read(&mut self, mut entries: Vec<Entry>, from_root: bool) -> Vec<Entry> {
        if from_root {
            self.originals = Originals::default();
        }
        entries.iter_mut().for_each(spend::restore);
        self.originals.restore(entries)
    }

    fn original_of(&self, message: &EntryId) -> EntryId {
        self.originals.record_of(message).unwrap_or(message).clone()
    }

    fn arriving(&mut self, message: &Message) {
        self.arriving = Target::of(message);
    }

    fn carry_out(&mut self, action: EngineAction, _: bool, reply: &mut Reply) -> Option<EngineAction> {
        match action {
            // These two are dropped if this version of oh-my-pi lacks the means.
            EngineAction::Replace(_) if !self.can_change_arrival() => {}
            EngineAction::Rewrite(_) if !self.has(Internal::Rewrite) => {}
            EngineAction::Spend(spent, _) if !self.has(Internal::Usage) => {
                return Some(EngineAction::Append(spend::record(spent)));
            }
            EngineAction::Replace(shaped) => {
                let own = Some(Json::of(&shaped.mark));
                reply.change =
                    self.arriving.take().map(|target| Change { target, content: shaped.content, own });
            }
            EngineAction::Rewrite(Edit { target, content: Some(content), own }) => {
                let change = Change { target: Target::Entry(target), content, own };
                reply.actions.push(Action::Rewrite { change });
            }
            EngineAction::Queue(message, delivery) => {
                let deliver_as = match delivery {
                    Delivery::NextRequest => DeliverAs::Aside,
                    Delivery::NextPrompt => DeliverAs::NextTurn,
                };
                reply.actions.push(Action::Queue { message, deliver_as });
            }
            other => return Some(other),
        }
        None
    }

    fn after_event(&mut self, app: &App, reply: &mut Reply) {
        // The notice that follows a repaired reply waits in oh-my-pi's memory for the next prompt. A restart
        // loses it, so it is queued again when the session opens.
        let is_first_event = !self.has_checked_for_repair;
        self.has_checked_for_repair = true;
        if is_first_event && ends_in_a_repair(&app.engine) {
            reply
                .actions
                .push(Action::Queue { message: Engine::recovery_notice(), deliver_as: DeliverAs::NextTurn });
        }
        let settings = overlay::settings(app, &self.chosen);
        if self.overlay.as_ref() != Some(&settings) {
            self.overlay = Some(settings.clone());
            // First, because a later action may make oh-my-pi read these settings.
            reply.actions.insert(0, Action::Overlay { settings });
        }
    }

    fn forker(&self, api: &str) -> Option<fn(String) -> ForkCall> {
        FORKABLE_APIS.contains(&api).then_some(|prompt| ForkCall { prompt, addition: None })
    }
}

/// Whether the last message in view is a looping reply that the degeneration guard has repaired.
fn ends_in_a_repair(engine: &Engine) -> bool {
    let branch = engine.branch();
    let last = branch.view().next_back().and_then(|item| branch.source(item.pos));
    last.is_some_and(|item| {
        branch.replies().last() == Some(&item.pos)
            && branch.edit_of(item.pos).is_some()
            && engine.repair(item.content).is_some()
    })
}

/// How long the prompt cache lasts, on Anthropic's API only. oh-my-pi's models declare no lifetime, so this
/// follows the retention that its requests ask for.
fn cache_lifetime(environment: &Environment) -> Option<SignedDuration> {
    let model = environment.model.as_ref().filter(|model| model.api == "anthropic-messages")?;
    let chosen = environment.cache_retention.clone().filter(|retention| retention != "auto");
    let is_long = match chosen.or_else(retention_variable) {
        Some(retention) => retention == "long",
        None => environment.subscription == Some(true),
    };
    Some(SignedDuration::from_mins(match model.provider.as_str() {
        _ if is_long => 60,
        // Five minutes, and three refreshes of an idle cache that oh-my-pi sends without storing an entry.
        "anthropic" => 20,
        _ => 5,
    }))
}
