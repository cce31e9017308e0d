use std::collections::BTreeMap;
use std::fmt;

use om_session::{Branch, Handle, Pos};
use om_tokens::Tokens;
use serde::{Deserialize, Serialize};

/// Tokens kept out of the context, by the strategy that did it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Credits(BTreeMap<Strategy, Tokens>);

/// A way to keep tokens out, in the order in which they apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Strategy {
    /// Replaces an old error with one line.
    ErrorPurge,
    /// Removes colour codes, redrawn lines and repeats.
    Cleanup,
    /// Replaces the output of a known success with one line.
    ShortCircuit,
    /// Removes long function bodies.
    CodeFilter,
    /// Removes the middle of long output or of long lines.
    Truncation,
    /// Replaces a repeated result with a pointer to the earlier copy.
    Deduplication,
    /// Replaces a result with an excerpt, to fit the window.
    Shrink,
    /// Collapses a reply's endless repetition.
    Guard,
}

/// The metadata of one of our edits, stored in [`Edit::own`](om_session::Edit::own).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// Brings back the original. A repaired reply has none, and goes by its entry's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<Handle>,
    /// What this edit kept out, beyond what earlier edits of the same message did.
    pub credits: Credits,
}

impl Credits {
    /// The tokens of all strategies.
    pub fn total(&self) -> Tokens {
        self.0.values().copied().sum()
    }

    /// Each strategy that has a credit, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Strategy, Tokens)> + '_ {
        self.0.iter().map(|(&strategy, &tokens)| (strategy, tokens))
    }

    /// Whether `strategy` kept any tokens out.
    pub(crate) fn has(&self, strategy: Strategy) -> bool {
        self.0.contains_key(&strategy)
    }

    pub(crate) fn add(&mut self, strategy: Strategy, tokens: Tokens) {
        if tokens > Tokens::ZERO {
            *self.0.entry(strategy).or_default() += tokens;
        }
    }

    /// Whether the model still sees all that the result said.
    pub fn is_lossless(&self) -> bool {
        self.0.keys().all(|&strategy| strategy == Strategy::Cleanup)
    }
}

impl FromIterator<(Strategy, Tokens)> for Credits {
    fn from_iter<I: IntoIterator<Item = (Strategy, Tokens)>>(pairs: I) -> Self {
        let mut credits = Self::default();
        pairs.into_iter().for_each(|(strategy, tokens)| credits.add(strategy, tokens));
        credits
    }
}

impl Mark {
    /// The mark of the edit that decides what is shown for `pos`, if that edit is ours.
    pub(crate) fn on(branch: &Branch, pos: Pos) -> Option<Self> {
        let (_, edit) = branch.edit_of(pos)?;
        edit.own.as_ref()?.read()
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ErrorPurge => "error purge",
            Self::Cleanup => "cleanup",
            Self::ShortCircuit => "short circuit",
            Self::CodeFilter => "code filter",
            Self::Truncation => "truncation",
            Self::Deduplication => "deduplication",
            Self::Shrink => "shrink to fit",
            Self::Guard => "guard",
        })
    }
}
