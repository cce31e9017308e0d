//! The doctor's examination of the files and the session. A running host adds what only it can know.

use om_display::counted;
use om_engine::{CompactionNote, Engine, Pause};
use om_settings::Loaded;
use pcn_analytics::{Error, Marker, Recorder, Scope, Store};

use crate::Places;

/// All that could explain why Throughline does not do what the person expects.
#[derive(Debug, Default)]
pub struct Checkup {
    /// How things stand.
    pub facts: Vec<Finding>,
    /// What is wrong.
    pub problems: Vec<Finding>,
}

/// A row of the doctor's report: its label, and what was found.
pub type Finding = (&'static str, String);

impl Checkup {
    /// Examines the settings, the analytics store and the session, and writes nothing. Without a running
    /// `recorder`, it opens the store to read it.
    pub fn of(places: &Places, loaded: &Loaded, engine: &Engine, recorder: Option<&Recorder>) -> Self {
        let mut checkup = Self::default();
        checkup.problems.extend(loaded.problems.iter().map(|problem| ("Setting", problem.to_string())));
        checkup.problems.extend(engine.host.limits.iter().map(|limit| ("Host", limit.clone())));
        let analytics = match recorder {
            _ if !loaded.settings.pcn.analytics.enabled => "off".into(),
            Some(recorder) => checkup.check_running_store(places, loaded, recorder),
            None => checkup.check_closed_store(places, loaded),
        };

        let missing = if places.agent_dir.is_dir() { "" } else { " (does not exist)" };
        let untrusted = if places.trusted { "" } else { " (not trusted, so its settings are not read)" };
        let is_disabled = places.project_folder().is_set(Marker::Disabled);
        checkup.facts = vec![
            ("Host", places.host.name.into()),
            ("Folder", format!("{}{missing}", places.agent_dir.display())),
            ("Project", format!("{}{untrusted}", places.project.display())),
            ("Analytics", analytics),
            ("Triggers", on_or_off(engine.triggers_paused())),
            ("Workers", on_or_off(engine.workers_paused())),
            ("Shaping", if is_disabled { "off (/pcn disable)" } else { "on" }.into()),
        ];
        if !engine.branch().is_empty() {
            checkup.add_session(engine);
        }
        checkup
    }

    /// Adds the problems that `recorder` has had, and returns the path of its store.
    fn check_running_store(&mut self, places: &Places, loaded: &Loaded, recorder: &Recorder) -> String {
        let mut path = places.store(&loaded.settings).path().to_owned();
        match recorder.check() {
            Ok(summary) => path = summary.path.clone().unwrap_or(path),
            Err(cause) => self.problems.push(("Analytics", format!("live counters only: {cause}"))),
        }
        if recorder.dropped() > 0 {
            self.problems.push(("Analytics", format!("{} events were not stored", recorder.dropped())));
        }
        path.display().to_string()
    }

    /// Opens the store and describes it. If it is unusable, that is added as a problem.
    fn check_closed_store(&mut self, places: &Places, loaded: &Loaded) -> String {
        let described = Store::open_read_only(&places.store(&loaded.settings)).and_then(|store| {
            let events = store.totals(Scope::Lifetime)?.all.events;
            Ok(format!("{} ({})", store.path().display(), counted(events, "event")))
        });
        match described {
            Ok(described) => described,
            Err(Error::Missing(_)) => "none yet".into(),
            Err(error) => {
                self.problems.push(("Analytics", error.to_string()));
                "unusable, so the extension keeps live counters only".into()
            }
        }
    }

    /// Adds the counts of the session's entries, compactions and memories, and any invalid records as a
    /// problem.
    fn add_session(&mut self, engine: &Engine) {
        let branch = engine.branch();
        let counts = engine.ledger().counts();
        if counts.invalid_records > 0 {
            let records = counted(counts.invalid_records as u64, "invalid ledger record");
            self.problems.push(("Ledger", format!("skipped {records}")));
        }
        let ours = branch.compactions().filter_map(|(_, compaction)| CompactionNote::of(compaction)).count();
        let others = branch.compactions().count() - ours;
        let observations = counted(counts.observations as u64, "observation");
        let reflections = counted(counts.reflections as u64, "reflection");
        self.facts.extend([
            ("Entries", branch.len().to_string()),
            ("Compactions", format!("{ours} by Throughline, {others} by others")),
            ("Memory", format!("{observations}, {reflections}")),
        ]);
    }
}

fn on_or_off(pause: Option<Pause>) -> String {
    pause.map_or("on".into(), |pause| format!("off ({pause})"))
}
