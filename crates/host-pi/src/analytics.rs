//! What follows each event: the store and the status line are brought up to date.

use jiff::Timestamp;
use om_engine::{Body, CompactionNote, Saving};
use pcn_analytics::{Event, Marker, Recorder, RecorderOptions};
use serde_json::json;

use crate::Extension;
use crate::protocol::Action;

#[derive(Default)]
pub(crate) struct Analytics {
    pub(crate) recorder: Option<Recorder>,
    /// The status line and the overlay are on.
    pub(crate) dashboard: bool,
    /// How many of the branch's savings were reported; `None` until its history has been passed over.
    reported: Option<usize>,
    status: Option<String>,
}

impl Analytics {
    /// What a branch held when it was opened was counted when it happened.
    pub(crate) fn skip_history(&mut self) {
        self.reported = None;
    }

    pub(crate) fn close(&mut self) {
        self.recorder.take().inspect(Recorder::close);
    }
}

impl Extension {
    /// Applies `/pcn disable`, which another host in the same project may have run.
    pub(crate) fn read_markers(&mut self) {
        let (folder, settings) = (self.places.project_folder(), self.engine.settings());
        let enabled = !folder.is_set(Marker::Disabled);
        self.analytics.dashboard =
            enabled && settings.pcn.dashboard.enabled && !folder.is_set(Marker::DashboardDisabled);
        if !enabled || !settings.pcn.analytics.enabled || self.closed {
            self.analytics.close();
        } else if self.analytics.recorder.is_none() {
            self.analytics.recorder = Some(Recorder::new(RecorderOptions {
                location: self.places.store(settings),
                retention_days: settings.pcn.analytics.retention_days,
                project: self.places.project.display().to_string(),
            }));
        }
        self.engine.host.shaping = enabled;
    }

    pub(crate) fn report(&mut self, now: Timestamp) {
        // Savings are priced once, so they wait for the model.
        if self.engine.model.id.is_empty() {
            return;
        }
        let savings = self.engine.savings();
        let (count, kept_out) = (savings.events.len(), savings.total_kept_out());
        let reported = self.analytics.reported.replace(count).unwrap_or(count);
        for saving in savings.events.get(reported..).unwrap_or_default().to_vec() {
            self.record(saving, now);
        }
        let shown = self.analytics.dashboard && self.session.has_ui && !self.closed;
        let status = shown.then(|| om_display::status_line(kept_out, &self.switches()));
        if status != self.analytics.status {
            self.analytics.status.clone_from(&status);
            self.actions.push(Action::Status { text: status });
        }
    }

    fn record(&mut self, saving: Saving, now: Timestamp) {
        let entry = self.engine.branch().entry(saving.pos);
        if let Some(recorder) = &self.analytics.recorder {
            recorder.record(Event {
                // A fork copies both, and two sessions hardly share both by chance.
                key: format!("{}@{}", entry.id, entry.at),
                session: self.session.session_id.clone(),
                project: self.places.project.display().to_string(),
                at: entry.at,
                kind: saving.kind,
                tool: saving.tool,
                kept_out: saving.kept_out,
                dollars_saved: saving.dollars,
            });
        }
        if let Body::Compaction(compaction) = &entry.body
            && let Some(note @ CompactionNote { reason, before, after }) = CompactionNote::of(compaction)
        {
            self.debug("compaction", None, &json!(note), now);
            self.notify(om_engine::Notice::info(format!(
                "Throughline compacted {before} tokens to about {after} ({reason})."
            )));
        }
    }
}
