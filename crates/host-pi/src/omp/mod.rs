//! What is particular to oh-my-pi. It has no turn boundary, so a message is changed as it arrives, and
//! a compaction happens when oh-my-pi's own check, which we steer, asks for one.

mod arrivals;
mod compaction;
mod originals;
mod steering;

use om_engine::{Tokens, ToolCall};

use self::compaction::Armed;
use self::originals::Originals;
pub use self::originals::with_originals;
pub(crate) use self::originals::{Change, ORIGINAL};
pub(crate) use self::steering::{Chosen, Steering};

/// What is known of the turn in progress, beyond the branch.
#[derive(Default)]
pub(crate) struct Omp {
    pub(crate) originals: Originals,
    pub(crate) chosen: Chosen,
    /// The calls of the latest reply.
    calls: Vec<ToolCall>,
    /// Its results so far, as the model will get them.
    results: Tokens,
    armed: Option<Armed>,
}
