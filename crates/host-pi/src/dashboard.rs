//! The overlay's figures.

use jiff::Timestamp;
use om_display::{Dashboard, Impact, Money, Sample, Stored, Workers};
use om_engine::{LaneStatus, Pause, Saving, Savings, Status, Tokens};
use pcn_analytics::Unavailable;

use crate::Extension;

const RECENT: usize = 12;

impl Extension {
    pub(crate) fn dashboard(&mut self, now: Timestamp) -> Dashboard {
        let status = self.engine.status(now);
        let savings = self.engine.savings();
        let Savings { usage, gross, workers, lost_cache, worker_requests, .. } = *savings;
        let recent: Vec<_> = savings
            .events
            .iter()
            .rev()
            .filter(|saving| saving.kept_out > Tokens::ZERO)
            .take(RECENT)
            .cloned()
            .collect();
        let (history, kept_out, strategies) =
            (history(savings), savings.total_kept_out(), savings.kept_out.clone());
        let age =
            |saving: &Saving| now.duration_since(self.engine.branch().entry(saving.pos).at).try_into().ok();
        Dashboard {
            context: status.context,
            window: Some(self.engine.model.window).filter(|window| *window > Tokens::ZERO),
            trigger: status.next.ok().map(|limit| status.context + limit.distance()),
            history,
            cache_hit_rate: (usage.prompt() > Tokens::ZERO)
                .then(|| usage.cache_read.as_f64() / usage.prompt().as_f64()),
            workers: Workers {
                state: self.worker_state(&status),
                troubled: !status.lane.last_errors.is_empty(),
                requests: worker_requests,
            },
            kept_out,
            stored: self.stored(),
            strategies,
            recent: recent
                .into_iter()
                .map(|saving| Impact {
                    age: age(&saving),
                    kind: saving.kind,
                    tool: saving.tool,
                    kept_out: saving.kept_out,
                })
                .collect(),
            money: self.engine.model.prices.are_known().then_some(Money { gross, workers, lost_cache }),
            switches: self.switches(),
        }
    }

    fn stored(&self) -> Stored {
        match self.analytics.recorder.as_ref().map(|recorder| recorder.snapshot()) {
            None => Stored::Unavailable("analytics are off".into()),
            Some(Err(Unavailable::Opening)) => Stored::Loading,
            Some(Err(Unavailable::Failed(cause))) => Stored::Unavailable(cause),
            Some(Ok(totals)) => Stored::Totals {
                project: totals.project.all.kept_out,
                lifetime: totals.lifetime.all.kept_out,
            },
        }
    }

    pub(crate) fn worker_state(&self, status: &Status) -> String {
        let LaneStatus { running, paused_until, last_errors, .. } = &status.lane;
        match (running, status.workers_paused, paused_until) {
            (Some(worker), ..) => format!("{worker} running"),
            (_, Some(pause), _) => format!("off ({pause})"),
            (_, _, Some(until)) => {
                format!(
                    "failing, paused until {}",
                    until.to_zoned_datetime(self.engine.host.time_zone.clone()).strftime("%a %H:%M")
                )
            }
            _ if !last_errors.is_empty() => "failing".into(),
            _ => "idle".into(),
        }
    }

    /// The switches in force.
    pub(crate) fn switches(&self) -> Vec<String> {
        let memory = &self.engine.settings().memory;
        let workers = (memory.workers == Some(false)).then_some(Pause::WorkersOff);
        let pauses = self.engine.triggers_paused().into_iter().chain(workers).map(|pause| pause.to_string());
        let others = [(!memory.thrift, "thrift: false"), (!self.engine.host.shaping, "/pcn disable")];
        pauses.chain(others.into_iter().filter(|(on, _)| *on).map(|(_, name)| name.into())).collect()
    }
}

fn history(savings: &Savings) -> Vec<Sample> {
    let mut compacted = false;
    let samples = savings.events.iter().filter_map(|saving| {
        compacted |= saving.kind == Saving::COMPACTION;
        Some(Sample { tokens: saving.context?.0, compacted: std::mem::take(&mut compacted) })
    });
    samples.collect()
}
