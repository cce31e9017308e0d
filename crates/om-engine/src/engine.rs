use om_compact::{Meter, Progress};
use om_ledger::Ledger;
use om_recall::Recall;
use om_session::{Body, Branch, Entry, PriceTier};
use om_settings::Settings;
use pcn_shaping::Shaper;
use serde::{Deserialize, Serialize};

use crate::savings::Account;
use crate::state::{CutOff, Expected, OpenTurn};
use crate::workers::Workers;
use crate::{Host, ModelInfo, Notice};

/// The kind of the record that `/autocompact on` or `off` stores.
pub(crate) const AUTOCOMPACT: &str = "om.autocompact";

/// One session's memory, compaction and shaping.
///
/// A host gives [`append`](Self::append) each entry that it stores and [`handle`](Self::handle) each
/// event, and carries out the actions that come back.
pub struct Engine {
    /// May be changed at any time.
    pub host: Host,
    /// The agent's model. May be changed at any time.
    pub model: ModelInfo,
    /// Its prices for large requests, if they differ. May be changed at any time.
    pub price_tiers: Vec<PriceTier>,
    /// The model that the workers use in place of the agent's, when the settings name none that can be
    /// called. May be changed at any time.
    pub worker_model: Option<ModelInfo>,
    /// The models that the settings name for the workers, as far as the host can call them. They come before
    /// `worker_model`. May be changed at any time.
    pub worker_models: Vec<ModelInfo>,
    pub(crate) settings: Settings,
    pub(crate) derived: Derived,
    pub(crate) workers: Workers,
    pub(crate) notices: Vec<Notice>,
    /// The agent is in the middle of a run.
    pub(crate) running: bool,
    pub(crate) turn: OpenTurn,
    pub(crate) expected: Option<Expected>,
    pub(crate) cut_off: Option<CutOff>,
    /// The person has been told that a limit is passed and a compaction would free too little.
    pub(crate) warned_futile: bool,
}

/// All the state that is computed from the branch, and so is rebuilt when the branch changes.
pub(crate) struct Derived {
    pub(crate) branch: Branch,
    pub(crate) ledger: Ledger,
    pub(crate) shaper: Shaper,
    /// The sizes of the messages in view. Advanced only when it is read, since that counts tokens.
    pub(crate) meter: Meter,
    /// The running task and the work in hand. Advanced only when it is read.
    pub(crate) progress: Progress,
    pub(crate) recall: Recall,
    /// The savings so far, once they have been asked for.
    pub(crate) account: Option<Account>,
    /// The latest `/autocompact on` or `off` on the branch.
    pub(crate) autocompact: Option<bool>,
}

/// What an [`AUTOCOMPACT`] record holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Autocompact {
    pub(crate) on: bool,
}

impl Derived {
    fn new(settings: &Settings) -> Self {
        Self {
            branch: Branch::default(),
            ledger: Ledger::default(),
            shaper: Shaper::new(settings.pcn.shaping.clone()),
            meter: Meter::default(),
            progress: Progress::default(),
            recall: Recall::default(),
            account: None,
            autocompact: None,
        }
    }
}

impl Engine {
    /// An engine at the start of an empty branch.
    pub fn new(settings: Settings, model: ModelInfo) -> Self {
        Self {
            host: Host::default(),
            model,
            price_tiers: Vec::new(),
            worker_model: None,
            worker_models: Vec::new(),
            derived: Derived::new(&settings),
            settings,
            workers: Workers::default(),
            notices: Vec::new(),
            running: false,
            turn: OpenTurn::default(),
            expected: None,
            cut_off: None,
            warned_futile: false,
        }
    }

    /// Takes the next entries of the branch, as they were stored.
    pub fn append(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            match &entry.body {
                Body::Reset => self.clear(),
                Body::Record(record) if record.kind == AUTOCOMPACT => {
                    self.derived.autocompact = record.data.read::<Autocompact>().map(|switch| switch.on);
                }
                _ => {}
            }
            self.derived.branch.push(entry);
        }
        let Derived { branch, ledger, shaper, .. } = &mut self.derived;
        branch.cwd.clone_from(&self.host.cwd);
        branch.tools.clone_from(&self.host.tools);
        ledger.advance(branch);
        shaper.advance(branch);
        self.workers.spending.advance(branch, &self.model.prices);
    }

    /// Forgets the branch and cancels the workers, before another branch is appended from its root.
    pub fn clear(&mut self) {
        self.derived = Derived::new(&self.settings);
        self.workers.leave_branch();
        self.expected = None;
    }

    /// The branch so far.
    pub fn branch(&self) -> &Branch {
        &self.derived.branch
    }

    /// The memory that is recorded on the branch.
    pub fn ledger(&self) -> &Ledger {
        &self.derived.ledger
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Takes the notices for the person that have gathered since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }
}

/// Loads the tokenizer and compiles the patterns on other threads, so that the first turn need not.
pub fn preload() {
    static STARTED: std::sync::Once = std::sync::Once::new();
    om_tokens::preload();
    let compile = || {
        om_text::preload();
        pcn_shaping::preload();
        om_compact::preload();
    };
    // If the thread cannot be started, each pattern is compiled at its first use.
    STARTED.call_once(|| drop(std::thread::Builder::new().spawn(compile)));
}
