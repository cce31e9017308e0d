use om_app::App;
use om_engine::{Action, Entry, EntryId, Host, Message};

use crate::environment::Environment;
use crate::protocol::{Event, ForkCall, Reply};

/// What differs between Pi and oh-my-pi. Each session gets a new one.
pub(crate) trait Driver: Send {
    /// Tells the engine what this host can do.
    fn declare(&self, host: &mut Host);

    /// Takes in the models and settings as they are now, after the app has.
    fn set_environment(&mut self, _environment: &Environment, _app: &mut App) {}

    /// Returns stored entries in the form that the engine should read. `from_root` says that they are the
    /// whole branch.
    fn read(&mut self, entries: Vec<Entry>, _from_root: bool) -> Vec<Entry> {
        entries
    }

    /// The stored entry that holds the content which `message` had before any change.
    fn original_of(&self, message: &EntryId) -> EntryId {
        message.clone()
    }

    /// Answers an event that only this host has.
    fn answer(&self, _event: &Event, _app: &App, _reply: &mut Reply) {}

    /// Notes a message that is about to be stored.
    fn arriving(&mut self, _message: &Message) {}

    /// Carries out `action` if it needs this host's own route, and otherwise returns what is left to do.
    /// `at_boundary` says that the event is a turn's end, an overflow or a cut-off reply, where Pi takes
    /// entries from the reply.
    fn carry_out(&mut self, action: Action, at_boundary: bool, reply: &mut Reply) -> Option<Action>;

    /// Called after every event, to add to `reply` whatever follows from the app's new state.
    fn after_event(&mut self, _app: &App, _reply: &mut Reply) {}

    /// The function that turns the observer's prompt into a fork of a request in the protocol `api`. `None`
    /// if this host cannot fork such requests.
    fn forker(&self, api: &str) -> Option<fn(String) -> ForkCall>;
}
