//! What a replay found. Its JSON is this, serialised.

use foldhash::HashMap;
use om_display::{counted, dollars, percent};
use om_engine::{EntryId, Reason, Timestamp, Tokens};
use om_session::Skipped;
use serde::Serialize;
use serde_json::Value;

use super::terms::Terms;

pub const OURS: &str = "Throughline";
pub const BARE: &str = "Bare host";
/// The most bytes shown of why a file was skipped.
const CAUSE_BYTES: usize = 400;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The prices, window and settings that were assumed, for the JSON.
    assumed: Value,
    /// The same in words, each with its subject, for the text and the page.
    #[serde(skip)]
    pub assumptions: Vec<(&'static str, String)>,
    pub totals: Totals,
    /// Oldest first.
    pub sessions: Vec<Replay>,
    pub skipped_files: Vec<SkippedFile>,
}

/// One session.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    /// `None` for the sample.
    pub file: Option<String>,
    pub id: String,
    pub project: String,
    pub title: String,
    pub totals: Totals,
    /// The requests at its start that it copied from another session, and that are counted there.
    pub inherited: usize,
    pub compactions: Vec<Compacted>,
    pub last_summary: Option<String>,
    pub skipped_lines: Vec<Skipped>,
    pub requests: Vec<Request>,
    /// When each request of the real session was stored, and the dollars that the host recorded for it.
    #[serde(skip)]
    pub recorded: Vec<(Timestamp, f64)>,
}

/// What one recorded reply costs.
#[derive(Serialize)]
pub struct Request {
    pub id: EntryId,
    pub at: Timestamp,
    /// Dollars for the reply itself, the same on both sides.
    pub output: f64,
    pub bare: Charge,
    pub throughline: Charge,
}

/// One side's request, with all that it did since the one before.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Charge {
    pub context: Tokens,
    pub compacted: bool,
    /// Dollars for the agent's input.
    pub input: f64,
    /// Dollars for workers and the host's summaries.
    pub helpers: f64,
    pub helper_requests: u64,
    pub rereads: u64,
}

/// A compaction with Throughline loaded.
#[derive(Serialize)]
pub struct Compacted {
    /// The number of the request that followed it, counting from 1.
    pub request: usize,
    pub at: Timestamp,
    pub reason: Reason,
    pub before: Tokens,
    pub after: Tokens,
}

#[derive(Debug, Serialize, thiserror::Error)]
#[error("{file}: {}", om_text::one_line(.cause, CAUSE_BYTES))]
pub struct SkippedFile {
    pub file: String,
    pub cause: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: u64,
    /// The dollars that the host recorded; `None` if it recorded no price.
    pub recorded: Option<f64>,
    pub output: f64,
    pub bare: Side,
    pub throughline: Side,
    /// Our input and helpers, divided by the bare host's. The output is left out, as nothing changes it.
    pub bill_ratio: Option<f64>,
}

/// The totals of one side of the comparison: the bare host, or the host with Throughline.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Side {
    pub total: f64,
    pub input: f64,
    pub helpers: f64,
    pub helper_requests: u64,
    pub mean_context: Tokens,
    pub peak_context: Tokens,
    pub compactions: u64,
    pub rereads: u64,
    /// Requests larger than the window, which a provider would refuse.
    pub overflows: u64,
}

impl Report {
    /// `None` if no session has a request.
    pub fn new(mut sessions: Vec<Replay>, skipped_files: Vec<SkippedFile>, terms: &Terms) -> Option<Self> {
        sessions.retain(|session| !session.requests.is_empty());
        // A forked session's first request ties with its parent's. The sort is stable and the hosts name
        // files by when they were made, so the parent stays first.
        sessions.sort_by_key(|session| session.requests[0].at);
        count_forks_once(&mut sessions);
        for index in 0..sessions.len() {
            sessions[index].totals = Totals::of(&sessions[index..=index], terms.model.window);
        }
        let totals = Totals::of(&sessions, terms.model.window);
        let assumed = terms.json();
        let assumptions = terms.assumptions();
        (totals.requests > 0).then_some(Self { assumed, assumptions, totals, sessions, skipped_files })
    }

    /// What was replayed.
    pub fn subject(&self) -> String {
        let requests = counted(self.totals.requests, "request");
        match &*self.sessions {
            [only] => format!("{}, {requests}", only.name()),
            many => format!("{} sessions, {requests}", many.len()),
        }
    }

    /// The sessions, with the one that costs the bare host most first.
    pub fn costliest(&self) -> Vec<&Replay> {
        let mut sessions: Vec<_> = self.sessions.iter().collect();
        sessions.sort_by(|a, b| b.totals.bare.total.total_cmp(&a.totals.bare.total));
        sessions
    }

