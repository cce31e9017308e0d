//! The ledger's entries as they are stored.

use om_session::{Body, EntryId, Record};
use serde::{Deserialize, Serialize};

use crate::{MemoryId, Observation, Reflection};

/// One valid entry of the ledger.
pub(crate) enum Change {
    Observed(Observed),
    Reflected(Reflected),
    Dropped(Dropped),
    Covered(Covered),
    Noted(Noted),
    Pinned(Pinned),
    Forgotten(Forgotten),
}

const OBSERVED: &str = "om.observations.recorded";
const REFLECTED: &str = "om.reflections.recorded";
const DROPPED: &str = "om.observations.dropped";
const COVERED: &str = "om.covered";
const NOTED: &str = "om.notes";
const PINNED: &str = "om.pinned";
const FORGOTTEN: &str = "om.forgotten";

/// A record of one of the ledger's kinds that breaks its rules.
pub(crate) struct Invalid;

impl Change {
    /// The change that a record makes. `None` if its kind is not one of the ledger's, as with those of
    /// pi-observational-memory's older V2 format.
    pub(crate) fn read(Record { kind, data }: &Record) -> Option<Result<Self, Invalid>> {
        let change = match kind.as_str() {
            OBSERVED => data.read().map(Self::Observed),
            REFLECTED => data.read().map(Self::Reflected),
            DROPPED => data.read().map(Self::Dropped),
            COVERED => data.read().map(Self::Covered),
            NOTED => data.read().map(Self::Noted),
            PINNED => data.read().map(Self::Pinned),
            FORGOTTEN => data.read().map(Self::Forgotten),
            _ => return None,
        };
        Some(change.filter(Self::is_valid).ok_or(Invalid))
    }

    fn is_valid(&self) -> bool {
        match self {
            Self::Observed(Observed { observations: all, .. }) => {
                !all.is_empty() && all.iter().all(Observation::is_valid)
            }
            Self::Reflected(Reflected { reflections: all, .. }) => {
                !all.is_empty() && all.iter().all(Reflection::is_valid)
            }
            Self::Dropped(record) => !record.observation_ids.is_empty(),
            Self::Covered(_) => true,
            Self::Noted(Noted { text, .. })
            | Self::Pinned(Pinned { text })
            | Self::Forgotten(Forgotten { id: text }) => !text.trim().is_empty(),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Observed {
    pub(crate) observations: Vec<Observation>,
    /// Our addition to V3: the first entry that the observer read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) covers_from_id: Option<EntryId>,
    pub(crate) covers_up_to_id: EntryId,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reflected {
    pub(crate) reflections: Vec<Reflection>,
    pub(crate) covers_up_to_id: EntryId,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dropped {
    pub(crate) observation_ids: Vec<MemoryId>,
    pub(crate) covers_up_to_id: EntryId,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Covered {
    pub(crate) pass: Pass,
    pub(crate) covers_up_to_id: EntryId,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Noted {
    pub(crate) text: String,
    pub(crate) covers_up_to_id: EntryId,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Pinned {
    pub(crate) text: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Forgotten {
    pub(crate) id: String,
}

/// Why a worker moved its watermark without recording any memory. pi-observational-memory's V3 format has
/// no record for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Pass {
    /// The observer read the range and found nothing to record.
    NothingObserved,
    /// The reflector read the observations and found nothing to add.
    NothingReflected,
    /// The observer did not read the range, so it stays [uncovered](crate::Ledger::uncovered).
    Skipped,
}

/// The record of `observations`, which may not be empty, from the entries up to a watermark.
pub fn observed(observations: Vec<Observation>, covers_up_to_id: EntryId) -> Body {
    Body::record(OBSERVED, &Observed { observations, covers_from_id: None, covers_up_to_id })
}

/// As [`observed`], with the first entry that was read. Such a record joins the summary of any cut after
/// that entry, where V3's would wait for a cut after its watermark. The observer runs ahead of a cut and
/// reads up to the tip, so that is the usual case.
pub fn observed_range(observations: Vec<Observation>, first: EntryId, last: EntryId) -> Body {
    Body::record(OBSERVED, &Observed { observations, covers_from_id: Some(first), covers_up_to_id: last })
}

/// The record of notes, which may not be blank, on the work as it stood at a watermark.
pub fn noted(text: impl Into<String>, covers_up_to_id: EntryId) -> Body {
    Body::record(NOTED, &Noted { text: text.into(), covers_up_to_id })
}

/// The record of `reflections`, which may not be empty, on the observations up to a watermark.
pub fn reflected(reflections: Vec<Reflection>, covers_up_to_id: EntryId) -> Body {
    Body::record(REFLECTED, &Reflected { reflections, covers_up_to_id })
}

/// The record that takes these observations, at least one, out of active memory.
pub fn dropped(observation_ids: Vec<MemoryId>, covers_up_to_id: EntryId) -> Body {
    Body::record(DROPPED, &Dropped { observation_ids, covers_up_to_id })
}

/// The record that moves a worker's watermark without adding memory. `pass` says why there is none.
pub fn covered(pass: Pass, covers_up_to_id: EntryId) -> Body {
    Body::record(COVERED, &Covered { pass, covers_up_to_id })
}

/// The record that keeps `text` word for word.
pub fn pin(text: impl Into<String>) -> Body {
    Body::record(PINNED, &Pinned { text: text.into() })
}

/// The record that retracts a memory, a pin, or a user message by its entry id.
pub fn forget(id: &str) -> Body {
    Body::record(FORGOTTEN, &Forgotten { id: id.into() })
}
