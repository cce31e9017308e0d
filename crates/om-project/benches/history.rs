//! Indexes and searches 1,000 generated sessions of 1 GB in all: `cargo bench -p om-project`.
//!
//! With a folder as its argument, it works there and leaves the sessions and the index in it. A second run
//! in that folder uses them again, and so measures only the searches.

use std::fmt;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use om_ledger::Ledger;
use om_project::{Asker, History, LIMITS, Project, SessionStore};
use om_recall::{Query, Recall};
use om_session::{Body, Branch, Timestamp};
use om_tokens::Tokens;
use serde_json::json;

const SESSIONS: u64 = 1_000;
const SESSION_BYTES: usize = 1_000_000;
const VOCABULARY: f64 = 200_000.0;
const RUNS: usize = 9;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let temporary = tempfile::tempdir()?;
    let given = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let home = given.map_or_else(|| temporary.path().to_owned(), PathBuf::from);
    let cwd = home.join("project");
    let folder = home.join(".pi/agent/sessions/project");
    fs::create_dir_all(&cwd)?;
    fs::create_dir_all(&folder)?;
    let mut bytes = 0;
    for number in 0..SESSIONS {
        bytes += write_session(&folder, &cwd, number)?;
    }
    println!("{SESSIONS} sessions, {} MB", bytes / 1_000_000);
    om_tokens::count("loads the tokenizer");
    om_text::preload();

    let started = Stopwatch::start();
    let store = SessionStore { folders: vec![folder], restore: |entries| entries };
    let mut history = History::new(Project::at(&cwd, &home), store, "current", LIMITS);
    println!("opening: {}", started.elapsed());
    println!("first search: {}", search(&mut history, "deadlock")?);

    println!("before indexing: {}", peak_memory());
    let started = Stopwatch::start();
    history.index_now()?;
    let status = history.status();
    assert_eq!(status.indexed as u64, SESSIONS);
    let size = status.path.metadata()?.len() / 1_000_000;
    println!("indexing: {}, {size} MB on disk, {}", started.elapsed(), peak_memory());
    let started = Stopwatch::start();
    history.index_now()?;
    println!("indexing with nothing new: {}", started.elapsed());

    let words = |ranks: &[usize]| ranks.iter().map(|&rank| word(rank)).collect::<Vec<_>>().join(" ");
    for (name, query) in [
        ("a rare word", "deadlock".into()),
        ("a name", "pool_size_17".into()),
        ("the commonest word", words(&[1])),
        ("three common words", words(&[1, 2, 3])),
        ("a sentence", words(&[1, 40, 2, 900, 3, 15_000, 7, 120]) + " deadlock"),
        ("twelve common words", words(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12])),
    ] {
        let mut times = (0..RUNS).map(|_| search(&mut history, &query)).collect::<Result<Vec<_>>>()?;
        times.sort();
        println!("search for {name}: median {}, slowest {}", times[RUNS / 2], times[RUNS - 1]);
    }
    Ok(())
}

/// The time to the first page, which must have a hit.
fn search(history: &mut History, words: &str) -> Result<Elapsed> {
    let started = Stopwatch::start();
    let query = Query { query: Some(words.into()), ..Query::default() };
    let found = history.find(
        &mut Recall::default(),
        (&Branch::default(), &Ledger::default()),
        &query,
        Asker::default(),
    )?;
    assert!(found.page(None, Tokens(4_000))?.text.contains("In earlier sessions"), "{words}");
    Ok(started.elapsed())
}

/// Session `number` was written that many times six hours ago.
fn write_session(folder: &Path, cwd: &Path, number: u64) -> Result<usize> {
    let modified = SystemTime::now() - Duration::from_hours(6 * number);
    let at = Timestamp::try_from(modified)?;
    let mut random = Random(number + 1);
    let path = folder.join(format!("{number}.jsonl"));
    if path.exists() {
        return Ok(path.metadata()?.len() as usize);
    }
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "{}", json!({"type": "session", "version": 3, "id": number.to_string(), "cwd": cwd}))?;
    let mut branch = Branch::default();
    let mut bytes = 0;
    let mut bodies =
        vec![Body::user(format!("Why the deadlock with pool_size_{number}? {}", random.text(3)))];
    while bytes < SESSION_BYTES {
        let lines = 1 + (random.next() * random.next() * 400.0) as usize;
        bodies.push(Body::call("c", "bash", json!({"command": random.text(1)})));
        bodies.push(Body::result("c", "bash", random.text(lines), false));
        for body in bodies.drain(..) {
            let pos = branch.append(body, at);
            let line = serde_json::to_string(branch.entry(pos))?;
            bytes += line.len() + 1;
            writeln!(file, "{line}")?;
        }
    }
    file.into_inner()?.set_modified(modified)?;
    Ok(bytes)
}

/// On a busy machine the clock says little, so the thread's time on a processor is taken too.
struct Stopwatch(Instant, Duration);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Elapsed {
    cpu: Duration,
    wall: Duration,
}

impl Stopwatch {
    fn start() -> Self {
        Self(Instant::now(), cpu_time())
    }

    fn elapsed(&self) -> Elapsed {
        Elapsed { cpu: cpu_time() - self.1, wall: self.0.elapsed() }
    }
}

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1?} ({:.1?} of CPU)", self.wall, self.cpu)
    }
}

/// Only Linux says, and only to within a scheduler tick.
fn cpu_time() -> Duration {
    let stats = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    Duration::from_nanos(stats.split(' ').next().and_then(|nanos| nanos.parse().ok()).unwrap_or_default())
}

/// A xorshift generator.
struct Random(u64);

impl Random {
    /// From zero to one.
    fn next(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Lines like source code, whose words follow Zipf's law.
    fn text(&mut self, lines: usize) -> String {
        let mut text = String::new();
        for _ in 0..lines {
            for gap in [" ", " = ", "_", ".", "(", ", ", ");\n    "] {
                text += &word(VOCABULARY.powf(self.next()) as usize);
                text += gap;
            }
        }
        text
    }
}

/// The word of this rank. Rarer words are longer.
fn word(rank: usize) -> String {
    let mut word = String::new();
    let mut rest = rank + 60;
    while rest > 0 {
        word.extend([b"bdfgklmnprtv"[rest % 12] as char, b"aiouy"[rest / 12 % 5] as char]);
        rest /= 60;
    }
    word
}

/// Only Linux says.
fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    format!("peak memory {}", peak.map_or("unknown", str::trim))
}
