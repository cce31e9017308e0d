use om_session::{Compaction, Json};
use om_tokens::Tokens;
use serde::{Deserialize, Serialize};

use crate::{Observation, Reflection};

/// The memory at one point of a branch, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Projection<'a> {
    /// What happened.
    pub observations: Vec<&'a Observation>,
    /// What holds.
    pub reflections: Vec<&'a Reflection>,
}

impl Projection<'_> {
    /// The size of the observations' lines.
    pub fn observation_tokens(&self) -> Tokens {
        self.observations.iter().map(|observation| observation.token_count).sum()
    }

    /// The size of the reflections' lines.
    pub fn reflection_tokens(&self) -> Tokens {
        self.reflections.iter().map(|reflection| reflection.token_count).sum()
    }
}

/// The `details` of a compaction: the memory that its summary shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Folded {
    r#type: String,
    version: u8,
    /// Whether the compaction applied every reflection and drop up to its cut.
    pub(crate) full_fold: bool,
    observations: Vec<Observation>,
    reflections: Vec<Reflection>,
}

impl Folded {
    const TYPE: &str = "om.folded";
    const VERSION: u8 = 1;

    /// The details for a summary that shows `projection`.
    pub fn new(projection: &Projection<'_>, full_fold: bool) -> Self {
        Self {
            r#type: Self::TYPE.into(),
            version: Self::VERSION,
            full_fold,
            observations: projection.observations.iter().copied().cloned().collect(),
            reflections: projection.reflections.iter().copied().cloned().collect(),
        }
    }

    /// Whether `compaction` was rendered from the ledger, by us or by pi-observational-memory, and so
    /// says nothing that the session does not. Any other summary is a model's.
    pub fn is_in(compaction: &Compaction) -> bool {
        #[derive(Deserialize)]
        struct Typed {
            r#type: String,
        }
        // We write the type first, which spares parsing all the memory after it.
        let first_type = compaction.details.as_str().strip_prefix(r#"{"type":""#);
        first_type.and_then(|rest| rest.split('"').next()) == Some(Self::TYPE)
            || compaction.details.read().is_some_and(|details: Typed| details.r#type == Self::TYPE)
    }

    /// The memory in a compaction's `details`, if they are of this type and version and all of it is
    /// valid.
    pub(crate) fn read(details: &Json) -> Option<Self> {
        details.read().filter(|folded: &Self| {
            (&*folded.r#type, folded.version) == (Self::TYPE, Self::VERSION)
                && folded.observations.iter().all(Observation::is_valid)
                && folded.reflections.iter().all(Reflection::is_valid)
        })
    }

    pub(crate) fn projection(&self) -> Projection<'_> {
        Projection {
            observations: self.observations.iter().collect(),
            reflections: self.reflections.iter().collect(),
        }
    }
}
