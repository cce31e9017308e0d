//! What follows each event: new savings go to the store, and the status line is brought up to date.

use jiff::Timestamp;
use om_engine::{Body, CompactionNote, LogEvent, Notice, Reason, Saving};
use pcn_analytics::Event;
use serde_json::json;

use crate::{Action, App, words};

impl App {
    /// Records the savings that are new since the last call, and updates the status line if it has changed.
    pub(crate) fn report_savings(&mut self, now: Timestamp) {
        // A saving is recorded only once, with its price, so none is until the model is known.
        if self.engine.model.id.is_empty() {
            return;
        }
        let savings = self.engine.savings();
        let kept_out = savings.total_kept_out();
        let count = savings.events.len();
        // The first call on a branch skips its history, which was recorded when it happened.
        let reported = self.analytics.reported.unwrap_or(count);
        self.analytics.reported = Some(count);
        for saving in savings.events.get(reported..).unwrap_or_default().to_vec() {
            self.record(saving, now);
        }
        let is_shown = self.analytics.dashboard && self.session.has_ui && self.is_open;
        let status = is_shown.then(|| om_display::status_line(kept_out, &words::switches(&self.engine)));
        if status != self.analytics.status {
            self.analytics.status.clone_from(&status);
            self.outbox.push(Action::Status(status));
        }
    }

    /// Sends `saving` to the analytics store. If it is one of our compactions, also logs it and tells the
    /// person.
    fn record(&mut self, saving: Saving, now: Timestamp) {
        let entry = self.engine.branch().entry(saving.pos);
        if let Some(recorder) = &self.analytics.recorder {
            recorder.record(Event {
                // A forked session copies an entry's id and time, so its savings do not count twice. Unrelated
                // sessions may share an id, but hardly the time too.
                key: format!("{}@{}", entry.id, entry.at),
                session: self.session.id.clone(),
                project: self.places.project.display().to_string(),
                at: entry.at,
                kind: saving.kind.key().into(),
                tool: saving.tool,
                kept_out: saving.kept_out,
                dollars_saved: saving.dollars,
            });
        }
        if let Body::Compaction(compaction) = &entry.body
            && let Some(note) = CompactionNote::of(compaction)
        {
            self.log(&LogEvent { event: "compaction".into(), run_id: None, data: json!(note) }, now);
            let CompactionNote { reason, before, after } = note;
            let news = format!("Throughline compacted {before} tokens to about {after} ({reason}).");
            if reason == Reason::Manual {
                // It is the answer to a command.
                self.outbox.show(Notice::info(news));
            } else {
                self.outbox.notify(Notice::info(news));
            }
        }
    }
}
