//! What a host tells the engine, and what the engine asks of the host.

use om_agents::{Job, JobModel, Outcome};
use om_session::{Body, Content, Edit, EntryId, Message, Spend};
use pcn_shaping::Shaped;
use serde::Serialize;
use serde_json::Value;

use crate::Answer;

/// Something that happened in the host. The entries that were stored before it must have been appended.
#[derive(Debug)]
pub enum Event {
    /// The person sent this prompt while the agent was idle. It is not stored yet.
    Prompt(Content),
    /// The agent is at work, and about to send a request. Say so before each request: it is the one moment
    /// at which the observer can be started with the last turn's results in sight.
    Working,
    /// The host has just sent a request for the branch as it stands, and has kept a copy for
    /// [`Model::fork`](crate::Model::fork).
    RequestKept,
    /// A reply or a tool's result is complete, and about to be stored.
    Message(Message),
    /// A reply and all its results are stored.
    TurnEnd(TurnEnd),
    /// The provider refused a request as too large.
    Overflow,
    /// A run is about to end in a reply that was cut off at its length, in a host that takes entries there.
    CutOff,
    /// The host has begun a compaction, and will now look for a place to cut. If it finds none, it gives up
    /// without a [`CompactionRequest`].
    SeekingCut,
    /// The agent has stopped.
    RunEnd,
    /// The person wants a compaction now.
    CompactNow,
    /// The host is about to compact, and asks what the summary should be. The actions end with
    /// [`Action::Answer`] or [`Action::CancelCompaction`].
    CompactionRequest(CompactionRequest),
    /// The host has stored a compaction.
    Compacted,
    /// A compaction that followed [`Action::StartCompaction`] is over, or can no longer happen.
    CompactionEnded,
    /// A job from [`Action::RunJob`] has ended.
    JobEnded(Box<Outcome>),
    /// The entries that the engine asked for are stored.
    Stored,
}

/// What other extensions are adding at the same turn's end.
#[derive(Clone, Debug, Default)]
pub struct TurnEnd {
    /// The messages that they edit or hide.
    pub edited: Vec<EntryId>,
    /// One of them compacts.
    pub compacts: bool,
}

/// What the host says of a compaction that it is about to make.
#[derive(Clone, Copy, Debug)]
pub struct CompactionRequest {
    /// Who started it.
    pub starter: Starter,
    /// The provider refused the last request as too large.
    pub overflow: bool,
    /// The person said what the summary should keep.
    pub has_instructions: bool,
}

/// Who started a compaction in the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    /// The engine, with [`Action::StartCompaction`].
    Engine,
    /// The host's own check of the context's size.
    HostCheck,
    /// The person, or another extension.
    Command,
}

/// Something for the host to do, in the order given.
#[derive(Debug)]
pub enum Action {
    /// Store this entry. After [`Event::Overflow`] or [`Event::CutOff`], also send the request again.
    Append(Body),
    /// Store what a worker's request to this model cost.
    Spend(Spend, JobModel),
    /// Send [`Event::TurnEnd`] when this turn is over. Without this, a host may leave that event out.
    AwaitTurnEnd,
    /// Store the arriving message with this content, and keep its original.
    Replace(Shaped),
    /// Change a stored message in place, and keep its original.
    Rewrite(Edit),
    /// Send the model this hidden message.
    Queue(Body, Delivery),
    /// Start a compaction, and hold back the next prompt until it is over.
    StartCompaction,
    /// Make the compaction that the host asked about, in this way.
    Answer(Answer),
    /// Do not make the compaction that the host asked about.
    CancelCompaction,
    /// Run this in the background, and send [`Event::JobEnded`].
    RunJob(Box<Job>),
    /// Add a row to the debug log.
    Log(LogEvent),
}

/// When a queued message is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// With the next request of this run.
    NextRequest,
    /// With the next prompt.
    NextPrompt,
}

/// One row of the debug log: counts and ids, never what was said.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogEvent {
    /// What happened, such as `observer.result`.
    pub event: String,
    /// The same for an observer and the reflector and dropper that follow it.
    pub run_id: Option<u64>,
    /// Its details.
    pub data: Value,
}

/// The compaction that the engine waits for the host to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// The host is starting it, or is recovering from an overflow. It must ask, whatever its settings say.
    Started,
    /// The host's next check of the context's size must find it too large.
    AtNextCheck,
}
