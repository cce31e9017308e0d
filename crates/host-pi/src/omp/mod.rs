//! The driver for oh-my-pi. It has no turn boundary, so a message is changed as it arrives, and a
//! compaction happens when oh-my-pi's own check, whose settings we overlay, asks for one.

mod originals;
mod overlay;

use jiff::SignedDuration;
use om_app::App;
use om_engine::{Capabilities, Delivery, Edit, Entry, Host, Json, Message, Tokens};
use serde_json::Value;

use self::originals::Originals;
pub use self::originals::with_originals;
use crate::HostCompaction;
use crate::driver::Driver;
use crate::environment::{Environment, retention_variable};
use crate::protocol::{Action, Change, DeliverAs, ForkCall, Reply, Target};

/// The protocols whose requests only ask a model. Others, such as Cursor's, run an agent with tools.
const PLAIN_APIS: [&str; 10] = [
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
    has_terminal: bool,
    originals: Originals,
    chosen: HostCompaction,
    /// The message that is about to be stored.
    arriving: Option<Target>,
    /// What the shim now lays over oh-my-pi's settings; `None` until it has been told.
    overlay: Option<Value>,
}

impl Omp {
    pub(crate) fn new(has_terminal: bool) -> Self {
        Self { has_terminal, ..Self::default() }
    }
}

impl Driver for Omp {
    fn declare(&self, host: &mut Host) {
        host.can = Capabilities {
            append_at_turn_end: false,
            append_compaction: false,
            force_check: true,
            run_jobs: true,
        };
        host.final_tool = Some("yield");
        host.screen = self.has_terminal;
    }

    fn set_environment(&mut self, environment: &Environment, app: &mut App) {
        self.chosen = HostCompaction(environment.compaction.clone());
        let model = &mut app.engine.model;
        app.engine.host.compacts_above =
            (model.window > Tokens::ZERO).then(|| self.chosen.omp_threshold(model.window));
        model.cache_lifetime = model.cache_lifetime.or_else(|| cache_lifetime(environment));
        if let Some(backend @ ("hindsight" | "mnemopi")) = environment.memory_backend.as_deref() {
            app.warn_of_model(format!(
                "its `recall` tool takes the place of {backend}'s, which has the same name."
            ));
        }
    }

    fn read(&mut self, entries: Vec<Entry>, from_root: bool) -> Vec<Entry> {
        if from_root {
            self.originals = Originals::default();
        }
        self.originals.restore(entries)
    }

    fn arriving(&mut self, message: &Message) {
        self.arriving = Target::of(message);
    }

    fn carry_out(
        &mut self,
        actions: Vec<om_engine::Action>,
        _: bool,
        reply: &mut Reply,
    ) -> Vec<om_engine::Action> {
        let mut others = Vec::new();
        for action in actions {
            match action {
                om_engine::Action::Replace(shaped) => {
                    let own = Some(Json::of(&shaped.mark));
                    reply.change =
                        self.arriving.take().map(|target| Change { target, content: shaped.content, own });
                }
                om_engine::Action::Rewrite(Edit { target, content: Some(content), own }) => {
                    let change = Change { target: Target::Entry(target.clone()), content, own };
                    reply.actions.push(Action::Rewrite { id: target, change });
                }
                om_engine::Action::Queue(message, delivery) => {
                    let deliver_as = match delivery {
                        Delivery::NextRequest => DeliverAs::Aside,
                        Delivery::NextPrompt => DeliverAs::NextTurn,
                    };
                    reply.actions.push(Action::Queue { message, deliver_as });
                }
                other => others.push(other),
            }
        }
        others
    }

    fn follow(&mut self, app: &App, reply: &mut Reply) {
        let settings = overlay::settings(app, &self.chosen);
        if self.overlay.as_ref() != Some(&settings) {
            self.overlay = Some(settings.clone());
            // Before any action that makes oh-my-pi read them.
            reply.actions.insert(0, Action::Overlay { settings });
        }
    }

    fn forker(&self, api: &str) -> Option<fn(String) -> ForkCall> {
        PLAIN_APIS.contains(&api).then_some(|prompt| ForkCall { prompt, addition: None })
    }
}

/// oh-my-pi's models declare no lifetime, but on Anthropic's API its requests choose one.
fn cache_lifetime(environment: &Environment) -> Option<SignedDuration> {
    let model = environment.model.as_ref().filter(|model| model.api == "anthropic-messages")?;
    let chosen = environment.cache_retention.clone().filter(|retention| retention != "auto");
    let is_long = match chosen.or_else(retention_variable) {
        Some(retention) => retention == "long",
        None => environment.subscription == Some(true),
    };
    Some(SignedDuration::from_mins(match model.provider.as_str() {
        _ if is_long => 60,
        // There it also refreshes an idle cache three times, and stores no trace of that.
        "anthropic" => 20,
        _ => 5,
    }))
}
