use crate::report::Report;
use crate::{Compact, Memory, Pcn, Problem, Sources, Value};

/// Reads every setting. What cannot be used is named in [`Loaded::problems`].
pub fn load(sources: &Sources) -> Loaded {
    let mut report = Report::default();
    let settings = Settings {
        memory: Memory::read(sources, &mut report),
        compact: Compact::read(sources, &mut report),
        pcn: Pcn::read(sources, &mut report),
    };
    Loaded { settings, problems: report.problems, values: report.values }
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
