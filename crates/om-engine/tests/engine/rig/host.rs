//! What the rig keeps as a host.

use std::collections::VecDeque;

use om_engine::{Body, Delivery, Job, Shaped};

/// Which host the rig behaves like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// Takes edits and compactions at a turn's end.
    Pi,
    /// Changes messages as they arrive, and compacts only when its own check asks.
    Omp,
}

/// What the engine has asked for that the host does later.
#[derive(Default)]
pub struct Pending {
    /// Jobs that were handed out and have not run.
    pub jobs: VecDeque<Job>,
    /// The engine wants to hear of this turn's end.
    pub turn_end: bool,
    /// The engine left the summary to the host, with these facts to keep.
    pub hosts_summary: Option<Option<String>>,
    pub(super) replacement: Option<Shaped>,
    pub(super) queued: Vec<(Body, Delivery)>,
}
