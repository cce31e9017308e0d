//! The analytics store and the status line, and the project's marker files that switch them off.

use om_settings::Settings;
use pcn_analytics::{Marker, Recorder, RecorderOptions};

use crate::Places;

#[derive(Default)]
pub(crate) struct Analytics {
    pub(crate) recorder: Option<Recorder>,
    /// The status line and the overlay are on.
    pub(crate) dashboard: bool,
    /// How many of the branch's savings have been recorded; `None` until the first report on this branch, which
    /// skips those that the branch holds by then.
    pub(crate) reported: Option<usize>,
    /// What the host's status line shows.
    pub(crate) status: Option<String>,
}

impl Analytics {
    /// Switches the store and the dashboard as the markers say. Returns whether the project is enabled.
    pub(crate) fn follow_markers(&mut self, places: &Places, settings: &Settings, is_open: bool) -> bool {
        let folder = places.project_folder();
        let enabled = !folder.is_set(Marker::Disabled);
        self.dashboard =
            enabled && settings.pcn.dashboard.enabled && !folder.is_set(Marker::DashboardDisabled);
        if !(enabled && settings.pcn.analytics.enabled && is_open) {
            self.close();
        } else if self.recorder.is_none() {
            self.recorder = Some(Recorder::new(RecorderOptions {
                location: places.store(settings),
                retention_days: settings.pcn.analytics.retention_days,
                project: places.project.display().to_string(),
            }));
        }
        enabled
    }

    pub(crate) fn close(&mut self) {
        if let Some(recorder) = self.recorder.take() {
            recorder.close();
        }
    }
}
