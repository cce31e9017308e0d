use crate::report::Report;
use crate::{Compact, Memory, Pcn, Problem, Sources, Value, providers};

/// Reads every setting. What cannot be used is named in [`Loaded::problems`].
pub fn load(sources: &Sources) -> Loaded {
    let mut report = Report::default();
    let settings = Settings {
        memory: Memory::read(sources, &mut report),
        compact: Compact::read(sources, &mut report),
        pcn: Pcn::read(sources, &mut report),
    };
    let global_providers = providers::named_in(sources.global_host.as_ref());
    Loaded { settings, problems: report.problems, values: report.values, global_providers }
}

/// The settings in force, and how they came about.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// What applies.
    pub settings: Settings,
    /// What was ignored or adjusted, each named once.
    pub problems: Vec<Problem>,
    /// Every setting with its value and origin.
    pub values: Vec<Value>,
    /// The providers that the host's global settings use, which a project's worker model may use too.
    pub global_providers: Vec<String>,
}

/// Every setting, grouped by the file that holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// `observational-memory` in the host's settings.
    pub memory: Memory,
    /// `compact.json`.
    pub compact: Compact,
    /// `pcn/config.yaml`.
    pub pcn: Pcn,
}

impl Default for Settings {
    fn default() -> Self {
        load(&Sources::default()).settings
    }
}
