//! What either kind of observer found, and the records that come of it.

use std::ops::Range;

use jiff::tz::TimeZone;
use om_ledger::{Ledger, Observation, Pass, Relevance};
use om_session::{Branch, EntryId, Pos, Timestamp};
use om_text::clip;
use om_tokens::Tokens;
use serde::Deserialize;
use serde_json::Value;

use crate::listing::sanitized;
use crate::report::Additions;

/// An observer's result on one range of the branch.
#[derive(Debug)]
pub(crate) struct Findings {
    /// The position after the observer's watermark when the job was made. Entries from here to `range`
    /// are skipped.
    from: Pos,
    /// What the observer was given, and once it has run, the part of that which it dealt with.
    pub(crate) range: Range<Pos>,
    time_zone: TimeZone,
    observations: Vec<Observation>,
    pub(crate) notes: Option<String>,
}

/// The entries behind one id that the model can cite.
#[derive(Debug)]
pub(crate) struct Citable {
    pub(crate) entries: Vec<EntryId>,
    /// The position after the last of them, and that one's time.
    pub(crate) end: Pos,
    pub(crate) at: Timestamp,
    pub(crate) has_users_words: bool,
}

/// An observation as the model gave it, with the indices of what it cites.
#[derive(PartialEq)]
pub(crate) struct Draft {
    pub(crate) content: String,
    pub(crate) relevance: Relevance,
    /// Empty if the model named nothing that we know. It then rests on the whole range.
    pub(crate) cited: Vec<usize>,
}

/// The field of an observation that lists its sources.
pub(crate) const CITES: &str = "sourceEntryIds";
/// The most that is kept of the notes, which are in every summary. It is about twice what is asked for, to
/// leave room for open work.
const NOTES_BYTES: usize = 3_000;
/// The observer is asked for one word for this many tokens of conversation. Answers of about that density
/// kept nine in ten of the facts that agents went on to use.
const TOKENS_PER_WORD: u64 = 35;
/// A short range still holds a few facts, and a very long answer is slow and fills the summary.
const FEWEST_WORDS: u64 = 150;
const MOST_WORDS: u64 = 3_000;

impl Findings {
    pub(crate) fn new(ledger: &Ledger, range: Range<Pos>, time_zone: &TimeZone) -> Self {
        Self {
            from: ledger.observed_to(),
            range,
            time_zone: time_zone.clone(),
            observations: Vec::new(),
            notes: None,
        }
    }

    /// Keeps `drafts` as the observations, and returns how many of `shown`, from the first, the model dealt
    /// with: all if it `finished`, or else those before the first that it did not cite.
    pub(crate) fn keep(&mut self, drafts: &[Draft], shown: &[Citable], finished: bool) -> usize {
        self.observations = drafts.iter().map(|draft| draft.observation(shown, &self.time_zone)).collect();
        let is_cited = |index: &usize| drafts.iter().any(|draft| draft.cited.contains(index));
        (0..shown.len()).take_while(|index| finished || is_cited(index)).count()
    }

    /// The records to append: any skipped backlog, the notes, and the observations or that there were none.
    /// Observations that cite an entry retracted since `read_at`, the branch's length when the job was made,
    /// are left out. `None` if the observer's watermark has moved since, or if no observation is left,
    /// unless the model finished and found none.
    pub(crate) fn additions(
        &self,
        branch: &Branch,
        ledger: &Ledger,
        read_at: Pos,
        finished: bool,
    ) -> Option<Additions> {
        let nothing_to_record = finished && self.observations.is_empty();
        let mut observations = self.observations.clone();
        observations.retain(|found| {
            !found.source_entry_ids.iter().any(|id| ledger.is_retracted(branch, id, read_at))
        });
        if ledger.observed_to() != self.from || (observations.is_empty() && !nothing_to_record) {
            return None;
        }
        let mut additions = Additions::up_to(branch, self.range.end)?;
        let id_at = |pos: Pos| branch.entry(pos).id.clone();
        if self.range.start > self.from {
            additions.skipped = self.range.start - self.from;
            additions.records.push(om_ledger::covered(Pass::Skipped, id_at(self.range.start - 1)));
        }
        additions.ids = observations.iter().map(|found| found.id).collect();
        let last = additions.watermark.clone();
        // The notes go first: a cut that waits for the range to be covered then finds them too.
        if let Some(notes) = &self.notes
            && finished
            && !ledger.has_retraction(read_at, self.range.end)
        {
            additions.records.push(om_ledger::noted(notes, last.clone()));
        }
        additions.records.push(if nothing_to_record {
            om_ledger::covered(Pass::NothingObserved, last)
        } else {
            om_ledger::observed_range(observations, id_at(self.range.start), last)
        });
        Some(additions)
    }
}

impl Draft {
    /// The observation to store, with the ids of the entries that it cites and the time of the latest.
    fn observation(&self, shown: &[Citable], time_zone: &TimeZone) -> Observation {
        let cited: Vec<&Citable> = self.cited.iter().map(|&index| &shown[index]).collect();
        // Critical is the rank of the person's rules, and a tool's output cannot claim it.
        let from_user = cited.iter().any(|source| source.has_users_words);
        let highest = if from_user { Relevance::Critical } else { Relevance::High };
        let sources = if cited.is_empty() { shown.iter().collect() } else { cited };
        let at = sources.iter().map(|source| source.at).max().unwrap_or_default();
        let timestamp = time_zone.to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string();
        let ids = sources.iter().flat_map(|source| source.entries.iter().cloned()).collect();
        Observation::new(&self.content, &timestamp, self.relevance.min(highest), ids)
    }
}

/// An item's `relevance`, which is medium if it gives none.
pub(crate) fn relevance(item: &Value) -> Result<Relevance, String> {
    let word = item["relevance"].as_str().unwrap_or("medium").trim().to_lowercase();
    Relevance::deserialize(Value::from(word))
        .map_err(|_| "\"relevance\" must be low, medium, high or critical".into())
}

/// The notes that a model wrote, as text or as a list of lines: masked and bounded. `None` if blank.
pub(crate) fn notes(value: &Value) -> Option<String> {
    let lines = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let text = sanitized(&lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n"));
    Some(clip(text.trim(), NOTES_BYTES).into_owned()).filter(|text| !text.is_empty())
}

/// The earlier notes as a part of a request; nothing if there are none.
pub(crate) fn earlier_notes(notes: Option<&str>) -> String {
    let quoted = |text: &str| crate::listing::quoted("> ", &sanitized(&clip(text, NOTES_BYTES)));
    notes.map(|text| format!("Earlier notes:\n{}\n", quoted(text))).unwrap_or_default()
}

/// The sentence that asks for a length in step with this much new conversation.
pub(crate) fn length_to_aim_for(new: Tokens) -> String {
    let words = (new.0 / TOKENS_PER_WORD).clamp(FEWEST_WORDS, MOST_WORDS).next_multiple_of(50);
    format!("Aim for about {words} words of observations, or fewer if there is less to know.")
}
