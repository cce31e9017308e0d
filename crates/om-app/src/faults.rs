//! Our own failures: kept from the host, and shown by the doctor.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

use om_text::{mask_secrets, one_line};

/// After this many panics, rebuilding the engine is plainly not helping.
const MOST_PANICS: usize = 5;
/// How many of the latest faults the doctor shows.
const MOST_FAULTS: usize = 10;
/// How much of each it shows.
const FAULT_BYTES: usize = 400;

/// Stops panics from printing over the host's screen. It affects only this library.
pub fn silence_panics() {
    panic::set_hook(Box::new(|_| {}));
}

#[derive(Debug, Default)]
pub(crate) struct Faults {
    latest: Vec<String>,
    panics: usize,
}

impl Faults {
    /// Keeps `fault` as the latest, with secrets masked. A repeated one is kept once.
    pub(crate) fn note(&mut self, fault: &str) {
        let fault = one_line(&mask_secrets(fault), FAULT_BYTES);
        self.latest.retain(|known| *known != fault);
        self.latest.push(fault);
        self.latest.drain(..self.latest.len().saturating_sub(MOST_FAULTS));
    }

    pub(crate) fn note_panic(&mut self, place: &str, message: &str) {
        self.panics += 1;
        self.note(&format!("panic in {place}: {message}"));
    }

    pub(crate) fn latest(&self) -> &[String] {
        &self.latest
    }

    pub(crate) fn gave_up(&self) -> bool {
        self.panics >= MOST_PANICS
    }
}

/// Runs `work`, and turns a panic into its message. `place` names the work for [`panic_if_asked`].
pub fn contain<T>(place: &str, work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(|| {
        panic_if_asked(place);
        work()
    }))
    .map_err(|payload| panic_message(&*payload))
}

/// What a panic said.
pub fn panic_message(payload: &dyn Any) -> String {
    let literal = || payload.downcast_ref::<&str>().map(|&text| text.to_owned());
    payload.downcast_ref::<String>().cloned().or_else(literal).unwrap_or_default()
}

/// Panics if `THROUGHLINE_PANIC_IN` names `place`, so that the shipped addon can be shown to survive it.
pub fn panic_if_asked(place: &str) {
    static PLACE: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("THROUGHLINE_PANIC_IN").ok());
    assert!(PLACE.as_deref() != Some(place), "forced by THROUGHLINE_PANIC_IN");
}
