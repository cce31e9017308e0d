//! The overlay's figures.

use jiff::Timestamp;
use om_display::{Choice, Dashboard, Impact, Money, Sample, Stored, Workers};
use om_engine::{Notice, Saving, SavingKind, Savings, Tokens};
use pcn_analytics::Unavailable;

use crate::frequency::CHOICES;
use crate::{App, Palette, compactions, words};

/// How many of the latest savings the overlay is given. It shows those that fit.
const RECENT: usize = 12;

impl App {
    /// The overlay, as at most `height` lines of `width` columns.
    pub fn render_dashboard(
        &mut self,
        width: usize,
        height: usize,
        palette: &Palette,
        now: Timestamp,
    ) -> Vec<String> {
        om_display::overlay(&self.dashboard(now), width, height, palette)
    }

    /// Acts on a key that was pressed in the overlay.
    pub fn press(&mut self, key: &str) {
        if let Some(choice) = CHOICES.iter().find(|choice| choice.key == key) {
            let notice = self.choose_frequency(choice).map_or_else(Notice::warning, Notice::info);
            self.outbox.show(notice);
        }
    }

    fn dashboard(&mut self, now: Timestamp) -> Dashboard {
        let status = self.engine.status(now);
        let savings = self.engine.savings();
        let Savings { usage, gross, workers, lost_cache, refetched, worker_requests, .. } = *savings;
        let recent: Vec<_> = savings
            .events
            .iter()
            .rev()
            .filter(|saving| saving.kept_out > Tokens::ZERO)
            .take(RECENT)
            .cloned()
            .collect();
        let history = history(savings);
        let kept_out = savings.total_kept_out();
        let strategies = savings.kept_out.iter().map(|(kind, tokens)| (kind.to_string(), *tokens)).collect();
        let age =
            |saving: &Saving| now.duration_since(self.engine.branch().entry(saving.pos).at).try_into().ok();
        let choices = CHOICES.iter().map(|choice| Choice {
            key: choice.key,
            label: choice.label,
            is_chosen: choice.is_in_force(&self.engine),
        });
        Dashboard {
            outlook: compactions::outlook(&status),
            last_compaction: compactions::latest(&self.engine, now),
            choices: choices.collect(),
            context: status.context,
            window: Some(self.engine.model.window).filter(|window| *window > Tokens::ZERO),
            trigger: status.next.ok().map(|limit| status.context + limit.distance()),
            history,
            cache_hit_rate: (usage.prompt() > Tokens::ZERO)
                .then(|| usage.cache_read.as_f64() / usage.prompt().as_f64()),
            workers: Workers {
                state: words::workers(&self.engine, &status),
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
                    kind: saving.kind.to_string(),
                    tool: saving.tool,
                    kept_out: saving.kept_out,
                })
                .collect(),
            money: self.engine.model.prices.are_known().then_some(Money {
                gross,
                refetched,
                workers,
                lost_cache,
            }),
            switches: words::switches(&self.engine),
        }
    }

    /// The totals of the analytics store, or why there are none.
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
}

/// The chart's samples: the size of each request, and whether a compaction came just before it.
fn history(savings: &Savings) -> Vec<Sample> {
    let mut samples = Vec::new();
    let mut compacted = false;
    for saving in &savings.events {
        compacted |= saving.kind == SavingKind::Compaction;
        if let Some((tokens, _without_throughline)) = saving.context {
            samples.push(Sample { tokens, compacted });
            compacted = false;
        }
    }
    samples
}
