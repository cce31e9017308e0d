use om_engine::{JobModel, Pos, Prices};
use om_project::{Project, RuleFinder};
use om_recall::Recall;

use super::stores::ProjectStores;

/// The open session's project.
#[derive(Default)]
pub(crate) struct ProjectState {
    pub(super) project: Option<Project>,
    pub(super) stores: ProjectStores,
    pub(super) rules: Rules,
    /// The provider and id of the model that was last noted as local.
    pub(super) noted_local: (String, String),
}

impl ProjectState {
    pub(crate) fn leave_branch(&mut self) {
        self.stores.recall = Recall::default();
        self.rules.leave_branch();
    }
}

/// The search of the person's prompts for standing rules.
#[derive(Default)]
pub(super) struct Rules {
    pub(super) finder: Option<RuleFinder>,
    /// The model of the request that is under way, and its prices.
    pub(super) asked: Option<(JobModel, Prices)>,
    /// Why the latest request failed, for the doctor.
    pub(super) last_error: Option<String>,
    /// The latest retraction that the memory has followed.
    pub(super) last_forgetting: Option<Pos>,
}

impl Rules {
    pub(super) fn new(finder: Option<RuleFinder>) -> Self {
        Self { finder, ..Self::default() }
    }

    fn leave_branch(&mut self) {
        self.finder.iter_mut().for_each(RuleFinder::leave_branch);
        self.last_forgetting = None;
    }
}
