use om_app::App;
use om_engine::{Action, Entry, Host, Message};

use crate::environment::Environment;
use crate::protocol::{Event, ForkCall, Reply};

/// What differs between Pi and oh-my-pi. Each session gets a new one.
pub(crate) trait Driver: Send {
    /// Tells the engine what this host can do.
    fn declare(&self, host: &mut Host);

    /// Takes in the models and settings as they are now, after the app has.
    fn set_environment(&mut self, _environment: &Environment, _app: &mut App) {}

    /// Stored entries as the engine should read them. `from_root` says that they are the whole branch.
    fn read(&mut self, entries: Vec<Entry>, _from_root: bool) -> Vec<Entry> {
        entries
    }

    /// Answers an event that only this host has.
    fn answer(&self, _event: &Event, _reply: &mut Reply) {}

    /// Notes a message that is about to be stored.
    fn arriving(&mut self, _message: &Message) {}

    /// Carries out `action` if it needs this host's own route, and otherwise hands it back.
    fn carry_out(&mut self, action: Action, at_boundary: bool, reply: &mut Reply) -> Option<Action>;

    /// Adds to `reply` whatever follows from the app's new state.
    fn follow(&mut self, _app: &App, _reply: &mut Reply) {}

    /// How to add a message to a request in the protocol `api`, if that is sound in this host.
    fn forker(&self, api: &str) -> Option<fn(String) -> ForkCall>;
}