    /// What the person should know before they trust the totals.
    pub fn notes(&self) -> Vec<String> {
        let Totals { recorded, bare, throughline, .. } = &self.totals;
        let inherited: usize = self.sessions.iter().map(|session| session.inherited).sum();
        let mut notes = Vec::new();
        if throughline.compactions > 0 {
            let note = "The recorded agent does not react. A real one may read more again after a compaction, and save less.";
            notes.push(note.into());
        }
        if let Some(cost) = recorded.map(dollars) {
            notes.push(format!("As recorded: {cost}, at the prices of the models that were used."));
        }
        if inherited > 0 {
            notes.push(format!("Counted once: {} that forks share.", counted(inherited as u64, "request")));
        }
        if bare.overflows + throughline.overflows > 0 {
            notes.push(format!(
                "Over the window, but priced all the same: {} of the bare host's, and {} with Throughline.",
                counted(bare.overflows, "request"),
                throughline.overflows,
            ));
        }
        if !self.skipped_files.is_empty() {
            let files = counted(self.skipped_files.len() as u64, "file");
            notes.push(format!("Left out: {files} that could not be read."));
        }
        notes
    }
}

/// Sets each session's `inherited`. A forked session's file starts with a copy of its parent's entries, which
/// were paid for only once.
fn count_forks_once(sessions: &mut [Replay]) {
    // For each request, the id of the first session that has it.
    let mut owners: HashMap<(EntryId, Timestamp), String> = HashMap::default();
    let key = |request: &Request| (request.id.clone(), request.at);
    for session in sessions {
        for request in &session.requests {
            owners.entry(key(request)).or_insert_with(|| session.id.clone());
        }
        let is_copy = |request: &&Request| owners[&key(request)] != session.id;
        session.inherited = session.requests.iter().take_while(is_copy).count();
    }
}

impl Replay {
    /// The file that was replayed.
    pub fn name(&self) -> &str {
        self.file.as_deref().unwrap_or("the built-in sample")
    }

    /// What it goes by in a list of sessions.
    pub fn label(&self) -> &str {
        if self.title.is_empty() { self.name() } else { &self.title }
    }
}

impl Totals {
    fn of(sessions: &[Replay], window: Tokens) -> Self {
        let requests: Vec<_> =
            sessions.iter().flat_map(|session| &session.requests[session.inherited..]).collect();
        let recorded = sessions.iter().flat_map(|session| {
            let forked_at = session.requests[..session.inherited].last().map(|request| request.at);
            session.recorded.iter().filter(move |(at, _)| Some(*at) > forked_at).map(|(_, dollars)| *dollars)
        });
        let output = requests.iter().fold(0.0, |sum, request| sum + request.output);
        let bare = Side::of(requests.iter().map(|request| request.bare), output, window);
        let throughline = Side::of(requests.iter().map(|request| request.throughline), output, window);
        let bill = |side: &Side| side.input + side.helpers;
        Self {
            requests: requests.len() as u64,
            recorded: recorded.reduce(|sum, dollars| sum + dollars),
            bill_ratio: (bill(&bare) > 0.0).then(|| bill(&throughline) / bill(&bare)),
            output,
            bare,
            throughline,
        }
    }

    /// The two sides, a row for each figure. The last is the total.
    pub fn comparison(&self) -> Vec<[String; 3]> {
        let row = |name: &str, figure: &dyn Fn(&Side) -> String| {
            [name.into(), figure(&self.bare), figure(&self.throughline)]
        };
        vec![
            row("Mean context", &|side| side.mean_context.to_string()),
            row("Peak context", &|side| side.peak_context.to_string()),
            row("Compactions", &|side| side.compactions.to_string()),
            row("Files read again", &|side| side.rereads.to_string()),
            row("Input", &|side| dollars(side.input)),
            row("Summaries, workers", &|side| dollars(side.helpers)),
            row("Output", &|_| dollars(self.output)),
            row("Total", &|side| dollars(side.total)),
        ]
    }

    pub fn is_loss(&self) -> bool {
        self.throughline.total > self.bare.total
    }

    /// Our total against the bare host's, in words such as `52% less`.
    pub fn change(&self) -> String {
        match percent((self.throughline.total / self.bare.total - 1.0).abs()) {
            share if share == percent(0.0) || self.bare.total == 0.0 => "the same".into(),
            share => format!("{share} {}", if self.is_loss() { "more" } else { "less" }),
        }
    }

    pub fn verdict(&self) -> String {
        let ours = dollars(self.throughline.total);
        let bare = dollars(self.bare.total);
        format!("{ours} with Throughline, {bare} without: {}", self.change())
    }
}

impl Side {
    fn of(charges: impl ExactSizeIterator<Item = Charge>, output: f64, window: Tokens) -> Self {
        let count = charges.len();
        let mut side = Self::default();
        let mut contexts = Tokens::ZERO;
        for charge in charges {
            side.input += charge.input;
            side.helpers += charge.helpers;
            side.helper_requests += charge.helper_requests;
            side.peak_context = side.peak_context.max(charge.context);
            side.compactions += u64::from(charge.compacted);
            side.rereads += charge.rereads;
            side.overflows += u64::from(charge.context > window);
            contexts += charge.context;
        }
        Self {
            total: side.input + side.helpers + output,
            mean_context: Tokens(contexts.0 / count.max(1) as u64),
            ..side
        }
    }
}
