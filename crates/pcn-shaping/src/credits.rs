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
    /// An old error became one line.
    ErrorPurge,
    /// Colour codes, redrawn lines and repeats went.
    Cleanup,
    /// A known success became one line.
    ShortCircuit,
    /// Long function bodies went.
    CodeFilter,
    /// The middle of long output or of long lines went.
    Truncation,
    /// A copy became a pointer.
    Deduplication,
    /// A result became an excerpt, to fit the window.
    Shrink,
    /// A reply's endless repetition was collapsed.
    Guard,
}

/// What one of our edits says of itself, in [`Edit::own`](om_session::Edit::own).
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
        branch.edit_of(pos)?.1.own.as_ref()?.read()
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
