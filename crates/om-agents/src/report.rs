use om_ledger::MemoryId;
use om_session::{Body, Branch, EntryId, Pos, Prices, Usage};
use serde_json::{Value, json};

use crate::exchange::Tally;
use crate::failure::Failure;
use crate::options::Worker;

/// What to append, show and log after a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// Whose job it was.
    pub worker: Worker,
    /// To append, in order.
    pub records: Vec<Body>,
    /// What each answered request used.
    pub usage: Vec<Usage>,
    /// What its model charges.
    pub prices: Prices,
    /// How many requests it made.
    pub requests: u32,
    /// A line for the person on what the job recorded or dropped, if it succeeded.
    pub progress: Option<String>,
    /// A line for the person on the first failure of a streak, or on why forking stops.
    pub warning: Option<String>,
    /// The same for an observer and the reflector and dropper that follow it.
    pub run_id: u64,
    /// For the debug log: counts, ids and errors, never what was said.
    pub events: Vec<(&'static str, Value)>,
}

/// What a job adds to the ledger.
pub(crate) struct Additions {
    pub(crate) records: Vec<Body>,
    /// The memories that it records or drops.
    pub(crate) ids: Vec<MemoryId>,
    pub(crate) watermark: EntryId,
    /// The position after the watermark.
    pub(crate) covers_to: Pos,
    /// How many entries of a backlog it passed over.
    pub(crate) skipped: usize,
}

impl Additions {
    /// With no records yet. `None` if there is no entry before `covers_to` to serve as the watermark.
    pub(crate) fn up_to(branch: &Branch, covers_to: Pos) -> Option<Self> {
        let watermark = branch.entry(covers_to.checked_sub(1)?).id.clone();
        Some(Self { records: Vec::new(), ids: Vec::new(), watermark, covers_to, skipped: 0 })
    }

    /// The text of [`Report::progress`].
    fn news(&self, worker: Worker) -> String {
        let (done, noun, nothing) = match worker {
            Worker::Observer => ("recorded", "observation", "found nothing to record"),
            Worker::Reflector => ("recorded", "reflection", "found nothing to add"),
            Worker::Dropper => ("dropped", "observation", "found nothing to drop"),
        };
        let news = match self.ids.len() {
            0 => format!("The {worker} {nothing}."),
            1 => format!("The {worker} {done} 1 {noun}."),
            many => format!("The {worker} {done} {many} {noun}s."),
        };
        match self.skipped {
            0 => news,
            entries => format!("{news} It left a backlog of {entries} older entries to the digest."),
        }
    }
}

impl Report {
    pub(crate) fn new(
        worker: Worker,
        is_fork: bool,
        run_id: u64,
        prices: Prices,
        tally: &Tally,
        additions: Option<Additions>,
    ) -> Self {
        let ids = additions.as_ref().map_or(&[][..], |additions| &additions.ids);
        let reason = match &tally.failure {
            _ if !ids.is_empty() => "selected_nonempty",
            None if additions.is_some() => "empty",
            None => "stale",
            Some(Failure::Cancelled) => "cancelled",
            Some(Failure::NoCall) => "no_tool_call",
            Some(Failure::Uncorrected(_)) => "all_filtered",
            Some(_) => "error",
        };
        let error = tally.failure.as_ref().map(|failure| match failure {
            // The detail can quote the model, and the log holds nothing that was said.
            Failure::Uncorrected(_) => "invalid calls".into(),
            other => other.to_string(),
        });
        let event_name = match worker {
            Worker::Observer => "observer.result",
            Worker::Reflector => "reflector.result",
            Worker::Dropper => "dropper.result",
        };
        let event = json!({
            "reason": reason,
            "fork": is_fork,
            "ids": ids,
            "coversUpToId": additions.as_ref().map(|additions| &additions.watermark),
            "skippedEntries": additions.as_ref().map_or(0, |additions| additions.skipped),
            "rejected": tally.rejected,
            "requests": tally.requests,
            "materialTokens": tally.sent.map(|sent| sent.material),
            "maxTokens": tally.sent.map(|sent| sent.output),
            "usage": tally.usage,
            "error": error,
        });
        Self {
            worker,
            progress: additions
                .as_ref()
                .filter(|_| tally.failure.is_none())
                .map(|additions| additions.news(worker)),
            records: additions.map(|additions| additions.records).unwrap_or_default(),
            usage: tally.usage.clone(),
            prices,
            requests: tally.requests,
            warning: None,
            run_id,
            events: vec![(event_name, event)],
        }
    }
}
