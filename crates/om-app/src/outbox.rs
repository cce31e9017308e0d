//! What waits for the host to carry it out.

use om_engine::{JobModel, Level, Notice, Request};
use om_text::printable;

/// Something for the host to do, in the order given.
#[derive(Debug)]
pub enum Action {
    /// What the engine asks for.
    Engine(om_engine::Action),
    /// Send this to the model beside the agent's work, and tell [`App::answered`](crate::App::answered).
    Ask(JobModel, Request),
    /// Tell the person, if there is an interface to do it in.
    Notify(Notice),
    /// A command's answer, which must be seen even without an interface.
    Show(Notice),
    /// Put this in the status line, or clear it.
    Status(Option<String>),
    /// Put this on the clipboard.
    Copy(String),
    /// Open the overlay.
    OpenDashboard,
    /// Send the whole branch again with the next event.
    Resync,
}

#[derive(Default)]
pub(crate) struct Outbox {
    pub(crate) actions: Vec<Action>,
    /// A command's answer is the last thing on the screen. The hosts would replace it with our next routine
    /// notice.
    pub(crate) answer_is_on_screen: bool,
    /// The texts that [`warn_once`](Self::warn_once) has given.
    warned: Vec<String>,
}

impl Outbox {
    pub(crate) fn push(&mut self, action: Action) {
        self.actions.push(action);
    }

    /// Queues a notice, but drops a routine one that would replace a command's answer on the screen.
    pub(crate) fn notify(&mut self, notice: Notice) {
        if !(self.answer_is_on_screen && notice.level == Level::Info) {
            self.push(Action::Notify(without_escapes(notice)));
        }
    }

    /// Queues a command's answer.
    pub(crate) fn show(&mut self, notice: Notice) {
        self.push(Action::Show(without_escapes(notice)));
    }

    pub(crate) fn warn_once(&mut self, text: &str) {
        if !self.warned.iter().any(|warned| warned == text) {
            self.notify(Notice::warning(format!("Throughline: {text}")));
            self.warned.push(text.into());
        }
    }
}

fn without_escapes(notice: Notice) -> Notice {
    Notice { text: printable(&notice.text).into(), ..notice }
}
