use om_agents::Scheduler;
use om_session::{Pos, Timestamp};

use super::spending::Spending;

/// What the engine knows of its workers.
#[derive(Default)]
pub(crate) struct Workers {
    pub(super) scheduler: Scheduler,
    pub(crate) spending: Spending,
    pub(super) kept: Option<KeptRequest>,
    /// The host has asked for a job, so it may be expected to run one.
    pub(super) host_asks_for_jobs: bool,
}

impl Workers {
    /// Forgets what belongs to the branch. The scheduler keeps the health of models and the providers'
    /// quotas, which hold on any branch.
    pub(crate) fn leave_branch(&mut self) {
        self.scheduler.leave_branch();
        self.spending = Spending::default();
        self.kept = None;
    }
}

/// The request of which the host has a copy.
pub(super) struct KeptRequest {
    /// The length of the branch when it was sent.
    pub(super) end: Pos,
    pub(super) sent_at: Timestamp,
    pub(super) provider: String,
    pub(super) model: String,
}
